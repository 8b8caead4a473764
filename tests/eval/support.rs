use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_core::eval::{EvalError, Evaluation, Report};
use agent_core::message::{Message, Part, ToolCall};
use agent_core::model::{Model, ModelError, ModelErrorKind, Reply, Request, Usage};
use agent_core::testing::ScriptedModel;
use agent_core::{Agent, BoxFuture, Catalog, ToolError, tool, tools};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;

/// The bodies that have run.
#[derive(Clone, Default)]
pub struct Yard(Arc<Mutex<Vec<String>>>);

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Place {
    row: u32,
    #[serde(default)]
    level: u32,
}

#[tool]
impl Yard {
    /// Weigh a lot.
    #[tool(read_only)]
    async fn weigh(&self, lot: u32, #[arg(default = "t")] unit: &str, tare: Option<f64>) -> String {
        // So that the calls of one reply end in another order than they were made in.
        for _ in 0..20_u32.saturating_sub(lot) {
            tokio::task::yield_now().await;
        }
        self.note(format!("weigh {lot}"));
        format!("{} {unit}", f64::from(lot) + 5.0 - tare.unwrap_or_default())
    }

    /// Measure a lot.
    #[tool(read_only)]
    fn measure(&self, lot: u32) -> u32 {
        lot
    }

    /// Move a lot.
    #[tool(validate = Self::is_movable)]
    fn shift(&self, lot: u32, to: Option<Place>) {
        self.note(format!("shift {lot}{}", to.map_or("", |_| " there")));
    }

    fn is_movable(&self, lot: &u32, _: &Option<Place>) -> Result<(), ToolError> {
        if *lot == 13 { Err(ToolError::conflict("Lot 13 is sealed.")) } else { Ok(()) }
    }

    /// Sell a lot.
    #[tool(confirmation, after = Self::shift)]
    fn sell(&self, lot: u32) {
        self.note(format!("sell {lot}"));
    }

    /// Read the owner's file.
    #[tool(read_only, confirmation)]
    fn owner(&self) -> &'static str {
        self.note("owner".into());
        "Amundsen"
    }
}

impl Yard {
    fn note(&self, body: String) {
        self.0.lock().unwrap().push(body);
    }

    pub fn ran(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    pub fn catalog(&self) -> Catalog {
        tools![Yard = self.clone()]
    }

    pub fn agent(&self, model: impl Model) -> Agent {
        Agent::builder(model).tools(self.catalog()).build().unwrap()
    }
}

pub struct Folder(TempDir);

impl Folder {
    pub fn with(cases: impl AsRef<[u8]>) -> Self {
        let folder = Self(TempDir::new().unwrap());
        std::fs::write(folder.cases(), cases).unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn cases(&self) -> PathBuf {
        self.path("cases.jsonl")
    }

    pub fn files(&self) -> usize {
        self.0.path().read_dir().unwrap().count()
    }

    pub fn evaluation(&self, agent: &Agent) -> Result<Evaluation, EvalError> {
        Evaluation::from_file(agent, self.cases())
    }
}

/// An evaluation of one case, to which this adds the prompt.
pub fn evaluation(agent: &Agent, mut case: Value) -> Evaluation {
    case["prompt"] = json!("Go");
    Folder::with(case.to_string()).evaluation(agent).unwrap()
}

/// Makes one call in each reply, and then says "Done."
pub fn calling(calls: &[(&str, &str)]) -> ScriptedModel {
    calls
        .iter()
        .fold(ScriptedModel::new(), |model, (name, arguments)| model.call(name, arguments))
        .text("Done.")
}

pub fn faults(report: &Report) -> Vec<String> {
    let faults = json!(report)["cases"][0]["failures"][0]["faults"].clone();
    assert_eq!(faults.is_null(), report.has_passed(), "{report}");
    serde_json::from_value::<Option<_>>(faults).unwrap().unwrap_or_default()
}

/// Takes the prompt for the name of a tool to call on lot 4, so it suits runs in any order.
#[derive(Clone, Default)]
pub struct Literal(pub Arc<Counts>);

#[derive(Default)]
pub struct Counts {
    pub runs: AtomicUsize,
    pub most_at_once: AtomicUsize,
    at_once: AtomicUsize,
    /// The prompts that fail.
    pub failing: Mutex<HashMap<&'static str, ModelErrorKind>>,
}

impl Model for Literal {
    fn name(&self) -> &str {
        "literal"
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(async move {
            let counts = &self.0;
            counts.most_at_once.fetch_max(counts.at_once.fetch_add(1, SeqCst) + 1, SeqCst);
            tokio::time::sleep(Duration::from_millis(1)).await;
            counts.at_once.fetch_sub(1, SeqCst);
            let part = if request.messages.len() == 1 {
                counts.runs.fetch_add(1, SeqCst);
                let is_prompt = |name: &&str| request.messages[0] == Message::user(*name);
                let failing = counts.failing.lock().unwrap();
                if let Some((_, kind)) = failing.iter().find(|(prompt, _)| is_prompt(prompt)) {
                    return Err(ModelError::new(*kind, "the provider said no"));
                }
                let name = ["weigh", "measure", "shift"].into_iter().find(is_prompt);
                name.map_or(Part::Text("No.".into()), |name| {
                    Part::ToolCall(ToolCall::new("", name, r#"{"lot":4}"#))
                })
            } else {
                Part::Text("Done.".into())
            };
            let mut reply = Reply::new(vec![part]);
            reply.usage = Usage::new(10, 2);
            Ok(reply)
        })
    }
}

/// Cases for [`Literal`], each of which is its id, its prompt and the tool that it expects.
pub fn literal_cases(cases: &[(&str, &str, &str)]) -> String {
    let line = |(id, prompt, tool): &(&str, &str, &str)| {
        format!("{}\n", json!({"id": id, "prompt": prompt, "calls": [{"name": tool}]}))
    };
    cases.iter().map(line).collect()
}
