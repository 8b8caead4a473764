//! What the call path enforces beyond the arguments.

mod approval;
mod defaults;
mod errors;
mod kit;
mod limits;
mod results;
mod state;
