//! The process-wide list of `#[tool(register)]` functions.

#[cfg(feature = "registry")]
pub use self::enabled::Registered;

#[cfg(feature = "registry")]
mod enabled {
    use crate::catalog::{Catalog, CatalogError};
    use crate::glue::{Assembly, Listed, Meta, Node};

    pub struct Registered(pub &'static Meta);

    inventory::collect!(Registered);

    impl Catalog {
        /// Every `#[tool(register)]` function in the program, in order of name.
        ///
        /// # Errors
        ///
        /// [`CatalogError::Duplicate`] if two of them have one name, [`CatalogError::MissingAfter`] or
        /// [`CatalogError::CircularAfter`] if an `after` could never be met, and [`CatalogError::Spec`] if a
        /// schema cannot be enforced.
        pub fn registered() -> Result<Self, CatalogError> {
            let mut tools: Vec<&Meta> =
                inventory::iter::<Registered>().map(|registered| registered.0).collect();
            // The linker's order changes from build to build, which would defeat prompt caches.
            tools.sort_by_key(|meta| meta.name);
            let mut assembly = Assembly::default();
            tools.into_iter().for_each(|meta| assembly.stateless(Listed::plain(Node::Tool(meta))));
            assembly.try_finish(false)
        }
    }
}

#[cfg(feature = "registry")]
#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($meta:expr, $without_feature:item) => {
        $crate::__private::inventory::submit!($crate::__private::Registered($meta));
    };
}

#[cfg(not(feature = "registry"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($meta:expr, $without_feature:item) => {
        $without_feature
    };
}
