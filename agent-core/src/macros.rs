//! The fronts of the two list macros. They pass `$crate`, so that a renamed crate needs no option.

/// Makes a [`Catalog`](crate::Catalog) that the compiler has checked.
///
/// ```
/// use agent_core::{Catalog, Shared, tool, tools};
///
/// /// Add two numbers.
/// #[tool(read_only)]
/// fn add(a: f64, b: f64) -> f64 { a + b }
///
/// struct Stock(u32);
///
/// #[tool]
/// impl Stock {
///     /// Count the crates in stock.
///     #[tool(read_only)]
///     fn count(&self) -> u32 { self.0 }
///
///     /// Take a crate out.
///     #[tool]
///     fn take(&mut self) { self.0 = self.0.saturating_sub(1) }
/// }
///
/// let stock = Shared::new(Stock(3));
/// let all: Catalog = tools![add, Stock = stock.clone()];
/// let viewer = tools![read_only; add, Stock::{count} as eu = stock];
/// assert!(all.get("take").is_some() && viewer.get("eu_count").is_some());
/// ```
///
/// | Entry | Adds |
/// |---|---|
/// | `function`, `Toolset` | A tool function, or the tools of a [`toolset!`](crate::toolset). |
/// | `Type = state` | The tools of the type's block without a group. `state` is a `Type`, an `Arc<Type>` or a [`Shared<Type>`](crate::Shared). |
/// | `Type::{method, group, self} = state` | Only those methods and groups. `self` is the block without a group. |
/// | `.. as eu` | The same tools, named `eu_..`. |
/// | `read_only;` first | Refuses every tool that is not `read_only`. |
/// | `guarded;` first | Makes it [guarded](crate::Catalog::guarded) against instructions in what its tools fetch. |
///
/// Two tools with one name, a name that is too long, a missing or circular `after` and a writer in
/// a read-only catalog are errors under `cargo check`. In generic code write `Depot<_> = depot` or
/// `Self = self`; that catalog is checked under `cargo build`.
///
/// # Panics
///
/// On a mistake that no macro can see, such as a bad pattern inside `#[schemars(..)]`. The message
/// names the tool and the parameter.
#[macro_export]
macro_rules! tools {
    ($($entries:tt)*) => {
        $crate::__private::tools!($crate $($entries)*)
    };
}

/// Names a list of tool functions and other toolsets, for use in [`tools!`](crate::tools) in any crate.
///
/// ```
/// use agent_core::{tool, tools, toolset};
///
/// /// Add two numbers.
/// #[tool]
/// fn add(a: f64, b: f64) -> f64 { a + b }
///
/// toolset!(
///     /// Sums for shopkeepers.
///     pub Arithmetic = [add]
/// );
///
/// assert!(tools![Arithmetic as math].get("math_add").is_some());
/// ```
#[macro_export]
macro_rules! toolset {
    ($($definition:tt)*) => {
        $crate::__private::toolset!($crate $($definition)*);
    };
}
