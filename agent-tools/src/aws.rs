//! The AWS operations that the host lists, through the AWS CLI.

#![expect(clippy::missing_errors_doc, reason = "a tool's doc comment is written for the model")]

use std::ffi::OsString;
use std::future::pending;
use std::io;
use std::time::Duration;

use agent_core::{ToolContext, ToolError, tool};
use heck::ToKebabCase;
use serde_json::{Map, Value};
use tokio::process::Command;

use crate::support::process::environment::Environment;
use crate::support::process::{Output, Run, time_within};

const MAX_REPLY: usize = 8 << 20;

/// The tool `aws_call`. It needs the AWS CLI, which finds the credentials as it always does.
///
/// ```no_run
/// use agent_core::{testing::call, tools};
/// use agent_tools::aws::Aws;
///
/// let aws = tools![Aws = Aws::allow(["s3:ListBuckets"])?.env("AWS_PROFILE", "read-only")];
/// let buckets = call(&aws, "aws_call", r#"{"service": "s3", "operation": "ListBuckets"}"#)?;
/// println!("{buckets}");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Aws {
    allowed: Vec<Operation>,
    program: OsString,
    environment: Environment,
    timeout: Duration,
}

/// The two words of a command line. Only the host's ever become one.
#[derive(Clone, Debug)]
struct Operation {
    service: String,
    name: String,
}

impl Operation {
    fn new(service: &str, name: &str) -> Self {
        let service = match service.to_ascii_lowercase().as_str() {
            // The CLI's own `s3` and `config` are not these APIs.
            "s3" => "s3api".to_owned(),
            "config" => "configservice".to_owned(),
            other => other.to_owned(),
        };
        Self { service, name: name.to_kebab_case() }
    }

    fn is(&self, other: &Self) -> bool {
        self.service == other.service && self.name.replace('-', "") == other.name.replace('-', "")
    }
}

#[tool]
impl Aws {
    /// Allows these operations and no others, each spelt as `s3:ListBuckets` or `s3api:list-buckets`.
    ///
    /// # Errors
    ///
    /// `InvalidInput` if an entry is not a service and one operation with a colon between them. A wildcard is
    /// refused.
    pub fn allow(operations: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<Self> {
        let is_word = |word: &str| {
            word.starts_with(|first: char| first.is_ascii_alphabetic())
                && word.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-')
        };
        let parse = |entry: &str| match entry.split_once(':') {
            Some((service, name)) if is_word(service) && is_word(name) => Ok(Operation::new(service, name)),
            _ => Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                format!("{entry:?} does not name one operation, as s3:ListBuckets does"),
            )),
        };
        Ok(Self {
            allowed: operations.into_iter().map(|entry| parse(entry.as_ref())).collect::<Result<_, _>>()?,
            program: "aws".into(),
            environment: Environment::default(),
            timeout: Duration::from_secs(60),
        })
    }

    /// Sets where the CLI is. The default is `aws`, on the `PATH`.
    #[must_use]
    pub fn program(self, program: impl Into<OsString>) -> Self {
        Self { program: program.into(), ..self }
    }

    /// Sets a variable for the CLI, such as `AWS_PROFILE` or `AWS_REGION`, beside those of this process.
    #[must_use]
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.environment.0.insert(name.into(), value.into());
        self
    }

    /// Sets how long a call may take, up to an hour. The default is 60 s.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Call an AWS API operation, and get one page of its reply. Only some operations are allowed, and a
    /// refusal lists them.
    #[tool(private_output, publishes, timeout = "1h", max_concurrent = 8)]
    pub async fn aws_call(
        &self,
        ctx: &ToolContext,
        /// Such as s3 or dynamodb.
        service: &str,
        /// Such as ListObjectsV2.
        operation: &str,
        /// Named as in the API reference, such as {"Bucket": "logs"}.
        #[arg(default)]
        parameters: Map<String, Value>,
    ) -> Result<Value, ToolError> {
        let operation = self.find(&Operation::new(service, operation))?;
        // Inside this file, unlike on the command line, no value is a flag or is fetched from `file://`.
        let file = tempfile::NamedTempFile::new().map_err(ToolError::internal)?;
        std::fs::write(&file, Value::Object(parameters).to_string()).map_err(ToolError::internal)?;
        let mut input = OsString::from("file://");
        input.push(file.path());

        let mut command = Command::new(&self.program);
        command.args([&operation.service, &operation.name]).arg("--cli-input-json").arg(input);
        command.args(["--output", "json", "--no-paginate", "--color", "off"]).envs(&self.environment.0);
        // As variables, since version 1 of the CLI lacks the flags.
        command.env("AWS_PAGER", "").env("AWS_CLI_AUTO_PROMPT", "off");
        command.env("AWS_CLI_FILE_ENCODING", "UTF-8").env("AWS_CLI_OUTPUT_ENCODING", "UTF-8");
        let run = Run { command, input: Vec::new(), max_output: MAX_REPLY, is_logged: false };
        let running = run.start().await.map_err(|error| {
            ToolError::not_available("The AWS CLI cannot be started.")
                .with_retryable(false)
                .with_source(error)
        })?;
        reply(running.finish(time_within(ctx, self.timeout), pending()).await)
    }

    fn find(&self, wanted: &Operation) -> Result<&Operation, ToolError> {
        self.allowed.iter().find(|allowed| allowed.is(wanted)).ok_or_else(|| {
            let all: Vec<_> =
                self.allowed.iter().map(|one| format!("{} {}", one.service, one.name)).collect();
            ToolError::forbidden(format!("That operation is not allowed. These are: {}.", all.join(", ")))
        })
    }
}

fn reply(Output { stdout, stderr, exit_code, stopped, .. }: Output) -> Result<Value, ToolError> {
    match exit_code {
        Some(0) if stdout.trim().is_empty() => Ok(Map::new().into()),
        Some(0) => serde_json::from_str(&stdout).map_err(|error| {
            let message = format!("The call succeeded, but its reply is over {MAX_REPLY} bytes or not JSON.");
            ToolError::failed(message).with_source(error)
        }),
        Some(252) => Err(ToolError::invalid_input(stderr.trim())),
        Some(254) => Err(ToolError::failed(stderr.trim())),
        // Version 1 exits with 255 whatever went wrong.
        Some(255) if stderr.trim().starts_with("Parameter validation") => {
            Err(ToolError::invalid_input(stderr.trim()))
        }
        Some(255) if stderr.trim().starts_with("An error occurred (") => {
            Err(ToolError::failed(stderr.trim()))
        }
        // What the CLI says of its own set-up can quote a configuration file or a credential helper.
        Some(253) => Err(ToolError::failed("The AWS CLI lacks credentials or a region.").with_source(stderr)),
        Some(_) => {
            Err(ToolError::failed("The AWS CLI failed: check its set-up and its network.")
                .with_source(stderr))
        }
        None => {
            Err(ToolError::interrupted(format!("{} It may have taken effect.", stopped.unwrap_or_default())))
        }
    }
}
