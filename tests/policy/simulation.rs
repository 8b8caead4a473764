//! Seeded runs of real agents, with hooks, scripts and a sub-agent, beside what each should have done.

use std::sync::Arc;

use agent_core::agent::{Flow, Hook, RunInfo, RunResult, Stop};
use agent_core::store::{MemoryStore, Runs};
use agent_core::testing::ScriptedModel;
use agent_core::tool::{Confirmation, Decision, DynamicTool, PendingCall, ToolSpec};
use agent_core::{Agent, Catalog, ToolError, ToolOutput};
use agent_tools::code_mode::CodeMode;
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Log, ask_clerk, clerk, code};

const SEEDS: u64 = 300;
const TOOLS: [&str; 4] = ["read", "write", "gated", "hidden"];

/// One call of a tool with a body. Its number is its own, and says what the hook and the person do.
#[derive(Clone, Copy)]
struct Leaf {
    tool: &'static str,
    number: u64,
}

impl Leaf {
    fn of(call: &PendingCall) -> Option<Self> {
        let number = call.arguments.parse::<Value>().ok()?["n"].as_u64()?;
        Some(Self { tool: TOOLS.into_iter().find(|tool| *tool == call.name)?, number })
    }

    fn flow(self) -> Flow {
        match self.number % 7 {
            0 => Flow::Deny("No.".into()),
            1 | 2 => Flow::Ask("Why?".into()),
            _ => Flow::Continue,
        }
    }

    fn is_approved(self) -> bool {
        !self.number.is_multiple_of(3)
    }

    fn is_allowed(self) -> bool {
        self.tool != "hidden" && !matches!(self.flow(), Flow::Deny(_))
    }

    fn is_asked_about(self) -> bool {
        self.is_allowed() && (self.tool == "gated" || self.flow() != Flow::Continue)
    }

    fn call(self) -> (&'static str, String) {
        (self.tool, json!({ "n": self.number }).to_string())
    }
}

struct Policy;

impl Hook for Policy {
    fn offers(&self, tool: &ToolSpec, _: &RunInfo<'_>) -> bool {
        tool.name() != "hidden"
    }

    async fn before_tool(&self, call: &mut PendingCall, _: &RunInfo<'_>) -> Flow {
        Leaf::of(call).map_or(Flow::Continue, Leaf::flow)
    }

    async fn after_tool(
        &self,
        _: &PendingCall,
        outcome: &mut Result<ToolOutput, ToolError>,
        _: &RunInfo<'_>,
    ) -> Flow {
        if let Ok(output) = outcome {
            *output = output.as_str().replace("secret", "*").into();
        }
        Flow::Continue
    }
}

fn catalog(ran: &Log) -> Catalog {
    let tool = |name: &'static str| {
        let mut spec = ToolSpec::new(name, format!("The {name} tool."), json!({ "properties": { "n": {} } }));
        spec = match name {
            "read" => spec.read_only(),
            "gated" => spec.with_confirmation(Confirmation::Always),
            _ => spec,
        };
        let ran = ran.clone();
        DynamicTool::new(spec, move |arguments: Value, _| {
            let ran = ran.clone();
            async move {
                // So that a call which was free to pass an earlier one would.
                for _ in 0..arguments["n"].as_u64().unwrap() % 5 {
                    tokio::task::yield_now().await;
                }
                ran.add(format!("{name} {}", arguments["n"]));
                Ok("secret".into())
            }
        })
    };
    Catalog::new().merge(Vec::from(TOOLS.map(tool))).unwrap()
}

#[derive(Default)]
struct Plan {
    outer: ScriptedModel,
    inner: ScriptedModel,
    /// In the order in which they were made, each with whether a script made it.
    leaves: Vec<(Leaf, bool)>,
}

impl Plan {
    fn new(random: &mut Rng) -> Self {
        let mut plan = Self::default();
        for _ in 0..random.usize(1..4) {
            let calls: Vec<_> = (0..random.usize(1..5)).map(|_| plan.outer_call(random)).collect();
            plan.outer = plan.outer.calls(calls);
        }
        Self { outer: plan.outer.text("done"), ..plan }
    }

