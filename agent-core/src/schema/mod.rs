//! JSON Schemas: as published, and as compiled for checking.

pub(crate) mod declaration;
