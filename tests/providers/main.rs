//! The providers, against loopback servers, recordings and the makers' own definitions.

mod attachments;
mod bfcl;
mod cures;
mod definitions;
mod deviations;
mod errors;
mod history;
mod hosted;
mod live;
mod model_strings;
mod mutations;
mod odd_streams;
mod ollama;
mod recordings;
mod requests;
mod retries;
mod schemas;
mod streaming;
mod support;
mod tokens;
