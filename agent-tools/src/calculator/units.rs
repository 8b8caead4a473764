//! Units, and the factors between them. fend knows the units, and is asked only for exact fractions.

use std::collections::HashMap;

use dashu_ratio::RBig;

use super::functions::Precision;
use super::number::Number;
use super::{Fault, invalid};

/// Names as they were written, each with its power.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Unit(pub(super) Vec<(String, i32)>);

impl Unit {
    pub(super) fn named(name: &str) -> Self {
        Self(vec![(name.to_owned(), 1)])
    }

    pub(super) fn is_plain(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has_angle(&self) -> bool {
        self.0.iter().any(|(name, _)| angle(name).is_some())
    }

    /// How far its zero is above absolute zero, in its own degrees, if it is such a scale.
    pub(super) fn offset(&self) -> Option<Number> {
        let [(name, 1)] = self.0.as_slice() else { return None };
        let (_, hundredths) = temperature_scale(name)?;
        Some((RBig::from(hundredths) / RBig::from(100)).into())
    }

    /// As it follows a number.
    pub(super) fn written(&self) -> String {
        let part = |(name, power): &(String, i32)| match (power.abs(), if *power < 0 { " /" } else { "" }) {
            (1, slash) => format!("{slash} {name}"),
            (power, slash) => format!("{slash} {name}^{power}"),
        };
        let above = self.0.iter().filter(|(_, power)| *power > 0);
        above.chain(self.0.iter().filter(|(_, power)| *power < 0)).map(part).collect()
    }
}

/// What fend has answered.
#[derive(Default)]
pub(super) struct Units(HashMap<String, Option<RBig>>);

impl Units {
    /// The value of a name such as `million`, or `None` for a unit.
    pub(super) fn look_up(&mut self, name: &str, precision: Precision<'_>) -> Result<Option<RBig>, Fault> {
        if angle(name).is_some() {
            return Ok(None);
        }
        let spelt = spelt_for_fend(name);
        // With a digit it could be a roll of dice, and fend takes `e` and `i` in any case for numbers.
        let is_word =
            !name.contains(|letter: char| letter.is_ascii_digit()) && !["E", "i", "I"].contains(&name);
        if !is_word || self.ask(format!("(1 {spelt}) / (2 {spelt})"), precision)?.is_none() {
            return invalid(format!("{name} is not a unit, a constant or a function that is known exactly"));
        }
        self.ask(format!("1 {spelt}"), precision)
    }

    /// How many of `to` one `from` is. `None` if they measure different things.
    pub(super) fn factor(
        &mut self,
        from: &Unit,
        to: &Unit,
        precision: Precision<'_>,
    ) -> Result<Option<Number>, Fault> {
        let mut factor = Number::from(1);
        if from == to {
            return Ok(Some(factor));
        }
        // A hertz can count turns, or radians.
        let is_hertz = |name: &str| ["hz", "hertz"].iter().any(|end| name.to_lowercase().ends_with(end));
        if (from.has_angle() || to.has_angle()) && from.0.iter().chain(&to.0).any(|(name, _)| is_hertz(name))
        {
            return Ok(None);
        }
        let mut question = String::from("1");
        let mut powers_of_pi = 0;
        let inverse = to.0.iter().map(|(name, power)| (name, -power));
        for (name, power) in from.0.iter().map(|(name, power)| (name, *power)).chain(inverse) {
            let (turns, rest) = angle(name).unwrap_or((None, spelt_for_fend(name)));
            if let Some(in_a_turn) = turns {
                factor = factor.times(&(RBig::from(2) / RBig::from(in_a_turn)).pow(power as isize).into());
                powers_of_pi += power;
            }
            question += &format!(" * (1 {rest})^({power})");
        }
        let Some(rest) = self.ask(question, precision)? else { return Ok(None) };
        if powers_of_pi != 0 {
            factor = factor.times(&precision.raise(&precision.pi(), &powers_of_pi.into())?);
        }
        Ok(Some(factor.times(&rest.into())))
    }

    fn ask(&mut self, question: String, precision: Precision<'_>) -> Result<Option<RBig>, Fault> {
        let answer = self.0.entry(question).or_insert_with_key(|question| {
            let question = format!("(({question}) to unitless) to fraction");
            let answer =
                fend_core::evaluate_with_interrupt(&question, &mut fend_core::Context::new(), &precision);
            // Whatever is rounded begins with "approx.", and so is not a fraction.
            answer.ok()?.get_main_result().parse().ok()
        });
        precision.go_on().map(|()| answer.clone())
    }
}

impl fend_core::Interrupt for Precision<'_> {
    fn should_interrupt(&self) -> bool {
        (self.must_stop)()
    }
}

/// For a unit with an angle in it: how many make a turn, unless it is the radian, and the rest of the unit.
/// fend's own are rounded.
fn angle(name: &str) -> Option<(Option<u32>, &'static str)> {
    Some(match name.to_lowercase().trim_end_matches('s') {
        "radian" | "rad" => (None, ""),
        "degree" | "deg" | "°" => (Some(360), ""),
        "arcminute" | "arcmin" => (Some(21_600), ""),
        "arcsecond" | "arcsec" => (Some(1_296_000), ""),
        "gradian" | "grad" | "gon" => (Some(400), ""),
        "turn" | "revolution" | "rev" | "circle" => (Some(1), ""),
        "rpm" => (Some(1), "/ (1 minute)"),
        _ => return None,
    })
}

/// The unit of the scale's degrees, and how many hundredths of one its zero is above absolute zero.
fn temperature_scale(name: &str) -> Option<(&'static str, u32)> {
    // In lower case, the letters alone are other things.
    match if name.len() == 1 { name.to_owned() } else { name.to_lowercase() }.as_str() {
        "C" | "°c" | "oc" | "degc" | "celsius" => Some(("kelvin", 27_315)),
        "F" | "°f" | "degf" | "fahrenheit" => Some(("rankine", 45_967)),
        _ => None,
    }
}

fn spelt_for_fend(name: &str) -> &str {
    match name.to_lowercase().as_str() {
        "in" => "inch",
        // In the plural, fend reads it as a unit of acceleration.
        "gals" => "gallon",
        // fend has these as centimetres.
        "sqdm" => "dm^2",
        "cbdm" => "dm^3",
        _ => temperature_scale(name).map_or(name, |(degree, _)| degree),
    }
}
