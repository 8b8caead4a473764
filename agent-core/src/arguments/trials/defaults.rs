//! Finds out whether a field's default can be sent in place of leaving the field out.

use serde_json::Value;

use super::{Trial, property_step, set};
use crate::arguments::defaults::FieldDefault;
use crate::arguments::watched::{Cause, Log};
use crate::schema::null::takes_null;

impl Trial<'_> {
    pub(super) fn default_of(&self, key: &str) -> Option<FieldDefault> {
        // A `null` would tell nobody more, and to some types it differs from a missing key.
        let default = self.place()["properties"][key].get("default").filter(|default| !default.is_null())?;
        let taken = self.taken_sample();
        let seed = taken.as_ref().map_or(0, |(seed, _)| *seed);
        if taken.is_some() && !self.attempt(seed, &|value| set(value, key, default.clone())).0 {
            return None;
        }
        let (is_swallowed, spoilt) = self.spoil(seed, key);
        let companions = match (spoilt.failed_type(key), taken) {
            // serde passes a value that was sent through the function, and a default not.
            (Some(type_name), _) if type_name.contains("__DeserializeWith") => return None,
            (Some(_), _) => Vec::new(),
            (None, Some((_, plain))) if is_swallowed => self.missed_only_in(&plain, &spoilt),
            (None, Some(_)) => Vec::new(),
            (None, None) => self.keys_of_flattened_options(),
        };
        Some(FieldDefault { pointer: format!("{}{}", self.route.last()?, property_step(key)), companions })
    }

    /// A flattened option that has failed on a spoilt field no longer misses the others.
    fn missed_only_in(&self, plain: &Log, spoilt: &Log) -> Vec<String> {
        let missed = plain.raised.iter().filter_map(|raised| match raised.cause {
            Cause::Missing(field) if spoilt.count(raised.cause) < plain.count(raised.cause) => Some(field),
            _ => None,
        });
        missed.filter(|field| self.place()["properties"].get(field).is_some()).map(str::to_owned).collect()
    }

    /// Those that can be left out though they are no `Option` and have no default.
    fn keys_of_flattened_options(&self) -> Vec<String> {
        let is_bare =
            |property: &Value| property.get("default").is_none() && !takes_null(self.root, property);
        self.optional_keys().into_iter().filter(|key| is_bare(&self.place()["properties"][key])).collect()
    }
}
