//! The work that every contender does, and how it is timed.

pub mod calls;
mod contender;
pub mod floor;
pub mod other_calls;
pub mod script;

pub use self::contender::{Contender, Lap, cpu_time};
