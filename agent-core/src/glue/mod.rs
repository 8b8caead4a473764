//! What the macros' expansions call. None of it is public API.

#![expect(clippy::missing_errors_doc, reason = "only expansions call these")]
#![allow(missing_docs, missing_debug_implementations)]

mod assemble;
mod before_body;
mod body;
mod check;
mod constants;
mod context;
mod define;
mod foreign;
mod labels;
mod layout;
mod map_err;
mod parameter;
mod registry;
mod restriction;
mod returns;
mod signature;
mod state;
mod text;
mod traits;

pub use agent_macros::{tools, toolset};
pub use std::borrow::ToOwned;
pub use std::boxed::Box;
pub use std::string::String;
pub use std::sync::{Arc, OnceLock};
pub use std::vec::Vec;

#[cfg(feature = "registry")]
pub use inventory;

pub use self::assemble::Assembly;
pub use self::before_body::{previewed, validated};
pub use self::body::{Invocation, awaited, begin, blocking, pooled, reviewed, waiting};
pub use self::check::{Kind, Report, check};
pub use self::constants::{Measure, bound, characters, is_blank, literal, number};
pub use self::context::trusted;
pub use self::define::{Definition, Made, ToolState};
pub use self::foreign::{each, require_decoded, require_describing, require_parsed};
pub use self::labels::{require_target, require_trustable};
pub use self::layout::{Access, After, Listed, Make, MakeMethod, Meta, Node, Selection};
pub use self::map_err::{map_err, map_err_inline, mapping};
pub use self::parameter::{
    flattened_parameter, from_text, implied_default, parameter, parameter_with_default,
};
#[cfg(feature = "registry")]
pub use self::registry::Registered;
pub use self::restriction::{AsJson, AsText, once, one_of, withdrawn};
pub use self::returns::{never, probe, probe_awaited, probe_return, probe_type};
pub use self::signature::Signature;
pub use self::state::Chosen;
pub use self::traits::Holds;
pub use self::traits::{Names, Unmarked, declared, declares, name_of};
pub use crate::tool::gate::Gate;
pub use crate::tool::state::Handle;
pub use crate::{__items as items, __register as register};

/// Passes an expansion through. If the path to this crate is wrong, that is then its only error.
#[doc(hidden)]
#[macro_export]
macro_rules! __items {
    ($($items:tt)*) => { $($items)* };
}

/// The traits whose methods an expansion calls, without names that could shadow the user's.
pub mod methods {
    pub use super::foreign::{Displayed as _, NotDisplayed as _, ParsesMutely as _, ParsesWithReason as _};
    pub use super::labels::{IsFile as _, IsNoFile as _};
    pub use super::map_err::{KeepsToolError as _, NeedsNone as _, TakesAnother as _, TakesError as _};
    pub use super::parameter::{DoesNotFit as _, Fits as _, NotShown as _, Shown as _};
    pub use super::returns::{
        HasNoSchema as _, HasSchema as _, IsCatchAll as _, IsForeign as _, IsJson as _, IsOpaque as _,
        IsOutput as _, IsPlain as _, IsResult as _, IsScalar as _, IsText as _, IsToolError as _,
        IsUnsendable as _,
    };
}
