//! Compiles and runs the programs that the released manual showed.
//!
//! They change only by an upgrade step of `CHANGELOG.md`, applied as a user would apply it.

#[doc = include_str!("../fixtures/released/readme.md")]
mod readme {}

#[doc = include_str!("../fixtures/released/agents.md")]
mod agents {}

#[doc = include_str!("../fixtures/released/calls.md")]
mod calls {}

#[doc = include_str!("../fixtures/released/catalogs.md")]
mod catalogs {}

#[doc = include_str!("../fixtures/released/code-mode.md")]
mod code_mode {}

#[doc = include_str!("../fixtures/released/command-line.md")]
mod command_line {}

#[doc = include_str!("../fixtures/released/designing-tools.md")]
mod designing_tools {}

#[doc = include_str!("../fixtures/released/durability.md")]
mod durability {}

#[doc = include_str!("../fixtures/released/mcp.md")]
mod mcp {}

#[doc = include_str!("../fixtures/released/migrating.md")]
mod migrating {}

#[doc = include_str!("../fixtures/released/options.md")]
mod options {}

#[doc = include_str!("../fixtures/released/prebuilt-tools.md")]
mod prebuilt_tools {}

#[doc = include_str!("../fixtures/released/providers.md")]
mod providers {}

#[doc = include_str!("../fixtures/released/state.md")]
mod state {}

#[cfg(feature = "temporal")]
#[doc = include_str!("../fixtures/released/temporal.md")]
mod temporal {}

#[doc = include_str!("../fixtures/released/testing.md")]
mod testing {}

#[doc = include_str!("../fixtures/released/tools.md")]
mod tools {}
