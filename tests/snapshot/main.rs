//! Snapshots of catalogs: their file, and what each change to a catalog is called.

mod changes;
mod combined;
mod command;
mod file;
mod safeguards;
mod soundness;
