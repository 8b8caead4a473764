//! What released versions have stored opens whole, and its open runs go on.
//!
//! `agent-core/src/formats` holds each field to the same files, and `agent-temporal` replays the histories.

mod files;
mod named;
mod newer;
mod office;
mod priced;
mod report;
mod runs;
mod second;
