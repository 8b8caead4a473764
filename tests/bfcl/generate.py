"""Writes each BFCL definition as the `#[tool]` function that a user would write for it."""

import json
import re
from typing import Any

Schema = dict[str, Any]

KEYWORDS = re.compile(
    "abstract|as|async|await|become|box|break|const|continue|do|dyn|else|enum|extern|false|final|fn|for|gen|"
    "if|impl|in|let|loop|macro|match|mod|move|mut|override|priv|pub|ref|return|static|struct|trait|true|try|"
    "type|typeof|unsafe|unsized|use|virtual|where|while|yield"
)
SCALARS = {"string": "String", "integer": "i64", "number": "f64", "boolean": "bool"}
DERIVE = "#[derive(Serialize, Deserialize, JsonSchema)]"

HEAD = """\
#![allow(non_snake_case, unused_imports, uncommon_codepoints, clippy::all)]
use agent_core::{Catalog, tool, tools};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// Reads `[definition, arguments]` lines, and answers each with the spec and what the body received.
fn main() {
    for line in std::io::stdin().lines() {
        let (definition, arguments): (usize, Option<String>) = serde_json::from_str(&line.unwrap()).unwrap();
        let catalog = CATALOGS[definition]();
        let spec = catalog.specs().next().unwrap();
        let received = arguments.map(|arguments| match catalog.call(spec.name(), &arguments).wait() {
            Ok(output) => output.decode::<Value>().unwrap(),
            Err(error) => error.to_string().into(),
        });
        println!("{}", json!([spec.name(), spec.description(), spec.input_schema(), received]));
    }
}

fn received(arguments: Vec<(&str, Value)>) -> Value {
    arguments.into_iter().filter(|(_, value)| !value.is_null()).collect()
}
"""


def tool_name(name: str) -> str:
    return name.replace(".", "_")


def literal(text: str) -> str:
    return '"' + re.sub(r'["\\\x00-\x1f]', lambda found: f"\\u{{{ord(found[0]):x}}}", text) + '"'


def doc(schema: Schema) -> str:
    return "".join(f"/// {line}\n" for line in schema.get("description", "").splitlines())


def identifier(name: str) -> str | None:
    """How Rust spells `name`, if it can."""
    if not name.isidentifier() or name in {"self", "Self", "super", "crate", "_"}:
        return None
    return f"r#{name}" if KEYWORDS.fullmatch(name) else name


def usable_default(schema: Schema) -> Any:
    """The default, if it is a scalar that meets its own schema. Many in the data do not."""
    value = schema.get("default")
    kinds: dict[str, list[type]] = {
        "string": [str],
        "integer": [int],
        "number": [int, float],
        "boolean": [bool],
    }
    fits = type(value) in kinds.get(schema.get("type", ""), [])
    return value if fits and value in schema.get("enum", [value]) else None


class Module:
    """One definition, with the types that its parameters need."""

    def __init__(self) -> None:
        self.types: list[str] = []

    def declare(self, kind: str, body: str, about: str = "") -> str:
        name = f"Type{len(self.types)}"
        self.types.append(f"{about}{DERIVE}\npub {kind} {name}{body}\n")
        return name

    def type_of(self, schema: Schema) -> str:
        kind = schema.get("type", "")
        if "enum" in schema and kind == "string":
            names = dict.fromkeys(schema["enum"])
            variants = (f"#[serde(rename = {literal(name)})] V{n}," for n, name in enumerate(names))
            return self.declare("enum", "{" + "".join(variants) + "}")
        if "enum" in schema:
            choices = json.dumps(schema["enum"])
            return self.declare("struct", f'(#[schemars(extend("enum" = {choices}))] {SCALARS[kind]});')
        if kind == "array":
            item, about = self.type_of(schema["items"]), doc(schema["items"])
            # An item has no place for a doc comment but a type of its own.
            return f"Vec<{self.declare('struct', f'({item});', about) if about else item}>"
        if kind == "object" and schema.get("properties"):
            fields = [self.field(schema, name, n) for n, name in enumerate(schema["properties"])]
            return self.declare("struct", "{\n" + "".join(fields) + "}")
        return "Map<String, Value>" if kind == "object" else SCALARS.get(kind, "Value")

    def field(self, parent: Schema, name: str, position: int) -> str:
        schema = parent["properties"][name]
        rust_type, skip = self.type_of(schema), ""
        if name not in parent.get("required", []):
            rust_type, skip = f"Option<{rust_type}>", ', skip_serializing_if = "Option::is_none"'
        return f"{doc(schema)}#[serde(rename = {literal(name)}{skip})] field{position}: {rust_type},\n"

    def parameter(self, parent: Schema, name: str, binding: str) -> str:
        schema = parent["properties"][name]
        rust_type, default = self.type_of(schema), usable_default(schema)
        options = [] if identifier(name) else [f"name = {literal(name)}"]
        if "maximum" in schema:
            options.append(f"range(max = {schema['maximum']})")
        if name in parent.get("required", []):
            pass
        elif default is None:
            rust_type = f"Option<{rust_type}>"
        else:
            options.append(f"default = {expression(schema, rust_type, default)}")
        attribute = f"#[arg({', '.join(options)})] " if options else ""
        return f"{doc(schema)}{attribute}{binding}: {rust_type},\n"

    def source(self, number: int, tool: Schema) -> str:
        schema, function = tool["input_schema"], identifier(tool_name(tool["name"]))
        bindings = {name: identifier(name) or f"renamed{n}" for n, name in enumerate(schema["properties"])}
        parameters = "".join(self.parameter(schema, name, binding) for name, binding in bindings.items())
        pairs = ", ".join(f"({literal(name)}, json!({binding}))" for name, binding in bindings.items())
        return (
            f"mod definition{number} {{\nuse super::*;\n{''.join(self.types)}{doc(tool)}#[tool]\n"
            f"fn {function}(\n{parameters}) -> Value {{ super::received(vec![{pairs}]) }}\n"
            f"pub fn catalog() -> Catalog {{ tools![{function}] }}\n}}\n"
        )


def expression(schema: Schema, rust_type: str, value: Any) -> str:
    if "enum" in schema and isinstance(value, str):
        return f"{rust_type}::V{list(dict.fromkeys(schema['enum'])).index(value)}"
    if "enum" in schema:
        return f"{rust_type}({value})"
    if isinstance(value, str):
        return literal(value)
    return repr(float(value)) if rust_type == "f64" else json.dumps(value)


def program(tools: list[Schema]) -> str:
    modules = "".join(Module().source(number, tool) for number, tool in enumerate(tools))
    catalogs = ", ".join(f"definition{number}::catalog" for number in range(len(tools)))
    return f"{HEAD}\n{modules}\nconst CATALOGS: &[fn() -> Catalog] = &[{catalogs}];\n"
