//! The providers, against loopback servers, recordings and the makers' own definitions.

mod model_strings;
mod support;
