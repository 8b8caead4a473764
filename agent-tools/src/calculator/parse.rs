//! Reads an expression. Where people read one in two ways, it asks for brackets.

use dashu_ratio::RBig;

use super::functions::NAMES;
use super::show::{Format, MAX_DIGITS};
use super::tokens::{Kind, Token, split};
use super::{Fault, invalid};

const CONVERSIONS: [&str; 3] = ["to", "as", "in"];
const OPERATORS: [&str; 6] = ["of", "per", "mod", "ncr", "npr", "choose"];

pub(super) enum Expression<'a> {
    Number(RBig),
    Name(&'a str),
    Call(&'static str, Vec<Self>),
    /// One of `+ - * / ^ %`, of which the last is the remainder.
    Operation(char, Box<[Self; 2]>),
    /// Factors with no sign between them, as in `5 ft`.
    Row(Vec<Self>),
    /// A division by a row, and whether it is written as `1/2 cup` is.
    OverRow(Box<Self>, Vec<Self>, bool),
    /// To a unit, and how that was written.
    Conversion(Box<[Self; 2]>, &'a str),
}

type Parsed<'a> = Result<Expression<'a>, Fault>;

pub(super) fn parse(text: &str) -> Result<(Expression<'_>, Format), Fault> {
    let mut parser = Parser { tokens: split(text)?, at: 0 };
    let expression = parser.converted()?;
    let format = parser.format(0)?;
    parser.at += format.map_or(0, |(_, length)| length);
    match parser.tokens.get(parser.at) {
        Some(_) => parser.unexpected(),
        None => Ok((expression, format.map_or(Format::Plain, |(format, _)| format))),
    }
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    at: usize,
}

fn operation<'a>(sign: char, left: Expression<'a>, right: Expression<'a>) -> Expression<'a> {
    Expression::Operation(sign, Box::new([left, right]))
}

impl<'a> Parser<'a> {
    fn converted(&mut self) -> Parsed<'a> {
        let mut value = self.sum()?;
        while self.is_conversion(0) && self.format(0)?.is_none() {
            self.at += 1;
            let start = self.rest();
            let unit = match self.kind(0) {
                Some(Kind::Name(_)) => self.product()?,
                Some(Kind::Sign('%')) => self.skip(Expression::Name("percent")),
                _ => {
                    return invalid(
                        "`to` needs a unit, or a format such as `3 dp`, `5 sf`, `hex` or `fraction`",
                    );
                }
            };
            value = Expression::Conversion(
                Box::new([value, unit]),
                start[..start.len() - self.rest().len()].trim(),
            );
        }
        Ok(value)
    }

    /// The `to 3 dp` or the like that comes next, and its number of tokens.
    fn format(&self, ahead: usize) -> Result<Option<(Format, usize)>, Fault> {
        if !self.is_word(ahead, &CONVERSIONS) {
            return Ok(None);
        }
        if let Some(Kind::Number(count)) = self.kind(ahead + 1)
            && self.is_word(ahead + 2, &["dp", "sf"])
        {
            let Ok(digits @ ..=MAX_DIGITS) = usize::try_from(count.floor()) else {
                return Err(Fault::TooLarge);
            };
            return match self.is_word(ahead + 2, &["dp"]) {
                true if count.is_int() => Ok(Some((Format::Places(digits), 3))),
                false if count.is_int() && digits > 0 => Ok(Some((Format::Figures(digits), 3))),
                _ => invalid("that is not a number of digits"),
            };
        }
        let formats: [(&[&str], Format); 5] = [
            (&["decimal", "dec", "float"], Format::Plain),
            (&["fraction", "frac"], Format::Fraction),
            (&["hex", "hexadecimal"], Format::Radix(16, "0x")),
            (&["binary", "bin"], Format::Radix(2, "0b")),
            (&["octal", "oct"], Format::Radix(8, "0o")),
        ];
        Ok(formats.iter().find(|(words, _)| self.is_word(ahead + 1, words)).map(|&(_, format)| (format, 2)))
    }

    fn sum(&mut self) -> Parsed<'a> {
        let (mut value, mut are_percentages) = self.term()?;
        while let Some(&Kind::Sign(sign @ ('+' | '-'))) = self.kind(0) {
            self.at += 1;
            let (term, is_percentage) = self.term()?;
            // A desk calculator takes it for a share of what came before. Of 1, that is the same.
            let is_of_one = matches!(&value, Expression::Number(number) if *number == RBig::ONE);
            if is_percentage && !are_percentages && !is_of_one {
                return invalid("say what the percentage is of, as in 100 + 15% of 100, or 100 * (1 + 15%)");
            }
            are_percentages &= is_percentage;
            value = operation(sign, value, term);
        }
        Ok(value)
    }

    /// Also says whether it is a percentage and nothing more.
    fn term(&mut self) -> Result<(Expression<'a>, bool), Fault> {
        let start = self.at;
        let has_percent_sign = self.is_sign(1, '%');
        let term = self.product()?;
        Ok((term, has_percent_sign && self.at == start + 2))
    }

    fn product(&mut self) -> Parsed<'a> {
        let mut value = self.signed()?;
        loop {
            let is_tight = self.tokens.iter().skip(self.at).take(2).all(|token| !token.follows_space);
            let operator = match self.kind(0) {
                Some(&Kind::Sign(sign @ ('*' | '/' | '%'))) => sign.to_string(),
                Some(Kind::Name(word)) if self.is_word(0, &OPERATORS) => word.to_lowercase(),
                _ => return Ok(value),
            };
            self.at += 1;
            let is_bracketed = self.is_sign(0, '(');
            value = match (operator.as_str(), self.signed()?) {
                ("*" | "of", right) => operation('*', value, right),
                ("/", Expression::Row(row)) => {
                    Expression::OverRow(Box::new(value), row, is_tight && !is_bracketed)
                }
                ("/" | "per", right) => operation('/', value, right),
                ("%" | "mod", right) => operation('%', value, right),
                ("npr", right) => Expression::Call("npr", vec![value, right]),
                (_, right) => Expression::Call("ncr", vec![value, right]),
            };
        }
    }

    fn signed(&mut self) -> Parsed<'a> {
        let is_negative = self.signs();
        let mut row = vec![self.power()?];
        while self.begins_factor(0) {
            if matches!(self.kind(0), Some(Kind::Number(_))) {
                return self.mixed_units(row, is_negative);
            }
            row.push(self.power()?);
        }
        let first = negated_if(is_negative, row.remove(0));
        Ok(if row.is_empty() { first } else { Expression::Row([first].into_iter().chain(row).collect()) })
    }

    /// As in `5 ft 3 inches`, of which `row` is the first part.
    fn mixed_units(&mut self, row: Vec<Expression<'a>>, is_negative: bool) -> Parsed<'a> {
        let is_measure = |row: &[_]| matches!(row, [Expression::Number(_), Expression::Name(_)]);
        if !is_measure(&row) {
            return self.unexpected();
        }
        let mut parts = vec![Expression::Row(row)];
        while matches!(self.kind(0), Some(Kind::Number(_))) {
            let part = vec![self.power()?, self.power()?];
            if !is_measure(&part) {
                return invalid("put a sign between two numbers");
            }
            parts.push(Expression::Row(part));
        }
        Ok(negated_if(is_negative, Expression::Call("measures", parts)))
    }

    /// Passes any signs, and says whether they come to a minus.
    fn signs(&mut self) -> bool {
        let mut is_negative = false;
        while let Some(&Kind::Sign(sign @ ('+' | '-'))) = self.kind(0) {
            is_negative ^= sign == '-';
            self.at += 1;
        }
        is_negative
    }

    fn power(&mut self) -> Parsed<'a> {
        let mut value = self.atom()?;
        let whole = |n: u8| Expression::Number(n.into());
        loop {
            value = match self.kind(0) {
                Some(Kind::Sign('!')) if self.is_sign(1, '!') => {
                    return invalid("write a factorial's own as (n!)!");
                }
                Some(Kind::Sign('!')) => Expression::Call("factorial", vec![value]),
                Some(Kind::Sign('%')) if !self.is_remainder() => operation('/', value, whole(100)),
                Some(Kind::Sign('²')) => operation('^', value, whole(2)),
                Some(Kind::Sign('³')) => operation('^', value, whole(3)),
                Some(Kind::Sign('^')) => {
                    self.at += 1;
                    let is_negative = self.signs();
                    return Ok(operation('^', value, negated_if(is_negative, self.power()?)));
                }
                _ => return Ok(value),
            };
            self.at += 1;
        }
    }

    /// Whether the `%` that comes next has a second operand, as in `7 % 3` and `7 % -3`, but not in `7% - 3`.
    fn is_remainder(&self) -> bool {
        let follows_space =
            |ahead| self.tokens.get(self.at + ahead).is_some_and(|token: &Token<'_>| token.follows_space);
        match self.begins_factor(1) {
            true => follows_space(0) || !follows_space(1) || matches!(self.kind(1), Some(Kind::Number(_))),
            false => follows_space(0) && self.is_sign(1, '-') && !follows_space(2),
        }
    }

    fn atom(&mut self) -> Parsed<'a> {
        match self.kind(0).cloned() {
            Some(Kind::Number(value)) => Ok(self.skip(Expression::Number(value))),
            Some(Kind::Sign('(')) => {
                self.at += 1;
                let inner = self.converted()?;
                // As a sum of one, a row in brackets is not taken for one without.
                self.close(if matches!(inner, Expression::Row(_)) {
                    Expression::Call("sum", vec![inner])
                } else {
                    inner
                })
            }
            Some(Kind::Name(name)) => {
                let has_brackets = self.is_sign(1, '(');
                match NAMES.split(' ').find(|function| function.eq_ignore_ascii_case(name)) {
                    Some(function) if has_brackets => self.call(function),
                    // That is also the minute.
                    None | Some("min") => Ok(self.skip(Expression::Name(name))),
                    Some(function) => self.call_without_brackets(function),
                }
            }
            _ => self.unexpected(),
        }
    }

    fn call(&mut self, function: &'static str) -> Parsed<'a> {
        self.at += 2;
        let mut arguments = vec![self.converted()?];
        while self.is_sign(0, ',') {
            self.at += 1;
            arguments.push(self.converted()?);
        }
        self.close(Expression::Call(function, arguments))
    }

    fn call_without_brackets(&mut self, function: &'static str) -> Parsed<'a> {
        self.at += 1;
        let argument = self.atom()?;
        if self.begins_factor(0) || "^!%²³".chars().any(|sign| self.is_sign(0, sign)) {
            return invalid(format!("put brackets around what {function} is to take"));
        }
        Ok(Expression::Call(function, vec![argument]))
    }

    fn close(&mut self, inner: Expression<'a>) -> Parsed<'a> {
        if self.is_sign(0, ')') { Ok(self.skip(inner)) } else { self.unexpected() }
    }

    fn begins_factor(&self, ahead: usize) -> bool {
        match self.kind(ahead) {
            Some(Kind::Name(_)) => !self.is_word(ahead, &OPERATORS) && !self.is_conversion(ahead),
            Some(Kind::Number(_) | Kind::Sign('(')) => true,
            _ => false,
        }
    }

    /// `in` is also the inch.
    fn is_conversion(&self, ahead: usize) -> bool {
        let has_target = matches!(self.kind(ahead + 1), Some(Kind::Name(_)))
            && !self.is_word(ahead + 1, &CONVERSIONS)
            && !self.is_word(ahead + 1, &OPERATORS);
        self.is_word(ahead, &["to", "as"])
            || self.is_word(ahead, &["in"]) && (has_target || !matches!(self.format(ahead), Ok(None)))
    }

    fn skip(&mut self, value: Expression<'a>) -> Expression<'a> {
        self.at += 1;
        value
    }

    fn kind(&self, ahead: usize) -> Option<&Kind<'a>> {
        self.tokens.get(self.at + ahead).map(|token| &token.kind)
    }

    fn is_sign(&self, ahead: usize, sign: char) -> bool {
        self.kind(ahead) == Some(&Kind::Sign(sign))
    }

    fn is_word(&self, ahead: usize, words: &[&str]) -> bool {
        matches!(self.kind(ahead), Some(Kind::Name(name)) if words.iter().any(|word| word.eq_ignore_ascii_case(name)))
    }

    fn rest(&self) -> &'a str {
        self.tokens.get(self.at).map_or("", |token| token.rest)
    }

    fn unexpected<T>(&self) -> Result<T, Fault> {
        match self.rest() {
            "" => invalid("it ends too soon"),
            rest => invalid(format!("{:?} cannot come there", &rest[..rest.floor_char_boundary(20)])),
        }
    }
}

fn negated_if(is_negative: bool, value: Expression<'_>) -> Expression<'_> {
    if is_negative { operation('*', Expression::Number(RBig::NEG_ONE), value) } else { value }
}
