//! Works out one operation's tool from the document and the host's settings.

use std::collections::HashSet;
use std::sync::Arc;

use reqwest::header::HeaderValue;
use serde_json::{Map, Value, json};

use super::Error;
use super::body::{self, ARGUMENT, Described, is_json};
use super::definitions::{Definitions, bytes_of};
use super::document::Node;
use super::operation::Operation;
use super::parameter::{self, Declared, HostValue, Parameter, Place, Source};
use super::request::Endpoint;
use super::schema::{Converter, Uses};
use super::servers::Servers;
use super::style::Style;
use super::template::Template;
use super::tool::{Api, OperationTool};

pub(super) struct Planner<'a> {
    pub(super) root: Node<'a>,
    pub(super) api: Arc<Api>,
    pub(super) servers: Servers<'a>,
    pub(super) fixed: &'a [(String, HostValue)],
    /// The parameters that a credential or a header of the host's goes in.
    pub(super) withheld: HashSet<(Place, String)>,
    pub(super) definitions: Definitions<'a>,
    /// About the size of the schemas and descriptions of all the tools so far.
    pub(super) bytes: usize,
}

/// The top level of a tool's input schema.
#[derive(Default)]
struct Input {
    properties: Map<String, Value>,
    required: Vec<String>,
}

impl Input {
    /// Gives the argument's name, which has its place added if another has it already.
    fn add(&mut self, name: &str, place: Place, schema: Value, is_required: bool) -> String {
        let mut argument = name.to_owned();
        while self.properties.contains_key(&argument) {
            argument = format!("{argument}_{}", place.name());
        }
        self.properties.insert(argument.clone(), schema);
        self.required.extend(is_required.then(|| argument.clone()));
        argument
    }
}

impl<'a> Planner<'a> {
    pub(super) fn tool(&mut self, operation: &Operation<'a>) -> Result<OperationTool, Error> {
        if !operation.node.value.is_object() {
            return Err(operation.node.fault("expected an operation"));
        }
        let mut declared = parameter::declared(operation)?;
        let is_in_query = |name: &str| declared.iter().any(|it| it.place == Place::Query && it.name == name);
        let template = Template::parse(operation.path, is_in_query).map_err(|it| operation.node.fault(it))?;
        let variables: HashSet<&str> = template.variables().collect();
        declared.retain(|it| it.place != Place::Path || variables.contains(it.name));
        declared.sort_by_key(|it| it.place);

        let mut parameters = Vec::new();
        let mut open: Vec<&Declared<'a>> = Vec::new();
        for parameter in &declared {
            match self
                .fixed
                .iter()
                .rfind(|(name, _)| parameter.place != Place::Body && parameter.is_named(name))
            {
                Some((_, value)) => parameters.push(parameter.given_by(Source::Host(value.clone()))?),
                None if !parameter.is_for_models()
                    || self.withheld.contains(&parameter.place.key(parameter.name)) => {}
                None => open.push(parameter),
            }
        }
        let mut converter = Converter { definitions: &mut self.definitions, uses: Uses::default() };
        let has_fixed_fields = parameters.iter().any(|it| it.place == Place::Form);
        let body = body::describe(operation, &self.root, &open, has_fixed_fields, &mut converter)?;

        let mut input = Input::default();
        if body.is_some() {
            // It keeps its name, and moves to the end below.
            input.properties.insert(ARGUMENT.into(), Value::Null);
        }
        let mut known: HashSet<&str> =
            declared.iter().filter(|it| it.place == Place::Path).map(|it| it.name).collect();
        for name in template.variables().filter(|name| known.insert(name)) {
            let source = match self.fixed.iter().rfind(|(own, _)| own == name) {
                Some((_, value)) => Source::Host(value.clone()),
                None => Source::Model(input.add(name, Place::Path, json!({ "type": "string" }), true)),
            };
            parameters.push(Parameter {
                name: name.to_owned(),
                place: Place::Path,
                style: Style::SIMPLE,
                source,
            });
        }
        let mut targets = Vec::new();
        for parameter in open.iter().filter(|it| it.place < Place::Form) {
            let schema = parameter.schema(&mut converter)?;
            // On a tool that writes, a target would let calls through that the guard now asks about.
            let is_target = operation.method.is_safe() && parameter.is_address();
            let argument = input.add(parameter.name, parameter.place, schema, parameter.is_required());
            targets.extend(is_target.then(|| argument.clone()));
            parameters.push(parameter.given_by(Source::Model(argument))?);
        }
        let body = body.map(|Described { body, schema }| {
            input.properties.shift_remove(ARGUMENT);
            if !has_fixed_fields || schema["properties"] != json!({}) {
                input.add(ARGUMENT, Place::Body, schema, body.is_required);
            }
            body
        });

        let uses = converter.uses;
        let (definitions, bytes) = self.definitions.reached(&uses)?;
        let mut schema = json!({ "type": "object" });
        schema["properties"] = input.properties.into();
        if !input.required.is_empty() {
            schema["required"] = input.required.into();
        }
        let description = operation.description();
        self.bytes += bytes + bytes_of(&schema) + description.len();
        let (accept, reply_headers) = self.replies(operation);
        let server = self.servers.of(operation)?;
        let method = operation.method.clone();
        Ok(OperationTool {
            api: self.api.clone(),
            name: operation.name.clone(),
            title: operation.summary().filter(|text| !text.contains('\n')).map(str::to_owned),
            description,
            schema,
            definitions,
            targets,
            endpoint: Endpoint { method, server, template, parameters, body, accept, reply_headers },
        })
    }

    /// The `Accept` header, and the headers that a success has. A fault here costs the operation nothing.
    fn replies(&self, operation: &Operation<'a>) -> (HeaderValue, Vec<String>) {
        let replies = operation.node.members("responses").unwrap_or_default();
        let successes = replies.iter().filter(|(status, _)| status.starts_with('2'));
        let successes: Vec<&Value> =
            successes.filter_map(|(_, reply)| Some(reply.resolved().ok()?.value)).collect();
        let keys = |field: &'static str| {
            successes
                .iter()
                .filter_map(move |reply| reply[field].as_object())
                .flat_map(Map::keys)
                .map(String::as_str)
        };
        let produced =
            [&operation.node, &self.root].into_iter().find_map(|level| level.value["produces"].as_array());
        let produced = produced.into_iter().flatten().filter_map(Value::as_str);
        let offered = keys("content").chain(produced).filter(|it| !it.contains('*'));
        let best = offered.min_by_key(|it| (!it.starts_with("application/json"), !is_json(it)));
        let accept = format!("{}, */*;q=0.1", best.unwrap_or("application/json")).parse();
        let headers = keys("headers").take(64).map(str::to_ascii_lowercase).collect();
        (accept.unwrap_or(HeaderValue::from_static("*/*")), headers)
    }
}
