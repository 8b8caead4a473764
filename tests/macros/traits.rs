//! `#[tool]` on a trait and on `impl dyn Trait`.

use std::sync::Arc;

use agent_core::testing::ScriptedModel;
use agent_core::{Agent, Catalog, Shared, ToolError, tool, tools};
use async_trait::async_trait;

use crate::support::{call, names};

#[derive(Debug)]
struct SoldOut;

fn public(_: SoldOut) -> ToolError {
    ToolError::conflict("It is sold out.")
}

#[tool(map_err = public)]
#[async_trait]
trait Inventory: Send + Sync {
    /// Count the stock.
    #[tool(read_only)]
    fn count(&self) -> u32;

    /// Reserve stock.
    #[tool(after = Self::count, validate = Self::is_even, confirmation = |crates| *crates > self.limit())]
    async fn reserve(&self, #[arg(range(min = 1))] crates: u32) -> Result<u32, SoldOut>;

    /// Say what is in stock.
    #[tool(read_only, name = "summary")]
    async fn describe(&self, unit: &str) -> Result<String, ToolError> {
        Ok(format!("{} {unit}", self.count()))
    }

    /// This is in no build.
    #[cfg(any())]
    #[tool]
    fn absent(&self, value: Missing);

    fn limit(&self) -> u32 {
        10
    }

    fn is_even(&self, crates: &u32) -> Result<(), ToolError> {
        if crates.is_multiple_of(2) { Ok(()) } else { Err(ToolError::invalid_input("Crates come in pairs.")) }
    }
}

#[tool(group = reports)]
impl dyn Inventory {
    /// Double the count.
    #[tool(read_only, after = Self::count)]
    fn doubled(&self) -> u32 {
        2 * self.count()
    }
}

struct Fixed(u32);

#[async_trait]
impl Inventory for Fixed {
    fn count(&self) -> u32 {
        self.0
    }

