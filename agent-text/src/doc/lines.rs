//! Says what each line of a doc comment is, as rustdoc would see it.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Blank,
    Text,
    Heading(usize),
    /// The `===` or `---` below a heading.
    Underline,
    /// Part of a fenced block that is not Rust.
    Fenced,
    /// Part of a fenced block that rustdoc runs.
    Doctest,
    /// Indented after a blank line. rustdoc would run it, but it is often prose or a sample.
    Indented,
    /// Indented in that way, and plainly Rust.
    IndentedCode,
}

#[derive(Debug)]
pub(super) struct Line<'a> {
    pub(super) text: &'a str,
    pub(super) kind: Kind,
}

impl Line<'_> {
    pub(super) fn indent(&self) -> usize {
        self.text.bytes().take_while(is_space).map(|byte| if byte == b'\t' { 4 } else { 1 }).sum()
    }
}

fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// Removes the column of stars from a `/** .. */` comment.
pub(super) fn without_stars(text: &str) -> Cow<'_, str> {
    fn after_star(line: &str) -> Option<&str> {
        let rest = line.strip_prefix([' ', '\t'])?.trim_start().strip_prefix('*')?;
        if rest.is_empty() { Some(rest) } else { rest.strip_prefix(' ') }
    }
    let mut lines = text.lines();
    let first = lines.next().unwrap_or_default();
    let rest: Option<Vec<&str>> =
        lines.map(|line| if line.trim().is_empty() { Some("") } else { after_star(line) }).collect();
    match rest {
        Some(rest) if rest.iter().any(|line| !line.is_empty()) => {
            Cow::Owned(format!("{}\n{}", first.trim_start(), rest.join("\n")))
        }
        _ => Cow::Borrowed(text),
    }
}

/// The same for text that schemars has joined and trimmed, where the stars may as well be bullets.
pub(super) fn without_stars_if_block(text: &str) -> Cow<'_, str> {
    let Some((first, rest)) = text.split_once('\n') else { return Cow::Borrowed(text) };
    // A block's stars stand one column to the right of its item.
    let margin = rest.bytes().take_while(|byte| *byte == b' ').count();
    let is_aligned = margin % 4 == 1 || rest.starts_with('\t');
    let has_lone_star = rest.lines().any(|line| line.trim() == "*");
    match (without_stars(text), first.starts_with("* ")) {
        (Cow::Owned(starless), true) if is_aligned || has_lone_star => Cow::Owned(starless[2..].to_owned()),
        (starless, _) if first.trim().is_empty() || has_lone_star => starless,
        (starless, _) if is_aligned && margin > 1 && !first.ends_with(':') => starless,
        _ => Cow::Borrowed(text),
    }
}

/// The text after a list marker, if the line starts with one.
pub(super) fn after_bullet(text: &str) -> Option<&str> {
    let text = text.trim_start();
    let after_number = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if after_number.len() < text.len() {
        after_number.strip_prefix(['.', ')'])
    } else {
        text.strip_prefix(['*', '-', '+', '•'])
    };
    Some(rest?.strip_prefix([' ', '\t'])?.trim_start())
}

struct Fence<'a> {
    marker: &'a str,
    kind: Kind,
}

impl<'a> Fence<'a> {
    fn opened_by(text: &'a str) -> Option<Self> {
        let text = text.trim();
        let mark = text.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let info = text.trim_start_matches(mark);
        let marker = &text[..text.len() - info.len()];
        let kind = if is_rust(info) { Kind::Doctest } else { Kind::Fenced };
        (marker.len() >= 3 && !info.contains('`')).then_some(Self { marker, kind })
    }

    fn is_closed_by(&self, text: &str) -> bool {
        let text = text.trim();
        text.starts_with(self.marker) && text.chars().all(|c| self.marker.starts_with(c))
    }
}

fn is_rust(info: &str) -> bool {
    const ATTRIBUTES: [&str; 7] =
        ["compile_fail", "edition", "ignore", "no_run", "should_panic", "standalone_crate", "test_harness"];
    info.split([',', ' ', '\t']).find(|word| !word.is_empty()).is_none_or(|word| {
        matches!(word, "rust" | "rs") || ATTRIBUTES.iter().any(|attribute| word.starts_with(attribute))
    })
}

fn heading_level(text: &str) -> Option<usize> {
    let title = text.trim_start_matches('#');
    let level = text.len() - title.len();
    ((1..=6).contains(&level) && title.starts_with([' ', '\t'])).then_some(level)
}

fn underline_level(text: &str) -> Option<usize> {
    let text = text.trim_end();
    let all = |mark| text.len() >= 3 && text.bytes().all(|byte| byte == mark);
    all(b'=').then_some(1).or(all(b'-').then_some(2))
}

pub(super) fn unindented(raw: &str) -> impl Iterator<Item = &str> {
    let margin = raw
        .lines()
        .filter(|text| !text.trim().is_empty())
        .map(|text| text.bytes().take_while(is_space).count())
        .min()
        .unwrap_or(0);
    raw.lines().map(move |text| text.get(margin..).unwrap_or_default().trim_end_matches('\r'))
}

pub(super) fn classify(raw: &str) -> Vec<Line<'_>> {
    let mut lines: Vec<Line<'_>> = Vec::new();
    let mut fence: Option<Fence<'_>> = None;
    let mut in_list = false;
    let mut in_paragraph = false;

    for text in unindented(raw) {
        let mut line = Line { text, kind: Kind::Text };
        if let Some(open) = &fence {
            line.kind = open.kind;
            fence.take_if(|open| open.is_closed_by(text));
        } else if text.trim().is_empty() {
            line.kind = Kind::Blank;
        } else if let Some(open) = Fence::opened_by(text) {
            line.kind = open.kind;
            fence = Some(open);
        } else if line.indent() >= 4 && !in_list && !in_paragraph {
            line.kind = Kind::Indented;
        } else if let Some(level) = heading_level(text) {
            line.kind = Kind::Heading(level);
            in_list = false;
        } else if let (Some(level), true, Some(title)) =
            (underline_level(text), in_paragraph && !in_list, lines.last_mut())
        {
            title.kind = Kind::Heading(level);
            line.kind = Kind::Underline;
        } else {
            in_list = after_bullet(text).is_some() || (in_list && (in_paragraph || line.indent() > 0));
        }
        in_paragraph = line.kind == Kind::Text;
        lines.push(line);
    }
    for paragraph in lines.split_mut(|line| line.kind != Kind::Indented) {
        let ends_as_code = paragraph.last().is_some_and(|line| line.text.trim_end().ends_with([';', '}']));
        if ends_as_code && paragraph.iter().any(|line| is_statement(line.text.trim())) {
            paragraph.iter_mut().for_each(|line| line.kind = Kind::IndentedCode);
        }
    }
    lines
}

/// Whether `text` is a `let`, a `use` or a call.
fn is_statement(text: &str) -> bool {
    let in_path = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | ':' | '.' | '!');
    let (path, rest) = text.split_at(text.find(|c| !in_path(c)).unwrap_or(text.len()));
    match path {
        "" => false,
        "let" => rest.contains(" = "),
        "use" => rest.contains("::"),
        _ => rest.starts_with('(') && rest.ends_with(';'),
    }
}
