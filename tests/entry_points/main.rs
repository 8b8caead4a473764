//! One table of calls, which every entry point has to answer alike, and the command line's own output.

mod cli;
mod table;
