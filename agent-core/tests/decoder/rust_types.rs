//! Tools written with `#[tool]`, over many types in many containers.

use std::collections::{BTreeMap, HashMap};
use std::net::Ipv4Addr;
use std::num::NonZeroU8;

use agent_core::{tool, tools};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::oracle::{Tally, compare};

macro_rules! types {
    ($($item:item)*) => { $(#[derive(Serialize, Deserialize, JsonSchema)] $item)* };
}

types! {
    #[serde(rename_all = "camelCase")]
    struct Berth {
        #[schemars(length(min = 1, max = 4), pattern("^[a-z]+$"))]
        short_name: String,
        #[schemars(range(min = 2, max = 40))]
        depth: u16,
        #[serde(default)]
        lit: bool,
        #[schemars(length(max = 2))]
        cranes: Option<Vec<i8>>,
    }
    struct Bin { label: char, inner: Vec<Bin> }
    struct Wide { id: u8, #[serde(flatten)] berth: Berth }
    struct Laden { id: u8, #[serde(flatten)] cargo: Internal }
    struct Open { id: u8, #[serde(flatten)] rest: BTreeMap<String, u8> }
    enum Unit { North, South }
    enum External { Empty, Bulk(u8), Boxed { count: u8 }, Pair(u8, bool) }
    #[serde(tag = "kind")]
    enum Internal { Empty, Bulk { tonnes: u32 }, Moored(Berth) }
    #[serde(tag = "t", content = "c")]
    enum Adjacent { Empty, Bulk(u8), Boxed { count: Option<u8> } }
    #[serde(untagged)]
    enum Untagged { Count(u8), Flag(bool), List(Vec<u8>), Berth(Berth) }
}

async fn check<T>(tally: &mut Tally)
where
    T: Serialize + serde::de::DeserializeOwned + JsonSchema + Send + Sync + 'static,
{
    struct Echo<T>(std::marker::PhantomData<T>);

    #[tool]
    impl<T: Serialize + serde::de::DeserializeOwned + JsonSchema + Send + Sync + 'static> Echo<T> {
        /// Repeat the argument.
        #[tool(inline, max_result = "16MiB")]
        fn echo(&self, value: T) -> Value {
            json!({ "value": value })
        }
    }

    compare(&tools![Echo<_> = Echo::<T>(std::marker::PhantomData)], "echo", 150, true, tally).await;
}

macro_rules! in_every_container {
    ($tally:expr; $($ty:ty),*) => {$(
        check::<$ty>($tally).await;
        check::<(Option<$ty>, Vec<$ty>, HashMap<String, $ty>)>($tally).await;
    )*};
}

#[tokio::test]
async fn rust_types_are_enforced_as_published() {
    let tally = &mut Tally::default();
    in_every_container!(tally; u8, i64, u64, f64, bool, String, NonZeroU8, [u8; 2], Value, Option<u32>);
    in_every_container!(tally; Berth, Bin, Wide, Laden, Open, Unit, External, Internal, Adjacent, Untagged);
    assert!(tally.refused_by_type.is_empty(), "{:#?}", tally.refused_by_type);
    assert!(tally.accepted > 2000 && tally.refused > 1000 && tally.coerced > 100, "{tally:?}");

    // These ask more than their schemas can say.
    in_every_container!(tally; Ipv4Addr, BTreeMap<u8, bool>);
    assert!(!tally.refused_by_type.is_empty());
}
