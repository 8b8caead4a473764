//! An operation's path, with its variables.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

/// What a document's own text cannot have as it is. It may have escapes.
const ESCAPED: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

enum Piece {
    Literal(String),
    Variable(String),
}

pub(super) struct Template {
    segments: Vec<Vec<Piece>>,
    /// Some documents write a query into the path. Each is one `name=value`.
    query: Vec<Vec<Piece>>,
}

impl Template {
    /// A pair of the query is left out if a parameter that `is_in_query` gives its value.
    pub(super) fn parse(path: &str, is_in_query: impl Fn(&str) -> bool) -> Result<Self, String> {
        // A fragment only tells apart the operations that share a path and a method.
        let path = path.split('#').next().unwrap_or_default();
        // The parameters of RFC 6570's `{?a,b}` are declared as any others.
        let path = path.split("{?").next().unwrap_or_default();
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let segments: Vec<&str> = path.strip_prefix('/').unwrap_or(path).split('/').collect();
        if segments.iter().any(|segment| is_dots(segment)) {
            return Err("its path has a segment of dots, which would lead out of the server's URL".into());
        }
        let is_own = |pair: &&str| match pair.split_once('=') {
            Some((name, value)) => !(value.contains('{') && is_in_query(name)),
            None => !pair.is_empty(),
        };
        Ok(Self {
            segments: segments.into_iter().map(pieces).collect::<Result<_, _>>()?,
            query: query.split('&').filter(is_own).map(pieces).collect::<Result<_, _>>()?,
        })
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = &str> {
        self.segments.iter().chain(&self.query).flatten().filter_map(Piece::variable)
    }

    /// The path and the pairs of the query. `value` gives a variable's text, escaped. An error names the variable.
    pub(super) fn fill<'a>(&self, value: impl Fn(&str) -> &'a str) -> Result<(String, Vec<String>), &str> {
        let filled = |pieces: &Vec<Piece>| {
            pieces.iter().fold(String::new(), |text, piece| match piece {
                Piece::Literal(literal) => text + literal,
                Piece::Variable(name) => text + value(name),
            })
        };
        let mut path = String::new();
        for pieces in &self.segments {
            let segment = filled(pieces);
            let mut variables = pieces.iter().filter_map(Piece::variable);
            if let Some(name) = variables.find(|name| value(name).is_empty() || could_climb(&segment)) {
                return Err(name);
            }
            path = path + "/" + &segment;
        }
        Ok((path, self.query.iter().map(filled).collect()))
    }
}

impl Piece {
    fn variable(&self) -> Option<&str> {
        if let Self::Variable(name) = self { Some(name) } else { None }
    }
}

fn pieces(text: &str) -> Result<Vec<Piece>, String> {
    let literal = |text| Piece::Literal(utf8_percent_encode(text, ESCAPED).to_string());
    let mut parts = text.split('{');
    let mut pieces = Vec::from_iter(parts.next().map(literal));
    for part in parts {
        let (name, rest) = part.split_once('}').ok_or("its path has a `{` that is never closed")?;
        pieces.extend([Piece::Variable(name.to_owned()), literal(rest)]);
    }
    Ok(pieces)
}

fn is_dots(segment: &str) -> bool {
    matches!(&*percent_decode_str(segment).decode_utf8_lossy(), "." | "..")
}

/// Some proxies and servers decode `%2F` or drop what follows a `;` before they resolve the dots.
fn could_climb(segment: &str) -> bool {
    let decoded = percent_decode_str(segment).decode_utf8_lossy();
    let mut steps = decoded.split(['/', '\\']).map(|step| step.split(';').next().unwrap_or_default());
    decoded.chars().all(|c| matches!(c, '/' | '\\')) || steps.any(is_dots)
}
