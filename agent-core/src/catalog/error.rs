//! Why some tools cannot be a catalog.

/// A rule of catalogs that was broken at run time. In `tools!`, the compiler reports the same ones.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CatalogError {
    /// Two tools have one name.
    #[error("two tools are named `{tool}`: rename one, or give one a prefix")]
    Duplicate {
        /// The name.
        tool: String,
    },
    /// A tool is `after` one that is not there.
    #[error("`{tool}` comes after `{after}`, which is not in this catalog")]
    #[non_exhaustive]
    MissingAfter {
        /// The tool that has to wait.
        tool: String,
        /// The tool that is missing.
        after: String,
    },
    /// Tools are `after` one another in a circle.
    #[error("`{tool}` could never be called, because its `after` leads back to it")]
    #[non_exhaustive]
    CircularAfter {
        /// One tool of the circle.
        tool: String,
    },
    /// A read-only catalog was given a tool that may write.
    #[error("`{tool}` is not `read_only`, so it cannot be in a read-only catalog")]
    #[non_exhaustive]
    NotReadOnly {
        /// The tool that may write.
        tool: String,
    },
    /// A prefix would make names that a provider refuses.
    #[error("{prefix:?} cannot be a prefix: {reason}")]
    #[non_exhaustive]
    Prefix {
        /// The prefix.
        prefix: String,
        /// What is wrong with it.
        reason: String,
    },
    /// A tool's spec contradicts itself, or its schema cannot be enforced.
    #[error("tool `{tool}`: {reason}")]
    #[non_exhaustive]
    Spec {
        /// The tool.
        tool: String,
        /// What is wrong, and with which parameter.
        reason: String,
    },
}

agent_text::debug_as_display!(CatalogError);
