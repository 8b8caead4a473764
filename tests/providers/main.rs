//! The providers, against loopback servers, recordings and the makers' own definitions.

mod bfcl;
mod definitions;
mod deviations;
mod errors;
mod history;
mod hosted;
mod live;
mod model_strings;
mod recordings;
mod requests;
mod retries;
mod schemas;
mod streaming;
mod support;
