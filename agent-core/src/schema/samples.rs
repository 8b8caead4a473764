//! Seeded values made from a schema.

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Map, Value, json};

use super::Origin;
use super::format::Format;
use super::pattern::Pattern;
use super::references::resolve;

/// Below this depth only what is required is made, which ends a recursive type.
const DEEPEST_OPTIONAL: usize = 5;
const DEEPEST: usize = 24;
/// Of one string or list, however much its schema allows.
const LONGEST: usize = 300;
/// The values of one sample, after which its lists stay as short as they may.
const MOST_VALUES: usize = 2000;
const ALPHABET: [char; 12] = ['a', 'b', 'Z', '0', '7', ' ', '-', '"', '\n', 'ø', '港', '⚓'];

/// A value for `root`. Every other one has one thing in it that is likely to be wrong.
pub(crate) fn any(root: &Value, random: &mut Rng) -> Value {
    let seed = random.get_seed();
    let mut maker = Maker::new(root, random);
    let value = maker.value(root, 0);
    let made = maker.made;
    if random.bool() {
        return value;
    }
    // The same again, now that it is known how many values there are to choose from.
    let spoilt = random.usize(..made);
    Maker { spoilt, ..Maker::new(root, &mut Rng::with_seed(seed)) }.value(root, 0)
}

/// A small value for the first of `route`, which leads through the others. Each key on the way comes as early
/// in its object as it can. `end` is given the value of the last schema, and may change it.
pub(crate) fn through<'a>(
    root: &'a Value,
    route: &'a [&'a Value],
    seed: u64,
    end: &'a dyn Fn(&mut Value),
) -> Value {
    let route = Some(Route { ahead: route, end });
    let first = route.as_ref().map_or(root, |route| route.ahead[0]);
    Maker { route, ..Maker::new(root, &mut Rng::with_seed(seed)) }.value(first, 0)
}

struct Route<'a> {
    /// The schemas that have not been entered yet.
    ahead: &'a [&'a Value],
    end: &'a dyn Fn(&mut Value),
}

struct Maker<'a, 'r> {
    root: &'a Value,
    random: &'r mut Rng,
    made: usize,
    /// Which of the values, in the order they are made, is to be wrong.
    spoilt: usize,
    route: Option<Route<'a>>,
}

impl<'a, 'r> Maker<'a, 'r> {
    fn new(root: &'a Value, random: &'r mut Rng) -> Self {
        Self { root, random, made: 0, spoilt: usize::MAX, route: None }
    }

    fn is_next(&self, schema: &Value) -> bool {
        self.route
            .as_ref()
            .and_then(|route| route.ahead.first())
            .is_some_and(|next| std::ptr::eq(*next, schema))
    }

    fn value(&mut self, schema: &'a Value, depth: usize) -> Value {
        let is_spoilt = self.made == self.spoilt;
        self.made += 1;
        let is_on_route = self.is_next(schema);
        let end = self.route.as_mut().filter(|_| is_on_route).and_then(|route| {
            route.ahead = &route.ahead[1..];
            route.ahead.is_empty().then_some(route.end)
        });
        let mut value = self.fitting(schema, depth, is_on_route);
        end.into_iter().for_each(|end| end(&mut value));
        if is_spoilt { self.spoil(schema, value) } else { value }
    }

