//! One table of calls, which every entry path has to answer alike, and the command line's own output.

mod cases;
mod cli;
mod entry;
#[path = "../harbour/tools.rs"]
mod harbour;
mod mock_model;
mod program;
