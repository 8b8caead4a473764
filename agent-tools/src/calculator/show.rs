//! Writes a number with only the digits that both of its ends agree on.

use dashu_int::IBig;
use dashu_int::ops::{Abs, UnsignedAbs};
use dashu_ratio::RBig;

use super::number::{Number, order, power};
use super::{Fault, invalid};

pub(super) const MAX_DIGITS: usize = 1000;
/// Of a rounded result, unless the expression asks for others.
const FIGURES: usize = 20;
/// No precision can show that a rounded result is exactly 0.
const PLACES_OF_ZERO: isize = 1000;

#[derive(Clone, Copy)]
pub(super) enum Format {
    Plain,
    Places(usize),
    Figures(usize),
    Fraction,
    Radix(u8, &'static str),
}

impl Format {
    pub(super) fn bits(self) -> usize {
        match self {
            Self::Places(digits) | Self::Figures(digits) => digits.max(FIGURES) * 10 / 3,
            _ => FIGURES * 10 / 3,
        }
    }
}

pub(super) fn written(number: &Number, format: Format) -> Result<String, Fault> {
    match (format, number.exact()) {
        (Format::Radix(radix, prefix), _) => {
            let whole = number.whole("a result in another base")?;
            let sign = if whole < IBig::ZERO { "-" } else { "" };
            Ok(format!("{sign}{prefix}{}", whole.unsigned_abs().in_radix(radix)))
        }
        (Format::Fraction, Some(exact)) => Ok(exact.to_string()),
        (Format::Fraction, None) => invalid("it is rounded, so it has no fraction"),
        (Format::Places(places), _) => {
            let (digits, mark) = rounded(number, places as isize)?;
            let text = with_point(&digits, places as isize);
            Ok(if mark.is_empty() { trimmed(&text).to_owned() } else { format!("{mark}{text}") })
        }
        (Format::Plain, Some(exact)) if exact.is_int() => Ok(exact.to_string()),
        (Format::Plain, Some(exact)) if (exact * power(10, MAX_DIGITS as isize)).is_int() => {
            written(number, Format::Places(MAX_DIGITS))
        }
        (_, Some(exact)) if exact.is_zero() => Ok("0".into()),
        _ if number.may_be_zero() && number.magnitude().high < power(10, -PLACES_OF_ZERO - 1) => {
            Ok(format!("approx. 0 (to {PLACES_OF_ZERO} dp)"))
        }
        _ if number.may_be_zero() => Err(Fault::Unsure),
        (Format::Figures(figures), _) => in_figures(number, figures, false),
        (Format::Plain, _) => in_figures(number, FIGURES, true),
    }
}

fn in_figures(number: &Number, figures: usize, is_trimmed: bool) -> Result<String, Fault> {
    let mut exponent = exponent_of(&number.magnitude().high);
    let (mut digits, mark) = rounded(number, figures as isize - 1 - exponent)?;
    // It was rounded up to the next power of ten.
    if (&digits).unsigned_abs().to_string().len() > figures {
        digits /= 10;
        exponent += 1;
    }
    // Zeros before the point would pass for digits that were calculated.
    let is_scientific = exponent < -7 || exponent >= figures as isize;
    let text = with_point(&digits, figures as isize - 1 - if is_scientific { 0 } else { exponent });
    let text = if is_trimmed || mark.is_empty() { trimmed(&text) } else { &text };
    Ok(if is_scientific { format!("{mark}{text}e{exponent}") } else { format!("{mark}{text}") })
}

/// The digits down to that decimal place, and what is written before them. A half is rounded away from zero.
fn rounded(number: &Number, places: isize) -> Result<(IBig, &'static str), Fault> {
    let scaled = number.times(&power(10, places).into());
    let is_exact = scaled.exact().is_some_and(RBig::is_int);
    Ok((scaled.stepped(RBig::round)?, if is_exact { "" } else { "approx. " }))
}

/// The power of ten of its first digit.
fn exponent_of(value: &RBig) -> isize {
    let mut exponent = (order(value) as f64 * std::f64::consts::LOG10_2) as isize + 2;
    while power(10, exponent) > value.clone().abs() {
        exponent -= 1;
    }
    exponent
}

fn with_point(digits: &IBig, places: isize) -> String {
    let places = places.unsigned_abs();
    let sign = if *digits < IBig::ZERO { "-" } else { "" };
    let digits = format!("{:0>1$}", digits.unsigned_abs().to_string(), places + 1);
    let (whole, part) = digits.split_at(digits.len() - places);
    format!("{sign}{whole}{}{part}", if places > 0 { "." } else { "" })
}

fn trimmed(text: &str) -> &str {
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
}
