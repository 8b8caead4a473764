//! The error type that a parameter's `Deserialize` is given. serde swallows errors in untagged enums and
//! flattened options, and with them the values, so each error is noted where it is made.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display};

use serde::de::{self, Expected, Unexpected};

thread_local! {
    static MADE: Cell<usize> = const { Cell::new(0) };
    static LOG: RefCell<Option<Log>> = const { RefCell::new(None) };
}

/// What a type said while it was decoded, whether or not that came to the surface.
#[derive(Default)]
pub(super) struct Log {
    pub(super) raised: Vec<Raised>,
    /// The error that came to the surface, in a trial.
    pub(super) ending: String,
    /// The key and the Rust type of the innermost member that failed, if serde had not buffered it.
    pub(super) failed_member: Option<(String, &'static str)>,
    /// How the [unfit value](super::unfit) was read, if it was.
    pub(super) unfit: Option<Unfit>,
}

impl Log {
    pub(super) fn count(&self, cause: Cause) -> usize {
        self.raised.iter().filter(|raised| raised.cause == cause).count()
    }

    /// The Rust type of the member `key`, if that is the one that failed.
    pub(super) fn failed_type(&self, key: &str) -> Option<&'static str> {
        self.failed_member.as_ref().filter(|(failed, _)| failed == key).map(|(_, type_name)| *type_name)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unfit {
    /// As the value of a key that the type does not know.
    Ignored,
    /// By a type, or into serde's buffer.
    Offered,
}

pub(super) struct Raised {
    pub(super) cause: Cause,
    pub(super) message: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    Missing(&'static str),
    /// The value has another shape than the type, which its schema tells too.
    Shape,
    /// A struct variant, unlike a struct, cannot be read from an array.
    Array,
    /// None of an enum's variants took the value. Each has had its own say.
    NoVariant,
    /// The type has a rule that its schema may not tell.
    OwnRule,
}

/// A count that changes whenever a type makes an error on this thread.
#[inline]
pub(super) fn errors_made() -> usize {
    MADE.get()
}

pub(super) fn logged<T>(work: impl FnOnce() -> T) -> (T, Log) {
    /// Ends the log also if a type panics.
    struct Outer(Option<Log>);

    impl Drop for Outer {
        fn drop(&mut self) {
            LOG.set(self.0.take());
        }
    }

    let _outer = Outer(LOG.replace(Some(Log::default())));
    let outcome = work();
    (outcome, LOG.with_borrow_mut(|log| log.as_mut().map(std::mem::take)).unwrap_or_default())
}

pub(super) fn ended_with(error: &Watched) {
    LOG.with_borrow_mut(|log| log.iter_mut().for_each(|log| log.ending = error.to_string()));
}

#[cold]
pub(super) fn member_failed(key: &str, type_name: &'static str) {
    LOG.with_borrow_mut(|log| {
        if let Some(log) = log {
            log.failed_member.get_or_insert_with(|| (key.to_owned(), type_name));
        }
    });
}

#[cold]
pub(super) fn met_unfit(how: Unfit) {
    LOG.with_borrow_mut(|log| log.iter_mut().for_each(|log| log.unfit = Some(how)));
}

#[derive(Debug)]
pub struct Watched(pub(super) serde_json::Error);

impl Watched {
    /// For an error of the reader's own, which says nothing about the type.
    #[cold]
    pub(super) fn relayed(error: impl Display) -> Self {
        Self(de::Error::custom(error))
    }

    #[cold]
    fn noted(error: serde_json::Error, cause: impl FnOnce(&str) -> Cause) -> Self {
        MADE.set(MADE.get().wrapping_add(1));
        LOG.with_borrow_mut(|log| {
            let Some(log) = log else { return };
            let message = error.to_string();
            log.raised.push(Raised { cause: cause(&message), message });
        });
        Self(error)
    }
}

impl de::Error for Watched {
    fn custom<T: Display>(message: T) -> Self {
        Self::noted(de::Error::custom(message), |message| {
            let is_summary = ["data did not match any variant", "no variant of enum"]
                .iter()
                .any(|it| message.starts_with(it));
            if is_summary { Cause::NoVariant } else { Cause::OwnRule }
        })
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::noted(de::Error::invalid_type(found, expected), |message| {
            if found == Unexpected::Seq && message.contains("struct variant") {
                Cause::Array
            } else {
                Cause::Shape
            }
        })
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::noted(de::Error::invalid_value(found, expected), |_| {
            let wanted = expected.to_string();
            let bits = wanted.strip_prefix(['i', 'u']);
            let is_integer = bits.is_some_and(|bits| bits == "size" || bits.parse::<u8>().is_ok());
            if is_integer || found == Unexpected::Map { Cause::Shape } else { Cause::OwnRule }
        })
    }

    fn invalid_length(length: usize, expected: &dyn Expected) -> Self {
        Self::noted(de::Error::invalid_length(length, expected), |message| {
            let is_fixed =
                ["tuple", "struct", "an array of", "in sequence"].iter().any(|it| message.contains(it));
            if is_fixed { Cause::Shape } else { Cause::OwnRule }
        })
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        Self::noted(de::Error::unknown_variant(variant, expected), |_| Cause::Shape)
    }

    fn unknown_field(field: &str, expected: &'static [&'static str]) -> Self {
        Self::noted(de::Error::unknown_field(field, expected), |_| Cause::Shape)
    }

    fn missing_field(field: &'static str) -> Self {
        Self::noted(de::Error::missing_field(field), |_| Cause::Missing(field))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::noted(de::Error::duplicate_field(field), |_| Cause::Shape)
    }
}

impl Display for Watched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Watched {}
