//! Rewrites a pattern in the syntax that the regular expression crates read.

use std::collections::HashMap;
use std::fmt::Write;

/// JavaScript's, which differs from Unicode's by two characters.
const WHITE_SPACE: &str =
    r"\t-\r \x{a0}\x{1680}\x{2000}-\x{200a}\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}\x{feff}";
const NO_CHARACTER: &str = "[a&&b]";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Syntax {
    /// What JSON Schema prescribes.
    JavaScript,
    /// The `regex` crate's, with look-around, back-references, and ASCII for `\d` and `\w`.
    Rust,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    /// `regex-syntax` has no look-around or back-reference, so each becomes a group whose name says what it is.
    Tree,
    Backtracker,
}

#[derive(Default)]
pub(super) struct Translated {
    pub(super) text: String,
    pub(super) has_look_around: bool,
    pub(super) has_back_references: bool,
}

#[derive(Clone, Copy)]
pub(super) struct LookAround {
    pub(super) is_ahead: bool,
    pub(super) is_negated: bool,
}

/// How each is opened, and the start of its group's name.
const LOOK_AROUNDS: [(&str, &str); 4] =
    [("?=", "ahead_"), ("?!", "notahead_"), ("?<=", "behind_"), ("?<!", "notbehind_")];

impl LookAround {
    pub(super) fn named(group: &str) -> Option<Self> {
        let (kind, _) = group.split_once('_')?;
        Some(Self { is_ahead: kind.ends_with("ahead"), is_negated: kind.starts_with("not") })
    }
}

pub(super) fn translate(source: &str, syntax: Syntax, target: Target) -> Translated {
    let mut translator = Translator {
        rest: source,
        syntax,
        target,
        groups: 0,
        names: HashMap::new(),
        out: Translated::default(),
    };
    while let Some(next) = translator.take() {
        translator.outside_class(next);
    }
    translator.out
}

struct Translator<'a> {
    rest: &'a str,
    syntax: Syntax,
    target: Target,
    groups: usize,
    names: HashMap<&'a str, usize>,
    out: Translated,
}

/// What one character or escape stands for.
enum Atom {
    /// It may be half of a surrogate pair, which no text has.
    Code(u32),
    Written(String),
}

impl<'a> Translator<'a> {
    fn take(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Takes what stands between `open` and `close`, if they come next and near one another.
    fn enclosed(&mut self, open: &str, close: char, is_content: impl Fn(&str) -> bool) -> Option<&'a str> {
        let after = self.rest.strip_prefix(open)?;
        let (end, _) = after.char_indices().take(100).find(|(_, next)| *next == close)?;
        let content = Some(&after[..end]).filter(|content| is_content(content))?;
        self.rest = &after[end + 1..];
        Some(content)
    }

    fn push(&mut self, text: &str) {
        self.out.text += text;
    }

    fn outside_class(&mut self, next: char) {
        let is_javascript = self.syntax == Syntax::JavaScript;
        match next {
            '(' => self.group(),
            '[' if is_javascript => self.javascript_class(),
            '[' => self.rust_class(),
            '\\' => self.escape_outside_class(),
            '.' if is_javascript => self.push(r"[^\n\r\x{2028}\x{2029}]"),
            '*' | '+' | '?' => self.quantifier(&next.to_string()),
            '{' => match self.enclosed("", '}', is_count) {
                Some(count) => self.quantifier(&format!("{{{count}}}")),
                None => self.push(if is_javascript { r"\{" } else { "{" }),
            },
            _ => self.out.text.push(next),
        }
    }

    fn quantifier(&mut self, quantifier: &str) {
        self.push(quantifier);
        if self.skip("?") {
            self.push("?");
        }
        // fancy-regex 0.19 rewrites neighbouring repetitions such as `x+y?x+` wrongly, so none is left a neighbour.
        if self.target == Target::Backtracker {
            self.push("(?=)");
        }
    }

    fn group(&mut self) {
        if let Some((opening, name)) = LOOK_AROUNDS.into_iter().find(|(opening, _)| self.skip(opening)) {
            self.out.has_look_around = true;
            let at = self.rest.len();
            return match self.target {
                Target::Tree => self.push(&format!("(?P<{name}{at}>")),
                Target::Backtracker => self.push(&format!("({opening}")),
            };
        }
        let name =
            ["?<", "?P<"].into_iter().find_map(|open| self.enclosed(open, '>', |name| !name.is_empty()));
        if name.is_none() && self.skip("?") {
            return self.push("(?");
        }
        self.groups += 1;
        self.names.extend(name.map(|name| (name, self.groups)));
        self.push("(");
    }

    fn escape_outside_class(&mut self) {
        let digits = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        let referred = match self.rest[..digits].parse::<usize>() {
            Ok(group) if !self.rest.starts_with('0') => {
                self.rest = &self.rest[digits..];
                Some(group)
            }
            _ => self
                .enclosed("k<", '>', |_| true)
                .map(|name| self.names.get(name).copied().unwrap_or_default()),
        };
        if let Some(group) = referred {
            self.out.has_back_references = true;
            let at = self.rest.len();
            return match self.target {
                // The parser then refuses it.
                Target::Tree if !(1..=self.groups).contains(&group) => self.push(r"\1"),
                Target::Tree => self.push(&format!("(?P<reference{at}>)")),
                // A group that took no part matches nothing.
                Target::Backtracker => self.push(&format!(r"(?({group})\{group}|)")),
            };
        }
        let is_ascii = self.syntax == Syntax::JavaScript && self.target == Target::Tree;
        match ["b", "B", "A", "z"].into_iter().find(|anchor| self.skip(anchor)) {
            Some(boundary @ ("b" | "B")) if is_ascii => self.push(&format!(r"(?-u:\{boundary})")),
            Some(anchor) => self.push(&format!(r"\{anchor}")),
            None => match self.escape() {
                Atom::Code(code) => self.push(&format!("[{}]", range(code, code))),
                Atom::Written(text) => self.push(&text),
            },
        }
    }

