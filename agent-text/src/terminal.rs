//! Keeps text from a model or a tool from acting on a terminal.

use std::fmt::{self, Display, Write};

/// Whether a terminal would obey `c`, or reorder the text around it, instead of showing it.
pub fn is_command(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with its line breaks and tabs, and every other command written out as an escape.
pub fn printable(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        let mut chars = text.chars().peekable();
        while let Some(c) = chars.next() {
            match c {
                '\r' if chars.peek() == Some(&'\n') => {}
                c if is_command(c) && !matches!(c, '\n' | '\t') => write!(f, "{}", c.escape_default())?,
                c => f.write_char(c)?,
            }
        }
        Ok(())
    })
}

/// At most `most` characters of `text`, with its line breaks escaped too.
pub fn one_line(text: &str, most: usize) -> impl Display {
    fmt::from_fn(move |f| {
        let mut chars = text.chars();
        for c in chars.by_ref().take(most) {
            if is_command(c) { write!(f, "{}", c.escape_default()) } else { f.write_char(c) }?;
        }
        chars.next().map_or(Ok(()), |_| f.write_char('…'))
    })
}

/// The same for JSON, which small models like to indent. Its strings cannot hold a bare line break.
pub fn json_line(json: &str, most: usize) -> String {
    let flat = json.lines().map(str::trim).collect::<Vec<_>>().join(" ");
    one_line(&flat, most).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_shown_and_prose_is_left_alone() {
        let text = "Tromsø\r\n\t\u{1b}[2J\u{9b}\r\u{202e}";
        assert_eq!(printable(text).to_string(), "Tromsø\n\t\\u{1b}[2J\\u{9b}\\r\\u{202e}");
        assert_eq!(one_line("a\nbcd", 3).to_string(), "a\\nb…");
    }
}
