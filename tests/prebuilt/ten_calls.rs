//! One task of ten calls, done in three ways. With `TEN_CALLS_OUT` set, the text of every request and
//! reply is saved there for `count_tokens.py`.

use std::sync::{Arc, Mutex};

use agent_core::message::{Content, Message, Part};
use agent_core::model::{Model, ModelError, Reply, Request};
use agent_core::testing::ScriptedModel;
use agent_core::{Agent, BoxFuture, Catalog, tools};
use agent_tools::code_mode::CodeMode;
use agent_tools::files::Files;
use serde_json::{Value, json};

use crate::put;

const TASK: &str = "Each file in orders/ has a month's orders. Which month has the most units?";
const SCRIPT: &str = r#"const { entries } = await tools.file_list({ path: "orders" });
const totals = [];
for (const { path } of entries) {
  const rows = (await tools.file_read({ path })).trim().split("\n").slice(1);
  totals.push({ path, units: rows.reduce((sum, row) => sum + Number(row.split(",")[2]), 0) });
}
return totals.sort((a, b) => b.units - a.units)[0];"#;

struct Transcribed(ScriptedModel, Mutex<Vec<Value>>);

fn said(parts: &[Part]) -> Vec<String> {
    let text = |part: &Part| match part {
        Part::ToolCall(call) => format!("{} {}", call.name, call.arguments),
        Part::Text(text) => text.clone(),
        other => panic!("{other:?}"),
    };
    parts.iter().map(text).collect()
}

impl Model for Transcribed {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        let tools = request
            .tools
            .iter()
            .map(|it| format!("{} {} {}", it.name(), it.description(), it.input_schema()));
        let history = request.messages.iter().flat_map(|message| match message {
            Message::User(content) if content == &[Content::Text(TASK.into())] => vec![TASK.to_owned()],
            Message::Assistant(parts) => said(parts),
            Message::ToolResults(results) => results.iter().map(|result| result.text.clone()).collect(),
            other => panic!("{other:?}"),
        });
        let input: Vec<_> = tools.chain(history).collect();
        Box::pin(async move {
            let reply = self.0.respond(request).await?;
            self.1.lock().unwrap().push(json!({"input": input, "output": said(&reply.parts)}));
            Ok(reply)
        })
    }
}

#[test]
fn code_mode_needs_fewer_cycles_and_less_text() {
    let root = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(8);
    let months = (1..=9).map(|month| {
        let units: Vec<u32> = (0..40).map(|_| random.u32(1..100)).collect();
        let rows = units.iter().zip(month * 100..).map(|(units, id)| format!("{id},Rope,{units},4.50\n"));
        let path = format!("orders/2025-{month:02}.csv");
        put(root.path(), &path, format!("order,product,units,price\n{}", rows.collect::<String>()));
        (units.iter().sum::<u32>(), path)
    });
    let months: Vec<_> = months.collect();
    let (units, best) = months.iter().max().unwrap();
    let files = tools![Files::{file_read, file_list} = Files::new(&root).unwrap()];
    let run = |model: ScriptedModel, catalog: &Catalog| {
        let model =
            Arc::new(Transcribed(model.text(format!("{best}, with {units} units.")), Mutex::default()));
        let result = Agent::builder(model.clone()).tools(catalog).build().unwrap().run(TASK).wait().unwrap();
        assert!(result.tool_calls.iter().all(|call| call.outcome.is_ok()));
        model.1.lock().unwrap().clone()
    };

    let listed = || ScriptedModel::new().call("file_list", json!({"path": "orders"}));
    let reads = || months.iter().map(|(_, path)| ("file_read", json!({"path": path})));
    let serial = run(reads().fold(listed(), |model, (name, arguments)| model.call(name, arguments)), &files);
    let parallel = run(listed().calls(reads()), &files);
    let code_mode = Catalog::new().merge(CodeMode::new(files)).unwrap();
    let scripted = run(ScriptedModel::new().call("run_code", json!({"code": SCRIPT})), &code_mode);

    let returned = scripted[1]["input"].as_array().unwrap().last().unwrap();
    assert_eq!(returned, &json!({"path": best, "units": units}).to_string());
    assert_eq!([serial.len(), parallel.len(), scripted.len()], [11, 3, 2]);
    assert!(json!(scripted).to_string().len() * 2 < json!(parallel).to_string().len());
    if let Some(path) = std::env::var_os("TEN_CALLS_OUT") {
        let all =
            json!({"One call a cycle": serial, "The nine reads at once": parallel, "Code mode": scripted});
        std::fs::write(path, all.to_string()).unwrap();
    }
}
