mod files;
mod scorer;
mod stages;

use std::path::PathBuf;
use std::sync::Arc;

use agent_core::testing::ScriptedModel;
use clap::Parser;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::report::Report;
use crate::{Options, evaluate};

const RIGHT: &str = r#"{"nights": 2}"#;

/// A case whose right answer is a call of `berth.book` for each of these numbers of nights.
fn case(id: &str, nights: &[u32]) -> Value {
    let schema =
        json!({"type": "object", "properties": {"nights": {"type": "integer"}}, "required": ["nights"]});
    let accepted =
        nights.iter().map(|nights| json!({"name": "berth.book", "arguments": {"nights": [nights]}}));
    json!({
        "id": id,
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": id}],
        "tools": [{"name": "berth.book", "description": "Book a berth.", "input_schema": schema}],
        "accepted": accepted.collect::<Vec<_>>(),
    })
}

/// A folder with a file of cases.
struct Folder(TempDir);

impl Folder {
    fn with(cases: impl ToString) -> Self {
        let folder = Self(TempDir::new().unwrap());
        std::fs::write(folder.path("cases"), cases.to_string()).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    async fn evaluate(&self, model: &ScriptedModel, flags: &[&str]) -> Result<Report, String> {
        let paths = ["cases", "results"].map(|name| self.path(name).display().to_string());
        let words = ["evaluate", &paths[0], "--results", &paths[1], "--model", "scripted"];
        let options = Options::parse_from(words.iter().chain(flags));
        evaluate(&options, Arc::new(model.clone())).await.map_err(|error| format!("{error:#}"))
    }
}

/// A model that makes one call in each reply.
fn booking(arguments: &[&str]) -> ScriptedModel {
    arguments.iter().fold(ScriptedModel::new(), |model, arguments| model.call("berth.book", arguments))
}