    fn outer_call(&mut self, random: &mut Rng) -> (&'static str, String) {
        match random.u8(..8) {
            0 => {
                let statement = |(tool, arguments)| {
                    format!("try {{ all.push(await tools.{tool}({arguments})) }} catch {{}}")
                };
                let statements: String = (0..3).map(|_| statement(self.leaf(random, true))).collect();
                code(&format!("const all = []; {statements} return all"))
            }
            1 => {
                let calls: Vec<_> = (0..3).map(|_| self.leaf(random, false)).collect();
                self.inner = self.inner.clone().calls(calls).text("done");
                ask_clerk()
            }
            _ => self.leaf(random, false),
        }
    }

    fn leaf(&mut self, random: &mut Rng, is_scripted: bool) -> (&'static str, String) {
        let number = self.leaves.len() as u64 * 1000 + random.u64(..1000);
        let leaf = Leaf { tool: random.choice(TOOLS).unwrap(), number };
        self.leaves.push((leaf, is_scripted));
        leaf.call()
    }
}

/// Decides about one pending call at a time, in any order, and resumes after some of them.
async fn resumed(agent: &Agent, random: &mut Rng, asked: &Log) -> RunResult {
    let runs = Runs::new(MemoryStore::new());
    let mut result = agent.run("go").saved_in(&runs).await.unwrap();
    while result.stop == Stop::Suspended {
        random.shuffle(&mut result.pending);
        for call in &result.pending[..random.usize(1..=result.pending.len())] {
            runs.decide(&result.run_id, &call.id, answer(call, asked)).await.unwrap();
        }
        result = agent.resume(&runs, &result.run_id).await.unwrap();
    }
    result
}

fn answer(call: &PendingCall, asked: &Log) -> Decision {
    let leaf = Leaf::of(call).unwrap();
    asked.add(leaf.number.to_string());
    leaf.is_approved().into()
}

async fn simulate(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let plan = Plan::new(&mut random);
    let ran = Log::default();
    let policy = Arc::new(Policy);
    let place = random.u8(..3);
    let catalog = if place == 0 { catalog(&ran) } else { catalog(&ran).hook(policy.clone()) };
    let mut builder =
        Agent::builder(plan.outer.clone()).tools(&catalog).tools(CodeMode::new(catalog.clone()));
    builder = builder.tools(clerk(plan.inner.clone(), &catalog).build().unwrap());
    let agent = if place == 1 { builder } else { builder.hook(policy) }.build().unwrap();

    let asked = Log::default();
    let noted = asked.clone();
    let run = agent.run("go").approve(move |call| std::future::ready(answer(&call, &noted)));
    let driver = random.u8(..4);
    let has_callback = driver < 3;
    let result = match driver {
        0 => run.await.unwrap(),
        1 => run.stream().finish().await.unwrap(),
        2 => run.saved_in(&Runs::new(MemoryStore::new())).await.unwrap(),
        _ => resumed(&agent, &mut random, &asked).await,
    };
    assert_eq!(result.stop, Stop::Finished, "seed {seed}");

    let can_ask = |is_scripted: bool| has_callback || !is_scripted;
    let questions =
        plan.leaves.iter().filter(|(leaf, is_scripted)| leaf.is_asked_about() && can_ask(*is_scripted));
    let mut asked: Vec<u64> = asked.take().iter().map(|number| number.parse().unwrap()).collect();
    asked.sort_unstable();
    assert_eq!(
        asked,
        questions.map(|(leaf, _)| leaf.number).collect::<Vec<_>>(),
        "seed {seed}: the questions"
    );

    let runs = |(leaf, is_scripted): &&(Leaf, bool)| {
        leaf.is_allowed() && (!leaf.is_asked_about() || (leaf.is_approved() && can_ask(*is_scripted)))
    };
    let expected = plan.leaves.iter().filter(runs).map(|(leaf, _)| format!("{} {}", leaf.tool, leaf.number));
    assert_eq!(
        with_sorted_reads(ran.take()),
        with_sorted_reads(expected.collect()),
        "seed {seed}: the effects"
    );

    let sent = format!("{:?} {:?} {result:?}", plan.outer.requests(), plan.inner.requests());
    assert!(!sent.contains("secret") && !sent.contains("The hidden tool"), "seed {seed}: {sent}");
}

/// The reads between two writes may run in any order.
fn with_sorted_reads(mut lines: Vec<String>) -> Vec<String> {
    lines.split_mut(|line| !line.starts_with("read")).for_each(<[String]>::sort);
    lines
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn each_allowed_call_runs_once_and_in_order_and_each_question_is_put_once() {
    for seed in 0..SEEDS {
        simulate(seed).await;
    }
}
