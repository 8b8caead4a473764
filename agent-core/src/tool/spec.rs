//! Everything that a tool declares.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Need, Opaque, Safeguards};
use crate::schema::Origin;

pub(super) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// Longer times would overflow a clock.
pub(crate) const LONGEST_TIME: Duration = Duration::from_secs(10 * 365 * 24 * 3600);
/// The parameter with which a model limits how long its own question waits.
pub(crate) const DEADLINE: &str = "deadline_seconds";
pub(crate) const LONGEST_BACKOFF: Duration = Duration::from_secs(5);
const DEFAULT_RETRIES: u32 = 2;
const DEFAULT_MAX_INPUT: usize = 1 << 20;
const DEFAULT_MAX_RESULT: usize = 64 << 10;

/// A tool's name, description, schemas, effect and limits. The catalog enforces all of it.
///
/// A spec only declares. A copy shares no counters with the tool that it came from.
///
/// ```
/// use std::time::Duration;
///
/// use agent_core::tool::ToolSpec;
/// use serde_json::json;
///
/// let schema = json!({"properties": {"port": {"type": "string"}}, "required": ["port"]});
/// let spec = ToolSpec::new("tide", "Read the tide at a port.", schema)
///     .read_only()
///     .with_timeout(Duration::from_secs(5));
///
/// // A read-only tool is safe to repeat, so its retryable failures are tried again.
/// assert!(spec.is_idempotent());
/// assert_eq!(spec.retries(), 2);
/// ```
#[derive(Clone, Debug)]
pub struct ToolSpec {
    pub(crate) name: String,
    title: Option<String>,
    pub(crate) description: String,
    pub(crate) input_schema: Value,
    pub(crate) origin: Origin,
    pub(crate) output_schema: Option<Value>,
    read_only: bool,
    idempotent: bool,
    destructive: bool,
    open_world: bool,
    pub(crate) caution: Option<String>,
    pub(crate) confirmation: Confirmation,
    pub(crate) after: Option<String>,
    timeout: Duration,
    pub(crate) retries: Option<u32>,
    max_input: usize,
    max_result: usize,
    pub(crate) show_errors: bool,
    pub(crate) concurrent: bool,
    external: bool,
    max_concurrent: Option<usize>,
    rate: Option<(usize, Duration)>,
    pub(crate) safeguards: Safeguards,
    pub(crate) needs: Vec<Need>,
    pub(crate) person: Option<PersonTool>,
    /// The catalogs that `calling` named.
    pub(crate) callees: Vec<Opaque>,
}

/// Whether a person has to approve a tool's calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Confirmation {
    /// No call needs approval.
    #[default]
    Never,
    /// A call needs approval when [`Tool::review`](super::Tool::review) says so.
    Sometimes,
    /// Every call needs approval.
    Always,
}

/// A tool whose whole work is to wait for a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PersonTool {
    AskUser,
    RequestApproval,
}

impl ToolSpec {
    /// A tool that may write, is not safe to repeat, and has the default limits. Objects in the
    /// schema that list their properties are closed, unless they set `additionalProperties`.
    pub fn new(name: impl Into<String>, description: impl Into<String>, input_schema: Value) -> Self {
        Self {
            name: name.into(),
            title: None,
            description: description.into(),
            input_schema,
            origin: Origin::RunTime,
            output_schema: None,
            read_only: false,
            idempotent: false,
            destructive: false,
            open_world: false,
            caution: None,
            confirmation: Confirmation::Never,
            after: None,
            timeout: DEFAULT_TIMEOUT,
            retries: None,
            max_input: DEFAULT_MAX_INPUT,
            max_result: DEFAULT_MAX_RESULT,
            show_errors: false,
            concurrent: false,
            external: false,
            max_concurrent: None,
            rate: None,
            safeguards: Safeguards::default(),
            needs: Vec::new(),
            person: None,
            callees: Vec::new(),
        }
    }

    /// Promises that a call changes nothing, which also makes it safe to repeat.
    #[must_use]
    pub fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    /// Promises that repeating a call has no further effect.
    #[must_use]
    pub fn idempotent(self) -> Self {
        Self { idempotent: true, ..self }
    }

    /// Warns that a call may delete or overwrite.
    #[must_use]
    pub fn destructive(self) -> Self {
        Self { destructive: true, ..self }
    }

    /// Tells MCP clients that a call reaches things outside the host's own data, as a web search does.
    #[must_use]
    pub fn open_world(self) -> Self {
        Self { open_world: true, ..self }
    }

