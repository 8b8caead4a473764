//! What each provider's documentation asks of a declaration and of a history.

use agent_core::model::Dialect;
use serde_json::Value;

use super::{Api, Seen, items};

const OPENAI_STRICT: &str = "type title description enum anyOf $ref $defs properties required additionalProperties items \
    minItems maxItems minimum maximum exclusiveMinimum exclusiveMaximum multipleOf format pattern";
const CLAUDE_STRICT: &str = "type title description default enum anyOf properties required additionalProperties items minItems format";
const GEMINI_OPEN_API: &str = "type title description nullable enum format default properties required items minItems maxItems \
    minimum maximum minLength maxLength minProperties maxProperties pattern";
const GEMINI_JSON_SCHEMA: &str = "type title description enum format properties required additionalProperties items prefixItems \
    minItems maxItems minimum maximum anyOf";

/// The object that holds a declaration's name.
pub fn function(declaration: &Value) -> &Value {
    declaration.get("function").or(declaration.get("toolSpec")).unwrap_or(declaration)
}

pub fn schema(declaration: &Value) -> &Value {
    let function = function(declaration);
    let named =
        ["parameters", "parametersJsonSchema", "input_schema"].iter().find_map(|key| function.get(key));
    named.unwrap_or(&function["inputSchema"]["json"])
}

fn subschemas(schema: &Value) -> Vec<&Value> {
    let named = ["properties", "$defs"]
        .into_iter()
        .filter_map(|key| schema[key].as_object())
        .flat_map(|map| map.values());
    let listed = ["anyOf", "oneOf", "allOf", "prefixItems"].into_iter().flat_map(|key| items(&schema[key]));
    let children = named
        .chain(listed)
        .chain(schema.get("items"))
        .chain(schema.get("additionalProperties").filter(|s| s.is_object()));
    std::iter::once(schema).chain(children.flat_map(subschemas)).collect()
}

fn is_name(name: &str, punctuation: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

pub fn assert_declaration(dialect: Dialect, declaration: &Value) {
    let must = |holds: bool, rule: &str| assert!(holds, "{dialect}: {rule}: {declaration}");
    let function = function(declaration);
    let root = schema(declaration);
    let name = function["name"].as_str().unwrap();
    must(
        is_name(name, "_-") && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'),
        "a legal name",
    );
    must(function["description"] != "", "no empty description");
    if dialect == Dialect::Gemini && root.is_null() {
        return;
    }
    must(root["type"] == "object" && root["properties"].is_object(), "an object at the root");
    must(
        ["anyOf", "oneOf", "allOf", "enum", "not"].iter().all(|key| root.get(key).is_none()),
        "no union at the root",
    );

    let is_claude = matches!(dialect, Dialect::Anthropic | Dialect::Bedrock);
    let is_strict = function["strict"] == true;
    let is_open_api = dialect == Dialect::Gemini && function.get("parameters").is_some();
    let keywords = match dialect {
        Dialect::Gemini => Some(if is_open_api { GEMINI_OPEN_API } else { GEMINI_JSON_SCHEMA }),
        _ => is_strict.then_some(if is_claude { CLAUDE_STRICT } else { OPENAI_STRICT }),
    };
    must(
        !is_claude || root["properties"].as_object().unwrap().keys().all(|key| is_name(key, "_.-")),
        "legal parameters",
    );
    for node in subschemas(root) {
        must(node.is_object(), "no bare boolean");
        must(items(&node["type"]).iter().all(Value::is_string), "types by name");
        let has_type =
            |kind: &str| node["type"] == kind || items(&node["type"]).iter().any(|own| own == kind);
        let properties: Vec<_> =
            node["properties"].as_object().into_iter().flat_map(|map| map.keys()).collect();
        let is_known = |key: &String| keywords.is_none_or(|all| all.split(' ').any(|known| known == key));
        must(node.as_object().unwrap().keys().all(is_known), "only supported keywords");
        must(node.get("format").is_none() || has_type("string"), "no invented format");
        must(!has_type("array") || node.get("items").is_some(), "items on an array");
        must(
            node["$ref"].as_str().is_none_or(|to| root.pointer(&to[1..]).is_some()),
            "no dangling reference",
        );
        if is_strict {
            must(["type", "anyOf", "$ref"].iter().any(|key| node.get(key).is_some()), "a type");
            must(
                node.get("$ref").is_none() || node.as_object().unwrap().len() == 1,
                "nothing beside a reference",
            );
            must(!has_type("object") || node["additionalProperties"] == false, "closed objects");
            must(is_claude || items(&node["required"]).len() == properties.len(), "everything required");
        }
        if is_open_api {
            must(node["type"].is_string(), "a single type");
            must(items(&node["enum"]).iter().all(Value::is_string), "only strings in an enum");
            must(!has_type("object") || !properties.is_empty(), "properties on an object");
            must(properties.iter().all(|key| is_name(key, "_")), "legal parameters");
        }
    }
}

/// A history starts with the user, has nothing blank, and answers each batch of calls at once and in order.
pub fn assert_history(api: Api, body: &Value) {
    let must = |holds: bool, rule: &str| assert!(holds, "{api:?}: {rule}: {body}");
    let history = api.history(body);
    must(matches!(history.first(), Some(Seen::User(_))), "the user first");
    let mut waiting = std::collections::VecDeque::new();
    for seen in &history {
        match seen {
            Seen::Call { id, arguments, .. } => {
                must(arguments.is_object(), "arguments in an object");
                must(
                    if api == Api::Chat { (1..=40).contains(&id.len()) } else { is_name(id, "_-") },
                    "a legal id",
                );
                waiting.push_back(id);
            }
            Seen::Result { id, content } => {
                must(waiting.pop_front() == Some(id), "results in the order of their calls");
                must(*content != "" && content[0]["text"] != "", "no blank result");
                must(api != Api::Gemini || content.is_object(), "a response in an object");
            }
            Seen::User(text) => {
                must(waiting.is_empty() && !text.trim().is_empty(), "results before a prompt")
            }
            Seen::Model(text) => must(!text.trim().is_empty(), "no blank text"),
            Seen::Other(_) => {}
        }
    }
    must(waiting.is_empty(), "a result for every call");
    if matches!(api, Api::Anthropic | Api::Bedrock) {
        must(api.turns(body).windows(2).all(|pair| pair[0]["role"] != pair[1]["role"]), "alternating roles");
        must(api.turns(body).iter().all(|turn| !items(&turn["content"]).is_empty()), "no empty turn");
    }
    let has_calls = history.iter().any(|seen| matches!(seen, Seen::Call { .. }));
    must(api != Api::Bedrock || !has_calls || body.get("toolConfig").is_some(), "tools beside calls");
}
