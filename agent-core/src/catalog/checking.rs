//! Checks a call's arguments in the right place: small ones at once, and large ones on the blocking pool,
//! where they count towards the timeout and hold up no other task.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::{Caller, Entry, panicked};
use crate::arguments::{Checking, Input};
use crate::schema::json::{Item, Kind, MAX_DEPTH, quoted};
use crate::tool::{Arguments, Outcome, Role, ToolContext, ToolError};

/// The work of a check is bounded for each byte, so this much takes milliseconds at the worst.
const MOST_BYTES_AT_ONCE: usize = 8 << 10;

#[inline]
pub(super) fn is_small(arguments: &str) -> bool {
    arguments.len() <= MOST_BYTES_AT_ONCE
}

impl Entry {
    #[inline]
    pub(super) fn admit<'a>(&'a self, arguments: &'a str) -> Result<Input<'a>, ToolError> {
        let size = arguments.len();
        let most = self.spec.max_input();
        if size > most {
            let message =
                format!("The arguments have {size} bytes, and this tool takes at most {most}. Send less.");
            return Err(ToolError::invalid_input(message));
        }
        Ok(Input::unchecked(arguments, &self.schema))
    }

    /// Calls the body with arguments that have not been checked yet.
    pub(super) async fn check_and_call(self: &Arc<Self>, arguments: &str, ctx: &ToolContext) -> Outcome {
        // The one pass is no slower than decoding, which has to be done here anyway.
        if self.role == Role::Generated && (is_small(arguments) || !self.schema.has_patterns) {
            let stage = if is_small(arguments) { Checking::Due } else { Checking::InPassing };
            match self.tool.call(Arguments(&Input::new(arguments, &self.schema, stage)), ctx).await {
                Err(error) if error.is_check_put_off() => {}
                outcome => return outcome,
            }
        }
        let checked = self.check_in_attempt(arguments.to_owned(), ctx).await?;
        self.tool.call(Arguments(&Input::checked(&checked, &self.schema)), ctx).await
    }

    /// The arguments after coercion.
    pub(super) async fn check_in_attempt(
        self: &Arc<Self>,
        arguments: String,
        ctx: &ToolContext,
    ) -> Result<String, ToolError> {
        let check = |entry: &Self, arguments: &str| Ok(entry.admit(arguments)?.checked_text()?.into_owned());
        if is_small(&arguments) {
            return check(self, &arguments);
        }
        ctx.wait();
        let checked = self.on_pool(arguments, check).await?;
        ctx.begin().map(|()| checked)
    }

    /// The arguments as the body will have them: valid, coerced and with their defaults. They are spelt
    /// plainly, so that escapes can hide nothing from a hook or a person.
    pub(super) async fn normalize_arguments(
        self: &Arc<Self>,
        arguments: String,
        caller: &Caller<'_>,
    ) -> Result<String, ToolError> {
        if is_small(&arguments) {
            // A default is the tool's own code.
            let normalized = catch_unwind(AssertUnwindSafe(|| self.normalized(&arguments)));
            return normalized.unwrap_or_else(|panic| Err(panicked(&*panic)));
        }
        let ctx = caller.context(self, None);
        Box::pin(self.before_body(&ctx, || Box::pin(self.on_pool(arguments, Self::normalized)))).await
    }

    fn normalized(&self, arguments: &str) -> Result<String, ToolError> {
        let text = self.admit(arguments)?.checked_text()?;
        let Ok(Item { kind: Kind::Object(given), .. }) = Item::parse(&text, MAX_DEPTH) else {
            return Err(ToolError::invalid_input("The arguments are nested too deeply."));
        };
        let mut members: Vec<(&str, String)> =
            given.iter().map(|(key, value)| (key.as_ref(), value.plain())).collect();
        // Were they filled in only behind a wrapper, its approval would be for other arguments.
        let innermost = self.layers().last().unwrap_or(self);
        for &(name, make) in &innermost.defaults {
            let default = || make().map(|default| default.to_string());
            match members.iter_mut().find(|(key, _)| *key == name) {
                Some((_, value)) if value != "null" || self.keeps_null(name) => {}
                Some((_, value)) => default().into_iter().for_each(|default| *value = default),
                None => members.extend(default().map(|default| (name, default))),
            }
        }
        let members: Vec<String> =
            members.iter().map(|(key, value)| format!("{}:{value}", quoted(key))).collect();
        let plain = format!("{{{}}}", members.join(","));
        match &innermost.field_defaults {
            Some(defaults) => Ok(defaults.filled(&innermost.schema, plain, self.spec.max_input())?),
            None => Ok(plain),
        }
    }

    /// Some of a call's arguments, with the defaults that their fields would get, if they would get any.
    #[cfg(feature = "eval")]
    pub(crate) fn with_field_defaults(&self, some_arguments: &str) -> Option<String> {
        let innermost = self.layers().last()?;
        let defaults = innermost.field_defaults.as_ref()?;
        defaults.added_to(&innermost.schema, some_arguments, self.spec.max_input()).ok()?
    }

    async fn on_pool(
        self: &Arc<Self>,
        arguments: String,
        check: fn(&Self, &str) -> Result<String, ToolError>,
    ) -> Result<String, ToolError> {
        let entry = self.clone();
        tokio::task::spawn_blocking(move || check(&entry, &arguments)).await.unwrap_or_else(|error| {
            Err(error.try_into_panic().map_or_else(|_| ToolError::never_ran(), |panic| panicked(&*panic)))
        })
    }
}
