//! `#[arg(flatten)]`: makes the fields of a struct the tool's own parameters.

use foldhash::HashMap;
use serde_json::{Value, json};

use super::derived::{conjoin, merge_flattened};
use super::parameters::ParameterSpec;
use super::references::resolve;
use super::subschemas::{Object, for_each};

const UNIONS: [&str; 3] = ["oneOf", "anyOf", "allOf"];
const NO_STRUCT: &str = "only a struct with named fields can be flattened: remove `flatten`";

/// The flattened parameter that each key belongs to.
#[derive(Clone, Debug, Default)]
pub(crate) struct Flattened {
    /// `None` for the key of a parameter that is not flattened. It is empty if none is.
    owners: HashMap<String, Option<&'static str>>,
    /// The one that takes the keys which nothing lists.
    open: Option<&'static str>,
    /// Some parameter is flattened, though it may have no field.
    is_any: bool,
}

impl Flattened {
    pub(crate) fn owner(&self, key: &str) -> Option<&'static str> {
        self.owners.get(key).copied().unwrap_or(self.open)
    }

    #[inline]
    pub(crate) fn is_any(&self) -> bool {
        self.is_any
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.owner(key).is_some()
    }

    fn claim(&mut self, key: &str, owner: Option<&'static str>) -> Result<(), String> {
        let describe = |owner: Option<&str>| match owner {
            Some(name) => format!("a field of `{}`", name.trim_start_matches('.')),
            None => "a parameter".to_owned(),
        };
        match self.owners.insert(key.to_owned(), owner) {
            Some(other) if other != owner => Err(format!(
                "`{key}` is both {} and {}: rename one, with `#[arg(name = \"..\")]` or `#[serde(rename = \"..\")]`",
                describe(other),
                describe(owner),
            )),
            _ => Ok(()),
        }
    }

    /// Claims the keys of a struct, or of a variant of an enum that is flattened into it, and opens it to the others.
    fn claim_all(&mut self, object: &mut Object, owner: &'static str) -> Result<(), String> {
        for key in object.get("properties").and_then(Value::as_object).into_iter().flat_map(Object::keys) {
            self.claim(key, Some(owner))?;
        }
        object.retain(|keyword, value| keyword != "additionalProperties" || *value != false);
        let unions = object.iter_mut().filter(|(keyword, _)| UNIONS.contains(&keyword.as_str()));
        for branch in unions.filter_map(|(_, branches)| branches.as_array_mut()).flatten() {
            let is_variant = |branch: &&mut Object| is_struct(branch) && !takes_other_keys(branch);
            let fault = || {
                format!(
                    "`{}` has a flattened part that lists no keys: remove `flatten`",
                    owner.trim_start_matches('.')
                )
            };
            self.claim_all(branch.as_object_mut().filter(is_variant).ok_or_else(fault)?, owner)?;
        }
        Ok(())
    }
}

fn is_struct(object: &Object) -> bool {
    let lists_keys =
        object.contains_key("properties") || object.get("additionalProperties") == Some(&Value::Bool(false));
    UNIONS.iter().any(|keyword| object.contains_key(*keyword))
        || (lists_keys && object.get("type").is_some_and(|kind| kind == "object"))
}

fn takes_other_keys(object: &Object) -> bool {
    object.contains_key("patternProperties")
        || object.get("additionalProperties").is_some_and(|others| *others != false)
}

/// Replaces each flattened parameter in `root`, the schema of the object that holds `parameters`, by its fields.
pub(crate) fn lift(root: &mut Value, parameters: &[ParameterSpec]) -> Result<Flattened, String> {
    let mut flattened = Flattened::default();
    if !parameters.iter().any(|parameter| parameter.is_flattened) {
        return Ok(flattened);
    }
    flattened.is_any = true;
    let mut lifted = Object::from_iter([
        ("type".to_owned(), "object".into()),
        ("properties".to_owned(), Object::new().into()),
    ]);
    for parameter in parameters {
        let own = &root["properties"][parameter.name];
        if !parameter.is_flattened {
            flattened.claim(parameter.name, None)?;
            lifted["properties"][parameter.name] = own.clone();
            let required = parameter.required.then(|| ("required".to_owned(), vec![parameter.name].into()));
            conjoin(&mut lifted, &Object::from_iter(required));
            continue;
        }
        let fault = |fault: &str| format!("parameter `{}`: {fault}", parameter.name.trim_start_matches('.'));
        // A recursive type is a reference.
        let own = own["$ref"].as_str().and_then(|reference| resolve(root, reference)).unwrap_or(own);
        let mut own = own.as_object().filter(|own| is_struct(own)).ok_or_else(|| fault(NO_STRUCT))?.clone();
        if takes_other_keys(&own) && flattened.open.replace(parameter.name).is_some() {
            return Err(fault(
                "it takes any key, as another flattened parameter does: flatten only one of them",
            ));
        }
        flattened.claim_all(&mut own, parameter.name)?;
        own.retain(|keyword, _| {
            !matches!(keyword.as_str(), "title" | "description" | "default" | "examples")
        });
        conjoin(&mut lifted, &own);
    }
    if !UNIONS.iter().any(|keyword| lifted.contains_key(*keyword)) {
        lifted.entry("additionalProperties").or_insert(false.into());
    } else if flattened.open.is_some() {
        return Err(
            "a flattened map would take the keys of a flattened enum: flatten only one of them".into()
        );
    } else {
        close_variants(&mut lifted);
    }
    lifted.extend(root.as_object_mut().and_then(|root| root.shift_remove_entry("$defs")));
    *root = lifted.into();
    Ok(flattened)
}

/// Makes one union of the flattened enums, and closes each variant to its own keys and those beside it. An open
/// variant would fit the keys of a later one too, and serde would then drop them.
fn close_variants(lifted: &mut Object) {
    let mut unions = Object::from_iter([("type".to_owned(), "object".into())]);
    unions.extend(UNIONS.iter().filter_map(|keyword| lifted.shift_remove_entry(*keyword)));
    let mut unions = Value::from(unions);
    for_each(&mut unions, &mut merge_flattened);
    let beside: Vec<String> =
        lifted["properties"].as_object().into_iter().flat_map(Object::keys).cloned().collect();
    close_variant(&mut unions, &beside);
    unions.as_object().into_iter().for_each(|unions| conjoin(lifted, unions));
}

fn close_variant(schema: &mut Value, beside: &[String]) {
    let union = UNIONS.iter().find(|keyword| schema.get(**keyword).is_some());
    if let Some(branches) = union.and_then(|keyword| schema[*keyword].as_array_mut()) {
        return branches.iter_mut().for_each(|branch| close_variant(branch, beside));
    }
    // The object around the union says what these take.
    for key in beside {
        if schema.get("properties").and_then(|listed| listed.get(key)).is_none() {
            schema["properties"][key] = json!({});
        }
    }
    schema["additionalProperties"] = false.into();
}
