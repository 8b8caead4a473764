//! Tools in crates that are strict about lints. Most of each test is that it compiles.

use crate::support::names;

#[forbid(
    deprecated,
    elided_lifetimes_in_paths,
    let_underscore_drop,
    nonstandard_style,
    trivial_casts,
    trivial_numeric_casts,
    unsafe_code,
    unused
)]
mod forbidding {
    use agent_core::{Catalog, tool, tools, toolset};

    /// Sounds the water.
    #[tool(confirmation = |depth| *depth > 9)]
    fn sound(#[arg(default = 1, range(min = 1))] depth: u8) -> u8 {
        depth
    }

    struct Quay(u8);

    #[tool]
    impl Quay {
        /// Moors a ship.
        #[tool(confirmation = |ships| *ships > 9)]
        #[cfg_attr(false, deprecated)]
        async fn moor(&mut self, ships: u8) {
            self.0 += ships;
        }
    }

    toolset!(Soundings = [sound]);

    pub(super) fn catalog() -> Catalog {
        tools![Soundings, Quay = Quay(0)]
    }
}

#[test]
fn the_expansion_allows_no_lint_that_a_crate_forbids() {
    assert_eq!(names(&forbidding::catalog()), ["sound", "moor"]);
}

#[test]
#[deny(deprecated)]
fn a_tool_that_is_deprecated_or_allows_it_raises_no_lint() {
    use agent_core::{tool, tools};

    #[deprecated]
    type Fathoms = u8;

    /// Sounds the water.
    #[tool]
    #[deprecated = "use the echo sounder"]
    fn lead() {}

    /// Sounds the water.
    #[tool]
    #[expect(deprecated)]
    fn line(depth: Fathoms) -> u8 {
        depth
    }

    struct Quay;

    #[tool]
    #[allow(deprecated)]
    impl Quay {
        /// Dredges.
        #[tool]
        fn dredge(&self, depth: Fathoms) -> u8 {
            depth
        }
    }

    assert_eq!(names(&tools![lead, line, Quay = Quay]), ["lead", "line", "dredge"]);
}
