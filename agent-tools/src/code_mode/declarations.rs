//! A catalog's schemas as TypeScript.

use std::fmt::Write;

use agent_core::Catalog;
use serde_json::Value;

const MAX_DEPTH: usize = 32;
/// What a type cannot say, and a comment can.
const NOTED: [&str; 12] = [
    "default",
    "examples",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "pattern",
    "format",
];

pub(super) fn of(catalog: &Catalog) -> String {
    let mut types = Types::default();
    let mut tools = String::new();
    for spec in catalog.specs() {
        let mut about = spec.description().to_owned();
        if let Some(first) = spec.after() {
            let _ = write!(about, " Refused until {first} has succeeded.");
        }
        let input = spec.input_schema();
        let optional = if input["required"].as_array().is_none_or(Vec::is_empty) { "?" } else { "" };
        let arguments = types.of(input, input, 0);
        let result = spec.output_schema().map_or("any".into(), |output| types.of(output, output, 0));
        let name = key(spec.name());
        let _ = writeln!(tools, "{}{name}(args{optional}: {arguments}): Promise<{result}>;", comment(&about));
    }
    let named = types.named.iter().map(|named| format!("type {} = {};\n", named.name, named.body));
    format!("{}declare const tools: {{\n{tools}}};", named.collect::<String>())
}

/// The types that references name, since only a named type can be recursive.
#[derive(Default)]
struct Types<'a> {
    named: Vec<Named<'a>>,
}

struct Named<'a> {
    name: String,
    schema: &'a Value,
    root: &'a Value,
    body: String,
}

impl<'a> Types<'a> {
    fn of(&mut self, schema: &'a Value, root: &'a Value, depth: usize) -> String {
        if schema == false {
            return "never".into();
        }
        if depth > MAX_DEPTH {
            return "any".into();
        }
        let mut parts = Vec::new();
        parts.extend(schema["$ref"].as_str().map(|reference| self.name(reference, root, depth)));
        if let Some(value) = schema.get("const") {
            parts.push(value.to_string());
        } else if let Some(values) = schema["enum"].as_array() {
            parts.push(union(values.iter().map(Value::to_string)));
        } else if let Some(kinds) = schema["type"].as_array() {
            parts.push(union(kinds.iter().map(|kind| self.of_kind(kind.as_str(), schema, root, depth))));
        } else if let Some(kind) = schema["type"].as_str().or(schema.get("properties").map(|_| "object")) {
            parts.push(self.of_kind(Some(kind), schema, root, depth));
        }
        for branches in ["anyOf", "oneOf"].iter().filter_map(|keyword| schema[keyword].as_array()) {
            parts
                .push(union(branches.iter().map(|branch| about(branch) + &self.of(branch, root, depth + 1))));
        }
        parts.extend(
            schema["allOf"].as_array().into_iter().flatten().map(|all| self.of(all, root, depth + 1)),
        );
        if parts.len() > 1 {
            parts.retain(|part| part != "{}");
        }
        match parts.as_slice() {
            [] => "any".into(),
            [only] => only.clone(),
            _ => format!("({})", parts.join(") & (")),
        }
    }

    fn of_kind(&mut self, kind: Option<&str>, schema: &'a Value, root: &'a Value, depth: usize) -> String {
        let mut inner = |schema| self.of(schema, root, depth + 1);
        match kind {
            Some("integer" | "number") => "number".into(),
            Some(plain @ ("string" | "boolean" | "null")) => plain.into(),
            Some("array") => match schema["prefixItems"].as_array() {
                Some(items) => format!("[{}]", items.iter().map(inner).collect::<Vec<_>>().join(", ")),
                None => format!("Array<{}>", inner(&schema["items"])),
            },
            Some("object") => {
                let mut members = Vec::new();
                for (name, member) in schema["properties"].as_object().into_iter().flatten() {
                    let required =
                        schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name));
                    let optional = if required { "" } else { "?" };
                    members.push(format!("{}{}{optional}: {}", about(member), key(name), inner(member)));
                }
                let patterned =
                    schema["patternProperties"].as_object().into_iter().flat_map(|all| all.values());
                let further = schema.get("additionalProperties").filter(|further| *further != false);
                let others: Vec<_> = patterned.chain(further).map(inner).collect();
                if !others.is_empty() {
                    members.push(format!("[key: string]: {}", union(others.into_iter())));
                }
                format!("{{{}}}", members.join("; "))
            }
            _ => "any".into(),
        }
    }

    fn name(&mut self, reference: &str, root: &'a Value, depth: usize) -> String {
        let Some(schema) = agent_text::json_pointer(reference).and_then(|pointer| root.pointer(&pointer))
        else {
            return "any".into();
        };
        // The same text can be another type in another tool, if it refers to further ones.
        let is_same = |named: &&Named| {
            named.schema == schema
                && (named.root["$defs"] == root["$defs"] || !schema.to_string().contains("$ref"))
        };
        if let Some(named) = self.named.iter().find(is_same) {
            return named.name.clone();
        }
        let last = reference.rsplit('/').next().unwrap_or_default();
        let mut stem: String = last.chars().filter(char::is_ascii_alphanumeric).collect();
        if !stem.starts_with(|first: char| first.is_ascii_uppercase())
            || matches!(&*stem, "Array" | "Promise")
        {
            stem.insert_str(0, "Type");
        }
        let index = self.named.len();
        let is_taken = self.named.iter().any(|named| named.name == stem);
        let name = if is_taken { format!("{stem}_{index}") } else { stem };
        self.named.push(Named { name: name.clone(), schema, root, body: String::new() });
        self.named[index].body = about(schema) + &self.of(schema, root, depth + 1);
        name
    }
}

fn union(types: impl Iterator<Item = String>) -> String {
    Some(types.collect::<Vec<_>>().join(" | ")).filter(|all| !all.is_empty()).unwrap_or("never".into())
}

fn key(name: &str) -> String {
    let is_word = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_word { name.to_owned() } else { Value::from(name).to_string() }
}

fn about(schema: &Value) -> String {
    // The bounds and the format that a number has from its Rust type say nothing to a script.
    let is_noise = |keyword: &str, value: &Value| match keyword {
        "format" => value
            .as_str()
            .is_some_and(|it| ["int", "uint", "float", "double"].iter().any(|n| it.starts_with(n))),
        "minimum" | "maximum" => value.as_f64().is_some_and(|bound| bound.abs() >= f64::from(i32::MAX)),
        _ => value.is_null(),
    };
    let notes = NOTED.iter().filter_map(|keyword| {
        schema
            .get(keyword)
            .filter(|value| !is_noise(keyword, value))
            .map(|value| format!("@{keyword} {value}"))
    });
    let description = schema["description"].as_str().map(str::to_owned);
    comment(&description.into_iter().chain(notes).collect::<Vec<_>>().join(" "))
}

fn comment(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("/** {} */ ", text.replace("*/", "*\\/")) }
}
