//! The person at the terminal: what they are shown of a run, and what they are asked.

use std::io::{IsTerminal, stdin};
use std::sync::{Arc, Mutex, PoisonError};

use agent_core::agent::Event;
use agent_core::tool::{Cancel, Decision, PendingCall, Progress};
use agent_text::terminal::{json_line, one_line};
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};

use super::output::note;
use super::process::explain;

const WIDTH: usize = 200;

/// Shows each call and its result on stderr, as it happens.
pub(super) fn show(event: &Event) {
    show_within("", event);
}

fn show_within(agents: &str, event: &Event) {
    if let Event::CallFinished(call) = event
        && let Some(edited) = call.decided.as_ref().and_then(|decided| decided.decision.edited_arguments())
    {
        note(format_args!("{agents}  a person changed the arguments to {}", json_line(edited, WIDTH)));
    }
    match event {
        Event::CallStarted(call) => {
            note(format_args!(
                "{agents}> {}({})",
                one_line(&call.name, WIDTH),
                json_line(&call.arguments, WIDTH)
            ));
        }
        Event::CallFinished(call) => match &call.outcome {
            Ok(output) => note(format_args!("{agents}< {}: {}", call.name, one_line(output.as_str(), WIDTH))),
            Err(error) => {
                let name = one_line(&call.name, WIDTH);
                let message = one_line(error.message(), WIDTH);
                note(format_args!("{agents}< {name} failed, {}: {message}", error.kind()));
                explain(&call.name, error);
            }
        },
        Event::Progress { progress, .. } => show_progress(progress),
        Event::HistoryShortened { messages_left_out, results_shortened, .. } => note(format_args!(
            "{agents}the model is sent less: {messages_left_out} messages left out, {results_shortened} results shortened"
        )),
        Event::Handoff { agent, .. } => note(format_args!("{agents}{agent} takes over")),
        Event::Nested { agent, event, .. } => show_within(&format!("{agents}[{agent}] "), event),
        _ => {}
    }
}

pub(super) fn show_progress(progress: &Progress) {
    let steps = progress.steps.map(|(done, total)| format!(" ({done}/{total})")).unwrap_or_default();
    note(format_args!("  {}{steps}", one_line(&progress.message, WIDTH)));
}

/// Why a hook asks about `call`, its preview and its form. Each line is marked, so that none can pass for a question.
pub(super) fn show_details(call: &PendingCall) {
    let form = call.form.as_ref().filter(|_| call.is_question);
    let form = form.map(|form| format!("{}\nFields: {}", form.message, form.schema["properties"]));
    for line in call.reason.iter().chain(&call.preview).chain(&form).flat_map(|text| text.lines()) {
        note(format_args!("  | {line}"));
    }
}

/// Reads lines with editing and history. Clones take turns.
#[derive(Clone)]
pub(super) struct Keyboard(Arc<Mutex<DefaultEditor>>);

impl Keyboard {
    pub(super) fn new() -> Result<Self, ReadlineError> {
        // The prompt goes to the terminal itself, so that stdout can be redirected.
        let behavior = if stdin().is_terminal() { Behavior::PreferTerm } else { Behavior::Stdio };
        let editor = DefaultEditor::with_config(Config::builder().behavior(behavior).build())?;
        Ok(Self(Arc::new(Mutex::new(editor))))
    }

    /// On a thread of its own, which no runtime waits for when it shuts down.
    async fn using<T: Send + 'static>(
        &self,
        read: impl FnOnce(&mut DefaultEditor) -> Result<T, ReadlineError> + Send + 'static,
    ) -> Result<T, ReadlineError> {
        let editor = self.0.clone();
        let (answer, answered) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || {
            let mut editor = editor.lock().unwrap_or_else(PoisonError::into_inner);
            if !answer.is_closed() {
                let _ = answer.send(read(&mut editor));
            }
        });
        answered.await.unwrap_or(Err(ReadlineError::Eof))
    }

    pub(super) async fn prompt(&self) -> Result<String, ReadlineError> {
        self.using(|editor| {
            let line = editor.readline("you> ")?;
            editor.add_history_entry(&line)?;
            Ok(line)
        })
        .await
    }

    /// Ctrl-C at the question throws `cancel`, as it does anywhere else in a turn.
    pub(super) async fn decide(self, call: PendingCall, cancel: Cancel) -> Decision {
        let is_question = call.is_question;
        let ask = move |editor: &mut DefaultEditor| {
            if cancel.is_cancelled() {
                return Err(ReadlineError::Interrupted);
            }
            let (line, prompt) = question(&call);
            note(line);
            show_details(&call);
            let answer = editor.readline(prompt);
            if matches!(answer, Err(ReadlineError::Interrupted)) {
                cancel.cancel();
            }
            answer
        };
        let answer = self.using(ask).await.unwrap_or_default();
        let decision = match answer.trim().to_lowercase().as_str() {
            words if is_question && !words.is_empty() => Decision::answer(answer.trim()),
            "y" | "yes" => Decision::approve(),
            "a" | "always" => Decision::approve().always(),
            "" | "n" | "no" => Decision::deny(""),
            _ => Decision::deny(answer.trim()),
        };
        decision.by(operator())
    }
}

/// What to show, in full since it is what the person agrees to, and the prompt.
fn question(call: &PendingCall) -> (String, &'static str) {
    if call.form.is_some() && call.is_question {
        return (format!("{} asks:", one_line(&call.name, WIDTH)), "Answer, in JSON for several fields: ");
    }
    if call.is_question {
        let arguments: serde_json::Value = call.arguments.parse().unwrap_or_default();
        return (
            format!(
                "The model asks: {}",
                one_line(arguments["question"].as_str().unwrap_or_default(), usize::MAX)
            ),
            "Answer: ",
        );
    }
    let line =
        format!("{} needs approval: {}", one_line(&call.name, WIDTH), one_line(&call.arguments, usize::MAX));
    (line, "Run it? [y/N, a for always, or a reason to deny] ")
}

/// Who is at the keyboard, for the record of a decision.
pub(super) fn operator() -> String {
    std::env::var(if cfg!(windows) { "USERNAME" } else { "USER" }).unwrap_or_else(|_| "operator".into())
}
