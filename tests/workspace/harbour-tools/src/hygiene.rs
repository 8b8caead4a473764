//! Tools in a scope where nothing means what it usually does.

#![no_implicit_prelude]
#![allow(dead_code, non_camel_case_types, non_upper_case_globals, unused_macros, reason = "decoys")]

macro_rules! decoys {
    ($($name:ident)*) => {$(struct $name;)*};
}

decoys!(Result Option Ok Err Some None Box String Vec Arc Default Send Sync Future Sized Tool ToolError);
decoys!(core std agent_core serde bool str usize ctx state value guard definition);

macro_rules! panic {
    () => {};
}

macro_rules! concat {
    () => {};
}

#[doc = ::core::concat!("Repeat ", "a count.")]
#[::agent_core::tool(confirmation = |invocation| *invocation > 9, max_concurrent = 1)]
const fn echo(#[arg(default = 1, range(min = 1))] invocation: u8, #[arg(default)] outcome: u8) -> u8 {
    invocation + outcome
}

struct Tally(u8);

#[::agent_core::tool]
impl Tally {
    /// Add to the tally.
    #[tool(after = echo)]
    const fn add(&mut self, #[arg(length(max = 3))] marks: &[u8]) -> u8 {
        self.0 += marks[0];
        self.0
    }

    /// Read the tally.
    #[tool(after = Self::add)]
    const fn read(&self) -> u8 {
        self.0
    }
}

::agent_core::toolset!(Echoes = [echo]);

/// The tools of this scope.
#[must_use]
pub fn shadowed() -> ::agent_core::Catalog {
    ::agent_core::tools![Echoes, Tally = Tally(0)]
}
