//! Checks `#[arg(..)]` against itself and against a standard type. Constants are left to rustc, in
//! `expand/constants.rs`. For any other type or value, the same checks run when the catalog is built.

use quote::ToTokens;
use syn::{Expr, Lit, Type};

use super::literal::{Number, literal};
use super::pattern;
use super::types::{inside, named, peeled};
use crate::errors::Errors;
use crate::tool::model::{ArgOptions, Bound, Bounds, Shape};

const NOTHING_BETWEEN: &str = "no value lies between these bounds: widen them";

#[derive(Clone, Copy, PartialEq)]
enum Standard {
    Integer { min: i128, max: i128 },
    Float,
    Text,
    Collection,
    Bool,
}

fn standard(ty: &Type) -> Option<Standard> {
    if matches!(peeled(ty), Type::Slice(_) | Type::Array(_)) {
        return Some(Standard::Collection);
    }
    let (name, arguments) = named(ty)?;
    let integer = |min: i128, max: i128| Standard::Integer { min, max };
    Some(match name.as_str() {
        "Option" | "Box" | "Cow" | "Arc" => return standard(arguments.first()?),
        "u8" => integer(0, u8::MAX.into()),
        "u16" => integer(0, u16::MAX.into()),
        "u32" => integer(0, u32::MAX.into()),
        "u64" | "usize" => integer(0, u64::MAX.into()),
        "u128" => integer(0, i128::MAX),
        "i8" => integer(i8::MIN.into(), i8::MAX.into()),
        "i16" => integer(i16::MIN.into(), i16::MAX.into()),
        "i32" => integer(i32::MIN.into(), i32::MAX.into()),
        "i64" | "isize" => integer(i64::MIN.into(), i64::MAX.into()),
        "i128" => integer(i128::MIN, i128::MAX),
        "f32" | "f64" => Standard::Float,
        "String" | "str" | "char" | "PathBuf" | "Path" => Standard::Text,
        "Vec" | "VecDeque" | "HashSet" | "BTreeSet" | "HashMap" | "BTreeMap" => Standard::Collection,
        "bool" => Standard::Bool,
        _ => return None,
    })
}

pub(super) fn is_no_struct(shape: &Shape) -> bool {
    standard(&shape.inner).is_some()
        || shape.lent.is_some_and(|lent| lent.optional)
        || inside(&shape.inner, "Option").is_some()
        || !matches!(peeled(&shape.inner), Type::Path(_) | Type::Macro(_))
}

pub(super) fn is_standard(ty: &Type) -> bool {
    standard(ty).is_some()
}

/// What the model sends for the parameter.
fn sent(options: &ArgOptions, shape: &Shape) -> Option<Standard> {
    let kind = standard(options.schema.as_ref().unwrap_or(&shape.inner));
    if options.from_str.is_some() && kind != Some(Standard::Collection) { Some(Standard::Text) } else { kind }
}

pub(in crate::tool) fn is_number(ty: &Type) -> bool {
    matches!(standard(ty), Some(Standard::Integer { .. } | Standard::Float))
        && named(ty).is_some_and(|(_, arguments)| arguments.is_empty())
}

pub(super) fn check(options: &mut ArgOptions, shape: &Shape, errors: &mut Errors) {
    let kind = sent(options, shape);
    let is_number = matches!(kind, Some(Standard::Integer { .. } | Standard::Float));
    let has_length = matches!(kind, Some(Standard::Text | Standard::Collection));
    if let Some(range) = options.range.take_if(|_| kind.is_some() && !is_number) {
        let advice = if has_length { "use `length(..)` to limit its size" } else { "remove it" };
        errors.add(range.keyword, format!("`range` is for numbers, and this parameter is not one: {advice}"));
    }
    if let Some(length) = options.length.take_if(|_| kind.is_some() && !has_length) {
        let advice = if is_number { "use `range(..)` for a number" } else { "remove it" };
        errors.add(length.keyword, format!("`length` is for text, lists and maps: {advice}"));
    }
    if let Some((keyword, _)) = options.pattern.take_if(|_| kind.is_some_and(|kind| kind != Standard::Text)) {
        errors.add(keyword, "`pattern` is for text, and this parameter is not text: remove it");
    }
    options.range.take_if(|range| !range.is_sound(kind, errors));
    let count = Some(Standard::Integer { min: 0, max: u64::MAX.into() });
    options.length.take_if(|length| !length.is_sound(count, errors));

    for example in &options.examples {
        check_value("example", example, options, errors);
    }
    match &options.default {
        Some((_, Some(value))) => check_value("default", value, options, errors),
        // The default of another crate's type can be anything.
        Some((_, None)) if options.schema.is_some() || options.from_str.is_some() => {}
        Some((keyword, None))
            if !shape.lent.is_some_and(|lent| lent.optional) && inside(&shape.inner, "Option").is_none() =>
        {
            let (bounds, what) = if is_number { (&options.range, "0") } else { (&options.length, "empty") };
            if let Some(bounds) =
                bounds.as_ref().filter(|bounds| kind.is_some() && !bounds.admits(Number::Integer(0)))
            {
                let limit = &bounds.keyword;
                errors.add(
                    keyword,
                    format!(
                        "the default is {what}, which is outside its own `{limit}`: write `default = ..`"
                    ),
                );
            }
        }
        _ => {}
    }
}

