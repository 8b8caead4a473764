//! The prebuilt tools, against real files, real processes and servers on loopback.
#![cfg(unix)]

mod aws;
mod calculator;
mod code_mode;
mod coder;
mod commands;
mod declarations;
mod examples;
mod files;
mod hosts;
mod measurements;
mod protection;
mod released;
mod sandbox;
mod shell;
mod small;
mod ten_calls;
mod web;

use std::path::Path;
use std::time::Duration;

use agent_core::tool::ToolErrorKind;
use agent_core::{Catalog, ToolError};
use serde_json::Value;

fn ok(catalog: &Catalog, name: &str, arguments: Value) -> Value {
    agent_core::testing::call(catalog, name, &arguments)
        .unwrap_or_else(|error| panic!("{name} {arguments}: {error} {:?}", error.cause()))
}

#[track_caller]
fn refused(catalog: &Catalog, name: &str, arguments: Value, kind: ToolErrorKind, words: &str) -> ToolError {
    let error = agent_core::testing::call(catalog, name, &arguments).expect_err(&arguments.to_string());
    assert!(error.kind() == kind && error.message().contains(words), "{arguments}: {error:?}");
    error
}

fn call_as(owner: &str, catalog: &Catalog, name: &str, arguments: &Value) -> Result<Value, ToolErrorKind> {
    let output =
        catalog.call(name, &arguments.to_string()).owned_by(owner).wait().map_err(|error| error.kind())?;
    Ok(if output.is_json() { output.decode().unwrap() } else { output.as_str().into() })
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

fn paths(entries: &Value) -> Vec<&str> {
    entries.as_array().unwrap().iter().map(|entry| text(&entry["path"])).collect()
}

fn put(root: &Path, path: &str, content: impl AsRef<[u8]>) {
    std::fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    std::fs::write(root.join(path), content).unwrap();
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    for _ in 0..1000 {
        if holds() {
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    panic!("it never came to hold");
}
