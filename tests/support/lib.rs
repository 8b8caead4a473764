//! What several of the test programs share.

pub mod cases;
pub mod chat;
pub mod desk;
pub mod harbour;
pub mod intercepted;
#[cfg(doctest)]
mod manual;
pub mod mock_model;
pub mod plan;
pub mod program;
#[cfg(doctest)]
mod released;

use std::path::{Path, PathBuf};

/// Outside data, which is read in place.
pub fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared").join(path)
}

/// Something that a release has stored.
pub fn stored(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/stored").join(path)
}
