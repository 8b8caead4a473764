//! Test tools and agents with no network, key or model.

mod scripted;

pub use self::scripted::{ScriptedModel, SentRequest};