    fn pick(&mut self, list: &'a Value) -> Option<&'a Value> {
        let list = list.as_array()?;
        list.iter().find(|it| self.is_next(it)).or_else(|| self.random.choice(list))
    }

    fn fitting(&mut self, schema: &'a Value, depth: usize, is_on_route: bool) -> Value {
        if depth > DEEPEST || self.made > 50 * MOST_VALUES {
            return Value::Null;
        }
        let example = self.pick(&schema["examples"]).filter(|_| !is_on_route && self.random.bool());
        if let Some(given) = schema.get("const").or(self.pick(&schema["enum"])).or(example) {
            return given.clone();
        }
        let target = schema["$ref"].as_str().and_then(|path| resolve(self.root, path));
        let branches = ["oneOf", "anyOf"].map(|keyword| self.pick(&schema[keyword]));
        let parts = target.into_iter().chain(branches.into_iter().flatten());
        let parts: Vec<&Value> = parts.chain(schema["allOf"].as_array().into_iter().flatten()).collect();
        if !parts.is_empty() {
            return self.joined(schema, &parts, depth);
        }
        let any = ["null", "boolean", "integer", "number", "string", "array", "object"];
        let kind = if is_on_route { schema["type"].get(0) } else { self.pick(&schema["type"]) };
        let kind = kind.unwrap_or(&schema["type"]).as_str().or(schema.get("properties").map(|_| "object"));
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

    /// An object with the keys of all the parts, or else a value of the first.
    fn joined(&mut self, schema: &'a Value, parts: &[&'a Value], depth: usize) -> Value {
        let mut value = self.value(parts[0], depth + 1);
        if let Value::Object(members) = &mut value {
            let mut others: Vec<Value> = parts[1..].iter().map(|part| self.value(part, depth + 1)).collect();
            others.push(self.object(schema, depth));
            for (key, member) in others.iter_mut().filter_map(Value::as_object_mut).flatten() {
                members.entry(key).or_insert(member.take());
            }
        }
        value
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
            _ if depth > DEEPEST_OPTIONAL || self.made > MOST_VALUES || self.route.is_some() => low,
            0 => low,
            1 => high,
            _ => self.random.usize(low..=high.min(low + 3)),
        }
    }

    fn string(&mut self, schema: &Value) -> String {
        let format = schema["format"].as_str().unwrap_or_default();
        if let Some(format) = Format::named(if format == "ip" { "ipv4" } else { format }) {
            return format.example().1.to_owned();
        }
        if let Some(tree) =
            schema["pattern"].as_str().and_then(|it| Pattern::new(it, Origin::Rust).ok()?.tree())
        {
            return self.matching(&tree);
        }
        let formatted = match format {
            "partial-time" => "23:59:59",
            "partial-date-time" => "2024-02-29T23:59:59",
            "uri" => "https://example.com/a?b=c",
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
                // ASCII is the likeliest to suit a type with rules of its own, and its ranges come first.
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
            HirKind::Capture(group) if group.name.is_none() => self.matching(&group.sub),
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
        let tuple = schema["prefixItems"].as_array().map_or(0, Vec::len);
        let needed = if self.is_next(&schema["items"]) { tuple + 1 } else { 0 };
        for position in 0..self.count(schema, "Items", depth).max(needed) {
            let value = self.value(item(position), depth + 1);
            if schema["uniqueItems"] != true || !items.contains(&value) {
                items.push(value);
            }
        }
        items.into()
    }

    fn object(&mut self, schema: &'a Value, depth: usize) -> Value {
        let mut members = Map::new();
        let mut properties: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
        if self.route.is_some() {
            // A tag stays ahead, since serde reads what comes before it in another way.
            properties
                .sort_by_key(|(_, property)| (property.get("const").is_none(), !self.is_next(property)));
        }
        for (key, property) in properties {
            let is_required =
                schema["required"].as_array().is_some_and(|keys| keys.iter().any(|it| it == key));
            let is_chosen = self.route.is_none() && depth <= DEEPEST_OPTIONAL && self.random.bool();
            if is_required || is_chosen || self.is_next(property) {
                members.insert(key.clone(), self.value(property, depth + 1));
            }
        }
        let patterned = schema["patternProperties"].as_object().and_then(|patterns| patterns.iter().next());
        let (keys, values) = match patterned {
            Some((pattern, values)) => (json!({ "pattern": pattern }), values),
            None => (schema["propertyNames"].clone(), &schema["additionalProperties"]),
        };
        if values.is_object() || *values == true {
            let needed = if self.is_next(values) { members.len() + 1 } else { 0 };
            for _ in members.len()..self.count(schema, "Properties", depth).max(needed) {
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
