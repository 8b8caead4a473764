//! What the call path enforces beyond the arguments.

mod approval;
mod errors;
mod kit;
mod limits;
mod results;
mod state;
