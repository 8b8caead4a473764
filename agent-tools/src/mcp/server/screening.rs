//! Refuses a client's message that would be costly to parse or to keep, and seals a call's arguments.

use std::borrow::Cow;

use agent_core::Catalog;
use rmcp::ErrorData;
use rmcp::model::{RequestId, ServerJsonRpcMessage};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::mcp::wire::outline::Outline;
use crate::mcp::wire::sealing::seal;

const MOST_VALUES: usize = 100_000;
/// For what is kept as long as a call or a session lasts.
const HEAVIEST_METADATA: usize = 128 << 10;

/// In the extensions of a request: roughly the memory that it takes.
#[derive(Clone, Copy)]
pub(super) struct Weight(pub(super) usize);

#[derive(Deserialize)]
struct Message<'a> {
    method: String,
    #[serde(borrow)]
    params: Params<'a>,
}

#[derive(Deserialize)]
struct Params<'a> {
    #[serde(borrow)]
    name: Option<&'a RawValue>,
    #[serde(borrow, default, deserialize_with = "even_null")]
    arguments: Option<&'a RawValue>,
    #[serde(borrow, rename = "_meta")]
    meta: Option<&'a RawValue>,
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<&'de RawValue>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

/// What the SDK is to parse in place of `bytes`, or why it is not to.
pub(super) fn screen<'a>(bytes: &'a [u8], catalog: &Catalog) -> Result<(Cow<'a, [u8]>, Weight), String> {
    let mut screened = Cow::Borrowed(bytes);
    if let Ok(Message { method, params }) = serde_json::from_slice(bytes) {
        let is_heavy = |bytes: &[u8]| Outline::is_heavier(bytes, HEAVIEST_METADATA);
        if params.meta.is_some_and(|meta| is_heavy(meta.get().as_bytes())) {
            return Err(format!("its `_meta` takes more than {HEAVIEST_METADATA} bytes"));
        }
        if method == "initialize" && is_heavy(bytes) {
            return Err(format!("`initialize` takes more than {HEAVIEST_METADATA} bytes"));
        }
        let name = params.name.and_then(|name| serde_json::from_str::<String>(name.get()).ok());
        let is_ours = method == "tools/call" && name.is_some_and(|name| catalog.get(&name).is_some());
        if let Some(part) = params.arguments.filter(|_| is_ours).map(RawValue::get) {
            // A client that could not parse what its model wrote passes the text on.
            let passed_on =
                part.starts_with('"').then(|| serde_json::from_str::<String>(part).ok()).flatten();
            screened = seal(bytes, part, passed_on.as_deref().unwrap_or(part)).into();
        }
    }
    let outline = Outline::of(&screened);
    outline.excess(MOST_VALUES).map_or(Ok((screened, Weight(outline.weight()))), Err)
}

pub(super) fn refusal(why: &str, id: Option<RequestId>) -> ServerJsonRpcMessage {
    ServerJsonRpcMessage::error(
        ErrorData::invalid_request(format!("The message was refused: {why}."), None),
        id,
    )
}
