//! Seeded arguments made from a tool's schema.

use std::sync::Arc;

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Map, Value, json};

use crate::Catalog;
use crate::arguments::Input;
use crate::catalog::Entry;

/// Below this depth only what is required is made, which ends a recursive type.
const DEEPEST_OPTIONAL: usize = 5;
const DEEPEST: usize = 24;
/// Of one string or list, however much its schema allows.
const LONGEST: usize = 300;
/// The values of one sample, after which its lists stay as short as they may.
const MOST_VALUES: usize = 2000;
const ALPHABET: [char; 12] = ['a', 'b', 'Z', '0', '7', ' ', '-', '"', '\n', 'ø', '港', '⚓'];

/// Arguments for one call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sample {
    /// Their JSON text.
    pub arguments: String,
    /// Whether they meet the schema, as they are or after a lossless coercion.
    pub is_valid: bool,
}

/// Arguments without end for one tool, about half of them with one thing wrong. A seed always gives
/// the same ones.
#[derive(Debug)]
pub struct Samples {
    entry: Arc<Entry>,
    random: Rng,
}

impl Samples {
    /// `None` if the catalog has no tool called `name`.
    pub fn new(catalog: &Catalog, name: &str, seed: u64) -> Option<Self> {
        Some(Self { entry: catalog.entry(name)?.clone(), random: Rng::with_seed(seed) })
    }
}

impl Iterator for Samples {
    type Item = Sample;

    fn next(&mut self) -> Option<Sample> {
        let root = self.entry.spec.input_schema();
        let mut maker = Maker { root, random: &mut self.random, made: 0, spoilt: usize::MAX };
        let seed = maker.random.get_seed();
        let mut value = maker.value(root, 0);
        if maker.random.bool() {
            // The same again, now that it is known how many values there are to choose from.
            let spoilt = maker.random.usize(..maker.made);
            value = Maker { root, random: &mut Rng::with_seed(seed), made: 0, spoilt }.value(root, 0);
        }
        let arguments = value.to_string();
        let fits = arguments.len() <= self.entry.spec.max_input();
        let is_valid = fits && Input::unchecked(&arguments, &self.entry.schema).checked_text().is_ok();
        Some(Sample { arguments, is_valid })
    }
}

struct Maker<'a> {
    root: &'a Value,
    random: &'a mut Rng,
    made: usize,
    /// Which of the values, in the order they are made, is to be wrong.
    spoilt: usize,
}

impl<'a> Maker<'a> {
    fn value(&mut self, schema: &'a Value, depth: usize) -> Value {
        let is_spoilt = self.made == self.spoilt;
        self.made += 1;
        let value = self.fitting(schema, depth);
        if is_spoilt { self.spoil(schema, value) } else { value }
    }

