//! Compiles a JSON Schema, of draft 4 to 2020-12. What cannot be enforced is refused.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use serde_json::Value;

use super::Origin;
use super::derived::integer_range;
use super::format::Format;
use super::json::{Item, MAX_DEPTH};
use super::node::{Choices, Node, NodeId, Precision, Property, Schema, Streaming, Types};
use super::number::Num;
use super::pattern::Pattern;
use super::references::resolve;
use super::subschemas::Object;

const MOST_NODES: usize = 100_000;
/// How long a chain of `$ref`, `allOf` and the like may be without descending into the value.
const LONGEST_CHAIN: usize = 32;
const UNSUPPORTED: [&str; 2] = ["$dynamicRef", "$recursiveRef"];
/// Any other `$schema` may give the keywords meanings of its own.
const KNOWN_VOCABULARIES: [&str; 2] = ["json-schema.org/", "spec.openapis.org/"];
/// What the one-pass check enforces. It leaves a schema with any other keyword to the full check.
const STREAMED: [&str; 22] = [
    "type",
    "nullable",
    "enum",
    "const",
    "format",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "prefixItems",
    "items",
    "minItems",
    "maxItems",
    "properties",
    "required",
    "additionalProperties",
    "minProperties",
    "maxProperties",
];
const ANNOTATIONS: [&str; 13] = [
    "title",
    "description",
    "default",
    "examples",
    "deprecated",
    "readOnly",
    "writeOnly",
    "$comment",
    "$defs",
    "definitions",
    "$schema",
    "$id",
    "$anchor",
];

/// The JSON that each node was compiled from.
pub(crate) type Sources<'a> = HashMap<NodeId, &'a Object>;

/// For a schema that was published before, whose origin is no longer known. Formats are then only hints.
pub(crate) fn compile_traced(root: &Value) -> Result<(Schema, Sources<'_>), String> {
    compile(root, Origin::Rust)
}

pub(super) fn compile(root: &Value, origin: Origin) -> Result<(Schema, Sources<'_>), String> {
    let mut sources = Sources::new();
    let nodes = vec![Node::of_types(Types::ALL), Node::of_types(Types::NONE)];
    let mut compiler =
        Compiler { root, origin, nodes, ids: HashMap::new(), queue: Vec::new(), path: String::new() };
    compiler.id(root)?;
    // A queue rather than recursion, since a chain of references can be as long as the schema.
    while let Some((id, schema, path)) = compiler.queue.pop() {
        compiler.path = path;
        sources.insert(id, schema);
        compiler.nodes[id] = compiler.node(schema).map_err(|fault| match compiler.path.as_str() {
            "" => fault,
            path => format!("parameter `{path}`: {fault}"),
        })?;
    }
    let mut lengths = vec![None; compiler.nodes.len()];
    for id in 0..compiler.nodes.len() {
        chain_length(&compiler.nodes, id, 0, &mut lengths)
            .ok_or("the schema refers to itself without end")?;
    }
    Ok((Schema::new(compiler.nodes), sources))
}

fn chain_length(nodes: &[Node], id: NodeId, depth: usize, known: &mut [Option<usize>]) -> Option<usize> {
    if known[id].is_none() && depth <= LONGEST_CHAIN {
        let mut longest = 0;
        for target in nodes[id].logic.targets() {
            longest = longest.max(1 + chain_length(nodes, target, depth + 1, known)?);
        }
        known[id] = Some(longest);
    }
    known[id].filter(|length| *length <= LONGEST_CHAIN)
}

struct Compiler<'a> {
    root: &'a Value,
    origin: Origin,
    nodes: Vec<Node>,
    ids: HashMap<*const Object, NodeId>,
    queue: Vec<(NodeId, &'a Object, String)>,
    /// The properties that lead to the schema being compiled, for error messages.
    path: String,
}

impl<'a> Compiler<'a> {
    fn id(&mut self, schema: &'a Value) -> Result<NodeId, String> {
        self.id_at(schema, self.path.clone())
    }

    fn id_at(&mut self, schema: &'a Value, path: String) -> Result<NodeId, String> {
        let schema = match schema {
            Value::Bool(true) => return Ok(Schema::ANYTHING),
            Value::Bool(false) => return Ok(Schema::NOTHING),
            Value::Object(schema) => schema,
            _ => return Err("a schema must be an object or a boolean".into()),
        };
        if self.nodes.len() > MOST_NODES {
            return Err(format!("the schema has more than {MOST_NODES} parts"));
        }
        Ok(*self.ids.entry(std::ptr::from_ref(schema)).or_insert_with(|| {
            self.queue.push((self.nodes.len(), schema, path));
            self.nodes.push(Node::of_types(Types::ALL));
            self.nodes.len() - 1
        }))
    }