    async fn reserve(&self, crates: u32) -> Result<u32, SoldOut> {
        self.0.checked_sub(crates).ok_or(SoldOut)
    }
}

#[tokio::test]
async fn a_traits_methods_are_tools_of_any_implementor_however_it_is_held() {
    let object: Arc<dyn Inventory> = Arc::new(Fixed(4));
    let boxed = || Box::new(Fixed(4)) as Box<dyn Inventory>;
    let catalogs = [
        tools![dyn Inventory = object.clone()],
        tools![dyn Inventory = Arc::new(Fixed(4))],
        tools![dyn Inventory = Fixed(4)],
        tools![dyn Inventory = Box::new(Fixed(4))],
        tools![dyn Inventory = Shared::new(Fixed(4))],
        tools![dyn Inventory = Shared::new(boxed())],
        tools![impl Inventory = object],
        tools![impl Inventory = Fixed(4)],
        tools![impl Inventory = boxed()],
        tools![impl Inventory = Shared::new(Fixed(4))],
    ];
    for catalog in catalogs {
        assert_eq!(names(&catalog), ["count", "reserve", "summary"]);
        assert_eq!(call(&catalog, "summary", r#"{"unit":"crates"}"#).await, "4 crates");
        let mut outcomes = Vec::new();
        for crates in [2, 0, 3, 6, 12] {
            let outcome = catalog.call("reserve", &format!(r#"{{"crates":{crates}}}"#)).await;
            outcomes.push(outcome.map_or_else(|error| error.kind().to_string(), |output| output.to_string()));
        }
        assert_eq!(outcomes, ["2", "invalid_input", "invalid_input", "conflict", "forbidden"]);
    }
}

/// Close the books.
#[tool(after = <dyn Inventory>::describe)]
fn close() {}

/// Audit the books.
#[tool(after = impl Inventory::count)]
fn audit() {}

#[tokio::test]
async fn a_traits_tools_can_be_chosen_prefixed_and_ordered_as_a_types_can() {
    let catalog = tools![
        dyn Inventory::{self, reports} as eu = Fixed(1),
        impl Inventory::count as us = Fixed(2),
        #[cfg(any())]
        dyn Missing = nothing,
        close,
    ];
    assert_eq!(names(&catalog), ["eu_count", "eu_reserve", "eu_summary", "eu_doubled", "us_count", "close"]);
    let after = |name| catalog.get(name).unwrap().after();
    assert_eq!(
        ["eu_reserve", "eu_doubled", "close"].map(after),
        ["eu_count", "eu_count", "eu_summary"].map(Some)
    );
    assert_eq!(call(&catalog, "eu_doubled", "{}").await, "2");
    assert_eq!(tools![read_only; dyn Inventory::{count, doubled} = Fixed(1)].len(), 2);

    let model =
        ScriptedModel::new().call("audit", "{}").call("count", "{}").call("audit", "{}").text("Done.");
    let agent = Agent::builder(model).tools(tools![impl Inventory = Fixed(1), audit]).build().unwrap();
    let calls = agent.run("Audit.").await.unwrap().tool_calls;
    assert_eq!(calls.iter().map(|call| call.outcome.is_ok()).collect::<Vec<_>>(), [false, true, true]);
}

/// It has a constant and an opaque future, so it is not `dyn`-compatible.
#[tool]
trait Register<Item: serde::de::DeserializeOwned + schemars::JsonSchema + Send + 'static>: Send + Sync {
    const STEP: u32;
    type Receipt: serde::Serialize;

    /// Add an item.
    #[tool]
    fn add(
        &mut self,
        item: Item,
        #[arg(default = Self::STEP)] times: u32,
    ) -> impl Future<Output = Self::Receipt> + Send;

    /// Give the step.
    #[tool(read_only)]
    fn step() -> u32 {
        Self::STEP
    }
}

#[derive(Default)]
struct Till(u32);

impl Register<u8> for Till {
    const STEP: u32 = 2;
    type Receipt = u32;

    async fn add(&mut self, item: u8, times: u32) -> u32 {
        self.0 += u32::from(item) * times;
        self.0
    }
}

impl Register<bool> for Till {
    const STEP: u32 = 1;
    type Receipt = bool;

    async fn add(&mut self, item: bool, _: u32) -> bool {
        item
    }
}

fn of_any_register<R: Register<u8> + 'static>(register: R) -> Catalog {
    tools![impl Register<u8> = register]
}

#[tokio::test]
async fn a_generic_trait_that_has_no_objects_works_through_impl() {
    let till = Shared::new(Till(0));
    let catalog = tools![impl Register<u8> = till.clone(), impl Register<bool> as flag = till.clone()];
    assert_eq!(call(&catalog, "add", r#"{"item":3}"#).await, "6");
    assert_eq!(call(&catalog, "flag_add", r#"{"item":true}"#).await, "true");
    assert_eq!((call(&catalog, "step", "{}").await, till.read().await.0), ("2".to_owned(), 6));
    assert!(of_any_register(Till(0)).state::<Till>("add").is_some());
}

/// The attributes are in the other order, and its objects are only `Send + Sync` where that is written.
#[async_trait]
#[tool]
trait Counter {
    /// Count on.
    #[tool]
    async fn bump(&mut self, #[arg(default = "1")] by: &str) -> usize;
}

#[async_trait]
impl Counter for Till {
    async fn bump(&mut self, by: &str) -> usize {
        self.0 += by.parse::<u32>().unwrap();
        self.0 as usize
    }
}

#[tokio::test]
async fn a_trait_object_that_writes_has_a_lock_and_can_be_restored() {
    type Object = dyn Counter + Send + Sync;
    let catalog = tools![dyn Counter + Send + Sync = Till(0)];
    assert_eq!(call(&catalog, "bump", "{}").await, "1");
    catalog.call("bump", r#"{"by":"x"}"#).await.unwrap_err();
    let state = catalog.state::<Box<Object>>("bump").unwrap();
    assert!(!state.is_sound().await);
    *state.write().await = Box::new(Till(7));
    state.mark_sound().await;
    assert_eq!(call(&catalog, "bump", "{}").await, "8");
}

trait Clock: Send + Sync {
    fn hour(&self) -> u8;
}

#[tool]
impl dyn Clock {
    /// Say whether it is morning.
    #[tool(read_only)]
    fn is_morning(&self) -> bool {
        self.hour() < 12
    }
}

impl Clock for Fixed {
    fn hour(&self) -> u8 {
        9
    }
}

#[tokio::test]
async fn an_unmarked_trait_can_have_tools_on_its_objects() {
    assert_eq!(call(&tools![<dyn Clock> = Fixed(0)], "is_morning", "{}").await, "true");
}

#[tool]
trait Shelf: Inventory {
    /// Give the height.
    #[tool]
    fn height(&self) -> u8 {
        2
    }
}

impl Shelf for Fixed {}

#[test]
fn a_supertraits_tools_need_an_entry_of_their_own() {
    let shelf: Arc<dyn Shelf> = Arc::new(Fixed(1));
    assert_eq!(names(&tools![dyn Shelf = shelf.clone()]), ["height"]);
    assert_eq!(tools![dyn Shelf = shelf.clone(), dyn Inventory = shelf].len(), 4);
}
