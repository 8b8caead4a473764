//! Compiles and runs the code in the manual.

#[doc = include_str!("../../README.md")]
mod readme {}

#[doc = include_str!("../../docs/tutorial.md")]
mod tutorial {}

#[doc = include_str!("../../docs/evaluation.md")]
mod evaluation {}

#[doc = include_str!("../../docs/tools.md")]
mod tools {}

#[doc = include_str!("../../docs/state.md")]
mod state {}

#[doc = include_str!("../../docs/existing-code.md")]
mod existing_code {}

#[doc = include_str!("../../docs/designing-tools.md")]
mod designing_tools {}

#[doc = include_str!("../../docs/migrating.md")]
mod migrating {}

#[doc = include_str!("../../docs/options.md")]
mod options {}

#[doc = include_str!("../../docs/catalogs.md")]
mod catalogs {}

#[doc = include_str!("../../docs/providers.md")]
mod providers {}

#[doc = include_str!("../../docs/calls.md")]
mod calls {}

#[doc = include_str!("../../docs/agents.md")]
mod agents {}

#[doc = include_str!("../../docs/conversations.md")]
mod conversations {}

#[doc = include_str!("../../docs/hooks.md")]
mod hooks {}

#[doc = include_str!("../../docs/callers.md")]
mod callers {}

#[doc = include_str!("../../docs/guard.md")]
mod guard {}

#[doc = include_str!("../../docs/testing.md")]
mod testing {}

#[doc = include_str!("../../docs/command-line.md")]
mod command_line {}

#[doc = include_str!("../../docs/chat.md")]
mod chat {}

#[doc = include_str!("../../docs/cost.md")]
mod cost {}

#[doc = include_str!("../../docs/durability.md")]
mod durability {}

#[cfg(feature = "temporal")]
#[doc = include_str!("../../docs/temporal.md")]
mod temporal {}

#[doc = include_str!("../../docs/mcp.md")]
mod mcp {}

#[doc = include_str!("../../docs/openapi.md")]
mod openapi {}

#[doc = include_str!("../../docs/prebuilt-tools.md")]
mod prebuilt_tools {}

#[doc = include_str!("../../docs/code-mode.md")]
mod code_mode {}

#[doc = include_str!("../../docs/dynamic-tools.md")]
mod dynamic_tools {}

#[doc = include_str!("../../docs/wrapping-tools.md")]
mod wrapping_tools {}

#[doc = include_str!("../../docs/custom-model.md")]
mod custom_model {}

#[doc = include_str!("../../docs/custom-store.md")]
mod custom_store {}