    fn optional(&mut self, schema: &'a Object, keyword: &str) -> Result<Option<NodeId>, String> {
        stated(schema, keyword).map(|child| self.id(child)).transpose()
    }

    fn list(&mut self, schema: &'a Object, keyword: &str) -> Result<Vec<NodeId>, String> {
        read(schema, keyword, "a list", Value::as_array)?
            .into_iter()
            .flatten()
            .map(|child| self.id(child))
            .collect()
    }

    fn node(&mut self, schema: &'a Object) -> Result<Node, String> {
        if let Some(keyword) = UNSUPPORTED.iter().find(|keyword| schema.contains_key(**keyword)) {
            return Err(format!("`{keyword}` cannot be enforced"));
        }
        if let Some(vocabulary) = schema.get("$schema").and_then(Value::as_str)
            && vocabulary.starts_with("http")
            && !KNOWN_VOCABULARIES.iter().any(|known| vocabulary.contains(known))
        {
            return Err(format!(
                "`$schema` is {vocabulary:?}, a vocabulary of its own, which cannot be enforced"
            ));
        }
        let mut node = Node::of_types(types(schema)?);
        let mut listed: Option<Vec<&Value>> =
            read(schema, "enum", "a list", Value::as_array)?.map(|values| values.iter().collect());
        if let Some(only) = schema.get("const") {
            let is_only = |value: &&Value| canonical(value) == canonical(only);
            listed =
                Some(Vec::from_iter(listed.is_none_or(|listed| listed.iter().any(is_only)).then_some(only)));
        }
        let variants = listed.is_none().then(|| unit_variants(schema)).flatten();
        let is_plain_enum = variants.is_some();
        if !is_plain_enum {
            node.logic.one = self.list(schema, "oneOf")?;
        }
        if let Some(values) = listed.or(variants) {
            add_choices(&mut node, &values)?;
        }
        add_numbers(&mut node, schema)?;
        node.length = count(schema, "minLength", "maxLength")?;
        let pattern = read(schema, "pattern", "a string", Value::as_str)?;
        node.pattern = pattern.map(|pattern| Pattern::new(pattern, self.origin)).transpose()?;
        let format = schema.get("format").and_then(Value::as_str).unwrap_or_default();
        match self.origin {
            Origin::RunTime => node.format = Format::named(format),
            Origin::Rust => add_rust_type(&mut node, format),
        }
        self.add_array(&mut node, schema)?;
        self.add_object(&mut node, schema)?;
        self.add_logic(&mut node, schema)?;
        node.streaming = streaming(&node, schema, is_plain_enum);
        Ok(node)
    }

    fn add_array(&mut self, node: &mut Node, schema: &'a Object) -> Result<(), String> {
        let is_old_tuple = schema.get("items").is_some_and(Value::is_array);
        let (prefix, rest) =
            if is_old_tuple { ("items", "additionalItems") } else { ("prefixItems", "items") };
        node.array.prefix = self.list(schema, prefix)?;
        let rest = self.optional(schema, rest)?;
        node.array.rest = rest.unwrap_or(Schema::ANYTHING);
        node.array.describes_rest = rest.is_some();
        node.array.unevaluated = self.optional(schema, "unevaluatedItems")?;
        node.array.count = count(schema, "minItems", "maxItems")?;
        node.array.unique = schema.get("uniqueItems").is_some_and(|unique| *unique == true);
        if let Some(wanted) = self.optional(schema, "contains")? {
            let (least, most) = count(schema, "minContains", "maxContains")?.into_inner();
            node.array.contains =
                Some((wanted, if schema.contains_key("minContains") { least } else { 1 }..=most));
        }
        Ok(())
    }