    fn pick(&mut self, list: &'a Value) -> Option<&'a Value> {
        self.random.choice(list.as_array()?)
    }

    fn fitting(&mut self, schema: &'a Value, depth: usize) -> Value {
        if depth > DEEPEST || self.made > 50 * MOST_VALUES {
            return Value::Null;
        }
        let example = self.pick(&schema["examples"]).filter(|_| self.random.bool());
        if let Some(given) = schema.get("const").or(self.pick(&schema["enum"])).or(example) {
            return given.clone();
        }
        let target = schema["$ref"].as_str().and_then(|path| self.root.pointer(path.strip_prefix('#')?));
        let branch = ["oneOf", "anyOf", "allOf"].iter().find_map(|keyword| self.pick(&schema[keyword]));
        if let Some(inner) =
            target.or(branch).filter(|_| schema.get("properties").is_none_or(|own| *own == json!({})))
        {
            return self.value(inner, depth + 1);
        }
        let any = ["null", "boolean", "integer", "number", "string", "array", "object"];
        let kind = self.pick(&schema["type"]).unwrap_or(&schema["type"]).as_str();
        match kind.unwrap_or_else(|| any[self.random.usize(..any.len())]) {
            "boolean" => self.random.bool().into(),
            "integer" => self.integer(schema),
            "number" => self.number(schema),
            "string" => self.string(schema).into(),
            "array" => self.array(schema, depth),
            "object" => self.object(schema, depth),
            _ => Value::Null,
        }
    }

    fn integer(&mut self, schema: &Value) -> Value {
        let low =
            whole(&schema["minimum"]).or(whole(&schema["exclusiveMinimum"]).map(|n| n.saturating_add(1)));
        let high =
            whole(&schema["maximum"]).or(whole(&schema["exclusiveMaximum"]).map(|n| n.saturating_sub(1)));
        let low = low.unwrap_or(i64::MIN.into());
        let high = high.unwrap_or(i64::MAX.into()).max(low);
        let n = match self.random.u8(..5) {
            0 => low,
            1 => high,
            2 => self.random.i128(low..=high),
            _ => self.random.i128(-2..=20).clamp(low, high),
        };
        number_of(n - n % whole(&schema["multipleOf"]).filter(|step| *step > 0).unwrap_or(1))
            .unwrap_or_default()
    }

    fn number(&mut self, schema: &Value) -> Value {
        let bound = |keywords: [&str; 2], step: fn(f64) -> f64| {
            schema[keywords[0]].as_f64().or(schema[keywords[1]].as_f64().map(step))
        };
        let low = bound(["minimum", "exclusiveMinimum"], f64::next_up).unwrap_or(-1e15);
        let high = bound(["maximum", "exclusiveMaximum"], f64::next_down).unwrap_or(1e15);
        let candidates = [low, high, 0.0, 1.0, self.random.f64() * 200.0 - 50.0];
        candidates[self.random.usize(..candidates.len())].max(low).min(high).into()
    }

    fn count(&mut self, schema: &Value, what: &str, depth: usize) -> usize {
        let bound = |end: &str| schema[format!("{end}{what}")].as_u64().map(|n| n.min(1 << 16) as usize);
        let low = bound("min").unwrap_or(0);
        let high = bound("max").unwrap_or(low + 6).min(LONGEST).max(low);
        match self.random.u8(..4) {
            _ if depth > DEEPEST_OPTIONAL || self.made > MOST_VALUES => low,
            0 => low,
            1 => high,
            _ => self.random.usize(low..=high.min(low + 3)),
        }
    }

    fn string(&mut self, schema: &Value) -> String {
        if let Some(pattern) =
            schema["pattern"].as_str().and_then(|pattern| regex_syntax::parse(pattern).ok())
        {
            return self.matching(&pattern);
        }
        let formatted = match schema["format"].as_str().unwrap_or_default() {
            "uuid" => "3f2b8c1e-7a4d-4e96-b0c5-1d9e8f7a6b5c",
            "date" => "2024-02-29",
            "date-time" => "2024-02-29T23:59:59Z",
            "partial-date-time" => "2024-02-29T23:59:59",
            "uri" => "https://example.com/a?b=c",
            "email" => "someone@example.com",
            "ip" | "ipv4" => "192.0.2.1",
            "ipv6" => "2001:db8::1",
            _ => {
                return (0..self.count(schema, "Length", 0))
                    .filter_map(|_| self.random.choice(ALPHABET))
                    .collect();
            }
        };
        formatted.to_owned()
    }

    fn matching(&mut self, pattern: &Hir) -> String {
        match pattern.kind() {
            HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
            HirKind::Class(Class::Unicode(class)) => {
                // `\d` and `\w` mean ASCII in a schema, and ASCII ranges come first.
                let ascii = class.ranges().iter().take_while(|range| range.start().is_ascii()).count().max(1);
                let range = self.random.choice(class.ranges().iter().take(ascii));
                range
                    .map(|range| self.random.char(range.start()..=range.end().min(range.start().max('~'))))
                    .into_iter()
                    .collect()
            }
            HirKind::Repetition(repeat) => {
                let times = self
                    .random
                    .u32(repeat.min..=repeat.max.unwrap_or(u32::MAX).min(repeat.min.saturating_add(4)));
                (0..times).map(|_| self.matching(&repeat.sub)).collect()
            }
            HirKind::Capture(group) => self.matching(&group.sub),
            HirKind::Concat(parts) => parts.iter().map(|part| self.matching(part)).collect(),
            HirKind::Alternation(choices) => {
                self.random.choice(choices).map(|choice| self.matching(choice)).unwrap_or_default()
            }
            _ => String::new(),
        }
    }

    fn array(&mut self, schema: &'a Value, depth: usize) -> Value {
        let item = |position| schema["prefixItems"].get(position).unwrap_or(&schema["items"]);
        let mut items: Vec<Value> = Vec::new();
        for position in 0..self.count(schema, "Items", depth) {
            let value = self.value(item(position), depth + 1);
            if schema["uniqueItems"] != true || !items.contains(&value) {
                items.push(value);
            }
        }
        items.into()
    }

    fn object(&mut self, schema: &'a Value, depth: usize) -> Value {
        let mut members = Map::new();
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            let is_required =
                schema["required"].as_array().is_some_and(|keys| keys.iter().any(|it| it == key));
            if is_required || (depth <= DEEPEST_OPTIONAL && self.random.bool()) {
                members.insert(key.clone(), self.value(property, depth + 1));
            }
        }
        let patterned = schema["patternProperties"].as_object().and_then(|patterns| patterns.iter().next());
        let (keys, values) = match patterned {
            Some((pattern, values)) => (json!({ "pattern": pattern }), values),
            None => (schema["propertyNames"].clone(), &schema["additionalProperties"]),
        };
        if values.is_object() || *values == true {
            for _ in members.len()..self.count(schema, "Properties", depth) {
                members.insert(self.string(&keys), self.value(values, depth + 1));
            }
        }
        members.into()
    }

