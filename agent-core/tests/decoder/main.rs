//! The decoder beside the `jsonschema` crate: what a published schema accepts is accepted, and what it
//! rejects is rejected or is one of the documented coercions.

mod generated_schemas;
mod oracle;
mod rust_types;