    fn add_object(&mut self, node: &mut Node, schema: &'a Object) -> Result<(), String> {
        let object = &mut node.object;
        for (name, child) in members(schema, "properties")? {
            let path = if self.path.is_empty() { name.clone() } else { format!("{:.200}.{name}", self.path) };
            object.positions.insert(name.clone(), object.properties.len());
            object.properties.push(Property {
                name: name.clone(),
                needs_no_escape: super::json::needs_no_escape(name),
                node: self.id_at(child, path)?,
                required: false,
            });
        }
        // Draft 3 and sloppy generators put `required: true` on a property. It names no key.
        object.required = schema.get("required").map(strings).unwrap_or_default();
        for &position in object.required.iter().filter_map(|key| object.positions.get(key)) {
            object.properties[position].required = true;
            object.required_mask |=
                u32::try_from(position).ok().and_then(|bit| 1_u64.checked_shl(bit)).unwrap_or(0);
        }
        for (pattern, child) in members(schema, "patternProperties")? {
            object.patterns.push((Pattern::new(pattern, self.origin)?, self.id(child)?));
        }
        object.additional = self.optional(schema, "additionalProperties")?;
        object.unevaluated = self.optional(schema, "unevaluatedProperties")?;
        object.names = self.optional(schema, "propertyNames")?;
        object.count = count(schema, "minProperties", "maxProperties")?;
        for keyword in ["dependencies", "dependentRequired", "dependentSchemas"] {
            for (key, demand) in members(schema, keyword)? {
                if demand.is_array() {
                    object.companions.extend(strings(demand).into_iter().map(|other| (key.clone(), other)));
                } else {
                    node.logic.dependent.push((key.clone(), self.id(demand)?));
                }
            }
        }
        Ok(())
    }

    fn add_logic(&mut self, node: &mut Node, schema: &'a Object) -> Result<(), String> {
        node.logic.all = self.list(schema, "allOf")?;
        if let Some(reference) = read(schema, "$ref", "a string", Value::as_str)? {
            let missing = || match reference.starts_with('#') {
                true => format!("{reference:?} points to nothing in the schema"),
                false => format!("{reference:?} points to another document, which cannot be fetched"),
            };
            node.logic.all.push(self.id(resolve(self.root, reference).ok_or_else(missing)?)?);
        }
        node.logic.any = self.list(schema, "anyOf")?;
        node.logic.not = self.optional(schema, "not")?;
        if let Some(test) = self.optional(schema, "if")? {
            let then = self.optional(schema, "then")?.unwrap_or(Schema::ANYTHING);
            node.logic.condition =
                Some([test, then, self.optional(schema, "else")?.unwrap_or(Schema::ANYTHING)]);
        }
        Ok(())
    }
}

/// Some generators write `null` for a keyword that they do not use.
fn stated<'a>(schema: &'a Object, keyword: &str) -> Option<&'a Value> {
    // Each schema is asked for dozens of keywords and has a few, which are quicker to compare than one is to hash.
    let found = match schema.len() {
        ..=16 => schema.iter().find_map(|(key, value)| (key == keyword).then_some(value)),
        _ => schema.get(keyword),
    };
    found.filter(|value| !value.is_null())
}

fn read<'a, T>(
    schema: &'a Object,
    keyword: &str,
    expected: &str,
    convert: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<Option<T>, String> {
    stated(schema, keyword)
        .map(|value| convert(value).ok_or_else(|| format!("`{keyword}` must be {expected}")))
        .transpose()
}

fn members<'a>(
    schema: &'a Object,
    keyword: &str,
) -> Result<impl Iterator<Item = (&'a String, &'a Value)> + use<'a>, String> {
    Ok(read(schema, keyword, "an object", Value::as_object)?.into_iter().flatten())
}

fn strings(list: &Value) -> Vec<String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}

fn count(schema: &Object, min: &str, max: &str) -> Result<RangeInclusive<usize>, String> {
    let bound = |keyword| {
        read(schema, keyword, "a count", |value| value.as_f64().filter(|n| *n >= 0.0).map(|n| n as usize))
    };
    Ok(bound(min)?.unwrap_or(0)..=bound(max)?.unwrap_or(usize::MAX))
}

fn types(schema: &Object) -> Result<Types, String> {
    let names = match stated(schema, "type") {
        None => return Ok(Types::ALL),
        Some(Value::Array(names)) => names.as_slice(),
        Some(name) => std::slice::from_ref(name),
    };
    let nullable = schema.get("nullable").is_some_and(|nullable| *nullable == true);
    names.iter().try_fold(if nullable { Types::NULL } else { Types::NONE }, |types, name| {
        Ok(types
            | name
                .as_str()
                .and_then(Types::named)
                .ok_or_else(|| format!("{name} is not a JSON Schema type"))?)
    })
}

fn has_only(schema: &Object, keywords: &[&str]) -> bool {
    schema.keys().all(|key| {
        keywords.contains(&key.as_str()) || ANNOTATIONS.contains(&key.as_str()) || key.starts_with("x-")
    })
}