    /// Gives the tool a name for people to read, which MCP clients show. No model is sent it.
    #[must_use]
    pub fn with_title(self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// Frees the tool from the order of a reply's calls: it waits for none of them, and none waits for it.
    #[must_use]
    pub fn concurrent(self) -> Self {
        Self { concurrent: true, ..self }
    }

    /// Has each call answered from outside the process, so that the body never runs. The call suspends
    /// a saved run until [`Runs::complete`](crate::store::Runs::complete) gives its result. Anywhere
    /// else it is `not_available`.
    #[must_use]
    pub fn external(self) -> Self {
        Self { external: true, ..self }
    }

    /// Shows the model the text of errors made with `ToolError::internal`.
    #[must_use]
    pub fn show_errors(self) -> Self {
        Self { show_errors: true, ..self }
    }

    /// Publishes the JSON Schema of the result.
    #[must_use]
    pub fn with_output_schema(self, schema: Value) -> Self {
        Self { output_schema: Some(schema), ..self }
    }

    /// Says which calls a person has to approve.
    #[must_use]
    pub fn with_confirmation(self, confirmation: Confirmation) -> Self {
        Self { confirmation, ..self }
    }

    /// Refuses a model's calls until the tool of this name has succeeded in an earlier cycle.
    #[must_use]
    pub fn with_after(self, tool: impl Into<String>) -> Self {
        Self { after: Some(tool.into()), ..self }
    }

    /// Limits the time of one attempt, waiting included.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(LONGEST_TIME), ..self }
    }

    /// Sets how often a retryable failure is tried again, and makes a timeout one of them.
    /// The tool must be safe to repeat.
    #[must_use]
    pub fn with_retries(self, retries: u32) -> Self {
        Self { retries: Some(retries), ..self }
    }

    /// Limits the bytes of the arguments.
    #[must_use]
    pub fn with_max_input(self, bytes: usize) -> Self {
        Self { max_input: bytes, ..self }
    }

    /// Limits the bytes of result that the model is shown. At least 64, which the marker needs.
    #[must_use]
    pub fn with_max_result(self, bytes: usize) -> Self {
        Self { max_result: bytes.max(agent_text::SMALLEST_RESULT_LIMIT), ..self }
    }

    /// Lets at most `calls` run at once, over all runs. Others wait.
    #[must_use]
    pub fn with_max_concurrent(self, calls: usize) -> Self {
        Self { max_concurrent: Some(calls.max(1)), ..self }
    }

    /// Lets at most `calls` begin in any `period`, over all runs. Others wait.
    #[must_use]
    pub fn with_rate(self, calls: usize, period: Duration) -> Self {
        Self { rate: Some((calls.max(1), period.min(LONGEST_TIME))), ..self }
    }

    /// Adds a line to the `reason` of every call that a person is asked about. No model is sent it, and no
    /// snapshot has it.
    #[must_use]
    pub fn with_caution(self, text: impl Into<String>) -> Self {
        Self { caution: Some(text.into()), ..self }
    }

    pub(crate) fn always_asks(&self) -> bool {
        self.confirmation == Confirmation::Always
    }

    /// With its review, all its attempts and the pauses between them.
    pub(crate) fn longest_call(&self) -> Duration {
        (self.timeout + LONGEST_BACKOFF).saturating_mul(self.retries().saturating_add(2)).min(LONGEST_TIME)
    }

    /// How long a call with these valid arguments wants to wait for a person.
    pub(crate) fn own_deadline(&self, arguments: &str) -> Option<Duration> {
        self.person?;
        arguments.parse::<Value>().ok()?[DEADLINE].as_u64().map(Duration::from_secs)
    }

    /// The name that the model calls.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name for people to read, if it has one.
    pub fn title(&self) -> Option<&str> {
        self.title.as_deref()
    }

    /// What the model is told about the tool.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The JSON Schema of the arguments.
    pub fn input_schema(&self) -> &Value {
        &self.input_schema
    }

    /// The JSON Schema of the result, if it has one.
    pub fn output_schema(&self) -> Option<&Value> {
        self.output_schema.as_ref()
    }

    /// Whether a call changes nothing.
    pub fn is_read_only(&self) -> bool {
        self.read_only
    }

    /// Whether a call is safe to repeat. True of every read-only tool.
    pub fn is_idempotent(&self) -> bool {
        self.idempotent || self.read_only
    }

    /// Whether the tool warns that it may delete or overwrite.
    pub fn is_destructive(&self) -> bool {
        self.destructive
    }

    /// Whether the tool says that it reaches things outside the host's own data.
    pub fn is_open_world(&self) -> bool {
        self.open_world
    }

    /// Whether it is free from the order of a reply's calls.
    pub fn is_concurrent(&self) -> bool {
        self.concurrent
    }

    /// Whether its calls are answered from outside the process.
    pub fn is_external(&self) -> bool {
        self.external
    }

    /// The most calls that run at once, if that is limited.
    pub fn max_concurrent(&self) -> Option<usize> {
        self.max_concurrent
    }

    /// The most calls that begin in a period, and that period, if the rate is limited.
    pub fn rate(&self) -> Option<(usize, Duration)> {
        self.rate
    }

    /// Which calls a person has to approve.
    pub fn confirmation(&self) -> Confirmation {
        self.confirmation
    }

    /// The tool that has to succeed first.
    pub fn after(&self) -> Option<&str> {
        self.after.as_deref()
    }

    /// The time limit of one attempt.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// How often a retryable failure is tried again. Zero unless the tool is safe to repeat.
    pub fn retries(&self) -> u32 {
        if self.is_idempotent() { self.retries.unwrap_or(DEFAULT_RETRIES) } else { 0 }
    }

    /// The most bytes of arguments.
    pub fn max_input(&self) -> usize {
        self.max_input
    }

    /// The most bytes of result that the model is shown.
    pub fn max_result(&self) -> usize {
        self.max_result
    }
}
