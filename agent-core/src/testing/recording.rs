//! Records a real model's replies, and gives them again offline.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, fs, io};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::BoxFuture;
use crate::arguments::shortened;
use crate::message::{Content, Message, ToolResult};
use crate::model::{Cost, Declaration, Model, ModelError, Reply, Request, Settings, ToolChoice, Usage};
use crate::provider::IntoModel;
use crate::version::Version;

#[derive(Serialize, Deserialize)]
pub(crate) struct Recording {
    version: Version<2>,
    model: String,
    /// Each once, however many requests had it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    declarations: Vec<Declared>,
    exchanges: Vec<Exchange>,
}

impl Recording {
    fn add(&mut self, request: &Request<'_>, reply: Result<Reply, ModelError>) {
        // Nobody pays for a replay.
        let reply = reply.map(|reply| Reply { usage: Usage { cost: None, ..reply.usage }, ..reply });
        let declarations = request.tools.iter().map(|tool| self.position_of(tool)).collect();
        self.version = Version::second_if(!self.declarations.is_empty());
        self.exchanges.push(Exchange { request: Question::of(request), declarations, reply });
    }

    fn position_of(&mut self, tool: &Declaration) -> usize {
        let is_same = |known: &Declared| known.name == tool.name() && known.changed_part(tool).is_none();
        self.declarations.iter().position(is_same).unwrap_or_else(|| {
            self.declarations.push(Declared::of(tool));
            self.declarations.len() - 1
        })
    }

    fn read(file: &Path) -> io::Result<Self> {
        let recording: Self = serde_json::from_str(fs::read_to_string(file)?.trim_start_matches('\u{feff}'))?;
        let is_whole =
            |exchange: &Exchange| exchange.declarations.iter().all(|at| *at < recording.declarations.len());
        if !recording.exchanges.iter().all(is_whole) {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "a request refers to a declaration that is missing",
            ));
        }
        Ok(recording)
    }
}

#[derive(Serialize, Deserialize)]
struct Declared {
    name: String,
    description: String,
    input_schema: Value,
}

impl Declared {
    fn of(tool: &Declaration) -> Self {
        Self {
            name: tool.name().to_owned(),
            description: tool.description().to_owned(),
            input_schema: tool.input_schema().clone(),
        }
    }

    fn changed_part(&self, tool: &Declaration) -> Option<&'static str> {
        if self.description != tool.description() {
            return Some("description");
        }
        // As text, because a model also reads the order of the parameters.
        let [then, now] = [&self.input_schema, tool.input_schema()].map(Value::to_string);
        (then != now).then_some("schema")
    }
}

#[derive(Serialize, Deserialize)]
struct Exchange {
    request: Question,
    /// For each tool of the request, its position among the recording's declarations. Version 1 has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    declarations: Vec<usize>,
    reply: Result<Reply, ModelError>,
}

impl Exchange {
    /// `tools` have the recorded names, in the recorded order.
    fn changed_tool(&self, tools: &[Declaration], recorded: &[Declared]) -> Option<String> {
        tools.iter().zip(&self.declarations).find_map(|(tool, at)| {
            let part = recorded[*at].changed_part(tool)?;
            Some(format!("the {part} of the tool `{}` is not the recorded one", tool.name()))
        })
    }
}

/// What is new in a request, without the ids that differ from run to run. Settings are left out,
/// since they can hold credentials.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Question {
    system: String,
    tools: Vec<String>,
    tool_choice: ToolChoice,
    messages: usize,
    /// The latest prompt, which also tells apart runs that share a model.
    prompt: Vec<String>,
    results: Vec<String>,
}

impl Question {
    fn of(request: &Request<'_>) -> Self {
        let prompt = request.messages.iter().rev().find_map(|message| match message {
            Message::User(contents) => Some(contents),
            _ => None,
        });
        let describe = |content: &Content| match content {
            Content::Text(text) => text.clone(),
            Content::Media(media) => format!("[{}, {} bytes]", media.media_type(), media.bytes().len()),
        };
        Self {
            system: request.system.to_owned(),
            tools: request.tools.iter().map(|tool| tool.name().to_owned()).collect(),
            tool_choice: request.tool_choice.clone(),
            messages: request.messages.len(),
            prompt: prompt.into_iter().flatten().map(describe).collect(),
            results: request
                .messages
                .last()
                .into_iter()
                .flat_map(Message::results)
                .map(without_reference)
                .collect(),
        }
    }

    fn difference(&self, recorded: &Self, checks_results: bool) -> Option<String> {
        fn differs<T: PartialEq + fmt::Debug>(what: &str, now: &T, then: &T) -> Option<String> {
            let show = |value| shortened(&format!("{value:?}"), 400).into_owned();
            (now != then)
                .then(|| format!("it has {what} {}, where the recording has {}", show(now), show(then)))
        }
        differs("the prompt", &self.prompt, &recorded.prompt)
            .or_else(|| differs("the system prompt", &self.system, &recorded.system))
            .or_else(|| differs("the tools", &self.tools, &recorded.tools))
            .or_else(|| differs("the tool choice", &self.tool_choice, &recorded.tool_choice))
            .or_else(|| differs("the message count", &self.messages, &recorded.messages))
            .or_else(|| differs("the results", &self.results, &recorded.results).filter(|_| checks_results))
    }
}

