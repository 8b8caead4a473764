//! Splits an expression into numbers, names and signs.

use dashu_int::UBig;
use dashu_ratio::RBig;

use super::number::{MAX_BITS, power};
use super::{Fault, invalid};

#[derive(Clone, PartialEq)]
pub(super) enum Kind<'a> {
    Number(RBig),
    Name(&'a str),
    Sign(char),
}

pub(super) struct Token<'a> {
    pub(super) kind: Kind<'a>,
    /// The expression from here on.
    pub(super) rest: &'a str,
    pub(super) follows_space: bool,
}

pub(super) fn split(mut text: &str) -> Result<Vec<Token<'_>>, Fault> {
    let mut tokens: Vec<Token<'_>> = Vec::new();
    // For each open bracket, whether it holds a function's arguments.
    let mut brackets = Vec::new();
    loop {
        let rest = text.trim_start_matches(|letter: char| letter.is_whitespace() || letter == '\u{FEFF}');
        let Some(first) = rest.chars().next() else { return Ok(tokens) };
        let is_in_name =
            |letter: char| letter.is_alphabetic() || letter.is_ascii_digit() || "_°".contains(letter);
        let (kind, length) = match first {
            '0'..='9' | '.' => number(rest, brackets.contains(&true))?,
            '*' if rest.starts_with("**") => (Kind::Sign('^'), 2),
            '×' | '·' => (Kind::Sign('*'), first.len_utf8()),
            '÷' => (Kind::Sign('/'), first.len_utf8()),
            '−' => (Kind::Sign('-'), first.len_utf8()),
            '+' | '-' | '*' | '/' | '^' | '!' | '%' | '(' | ')' | ',' | '²' | '³' => {
                (Kind::Sign(first), first.len_utf8())
            }
            _ if is_in_name(first) => {
                let length = rest.find(|letter| !is_in_name(letter)).unwrap_or(rest.len());
                (Kind::Name(&rest[..length]), length)
            }
            _ => return invalid(format!("give one expression of numbers and units, without {first}")),
        };
        match first {
            '(' => brackets.push(matches!(tokens.last(), Some(Token { kind: Kind::Name(_), .. }))),
            ')' => drop(brackets.pop()),
            _ => {}
        }
        tokens.push(Token { kind, rest, follows_space: rest.len() < text.len() });
        text = &rest[length..];
    }
}

fn number(text: &str, is_argument: bool) -> Result<(Kind<'_>, usize), Fault> {
    let run = |from: usize, radix| {
        let rest = &text[from..];
        from + rest.find(|letter: char| !letter.is_digit(radix) && letter != '_').unwrap_or(rest.len())
    };
    let whole = |digits: &str, radix| {
        let parsed = UBig::from_str_radix(&digits.replace(['_', ',', '.'], ""), radix);
        parsed.map(RBig::from).or_else(|_| invalid("a number has no digits"))
    };
    for (prefix, radix) in [("0x", 16), ("0b", 2), ("0o", 8)] {
        if text.get(..2).is_some_and(|start| start.eq_ignore_ascii_case(prefix)) && run(2, radix) > 2 {
            return Ok((Kind::Number(whole(&text[2..run(2, radix)], radix)?), run(2, radix)));
        }
    }
    let mut end = run(0, 10);
    let may_be_grouped = (1..=3).contains(&end) && !text.starts_with('0');
    while may_be_grouped && text[end..].starts_with(',') && run(end + 1, 10) == end + 4 {
        end += 4;
        if is_argument {
            let written = &text[..end];
            return invalid(format!(
                "{written} can be one number or two. Leave out the comma, or put a space after it"
            ));
        }
    }
    let mut exponent = 0;
    if text[end..].starts_with('.') {
        let point = end;
        end = run(point + 1, 10);
        exponent = -(text[point..end].bytes().filter(u8::is_ascii_digit).count() as isize);
    }
    let digits = whole(&text[..end], 10)?;
    if text[end..].starts_with(['e', 'E']) {
        let start = end + 1 + usize::from(text[end + 1..].starts_with(['+', '-']));
        if run(start, 10) > start {
            let written = text[end + 1..run(start, 10)].replace('_', "").parse::<isize>().ok();
            exponent += written.filter(|it| it.unsigned_abs() <= MAX_BITS / 10 * 3).ok_or(Fault::TooLarge)?;
            end = run(start, 10);
        }
    }
    Ok((Kind::Number(digits * power(10, exponent)), end))
}
