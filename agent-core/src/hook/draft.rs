//! A model request, as a hook has it.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::fmt;

use crate::message::Message;
use crate::model::{Declaration, ModelError, ModelErrorKind, Request, Settings, ToolChoice};

/// A model request that is about to be sent. Nothing is copied until it is edited.
pub struct RequestDraft<'a> {
    pub(crate) system: Cow<'a, str>,
    pub(crate) messages: Cow<'a, [Message]>,
    pub(crate) tools: Cow<'a, [Declaration]>,
    pub(crate) tool_choice: ToolChoice,
    pub(crate) settings: Cow<'a, Settings>,
    /// The tools that the request can lead to, and that the hook whose turn it is covers.
    pub(crate) reachable: Vec<Reachable<'a>>,
    pub(crate) withheld: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Reachable<'a> {
    pub(crate) name: &'a str,
    /// The name that it had when the hook was attached.
    pub(crate) known_as: &'a str,
}

impl<'a> RequestDraft<'a> {
    /// A request with no tools.
    pub(crate) fn new(system: Cow<'a, str>, messages: &'a [Message], settings: &'a Settings) -> Self {
        Self {
            system,
            messages: messages.into(),
            tools: Cow::Borrowed(&[]),
            tool_choice: ToolChoice::Auto,
            settings: Cow::Borrowed(settings),
            reachable: Vec::new(),
            withheld: BTreeSet::new(),
        }
    }

    /// The request as it stands.
    pub fn request(&self) -> Request<'_> {
        let mut request = Request::new(&self.messages, &self.settings);
        request.system = &self.system;
        request.tools = &self.tools;
        request.tool_choice = &self.tool_choice;
        request
    }

    /// The system prompt, to edit.
    pub fn system_mut(&mut self) -> &mut String {
        self.system.to_mut()
    }

    /// A copy of the history, to edit. Keep each call with its result.
    pub fn messages_mut(&mut self) -> &mut Vec<Message> {
        self.messages.to_mut()
    }

    /// The settings, to edit.
    pub fn settings_mut(&mut self) -> &mut Settings {
        self.settings.to_mut()
    }

    /// Offers only the tools for whose names `keep` is true. It is asked about every tool that the request
    /// can lead to, so what it withholds cannot be reached by a search, a script or another agent either.
    pub fn retain_tools(&mut self, mut keep: impl FnMut(&str) -> bool) {
        let mut asked = HashSet::new();
        for tool in &self.reachable {
            if !self.withheld.contains(tool.name) && asked.insert(tool) && !keep(tool.known_as) {
                self.withheld.insert(tool.name.to_owned());
            }
        }
        if !self.withheld.is_empty() {
            self.tools.to_mut().retain(|tool| !self.withheld.contains(tool.name()));
        }
    }

    /// Says whether the model may, must or must not call a tool.
    pub fn set_tool_choice(&mut self, choice: ToolChoice) {
        self.tool_choice = choice;
    }

    pub(crate) fn tools(&self) -> impl Iterator<Item = &str> + Clone {
        self.tools.iter().map(Declaration::name)
    }

    /// Refuses a choice that no provider would take.
    pub(crate) fn check_choice(&self) -> Result<(), ModelError> {
        let fault = match &self.tool_choice {
            ToolChoice::Tool(chosen) if !self.tools().any(|name| name == chosen) => {
                format!("the tool choice names {chosen:?}, which is not offered in this cycle")
            }
            ToolChoice::Required if self.tools.is_empty() && self.settings.hosted_tools.is_empty() => {
                "the tool choice requires a call, but no tool is offered".into()
            }
            _ => return Ok(()),
        };
        Err(ModelError::new(ModelErrorKind::Configuration, fault))
    }
}

impl fmt::Debug for RequestDraft<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.request().fmt(f)
    }
}
