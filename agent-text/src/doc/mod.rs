//! Turns a doc comment into what a model should read.

mod entries;
mod head;
mod lines;
mod links;

pub use self::entries::Entry;
use self::entries::{Entries, Taken};
use self::lines::{Kind, Line, without_stars, without_stars_if_block};
use self::links::Links;

/// A tool's doc comment, taken apart.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Doc {
    /// The Markdown, less what only a Rust reader needs and less the parameters.
    pub description: String,
    /// The entries under `# Arguments` and its other spellings.
    pub entries: Vec<Entry>,
}

/// Reads the doc comment of a tool.
pub fn of_tool(raw: &str) -> Doc {
    read(raw, true)
}

/// Reads the doc comment of a parameter, a type or a field, where `# Arguments` means nothing special.
pub fn of_value(raw: &str) -> String {
    read(&without_stars_if_block(raw), false).description
}

/// The text of one `///` line or `/** .. */` block, without the margin that the syntax adds.
pub fn fragment(literal: &str) -> String {
    let starless = without_stars(literal);
    match starless.split_once('\n') {
        // A block's first line follows its opening mark, so its margin says nothing of the others'.
        Some((first, rest)) if first.starts_with(' ') => {
            let rest: Vec<&str> = lines::unindented(rest).collect();
            format!("{}\n{}", first.trim_start(), rest.join("\n"))
        }
        _ => starless.strip_prefix(' ').unwrap_or(&starless).to_owned(),
    }
}

/// Whether a section with this title is only of use to Rust callers.
pub fn is_rust_only(title: &str) -> bool {
    const TITLES: [&str; 10] = [
        "aborts",
        "cancel safety",
        "cancellation safety",
        "error",
        "errors",
        "example",
        "examples",
        "panic",
        "panics",
        "safety",
    ];
    TITLES.contains(&plain_title(title).as_str())
}

fn lists_parameters(title: &str) -> bool {
    ["args", "argument", "arguments", "parameter", "parameters", "params"]
        .contains(&plain_title(title).as_str())
}

fn plain_title(title: &str) -> String {
    title.trim_matches([' ', '\t', '#', '*', '_', ':']).to_lowercase()
}

enum Section {
    Prose,
    RustOnly { level: usize },
    Parameters(Entries),
}

fn read(raw: &str, takes_parameters: bool) -> Doc {
    let lines = lines::classify(raw.trim_start_matches('\u{feff}'));
    let links = Links::defined_in(&lines);
    let mut entries = Vec::new();
    let mut kept: Vec<String> = Vec::new();
    let mut section = Section::Prose;

    for (at, line) in lines.iter().enumerate() {
        if let Some(next) = opened_by(line, &section, takes_parameters) {
            section = next;
            if !matches!(section, Section::Prose) {
                continue;
            }
        }
        match &mut section {
            Section::RustOnly { .. } => continue,
            Section::Parameters(list) => match list.take(line, lines.get(at + 1), &links, &mut entries) {
                Taken::Yes => continue,
                Taken::Aside => {}
                Taken::Ended => {
                    section = Section::Prose;
                    if kept.last().is_some_and(|line| !line.is_empty()) {
                        kept.push(String::new());
                    }
                }
            },
            Section::Prose => {}
        }
        match line.kind {
            Kind::Doctest | Kind::IndentedCode => {}
            Kind::Fenced => kept.push(line.text.to_owned()),
            Kind::Blank if kept.last().is_none_or(String::is_empty) => {}
            Kind::Blank => kept.push(String::new()),
            _ if links.is_intra_doc_definition(line.text) => {}
            Kind::Heading(_) | Kind::Underline | Kind::Text | Kind::Indented => {
                kept.push(links.reduce(line.text))
            }
        }
    }
    Doc { description: kept.join("\n").trim().to_owned(), entries }
}

/// The section that `line` starts, if it starts one.
fn opened_by(line: &Line<'_>, current: &Section, takes_parameters: bool) -> Option<Section> {
    let is_label =
        line.kind == Kind::Text && line.indent() == 0 && line.text.trim_end().ends_with([':', '*']);
    if !is_label && !matches!(line.kind, Kind::Heading(_)) {
        return None;
    }
    if takes_parameters && lists_parameters(line.text) {
        return Some(Section::Parameters(Entries::default()));
    }
    if plain_title(line.text) == "returns" {
        return Some(Section::Prose);
    }
    match (line.kind, current) {
        (Kind::Heading(level), Section::RustOnly { level: outer }) if level > *outer => None,
        (Kind::Heading(level), _) if is_rust_only(line.text) => Some(Section::RustOnly { level }),
        (Kind::Heading(_), _) => Some(Section::Prose),
        _ => None,
    }
}

#[cfg(test)]
mod tests;
