//! What the provider tests share.

pub mod server;
