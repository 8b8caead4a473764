//! Types that combine serde's attributes as real programs do.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

macro_rules! types {
    ($($item:item)*) => { $(#[derive(Serialize, Deserialize, JsonSchema)] $item)* };
}

types! {
    #[serde(rename_all = "camelCase")]
    pub(crate) struct Berth {
        #[schemars(length(min = 1, max = 4), pattern("^[a-z]+$"))]
        short_name: String,
        #[schemars(range(min = 2, max = 40))]
        depth: u16,
        #[serde(default)]
        lit: bool,
        #[schemars(length(max = 2))]
        cranes: Option<Vec<i8>>,
    }
    pub(crate) struct Bin { label: char, inner: Vec<Bin> }
    pub(crate) struct Nothing {}
    #[serde(transparent)]
    pub(crate) struct Tonnes { amount: u64 }
    pub(crate) struct Cached { id: u8, #[serde(skip)] #[allow(dead_code)] hits: u32 }
    #[derive(Default)]
    #[serde(default, rename_all = "kebab-case")]
    pub(crate) struct Settings { top_speed: f32, call_sign: Option<String>, limits: BTreeMap<String, i64> }
    #[serde(deny_unknown_fields)]
    pub(crate) struct Wide { large: u128, small: i128 }
    pub(crate) struct Ratio { #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))] share: f32 }

    pub(crate) struct Flagged { id: u8, #[serde(deserialize_with = "Option::deserialize")] flag: Option<String> }
    pub(crate) struct Priced { #[serde(with = "as_is")] #[schemars(with = "u32")] cents: u32, note: Option<String> }
    pub(crate) struct Patch {
        #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
        pilot: Option<Option<String>>,
        ship: Option<String>,
    }
    pub(crate) struct Retries { #[serde(default = "three")] retries: Option<u8> }

    pub(crate) struct Window { from: u8, to: u8 }
    pub(crate) struct Moored { id: u8, #[serde(flatten)] berth: Berth }
    pub(crate) struct Laden { id: u8, #[serde(flatten)] cargo: Internal }
    pub(crate) struct Open { id: u8, #[serde(flatten)] rest: BTreeMap<String, u8> }
    pub(crate) struct Placed { id: u8, #[serde(flatten)] place: External }
    pub(crate) struct Patched { id: u8, #[serde(flatten)] patch: Patch }
    pub(crate) struct Marked { ship: bool, #[serde(flatten)] flagged: Flagged }
    pub(crate) struct Both { #[serde(flatten)] cargo: Internal, #[serde(flatten)] window: Window }
    pub(crate) struct Search { id: u8, #[serde(flatten)] window: Option<Window> }
    pub(crate) struct Visit { id: u8, #[serde(flatten)] place: Option<Place> }

    pub(crate) enum Unit { North, South }
    #[serde(rename_all = "snake_case")]
    pub(crate) enum Place { Berth(u32), Anchorage(String) }
    pub(crate) enum External { Bulk(u8), Boxed { count: u8 }, Pair(u8, bool) }
    #[serde(tag = "kind")]
    pub(crate) enum Internal { Empty, Bulk { tonnes: u32 }, Moored(Berth) }
    #[serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")]
    pub(crate) enum Fleet { Fixed { by_number: BTreeMap<u32, String> }, Loose { mean_load: f64, note: Option<String> } }
    #[serde(tag = "t", content = "c")]
    pub(crate) enum Adjacent { Empty, Bulk(u8), Boxed { count: Option<u8> } }
    #[serde(untagged)]
    pub(crate) enum Untagged { Count(u8), Flag(bool), List(Vec<u8>), Berth(Berth) }
    #[serde(untagged)]
    pub(crate) enum Ordered { One { customer: u8, order: u8 }, All { customer: u8 } }
    #[serde(untagged)]
    pub(crate) enum Shadowed { All { customer: u8 }, One { customer: u8, order: u8 } }
    #[serde(untagged)]
    pub(crate) enum Lax { Filter { name: Option<String> }, Range { low: i64, high: i64 } }
    #[serde(untagged)]
    pub(crate) enum OneOrMany { One(String), Many(Vec<String>), Named(BTreeMap<String, String>) }
    #[serde(tag = "kind")]
    pub(crate) enum Mixed { Known { id: u8 }, #[serde(untagged)] Other { text: String } }
}

fn three() -> Option<u8> {
    Some(3)
}

fn given<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(value).map(Some)
}

mod as_is {
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(cents: &u32, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_u32(*cents)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
        u32::deserialize(from)
    }
}