    /// Something near `value` that is likely to break its schema.
    fn spoil(&mut self, schema: &Value, mut value: Value) -> Value {
        let past = |keyword: &str, step: i128| number_of(whole(&schema[keyword])?.saturating_add(step));
        let beyond = |keyword: &str| schema[keyword].as_u64().map(|most| most.min(1 << 16) as usize + 1);
        let near = match (self.random.u8(..3), &mut value) {
            (0, Value::Number(_)) => past("minimum", -1).or(schema.get("exclusiveMinimum").cloned()),
            (1, Value::Number(_)) => past("maximum", 1).or(schema.get("exclusiveMaximum").cloned()),
            (0, Value::String(text)) => Some(format!("{text}§").into()),
            (1, Value::String(_)) => Some("a".repeat(beyond("maxLength").unwrap_or(0)).into()),
            (0, Value::Array(_)) => Some(json!([])),
            (1, Value::Array(items)) => {
                items.first().map(|item| vec![item.clone(); beyond("maxItems").unwrap_or(2)].into())
            }
            (choice @ 0..2, Value::Object(members)) => {
                let key = self.random.choice(members.keys().cloned().collect::<Vec<_>>()).unwrap_or_default();
                let removed = members.shift_remove(&key).unwrap_or_default();
                members.extend((choice == 0).then(|| (key + "x", removed)));
                return value;
            }
            _ => None,
        };
        let strangers = [
            json!(null),
            json!(true),
            json!(2.5),
            json!("five"),
            json!(""),
            json!([[]]),
            json!({ "x": 1 }),
            value.to_string().into(),
        ];
        near.or_else(|| self.random.choice(strangers)).unwrap_or_default()
    }
}

fn whole(bound: &Value) -> Option<i128> {
    bound.as_number()?.as_i128().or_else(|| Some(bound.as_f64()? as i128))
}

fn number_of(n: i128) -> Option<Value> {
    serde_json::Number::from_i128(n).map(Value::Number)
}
