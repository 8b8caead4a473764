//! The decoder beside the `jsonschema` crate: what a published schema accepts reaches the body unchanged, and
//! what it rejects is rejected or is one of the documented coercions.

mod dialects;
mod exact_values;
mod generated_schemas;
mod oracle;
mod run_time_schemas;
mod rust_types;
mod suite;
mod types;
