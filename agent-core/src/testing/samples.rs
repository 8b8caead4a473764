//! Seeded arguments made from a tool's schema.

use std::sync::Arc;

use fastrand::Rng;

use crate::Catalog;
use crate::arguments::Input;
use crate::catalog::Entry;
use crate::schema::samples;

/// Arguments for one call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sample {
    /// Their JSON text.
    pub arguments: String,
    /// Whether they meet the schema, as they are or after a lossless coercion.
    pub is_valid: bool,
}

/// Arguments without end for one tool, about half of them with one thing wrong. A seed always gives
/// the same ones.
#[derive(Debug)]
pub struct Samples {
    entry: Arc<Entry>,
    random: Rng,
}

impl Samples {
    /// `None` if the catalog has no tool called `name`.
    pub fn new(catalog: &Catalog, name: &str, seed: u64) -> Option<Self> {
        Some(Self { entry: catalog.entry(name)?.clone(), random: Rng::with_seed(seed) })
    }
}

impl Iterator for Samples {
    type Item = Sample;

    fn next(&mut self) -> Option<Sample> {
        let arguments = samples::any(self.entry.spec.input_schema(), &mut self.random).to_string();
        let fits = arguments.len() <= self.entry.spec.max_input();
        let is_valid = fits && Input::unchecked(&arguments, &self.entry.schema).checked_text().is_ok();
        Some(Sample { arguments, is_valid })
    }
}
