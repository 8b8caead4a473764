//! The host's say in each model request and each call. There is no other mechanism for policy.

mod attached;
mod body;
mod chain;
mod contract;
mod draft;
mod info;

pub(crate) use self::attached::Attached;
pub use self::body::Body;
pub(crate) use self::chain::{Ask, CallHooks, HookStop, Objection, Pass};
pub use self::contract::{Flow, Hook};
pub(crate) use self::draft::Reachable;
pub use self::draft::RequestDraft;
pub(crate) use self::info::Place;
pub use self::info::RunInfo;
