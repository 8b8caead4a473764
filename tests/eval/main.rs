//! Evaluations, from a test and from the command line.

mod command;
mod files;
mod reports;
mod scoring;
mod support;
mod writes;
