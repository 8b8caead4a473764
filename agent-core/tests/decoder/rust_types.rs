//! Tools written with `#[tool]`, over many types in many containers.

use std::collections::{BTreeMap, HashMap};
use std::marker::PhantomData;
use std::net::Ipv4Addr;
use std::num::NonZeroU8;

use agent_core::{Catalog, ToolError, ToolOutput, tool, tools};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::dialects;
use crate::oracle::{Tally, compare};
use crate::types::*;

#[derive(Serialize)]
struct Received<T> {
    value: T,
}

struct Echo<T>(PhantomData<T>);

#[tool]
impl<T: Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static> Echo<T> {
    /// Repeat the argument.
    #[tool(inline, max_result = "16MiB")]
    fn echo(&self, value: T) -> Result<ToolOutput, ToolError> {
        ToolOutput::json(&Received { value })
    }
}

pub(crate) fn echo_of<T: Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static>() -> Catalog {
    tools![Echo<_> = Echo::<T>(PhantomData)]
}

/// Each type alone, and in an option, a list and a map.
macro_rules! catalogs {
    ($($ty:ty),*) => {
        [$(echo_of::<$ty>(), echo_of::<Containers<$ty>>()),*]
    };
}

#[derive(Serialize, serde::Deserialize, JsonSchema)]
struct Containers<T> {
    maybe: Option<T>,
    list: Vec<T>,
    #[serde(default = "HashMap::new")]
    #[schemars(!default)]
    map: HashMap<String, T>,
}

async fn check(catalogs: &[Catalog]) -> Tally {
    let mut tally = Tally::default();
    for catalog in catalogs {
        compare(catalog, "echo", 100, true, &mut tally).await;
        dialects::assert_all_can_say(catalog, "echo", 20).await;
    }
    tally
}

fn assert_none_refused_by_type(tally: &Tally, catalogs: usize) {
    // The pattern of an integer key allows a leading zero, and the integer does not.
    let refused: Vec<_> =
        tally.refused_by_type.iter().filter(|it| !it.contains("invalid type: string \"0")).collect();
    assert!(refused.is_empty(), "{refused:#?}");
    assert!(
        tally.accepted > 25 * catalogs && tally.refused > 15 * catalogs && tally.coerced > catalogs,
        "{tally:?}"
    );
}

#[tokio::test]
async fn plain_types_reach_the_body_as_they_were_sent() {
    let catalogs = catalogs![
        u8, i64, u64, i128, u128, f32, f64, bool, char, String, NonZeroU8, [u8; 2], (u8, String), Value, Option<u32>,
        BTreeMap<u64, Option<bool>>, Berth, Bin, Nothing, Tonnes, Cached, Settings, Wide, Flagged, Priced, Patch, Retries
    ];
    assert_none_refused_by_type(&check(&catalogs).await, catalogs.len());
}

#[tokio::test]
async fn enums_and_flattened_fields_reach_the_body_as_they_were_sent() {
    let catalogs = catalogs![
        Moored, Laden, Open, Placed, Patched, Marked, Both, Visit, Unit, Place, External, Internal, Fleet,
        Adjacent, Untagged, Ordered, OneOrMany, Mixed
    ];
    assert_none_refused_by_type(&check(&catalogs).await, catalogs.len());
}

#[tokio::test]
async fn a_type_that_asks_more_than_its_schema_refuses_and_loses_nothing() {
    for pair in catalogs![Ipv4Addr, BTreeMap<u8, bool>, Ratio, Search, Shadowed, Lax].chunks(2) {
        let tally = check(pair).await;
        assert!(tally.accepted > 5 && !tally.refused_by_type.is_empty(), "{tally:?}");
    }
}