/// The names of an enum whose documented unit variants schemars writes as a `oneOf`.
fn unit_variants(schema: &Object) -> Option<Vec<&Value>> {
    let mut names = Vec::new();
    for branch in schema.get("oneOf")?.as_array()? {
        let branch =
            branch.as_object().filter(|branch| branch.get("type").is_none_or(|kind| kind == "string"))?;
        match branch.get("const") {
            Some(name) if has_only(branch, &["type", "const"]) => names.push(name),
            None if has_only(branch, &["type", "enum"]) => names.extend(branch.get("enum")?.as_array()?),
            _ => return None,
        }
    }
    let distinct: std::collections::HashSet<&str> = names.iter().filter_map(|name| name.as_str()).collect();
    (distinct.len() == names.len() && !names.is_empty()).then_some(names)
}

fn canonical(value: &Value) -> Option<String> {
    Some(Item::parse(&value.to_string(), MAX_DEPTH).ok()?.canonical())
}

fn add_choices(node: &mut Node, values: &[&Value]) -> Result<(), String> {
    let mut choices = Choices::default();
    let mut types = Types::NONE;
    for value in values {
        choices.listed.push(canonical(value).ok_or("a choice is nested too deeply")?);
        choices.strings.extend(value.as_str().map(str::to_owned));
        types = types
            | match value {
                Value::Null => Types::NULL,
                Value::Bool(_) => Types::BOOLEAN,
                Value::Number(_) => Types::NUMBER,
                Value::String(_) => Types::STRING,
                Value::Array(_) => Types::ARRAY,
                Value::Object(_) => Types::OBJECT,
            };
    }
    choices.strings.sort_unstable();
    choices.known = choices.listed.iter().cloned().collect();
    node.choices = Some(choices);
    // Coercion needs to know the type, and `enum` often comes without one.
    if node.types == Types::ALL {
        node.types = types;
    }
    Ok(())
}

fn add_numbers(node: &mut Node, schema: &Object) -> Result<(), String> {
    let number = |keyword| read(schema, keyword, "a number", |value| value.as_number().map(Num::from));
    // In draft 4 the exclusive keyword is a flag on the inclusive one.
    let bounds = |inclusive, exclusive| match schema.get(exclusive) {
        Some(Value::Bool(true)) => Ok((None, number(inclusive)?)),
        Some(Value::Bool(false)) => Ok((number(inclusive)?, None)),
        _ => Ok::<_, String>((number(inclusive)?, number(exclusive)?)),
    };
    let numbers = &mut node.numbers;
    (numbers.min, numbers.above) = bounds("minimum", "exclusiveMinimum")?;
    (numbers.max, numbers.below) = bounds("maximum", "exclusiveMaximum")?;
    numbers.step = number("multipleOf")?;
    // serde would read a larger number into an `f32` as infinity.
    if schema.get("format").is_some_and(|format| format == "float") {
        numbers.min = numbers.min.or(numbers.above.is_none().then_some(Num::Float(-3.402_823_5e38)));
        numbers.max = numbers.max.or(numbers.below.is_none().then_some(Num::Float(3.402_823_5e38)));
    }
    Ok(())
}

/// What schemars tells of a Rust type in `format`.
fn add_rust_type(node: &mut Node, format: &str) {
    node.hinted_format = Format::named(format);
    node.numbers.of_type = integer_range(format).map(|(min, max)| (Num::from(&min), Num::from(&max)));
    node.numbers.precision = match format {
        "float" => Some(Precision::Single),
        "double" => Some(Precision::Double),
        _ => None,
    };
}

fn streaming(node: &Node, schema: &Object, is_plain_enum: bool) -> Streaming {
    let Node { object, logic, .. } = node;
    let is_null = |branch: &Value| {
        branch.as_object().is_some_and(|branch| has_only(branch, &["type"])) && branch["type"] == "null"
    };
    match (logic.all.as_slice(), logic.any.as_slice()) {
        (&[target], []) if has_only(schema, &["$ref", "allOf"]) => {
            return Streaming::Through { target, or_null: false };
        }
        ([], &[target, _]) if has_only(schema, &["anyOf"]) && is_null(&schema["anyOf"][1]) => {
            return Streaming::Through { target, or_null: true };
        }
        ([], []) if has_only(schema, &["oneOf"]) && !logic.one.is_empty() => return Streaming::Union,
        ([], [_, ..]) if has_only(schema, &["anyOf"]) => return Streaming::Union,
        _ => {}
    }
    let enforced = [&STREAMED[..], if is_plain_enum { &["oneOf"] } else { &[] }].concat();
    let needs_second_look = !has_only(schema, &enforced)
        || object.properties.len() > u64::BITS as usize
        || object.required.iter().any(|key| !object.positions.contains_key(key))
        || (node.choices.is_some() && node.types.has(Types::ARRAY | Types::OBJECT));
    if needs_second_look { Streaming::No } else { Streaming::Yes }
}
