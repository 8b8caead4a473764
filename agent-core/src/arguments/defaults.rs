//! Writes the defaults of fields into arguments, so that a hook or a person sees what the body will get.
//!
//! The body decodes that same text. So a default is left to serde wherever sending it could mean something else.

use std::cell::OnceCell;
use std::collections::HashMap;

use serde_json::Value;

use super::audit::Loose;
use super::check::{self, Checker};
use super::faults::Refusal;
use crate::schema::json::{Item, Kind, MAX_DEPTH, quoted};
use crate::schema::node::{NodeId, Property};
use crate::schema::parameters::{ParameterSpec, object_of};
use crate::schema::references::resolve;
use crate::schema::{Schema, flatten};

/// On a property of the outline, the position of its [`FieldDefault`].
const POSITION: &str = "x-field-default";

#[derive(Debug)]
pub(crate) struct FieldDefault {
    /// To its property, in the schema of the object that holds the parameters.
    pub(super) pointer: String,
    /// The field is in a flattened option, which is absent without these keys.
    pub(super) companions: Vec<String>,
}

/// All those of one tool.
#[derive(Debug)]
pub(crate) struct FieldDefaults {
    fields: Vec<FieldDefault>,
    /// It has the structure of the tool's schema.
    outline: Value,
    parameters: Vec<ParameterSpec>,
}

impl FieldDefaults {
    /// `root` is the schema of the object that holds `parameters`, before any is flattened.
    pub(crate) fn of(
        root: &Value,
        mut fields: Vec<FieldDefault>,
        parameters: &[ParameterSpec],
    ) -> Result<Option<Self>, String> {
        if fields.is_empty() {
            return Ok(None);
        }
        // One that is new each time, as an id is, has to be made for each value that lacks it.
        let again = object_of(parameters)?;
        fields.retain(|field| field.value_in(root) == field.value_in(&again));
        let mut outline = root.clone();
        for (position, field) in fields.iter().enumerate() {
            outline.pointer_mut(&field.pointer).into_iter().for_each(|it| it[POSITION] = position.into());
        }
        flatten::lift(&mut outline, parameters)?;
        Ok(Some(Self { fields, outline, parameters: parameters.to_vec() }))
    }

    /// `text` meets `schema`, and has no white space.
    pub(crate) fn filled(&self, schema: &Schema, text: String, most_bytes: usize) -> Result<String, Refusal> {
        let filled = self.added_to(schema, &text, most_bytes)?;
        // `uniqueItems` or `maxProperties` can object to the whole.
        Ok(filled.filter(|filled| check::exactly(schema, Schema::ROOT, filled).is_ok()).unwrap_or(text))
    }

    /// `text` with the defaults that it lacks, if it lacks any. The outcome is not checked.
    pub(crate) fn added_to(
        &self,
        schema: &Schema,
        text: &str,
        most_bytes: usize,
    ) -> Result<Option<String>, Refusal> {
        let item = Item::parse(text, MAX_DEPTH).map_err(|why| Refusal::unreadable(&why))?;
        let mut filler = Filler {
            defaults: self,
            schema,
            checker: Checker::new(schema, text.len()),
            current: OnceCell::new(),
            members: HashMap::new(),
            additions: Vec::new(),
            bytes_left: most_bytes.saturating_sub(text.len()),
        };
        filler.visit(Schema::ROOT, &self.outline, &item)?;
        filler.checker.within_budget()?;
        Ok((!filler.additions.is_empty()).then(|| with_additions(&item, &mut filler.additions)))
    }
}

impl FieldDefault {
    fn value_in<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        root.pointer(&self.pointer)?.get("default")
    }
}

/// A member for the end of an object.
struct Addition {
    /// The address of the closing brace, as an [`Item::id`] is that of the opening one.
    at: usize,
    member: String,
}

struct Filler<'a> {
    defaults: &'a FieldDefaults,
    schema: &'a Schema,
    checker: Checker<'a>,
    /// The schema derived anew, since a default such as today's date has changed since the catalog was built.
    current: OnceCell<Value>,
    /// By the node of a property, its key and default as text, if that meets the node.
    members: HashMap<NodeId, Option<String>>,
    additions: Vec<Addition>,
    bytes_left: usize,
}

