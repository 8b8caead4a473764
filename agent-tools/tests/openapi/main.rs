//! OpenAPI documents as catalogs, against servers on loopback. `.ci/checks/openapi` runs the ignored tests.

mod addresses;
mod bodies;
mod documents;
mod gitea;
mod host;
mod parameters;
mod public;
mod replies;
mod schemas;
mod server;
mod survey;
