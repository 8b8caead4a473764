//! `call`.

use std::io::{Read, stdin};

use agent_core::ToolError;
use agent_core::message::Media;
use agent_core::tool::{Cancel, Decision, PendingCall, ToolOutput, ToolSpec, Values};
use serde::Serialize;

use super::Cli;
use super::arguments::CallOptions;
use super::output::{Diversion, Embedded, put_json};
use super::process::{explain, interruptible};

const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
enum Report<'a> {
    Success {
        output: Embedded<'a>,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        media: &'a [Media],
    },
    Error {
        error: &'a ToolError,
    },
}

impl Cli {
    pub(super) async fn call(&self, options: CallOptions) -> u8 {
        let outcome = self.outcome_of(&options).await;
        put_json(&match &outcome {
            Ok(output) => {
                let text = output.as_str();
                let shown = if output.is_json() { Embedded::parse(text) } else { Embedded::Text(text) };
                Report::Success { output: shown, media: output.media() }
            }
            Err(error) => {
                explain(&options.name, error);
                Report::Error { error }
            }
        });
        outcome.is_err().into()
    }

    async fn outcome_of(
        &self,
        CallOptions { name, json, yes, owner }: &CallOptions,
    ) -> Result<ToolOutput, ToolError> {
        let values = owner.iter().fold(self.values.clone(), Values::owned_by);
        let arguments = match self.catalog.get(name) {
            Some(spec) if json == "-" && self.catalog.offered_to(&values).await?.get(name).is_some() => {
                read_stdin(spec)?
            }
            _ => json.clone(),
        };
        let yes = *yes;
        let decide = move |call: PendingCall| {
            if call.form.is_some() && call.is_question {
                return std::future::ready(Decision::deny(
                    "`call` cannot answer one: use `run`, `chat` or `mcp`.",
                ));
            }
            let reason = call.reason.map(|reason| format!(" {reason}")).unwrap_or_default();
            let refusal = || Decision::deny(format!("It needs approval: pass --yes.{reason}"));
            std::future::ready(if yes { Decision::approve() } else { refusal() })
        };
        let cancel = Cancel::new();
        let _diversion = Diversion::begin();
        let call = self.catalog.call(name, arguments.trim_start_matches(BYTE_ORDER_MARK));
        let call = call
            .with_values(&values)
            .cancel_on(&cancel)
            .on_progress(|progress| super::terminal::show_progress(&progress));
        interruptible(&cancel, call.approve(decide)).await
    }
}

/// Stops at the tool's limit, so that input without an end is refused too.
fn read_stdin(spec: &ToolSpec) -> Result<String, ToolError> {
    let most = spec.max_input().saturating_add(BYTE_ORDER_MARK.len());
    let mut bytes = Vec::new();
    let unreadable = |why: &dyn std::fmt::Display| {
        ToolError::invalid_input(format!("The arguments could not be read: {why}."))
    };
    stdin()
        .take((most as u64).saturating_add(1))
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(&error))?;
    if bytes.len() > most {
        return Err(unreadable(&format_args!("this tool takes at most {} bytes", spec.max_input())));
    }
    String::from_utf8(bytes).map_err(|error| unreadable(&error))
}
