//! The entries of `tools!` and `toolset!`.

use std::sync::Arc;

use agent_core::catalog::CatalogError;
use agent_core::{Catalog, Shared, tool, tools, toolset};
use serde_json::json;

use crate::support::{names, shown};

mod scales {
    /// Weigh the cargo.
    #[agent_core::tool(read_only, name = "weight")]
    pub fn weigh() {}
}

/// Load the cargo.
#[tool(after = scales::weigh)]
fn load() {}

toolset!(Cargo = [scales::weigh, load]);

struct Stock(u32);

#[tool]
impl Stock {
    /// Count the crates.
    #[tool(read_only)]
    fn count(&self) -> u32 {
        self.0
    }

    /// Take a crate.
    #[tool(after = Self::count)]
    fn take(&mut self) {
        self.0 -= 1;
    }
}

#[tool(group = admin)]
impl Stock {
    /// Empty the store.
    #[tool(destructive)]
    fn clear(&mut self) {
        self.0 = 0;
    }
}

fn afters(catalog: &Catalog) -> Vec<(&str, &str)> {
    catalog.specs().filter_map(|spec| Some((spec.name(), spec.after()?))).collect()
}

#[test]
fn methods_and_groups_are_chosen_by_name() {
    assert!(tools![].is_empty());
    assert_eq!(names(&tools![Stock = Stock(1)]), ["count", "take"]);
    assert_eq!(names(&tools![Stock::{admin} = Stock(1)]), ["clear"]);
    assert_eq!(names(&tools![Stock::{admin, self} = Stock(1),]), ["clear", "count", "take"]);
    assert_eq!(names(&tools![Stock::{count, clear} = Stock(1)]), ["count", "clear"]);
    assert_eq!(names(&tools![Stock::count = Arc::new(Stock(1))]), ["count"]);
}

#[test]
fn after_follows_renames_and_prefixes() {
    toolset!(Ports = [Cargo as oslo, Cargo as riga]);
    toolset!(Loading = [load]);

    let expected = [("eu_oslo_load", "eu_oslo_weight"), ("eu_riga_load", "eu_riga_weight")];
    assert_eq!(afters(&tools![Ports as eu]), expected);
    assert_eq!(afters(&tools![Loading as eu, scales::weigh]), [("eu_load", "weight")]);
    let stocks = tools![Stock as eu = Stock(1), Stock as us = Stock(2)];
    assert_eq!(afters(&stocks), [("eu_take", "eu_count"), ("us_take", "us_count")]);
}

#[tokio::test]
async fn catalogs_their_clones_and_the_host_share_one_state() {
    let stock = Shared::new(Stock(3));
    let all = tools![Stock = stock.clone()];
    let viewer = tools![read_only; Stock::{count} = stock.clone()];
    shown(&all.clone(), "take", json!({})).await;
    assert_eq!(stock.read().await.0, 2);
    stock.write().await.0 = 9;
    assert_eq!(shown(&viewer, "count", json!({})).await, "9");
}

#[tokio::test]
async fn state_is_any_expression_and_is_evaluated_once() -> Result<(), std::num::ParseIntError> {
    let mut counts = ["4", "5"].into_iter();
    let catalog = tools![Stock::{count, admin} = async { counts.next().unwrap().parse().map(Stock) }.await?];
    assert_eq!((shown(&catalog, "count", json!({})).await.as_str(), counts.next()), ("4", Some("5")));
    Ok(())
}

#[test]
fn the_same_rules_hold_at_run_time() {
    let cargo = tools![Cargo];
    assert_eq!(afters(&cargo.prefixed("eu").unwrap()), [("eu_load", "eu_weight")]);
    assert_eq!(names(&cargo.merge(tools![Stock::count = Stock(1)]).unwrap()), ["weight", "load", "count"]);
    assert!(matches!(cargo.merge(tools![scales::weigh]), Err(CatalogError::Duplicate { .. })));
    assert!(matches!(cargo.filter(|spec| spec.name() == "load"), Err(CatalogError::MissingAfter { .. })));
    let writer = tools![Stock::clear = Stock(1)];
    assert!(matches!(tools![read_only; scales::weigh].merge(writer), Err(CatalogError::NotReadOnly { .. })));
}

#[test]
fn a_thousand_tools_are_checked_without_tiring_the_compiler() {
    macro_rules! tenfold {
        ($name:ident = $of:path) => {
            toolset!(
                $name = [
                    $of as a, $of as b, $of as c, $of as d, $of as e, $of as f, $of as g, $of as h, $of as i,
                    $of as j
                ]
            );
        };
    }
    tenfold!(Ten = scales::weigh);
    tenfold!(Hundred = Ten);
    tenfold!(Thousand = Hundred);
    assert_eq!(tools![Thousand].len(), 1000);
}