    /// What follows a backslash, where it means the same inside a class and outside.
    fn escape(&mut self) -> Atom {
        let Some(letter) = self.take() else { return Atom::Written("\\".into()) };
        let class = |members: &str| {
            Atom::Written(format!("[{}{members}]", if letter.is_ascii_uppercase() { "^" } else { "" }))
        };
        match letter {
            'd' | 'D' => class("0-9"),
            'w' | 'W' => class("0-9A-Za-z_"),
            _ if self.syntax == Syntax::Rust => Atom::Written(format!("\\{letter}")),
            's' | 'S' => class(WHITE_SPACE),
            'p' | 'P' => match self.enclosed("{", '}', |_| true) {
                Some(name) => Atom::Written(format!("\\{letter}{{{name}}}")),
                None => Atom::Written(format!("\\{letter}{}", String::from_iter(self.take()))),
            },
            _ => Atom::Code(self.escaped_code(letter).unwrap_or(letter.into())),
        }
    }

    fn escaped_code(&mut self, letter: char) -> Option<u32> {
        let is_hex = |digits: &str| u32::from_str_radix(digits, 16).is_ok();
        match letter {
            '0' => Some(0),
            'b' => Some(8),
            't' => Some(9),
            'n' => Some(10),
            'v' => Some(11),
            'f' => Some(12),
            'r' => Some(13),
            'c' if self.rest.starts_with(|next: char| next.is_ascii_alphabetic()) => {
                Some(u32::from(self.take()?) % 32)
            }
            'x' | 'u' if self.rest.starts_with('{') => {
                u32::from_str_radix(self.enclosed("{", '}', is_hex)?, 16).ok()
            }
            'x' => self.hex("", 2, |_| true),
            'u' => {
                let first = self.hex("", 4, |_| true)?;
                let is_high = (0xd800..0xdc00).contains(&first);
                let second = self.hex("\\u", 4, |second| is_high && (0xdc00..0xe000).contains(&second));
                Some(second.map_or(first, |second| 0x10000 + ((first - 0xd800) << 10) + (second - 0xdc00)))
            }
            _ => None,
        }
    }

    fn hex(&mut self, prefix: &str, digits: usize, is_wanted: impl Fn(u32) -> bool) -> Option<u32> {
        let (number, rest) = self.rest.strip_prefix(prefix)?.split_at_checked(digits)?;
        let code = u32::from_str_radix(number, 16).ok().filter(|code| is_wanted(*code))?;
        self.rest = rest;
        Some(code)
    }

    /// Here `[`, `&&` and `--` are only characters, and the first `]` always ends the class.
    fn javascript_class(&mut self) {
        let is_negated = self.skip("^");
        let mut members = String::from(NO_CHARACTER);
        while !self.skip("]") {
            // The parser refuses a class that is left open.
            let Some(first) = self.class_atom() else { return self.push("[") };
            let is_range = !self.rest.starts_with("-]") && self.skip("-");
            let last = if is_range { self.class_atom() } else { None };
            if let (Atom::Code(first), Some(Atom::Code(last))) = (&first, &last) {
                members += &range(*first, *last);
                continue;
            }
            for atom in [Some(first), is_range.then_some(Atom::Code('-'.into())), last].into_iter().flatten()
            {
                match atom {
                    Atom::Code(code) => members += &range(code, code),
                    Atom::Written(text) => members += &text,
                }
            }
        }
        let _ = write!(self.out.text, "[{}{members}]", if is_negated { "^" } else { "" });
    }

    fn class_atom(&mut self) -> Option<Atom> {
        Some(match self.take()? {
            '\\' => self.escape(),
            plain => Atom::Code(plain.into()),
        })
    }

    /// Copies a class, which can hold others.
    fn rust_class(&mut self) {
        let mut depth = 0;
        let mut next = Some('[');
        while let Some(current) = next {
            match current {
                '\\' => {
                    let Atom::Written(text) = self.escape() else { return };
                    self.push(&text);
                }
                _ => self.out.text.push(current),
            }
            if current == '[' {
                depth += 1;
                // A `]` that comes first is a member.
                for first in ["^", "]"] {
                    if self.skip(first) {
                        self.push(first);
                    }
                }
            }
            depth -= usize::from(current == ']');
            next = if depth > 0 { self.take() } else { None };
        }
    }
}

/// Such as `2`, `2,` or `2,5`.
fn is_count(text: &str) -> bool {
    let (least, most) = text.split_once(',').unwrap_or((text, ""));
    !least.is_empty() && least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit())
}

/// The members of a class for the characters from `first` to `last`, without the halves of surrogate pairs.
fn range(first: u32, last: u32) -> String {
    let surrogates = 0xd800..0xe000;
    match (surrogates.contains(&first), surrogates.contains(&last)) {
        (true, true) => NO_CHARACTER.into(),
        (true, false) => range(surrogates.end, last),
        (false, true) => range(first, surrogates.start - 1),
        (false, false) => format!(r"\x{{{first:x}}}-\x{{{last:x}}}"),
    }
}