impl Filler<'_> {
    fn visit(&mut self, id: NodeId, outline: &Value, item: &Item<'_>) -> Result<(), Refusal> {
        if !matches!(item.kind, Kind::Array(_) | Kind::Object(_)) || !outline.is_object() {
            return Ok(());
        }
        self.visit_parts(id, outline, item)?;
        let node = &self.schema[id];
        match &item.kind {
            Kind::Array(items) => items.iter().enumerate().try_for_each(|(index, item)| {
                let outline = outline["prefixItems"].get(index).unwrap_or(&outline["items"]);
                self.visit(node.array.item(index), outline, item)
            }),
            Kind::Object(members) => {
                let patterned = outline["patternProperties"].as_object().and_then(|it| it.values().next());
                for (key, value) in members {
                    let outline = outline["properties"]
                        .get(key.as_ref())
                        .or(patterned)
                        .unwrap_or(&outline["additionalProperties"]);
                    node.object.member(key).map_or(Ok(()), |member| self.visit(member, outline, value))?;
                }
                let mut absent = node.object.properties.iter().filter(|it| item.get(&it.name).is_none());
                absent
                    .try_for_each(|property| self.add(property, &outline["properties"][&property.name], item))
            }
            _ => Ok(()),
        }
    }

    /// Goes on to the further schemas that apply to the same value.
    fn visit_parts(&mut self, id: NodeId, outline: &Value, item: &Item<'_>) -> Result<(), Refusal> {
        let node = &self.schema[id];
        let target =
            outline["$ref"].as_str().and_then(|reference| resolve(&self.defaults.outline, reference));
        let parts = outline["allOf"].as_array().into_iter().flatten().chain(target);
        for (part, outline) in node.logic.all.iter().zip(parts) {
            self.visit(*part, outline, item)?;
        }
        for (keyword, branches, is_untagged) in
            [("oneOf", &node.logic.one, false), ("anyOf", &node.logic.any, node.is_untagged())]
        {
            let Some(chosen) = branches.iter().position(|branch| self.checker.fits(*branch, item, false))
            else {
                continue;
            };
            let first = self.additions.len();
            self.visit(branches[chosen], &outline[keyword][chosen], item)?;
            if is_untagged
                && self.additions.len() > first
                && !self.keeps_variant(branches, chosen, item, first)
            {
                self.additions.truncate(first);
            }
        }
        Ok(())
    }

    fn add(&mut self, property: &Property, outline: &Value, object: &Item<'_>) -> Result<(), Refusal> {
        let field = outline[POSITION].as_u64().map(|position| &self.defaults.fields[position as usize]);
        let Some(field) = field.filter(|field| field.companions.iter().all(|key| object.get(key).is_some()))
        else {
            return Ok(());
        };
        let member = self.members.entry(property.node).or_insert_with(|| {
            let current =
                self.current.get_or_init(|| object_of(&self.defaults.parameters).unwrap_or_default());
            let default = field.value_in(current)?.to_string();
            check::exactly(self.schema, property.node, &default).ok()?;
            Some(format!("{}:{default}", quoted(&property.name)))
        });
        let Some(member) = member.clone() else { return Ok(()) };
        self.bytes_left = self.bytes_left.checked_sub(member.len() + 1).ok_or_else(|| {
            Refusal::only(
                "with their defaults, the arguments are longer than this tool takes. Send less".into(),
            )
        })?;
        self.additions.push(Addition { at: object.id() + object.text.len() - 1, member });
        Ok(())
    }

    /// Whether serde reads `item` as the `chosen` variant, with the additions from `first` on and without them.
    fn keeps_variant(&mut self, branches: &[NodeId], chosen: usize, item: &Item<'_>, first: usize) -> bool {
        let filled = with_additions(item, &mut self.additions[first..]);
        let Ok(filled) = Item::parse(&filled, MAX_DEPTH) else { return false };
        let mut loose = Loose::new(self.schema);
        // A later one gets the value if a rule of the chosen one refuses it.
        !branches[chosen + 1..].iter().any(|later| loose.fits_with_every_key(*later, item))
            && !branches[..chosen]
                .iter()
                .any(|earlier| loose.fits(*earlier, &filled) && !loose.fits(*earlier, item))
    }
}

fn with_additions(item: &Item<'_>, additions: &mut [Addition]) -> String {
    additions.sort_by_key(|addition| addition.at);
    let mut out = String::with_capacity(item.text.len());
    let mut written = 0;
    for Addition { at, member } in additions {
        let end = *at - item.id();
        out += &item.text[written..end];
        out.extend((!out.ends_with('{')).then_some(','));
        out += member;
        written = end;
    }
    out + &item.text[written..]
}