fn check_value(what: &str, value: &Expr, options: &ArgOptions, errors: &mut Errors) {
    let value = match value {
        Expr::Call(call) if call.func.to_token_stream().to_string() == "Some" => {
            call.args.first().unwrap_or(value)
        }
        _ => value,
    };
    if let (Some(Lit::Str(text)), Some((_, pattern))) = (literal(value), &options.pattern)
        && pattern::rules_out(&pattern.value(), &text.value())
    {
        return errors
            .add(value, format!("this {what} does not match its own `pattern`: change one of the two"));
    }
    let (bounds, measure) = match literal(value) {
        Some(Lit::Str(text)) => {
            (&options.length, Some(Number::Integer(text.value().chars().count() as i128)))
        }
        _ => (&options.range, Number::of(value)),
    };
    if let (Some(bounds), Some(measure)) = (bounds, measure)
        && !bounds.admits(measure)
    {
        errors.add(
            value,
            format!("this {what} is outside its own `{}`: change one of the two", bounds.keyword),
        );
    }
}

impl Bound {
    fn number(&self) -> Option<Number> {
        Number::of(&self.value)
    }
}

impl Bounds {
    fn admits(&self, n: Number) -> bool {
        let holds = |bound: &Option<Bound>, is_lower: bool| {
            let Some((limit, exclusive)) =
                bound.as_ref().and_then(|bound| Some((bound.number()?, bound.exclusive)))
            else {
                return true;
            };
            if is_lower { limit.is_below(n, !exclusive) } else { n.is_below(limit, !exclusive) }
        };
        holds(&self.lower, true) && holds(&self.upper, false)
    }

    fn is_sound(&self, kind: Option<Standard>, errors: &mut Errors) -> bool {
        let mut sound = true;
        for bound in self.lower.iter().chain(&self.upper) {
            let fault = match (bound.number(), kind) {
                (None, _) if literal(&bound.value).is_some() => {
                    format!("a bound of `{}` is a number: write it like `min = 1`", self.keyword)
                }
                (Some(Number::Float(_) | Number::Integer(..0)), _) if self.keyword == "length" => {
                    "a length is a count: write a whole number from 0 up".into()
                }
                (Some(n), Some(Standard::Integer { min, max }))
                    if n.is_below(Number::Integer(min), false) || Number::Integer(max).is_below(n, false) =>
                {
                    format!(
                        "this bound can never be reached: choose one from {min} to {max}, or a wider type"
                    )
                }
                _ => continue,
            };
            errors.add(&bound.value, fault);
            sound = false;
        }
        let (Some(lower), Some(upper), true) = (&self.lower, &self.upper, sound) else { return sound };
        let fault = match (lower.number(), upper.number(), kind) {
            (Some(min), Some(max), _) if max.is_below(min, false) => {
                "the minimum is above the maximum, so no value would be valid: swap them"
            }
            (Some(min), Some(max), _) if max.is_below(min, lower.exclusive || upper.exclusive) => {
                NOTHING_BETWEEN
            }
            (Some(Number::Integer(min)), Some(Number::Integer(max)), Some(Standard::Integer { .. }))
                if lower.exclusive && upper.exclusive && min.abs_diff(max) == 1 =>
            {
                NOTHING_BETWEEN
            }
            _ => return true,
        };
        errors.add(&lower.value, fault);
        false
    }
}
