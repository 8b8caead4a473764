//! Collects what is wrong with some arguments, in words that a model can act on.

use std::borrow::Cow;
use std::fmt::{self, Write};

use crate::schema::json::{Item, Kind, MAX_DEPTH, Unreadable, quoted};

/// How every refusal starts.
pub(crate) const REFUSED: &str =
    "The arguments were refused, and the tool did not run. Fix them and call it again.";
/// How the refusal of a call starts when it is the name that is wrong.
pub(crate) const NO_SUCH_TOOL: &str = "There is no tool named";
/// More than a model can fix in one try. The rest are counted.
const MOST_LISTED: usize = 32;
/// Wording a fault can take a look at the whole schema.
const MOST_REPEATED: usize = 128;
/// How many characters of the model's own text one fault repeats.
const LONGEST_ECHO: usize = 80;

/// `text`, or its start and an ellipsis.
pub(crate) fn shortened(text: &str, most_chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => Cow::Owned(format!("{}…", &text[..end])),
        None => Cow::Borrowed(text),
    }
}

/// The value that came, at a bounded length.
pub(super) fn echo(item: &Item<'_>) -> String {
    let shown = shortened(item.text, LONGEST_ECHO);
    match (&item.kind, &shown) {
        (Kind::String(text), Cow::Owned(_)) => format!("{shown} ({} characters)", text.chars().count()),
        (Kind::Array(items), Cow::Owned(_)) => format!("{shown} ({} items)", items.len()),
        _ => shown.into_owned(),
    }
}

/// Where a value is, from the outside in.
#[derive(Clone, Copy)]
pub(super) enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl Path<'_> {
    pub(super) fn steps(&self) -> String {
        let mut steps = String::new();
        self.write(&mut steps);
        steps
    }

    fn write(&self, out: &mut String) {
        match self {
            Self::Root => {}
            Self::Key(parent, key) => {
                parent.write(out);
                *out += &key_step(key);
            }
            Self::Index(parent, index) => {
                parent.write(out);
                let _ = write!(out, "[{index}]");
            }
        }
    }
}

pub(super) fn key_step(key: &str) -> String {
    let key = shortened(super::key::without_mark(key), LONGEST_ECHO / 2);
    let is_plain = !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
    if is_plain { format!(".{key}") } else { format!("[{}]", quoted(&key)) }
}

fn line(steps: &str, problem: &str) -> String {
    match shortened(steps.trim_start_matches('.'), 4 * LONGEST_ECHO) {
        path if path.is_empty() => problem.to_owned(),
        path => format!("{path}: {problem}"),
    }
}

/// The reasons why arguments were not accepted.
#[derive(Debug, Default)]
pub(crate) struct Refusal {
    listed: Vec<String>,
    unlisted: usize,
    /// The faults that were worded, and turned out to be listed already.
    repeated: usize,
    /// What the tool's author has to change, if the fault is not the caller's.
    pub(crate) advice: Option<&'static str>,
}

impl Refusal {
    pub(super) fn only(problem: String) -> Self {
        Self { listed: vec![problem], ..Self::default() }
    }

    pub(super) fn at(steps: &str, problem: &str) -> Self {
        Self::only(line(steps, &shortened(problem, 10 * LONGEST_ECHO)))
    }

    pub(super) fn advising(self, advice: &'static str) -> Self {
        Self { advice: Some(advice), ..self }
    }

    /// Adds the faults of `more`, if it has any.
    pub(super) fn explained_by(mut self, more: Result<(), Self>) -> Self {
        self.listed.extend(more.err().into_iter().flat_map(|more| more.listed));
        self
    }

    /// It has no faults, since nothing has been judged.
    pub(super) fn put_off() -> Self {
        Self::default()
    }

    pub(crate) fn is_put_off(&self) -> bool {
        self.is_empty()
    }

    pub(super) fn unreadable(why: &Unreadable) -> Self {
        Self::only(match why {
            Unreadable::Syntax(error) if error.is_eof() => {
                format!("not valid JSON: the text is cut off ({error})")
            }
            Unreadable::Syntax(error) => format!("not valid JSON: {error}"),
            Unreadable::TooDeep => format!("nested more than {MAX_DEPTH} levels deep"),
        })
    }

    /// The schema was met, but the type's own `Deserialize` had more to ask.
    pub(super) fn by_type(steps: &str, error: &serde_json::Error) -> Self {
        let message = error.to_string();
        // A type that reads JSON from a string has a position in that, which would mislead.
        let position = format!(" at line {} column {}", error.line(), error.column());
        Self::only(line(steps, &shortened(message.trim_end_matches(&position), 4 * LONGEST_ECHO)))
    }

    pub(super) fn add(&mut self, path: &Path<'_>, problem: impl FnOnce() -> String) {
        if self.listed.len() == MOST_LISTED || self.repeated == MOST_REPEATED {
            self.unlisted += 1;
            return;
        }
        let line = line(&path.steps(), &problem());
        if self.listed.contains(&line) {
            self.repeated += 1;
        } else {
            self.listed.push(line);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    pub(crate) fn into_faults(self) -> String {
        self.listed.join("; ")
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(REFUSED)?;
        self.listed.iter().try_for_each(|fault| write!(f, "\n- {fault}"))?;
        if self.unlisted > 0 {
            write!(f, "\n- and {} more", self.unlisted)?;
        }
        Ok(())
    }
}
