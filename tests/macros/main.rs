//! What `#[tool]` and `tools!` accept. What they refuse is in `tests/mistakes`.

mod catalogs;
mod docs;
mod existing_code;
mod items;
mod lints;
mod options;
mod parameters;
mod returns;
mod support;
mod traits;
mod whole_values;
