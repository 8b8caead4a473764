//! The chat backend, as a client that speaks plain HTTP sees it. `peers` has the real clients and the browser.

mod alone;
mod forgery;
mod limits;
mod restarts;
mod support;
mod turns;
