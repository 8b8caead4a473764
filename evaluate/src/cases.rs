//! The cases: a prompt, some tools, and the calls that count as right.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::mpsc::{Receiver, channel};

use agent_core::Catalog;
use agent_core::eval::Call;
use agent_core::tool::{DynamicTool, ToolOutput, ToolSpec};
use anyhow::{bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::lines;

#[derive(Deserialize)]
pub struct Case {
    pub id: String,
    messages: Vec<CaseMessage>,
    tools: Vec<Definition>,
    pub accepted: Vec<Accepted>,
}

#[derive(Deserialize)]
struct CaseMessage {
    role: String,
    content: String,
}

#[derive(Deserialize)]
struct Definition {
    name: String,
    description: String,
    input_schema: Value,
}

/// A right call, with the values that each argument may have.
#[derive(Clone, Deserialize)]
pub struct Accepted {
    pub name: String,
    pub arguments: BTreeMap<String, Vec<Value>>,
}

/// Checks the whole file, so that a long run does not stop at a bad case.
pub fn read(path: &Path) -> anyhow::Result<Vec<Case>> {
    let mut cases = Vec::new();
    let mut ids = HashSet::new();
    lines::parse(path, &lines::read_text(path)?, |case: Case| {
        ensure!(ids.insert(case.id.clone()), "an earlier case has the id {:?}", case.id);
        case.system_and_prompt()?;
        case.catalog()?;
        if let Some(Accepted { name, .. }) =
            case.accepted.iter().find(|call| case.schema(&call.name).is_none())
        {
            bail!("it accepts a call of {name:?}, which is not among its tools");
        }
        cases.push(case);
        Ok(())
    })?;
    ensure!(!cases.is_empty(), "there are no cases in {path:?}");
    Ok(cases)
}

impl Case {
    pub fn system_and_prompt(&self) -> anyhow::Result<(&str, &str)> {
        let messages: Vec<_> =
            self.messages.iter().map(|message| (&*message.role, &*message.content)).collect();
        match messages[..] {
            [.., ("user", prompt)] if prompt.trim().is_empty() => bail!("its user message is empty"),
            [("user", prompt)] => Ok(("", prompt)),
            [("system", system), ("user", prompt)] => Ok((system, prompt)),
            _ => bail!("its messages must be one with the role \"user\", after at most one \"system\""),
        }
    }

    pub fn schema(&self, tool: &str) -> Option<&Value> {
        self.tools
            .iter()
            .find(|definition| definition.name == tool)
            .map(|definition| &definition.input_schema)
    }

    /// Its tools, and the calls that reach their bodies. A result says nothing about the answer.
    pub fn catalog(&self) -> anyhow::Result<(Catalog, Receiver<Call>)> {
        let (sender, received) = channel();
        let tools = self.tools.iter().map(|Definition { name, description, input_schema }| {
            let spec = ToolSpec::new(name.clone(), description.clone(), input_schema.clone());
            let name = name.clone();
            let sender = sender.clone();
            DynamicTool::new(spec, move |arguments, _| {
                let _ = sender.send(Call::new(&name, arguments));
                async { ToolOutput::json(&json!({"status": "done"})) }
            })
        });
        Ok((Catalog::new().merge(tools.collect::<Vec<_>>())?, received))
    }
}
