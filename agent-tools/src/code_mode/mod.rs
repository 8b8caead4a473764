//! Offers a catalog as one tool, `run_code`, whose script calls the others.

mod allocator;
mod declarations;
mod engine;

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use agent_core::tool::{Arguments, Tool, ToolOutput, ToolSpec};
use agent_core::{BoxFuture, Catalog, ToolContext, ToolError};
use futures_util::stream::{FuturesUnordered, StreamExt};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use self::engine::{Ending, Request, Script};
use crate::support::allowance::Allowance;
use crate::support::deep_stack;

const INSTRUCTIONS: &str = "Run JavaScript that calls the tools declared below, and get what it returns. \
The code is the body of an async function: `await tools.name({..})`, then `return` only what you need. \
A failed call throws an error with a `kind`. Besides `tools` and `console.log` there is no I/O and no import, \
and nothing is kept between scripts.";
/// For a script with its calls, and with the people that those wait for.
const WHOLE_TIME: Duration = Duration::from_secs(3600);
/// How long after its limit a script is given up, if it has not stopped.
const OVERRUN: Duration = Duration::from_secs(2);
/// Scripts that compute at once. Each can fill its memory in a moment.
const MAX_COMPUTING: u64 = 8;

/// The tool `run_code`. Give it to `.tools(..)` on an agent's builder, or merge it into a catalog.
///
/// ```
/// use agent_core::{Catalog, testing::call, tool, tools};
/// use agent_tools::code_mode::CodeMode;
/// use serde_json::json;
///
/// /// Count the crates in a hold.
/// #[tool(read_only)]
/// fn crates_in(hold: u32) -> u32 { hold * 10 }
///
/// let catalog = Catalog::new().merge(CodeMode::new(tools![crates_in]))?;
/// let code = "return await tools.crates_in({hold: 1}) + await tools.crates_in({hold: 2})";
/// assert_eq!(call(&catalog, "run_code", json!({"code": code}))?, 30);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct CodeMode {
    catalog: Catalog,
    time: Duration,
    memory: usize,
    max_calls: usize,
    turns: Arc<Allowance>,
}

#[derive(Deserialize)]
struct Input {
    code: String,
}

impl CodeMode {
    /// Lets scripts call these tools.
    pub fn new(catalog: Catalog) -> Self {
        let turns = Arc::new(Allowance::new(MAX_COMPUTING));
        Self { catalog, time: Duration::from_secs(5), memory: 64 << 20, max_calls: 500, turns }
    }

    /// Sets how long a script may compute. Waiting for a tool does not count. The default is 5 s.
    #[must_use]
    pub fn timeout(self, time: Duration) -> Self {
        Self { time: time.min(WHOLE_TIME), ..self }
    }

    /// Sets the bytes of memory that a script may use. The default is 64 MiB.
    #[must_use]
    pub fn max_memory(self, bytes: u64) -> Self {
        Self { memory: bytes.try_into().unwrap_or(usize::MAX), ..self }
    }

    /// Sets how many calls one script may make. The default is 500, and a run's own limit holds too.
    #[must_use]
    pub fn max_calls(self, calls: usize) -> Self {
        Self { max_calls: calls, ..self }
    }