fn without_reference(result: &ToolResult) -> String {
    let is_internal = result.is_error && result.text.contains(r#""kind":"internal""#);
    if is_internal { "[an internal error]".into() } else { result.text.clone() }
}

/// A model that passes requests on to a real one, and keeps the replies. Clones share them.
///
/// The file has prompts and results as they were, so read it before you commit it.
///
/// ```
/// use agent_core::Agent;
/// use agent_core::testing::{Recorder, Replay};
///
/// # let model = agent_core::testing::ScriptedModel::new().text("Oslo.");
/// # let folder = tempfile::tempdir()?;
/// # let file = folder.path().join("harbour.json");
/// // Once, with the real model:
/// let recorder = Recorder::new(model)?;
/// let recorded = Agent::builder(recorder.clone()).build()?.run("Name a harbour").wait()?;
/// recorder.save(&file)?;
///
/// // From then on, offline:
/// let replayed = Agent::builder(Replay::load(&file)?).build()?.run("Name a harbour").wait()?;
/// assert_eq!(replayed.output, recorded.output);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Recorder {
    model: Arc<dyn Model>,
    recording: Arc<Mutex<Recording>>,
}

impl Recorder {
    /// Records a model string or any [`Model`].
    ///
    /// # Errors
    ///
    /// The same as [`IntoModel::into_model`], as for a model string that is unknown or has no key.
    pub fn new(model: impl IntoModel) -> Result<Self, ModelError> {
        let model = model.into_model()?;
        let recording = Recording {
            version: Version::default(),
            model: model.name().to_owned(),
            declarations: Vec::new(),
            exchanges: Vec::new(),
        };
        Ok(Self { model, recording: Arc::new(Mutex::new(recording)) })
    }

    /// Writes what has been recorded so far, for [`Replay::load`].
    ///
    /// # Errors
    ///
    /// The system's error, with the path, if the file or its folder cannot be written.
    pub fn save(&self, file: impl AsRef<Path>) -> io::Result<()> {
        let file = file.as_ref();
        let text =
            serde_json::to_string_pretty(&*self.recording.lock().unwrap_or_else(PoisonError::into_inner))?
                + "\n";
        crate::files::replace(file, &text).map_err(|error| {
            io::Error::new(error.kind(), format!("{} cannot be written: {error}", file.display()))
        })
    }
}

impl Model for Recorder {
    fn name(&self) -> &str {
        self.model.name()
    }

    fn provider(&self) -> &str {
        self.model.provider()
    }

    fn check(&self, tools: &[Declaration], settings: &Settings) -> Result<(), ModelError> {
        self.model.check(tools, settings)
    }

    fn cost(&self, usage: Usage, settings: &Settings) -> Option<Cost> {
        self.model.cost(usage, settings)
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(async move {
            let reply = self.model.respond(request).await;
            self.recording.lock().unwrap_or_else(PoisonError::into_inner).add(&request, reply.clone());
            reply
        })
    }
}

/// A model that gives the replies of a [`Recorder`]'s file, each once. The tools run for real, and a
/// request that is not in the file fails with what differs.
#[derive(Clone)]
pub struct Replay {
    name: String,
    declarations: Arc<[Declared]>,
    unused: Arc<Mutex<Vec<Exchange>>>,
    checks_results: bool,
}

impl Replay {
    /// Reads a file that [`Recorder::save`] wrote.
    ///
    /// # Errors
    ///
    /// The system's error, with the path, if the file cannot be read. The kind is `InvalidData` or
    /// `UnexpectedEof` if it is not a recording that this release can read.
    pub fn load(file: impl AsRef<Path>) -> io::Result<Self> {
        let file = file.as_ref();
        let Recording { model, declarations, exchanges, .. } = Recording::read(file).map_err(|error| {
            io::Error::new(error.kind(), format!("the recording {} cannot be read: {error}", file.display()))
        })?;
        Ok(Self {
            name: model,
            declarations: declarations.into(),
            unused: Arc::new(Mutex::new(exchanges)),
            checks_results: true,
        })
    }

    /// Accepts results other than the recorded ones, for tools that tell the time or make ids.
    #[must_use]
    pub fn ignoring_results(self) -> Self {
        Self { checks_results: false, ..self }
    }
}

impl Model for Replay {
    fn name(&self) -> &str {
        &self.name
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        let question = Question::of(&request);
        let mut unused = self.unused.lock().unwrap_or_else(PoisonError::into_inner);
        let difference = |exchange: &Exchange| {
            let in_request = question.difference(&exchange.request, self.checks_results);
            in_request.or_else(|| exchange.changed_tool(request.tools, &self.declarations))
        };
        let reply = match unused.iter().position(|exchange| difference(exchange).is_none()) {
            Some(found) => unused.remove(found).reply,
            None => {
                let why =
                    unused.first().and_then(difference).unwrap_or_else(|| "every reply has been used".into());
                Err(ModelError::configuration(format!("this request is not in the recording: {why}")))
            }
        };
        Box::pin(std::future::ready(reply))
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").field("model", &self.model.name()).finish_non_exhaustive()
    }
}

impl fmt::Debug for Replay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay").field("model", &self.name).finish_non_exhaustive()
    }
}
