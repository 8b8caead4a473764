//! Builds a tool's input schema from its parameters.

use schemars::SchemaGenerator;
use serde_json::{Value, json};

use super::derived::{self, MakeSchema, tighten};
use super::node::Types;
use super::number::Num;
use super::subschemas::Object;

/// Evaluates a default, and gives its JSON if it has any.
pub(crate) type MakeDefault = fn() -> Option<Value>;

/// One parameter, as `#[tool]` saw it.
#[derive(Clone, Debug)]
pub struct ParameterSpec {
    pub(crate) name: &'static str,
    /// The name in the signature, which a doc entry may use instead.
    pub(crate) binding: &'static str,
    pub(crate) description: String,
    pub(crate) make_schema: MakeSchema,
    /// Whether some JSON text decodes as the parameter's type.
    pub(crate) decodes: fn(&str) -> bool,
    pub(crate) required: bool,
    /// To the tool, `null` is not the same as leaving it out.
    pub(crate) tells_null_apart: bool,
    /// Its fields are the tool's own parameters. Its name is then `..` and its type.
    pub(crate) is_flattened: bool,
    /// Its default and examples were written as JSON, and its type has yet to take them.
    pub(crate) has_literals: bool,
    /// Its schema is that of another type.
    pub(crate) has_lent_schema: bool,
    pub(crate) default: Option<Value>,
    pub(crate) make_default: Option<MakeDefault>,
    pub(crate) examples: Vec<Value>,
    /// JSON Schema keywords and their bounds.
    pub(crate) range: Vec<(&'static str, Value)>,
    pub(crate) length: [Option<usize>; 2],
    pub(crate) pattern: Option<&'static str>,
}

impl ParameterSpec {
    pub(crate) fn new(
        name: &'static str,
        make_schema: MakeSchema,
        decodes: fn(&str) -> bool,
        required: bool,
    ) -> Self {
        Self {
            name,
            binding: name,
            description: String::new(),
            make_schema,
            decodes,
            required,
            tells_null_apart: false,
            is_flattened: false,
            has_literals: false,
            has_lent_schema: false,
            default: None,
            make_default: None,
            examples: Vec::new(),
            range: Vec::new(),
            length: [None; 2],
            pattern: None,
        }
    }

    fn schema(&self, generator: &mut SchemaGenerator) -> Result<Value, String> {
        let mut schema = derived::derive(self.make_schema, generator);
        let types = types_of(&schema, generator.definitions(), 0);
        // Bounds go on the value inside an `Option`, where providers look for them.
        let is_option =
            schema["anyOf"].as_array().is_some_and(|any| any.len() == 2 && any[1]["type"] == "null");
        let constrained = if is_option { &mut schema["anyOf"][0] } else { &mut schema };
        if let Value::Object(constrained) = constrained {
            self.add_range(constrained, types)?;
            self.add_length(constrained, types)?;
            self.add_pattern(constrained, types)?;
        }
        if !self.description.is_empty() {
            schema["description"] = self.description.as_str().into();
        }
        if let Some(default) = &self.default {
            schema["default"] = default.clone();
        }
        if !self.examples.is_empty() {
            schema["examples"] = self.examples.clone().into();
        }
        Ok(schema)
    }

    fn add_range(&self, schema: &mut Object, types: Types) -> Result<(), String> {
        for (keyword, bound) in &self.range {
            if !types.has(Types::NUMBER) {
                return Err("`range` needs a number".into());
            }
            tighten(
                schema,
                keyword,
                bound.as_number().ok_or("a bound of `range` is not a finite number")?.clone(),
            );
        }
        refuse_crossed(schema, "minimum", "maximum")
    }

    fn add_length(&self, schema: &mut Object, types: Types) -> Result<(), String> {
        if self.length == [None; 2] {
            return Ok(());
        }
        if !types.has(Types::STRING | Types::ARRAY | Types::OBJECT) {
            return Err("`length` needs a string, a list or a map".into());
        }
        let counted = [(Types::STRING, "Length"), (Types::ARRAY, "Items"), (Types::OBJECT, "Properties")];
        for (_, what) in counted.into_iter().filter(|(kind, _)| types.has(*kind)) {
            let keywords = [format!("min{what}"), format!("max{what}")];
            for (keyword, bound) in keywords.iter().zip(self.length) {
                if let Some(bound) = bound {
                    tighten(schema, keyword, bound.into());
                }
            }
            refuse_crossed(schema, &keywords[0], &keywords[1])?;
        }
        Ok(())
    }

    fn add_pattern(&self, schema: &mut Object, types: Types) -> Result<(), String> {
        let Some(pattern) = self.pattern else { return Ok(()) };
        if !types.has(Types::STRING) {
            return Err("`pattern` needs a string".into());
        }
        if let Some(own) = schema.insert("pattern".into(), pattern.into()) {
            let all = schema.entry("allOf").or_insert(json!([])).as_array_mut();
            all.ok_or("`allOf` must be a list")?.push(json!({ "pattern": own }));
        }
        Ok(())
    }
}

fn refuse_crossed(schema: &Object, min: &str, max: &str) -> Result<(), String> {
    let bound = |keyword| schema.get(keyword).and_then(Value::as_number).map(Num::from);
    match (bound(min), bound(max)) {
        (Some(min), Some(max)) if min > max => Err(format!("its minimum {min} is above its maximum {max}")),
        _ => Ok(()),
    }
}

/// The JSON types that a derived schema can take.
fn types_of(schema: &Value, definitions: &Object, depth: usize) -> Types {
    let union = |types: &mut dyn Iterator<Item = Types>| types.fold(Types::NONE, |all, one| all | one);
    let named = |name: &Value| name.as_str().and_then(Types::named).unwrap_or(Types::ALL);
    let target = schema["$ref"]
        .as_str()
        .and_then(|path| definitions.get(agent_text::json_pointer(path)?.strip_prefix("/$defs/")?));
    match (&schema["type"], schema["oneOf"].as_array().or(schema["anyOf"].as_array()), target) {
        (Value::Array(names), ..) => union(&mut names.iter().map(named)),
        (name @ Value::String(_), ..) => named(name),
        (_, Some(branches), _) => {
            union(&mut branches.iter().map(|branch| types_of(branch, definitions, depth)))
        }
        (.., Some(target)) if depth < 4 => types_of(target, definitions, depth + 1),
        _ => Types::ALL,
    }
}

/// The schema of the object that holds `parameters`.
pub(crate) fn object_of(parameters: &[ParameterSpec]) -> Result<Value, String> {
    let mut generator = derived::input_generator();
    let mut properties = Object::new();
    for parameter in parameters {
        let schema = parameter
            .schema(&mut generator)
            .map_err(|fault| format!("parameter `{}`: {fault}", parameter.name))?;
        if properties.insert(parameter.name.into(), schema).is_some() {
            return Err(format!("two parameters are named `{}`", parameter.name));
        }
    }
    let mut schema = json!({ "type": "object", "properties": properties });
    let required: Vec<&str> =
        parameters.iter().filter(|parameter| parameter.required).map(|parameter| parameter.name).collect();
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema["additionalProperties"] = false.into();
    derived::add_definitions(&mut schema, &mut generator);
    Ok(schema)
}