    async fn run(&self, code: String, ctx: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (requests, mut asked) = tokio::sync::mpsc::unbounded_channel();
        let (answer, answers) = std::sync::mpsc::channel();
        let names = ctx.offered(&self.catalog).await?.specs().map(|spec| spec.name().to_owned()).collect();
        let time = self.time;
        let memory = self.memory;
        let turns = self.turns.clone();
        let (is_queued, mut queue) = tokio::sync::watch::channel(true);
        let script =
            Script { code, names, time, memory, ctx: ctx.clone(), requests, answers, turns, is_queued };
        let mut script = pin!(deep_stack::run(|| script.run()));
        let mut calls = FuturesUnordered::new();
        let mut made = 0;
        let mut ending = None;
        let mut succeeded = BTreeMap::<String, usize>::new();
        // A call that has begun is seen to its end, even if the script has failed meanwhile.
        let Ending { printed, outcome } = loop {
            let is_queued = *queue.borrow_and_update();
            tokio::select! {
                ended = &mut script, if ending.is_none() => ending = Some(ended?),
                Some(request) = asked.recv(), if ending.is_none() => {
                    made += 1;
                    if made > self.max_calls {
                        let refusal = format!("A script may make {} calls.", self.max_calls);
                        let _ = answer.send((request.id, Err(ToolError::forbidden(refusal))));
                    } else {
                        calls.push(self.call_for(request, ctx));
                    }
                }
                Some((Request { id, name, .. }, outcome)) = calls.next() => {
                    if outcome.is_ok() {
                        *succeeded.entry(name).or_default() += 1;
                    }
                    let _ = answer.send((id, outcome));
                }
                Ok(()) = queue.changed(), if ending.is_none() => {}
                // One step of the engine can take long, such as a product of two vast integers.
                () = tokio::time::sleep(time + OVERRUN), if calls.is_empty() && !is_queued => {
                    ending = Some(Ending { printed: String::new(), outcome: Err(engine::out_of_time(time)) });
                }
            }
            if let Some(ending) = ending.take_if(|_| calls.is_empty()) {
                break ending;
            }
        };
        match outcome {
            Ok(returned) => output(returned, &printed),
            Err(fault) => Err(failure(&fault, &succeeded, &printed)),
        }
    }

    async fn call_for(
        &self,
        request: Request,
        ctx: &ToolContext,
    ) -> (Request, Result<ToolOutput, ToolError>) {
        let outcome = ctx.call(&self.catalog, &request.name, &request.arguments).await;
        (request, outcome)
    }
}

fn output(returned: Option<String>, printed: &str) -> Result<ToolOutput, ToolError> {
    match (returned, printed) {
        (None, "") => Ok("The script ended, and returned nothing.".into()),
        (None, _) => Ok(printed.trim_end().into()),
        (Some(json), "") => ToolOutput::json(&RawValue::from_string(json).map_err(ToolError::internal)?),
        (Some(json), _) => Ok(format!("{printed}Returned: {json}").into()),
    }
}

/// Says which calls took effect, so that the model does not simply run them again.
fn failure(fault: &str, succeeded: &BTreeMap<String, usize>, printed: &str) -> ToolError {
    let mut message = format!("The script failed. {fault}");
    if !succeeded.is_empty() {
        let calls: Vec<_> = succeeded.iter().map(|(name, count)| format!("{count} of {name}")).collect();
        message += &format!("\nThese calls had succeeded: {}.", calls.join(", "));
    }
    if !printed.is_empty() {
        message += &format!("\nIt printed:\n{}", printed.trim_end());
    }
    ToolError::failed(message)
}

fn description(catalog: &Catalog) -> String {
    format!("{INSTRUCTIONS}\n\n```ts\n{}\n```", declarations::of(catalog))
}

impl Tool for CodeMode {
    fn spec(&self) -> ToolSpec {
        let input =
            json!({"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]});
        let spec = ToolSpec::new("run_code", description(&self.catalog), input)
            .calling(&self.catalog)
            .only_calls_others()
            .with_timeout(WHOLE_TIME);
        if self.catalog.specs().all(ToolSpec::is_read_only) {
            spec.read_only()
        } else if self.catalog.specs().any(ToolSpec::is_destructive) {
            spec.destructive()
        } else {
            spec
        }
    }

    fn describe<'a>(&'a self, ctx: &'a ToolContext) -> BoxFuture<'a, Result<Option<String>, ToolError>> {
        Box::pin(async { Ok(Some(description(&ctx.offered(&self.catalog).await?))) })
    }

    fn call<'a>(
        &'a self,
        arguments: Arguments<'a>,
        ctx: &'a ToolContext,
    ) -> BoxFuture<'a, Result<ToolOutput, ToolError>> {
        Box::pin(async move { self.run(arguments.decode::<Input>()?.code, ctx).await })
    }
}
