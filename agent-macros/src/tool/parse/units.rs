//! Durations, sizes and rates, as options spell them.

use std::time::Duration;

use syn::LitStr;

const TIME_UNITS: [(&str, f64); 6] =
    [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0), ("d", 86400.0)];
const SIZE_UNITS: [(&str, f64); 7] = [
    ("b", 1.0),
    ("kb", 1e3),
    ("kib", 1024.0),
    ("mb", 1e6),
    ("mib", 1_048_576.0),
    ("gb", 1e9),
    ("gib", 1_073_741_824.0),
];

/// The sum of terms such as `1m 30s`, if it is above zero.
fn quantity(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let mut rest = text.trim();
    let mut sum = 0.0;
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(char::is_alphabetic)?);
        let (unit, tail) = tail.split_at(tail.find(|c: char| !c.is_alphabetic()).unwrap_or(tail.len()));
        let number = number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0)?;
        sum += number * units.iter().find(|(name, _)| *name == unit)?.1;
        rest = tail;
    }
    (sum > 0.0).then_some(sum)
}

fn time(text: &str) -> Option<Duration> {
    let milliseconds = (quantity(text, &TIME_UNITS)? * 1000.0).round();
    (1.0..1e15).contains(&milliseconds).then(|| Duration::from_millis(milliseconds as u64))
}

fn refuse(literal: &LitStr, what: &str, advice: &str) -> syn::Error {
    syn::Error::new(literal.span(), format!("{:?} is not {what}: {advice}", literal.value()))
}

pub(super) fn duration(literal: &LitStr) -> syn::Result<Duration> {
    let advice = "write a number above zero and `ms`, `s`, `m`, `h` or `d`, like \"5s\"";
    time(&literal.value()).ok_or_else(|| refuse(literal, "a duration", advice))
}

pub(super) fn size(literal: &LitStr) -> syn::Result<usize> {
    let bytes =
        quantity(&literal.value().to_lowercase(), &SIZE_UNITS).filter(|bytes| (1.0..4e9).contains(bytes));
    let advice = "write a number above zero and `B`, `KB`, `KiB`, `MB` or `MiB`, like \"64KiB\"";
    bytes.map(|bytes| bytes as usize).ok_or_else(|| refuse(literal, "a size", advice))
}

pub(super) fn rate(literal: &LitStr) -> syn::Result<(usize, Duration)> {
    let text = literal.value();
    let rate = text.split_once('/').and_then(|(calls, period)| {
        let calls = calls.trim().parse().ok().filter(|calls| *calls > 0)?;
        Some((calls, time(period).or_else(|| time(&format!("1{}", period.trim())))?))
    });
    rate.ok_or_else(|| refuse(literal, "a rate", "write calls and a period, like \"10/s\" or \"100/5m\""))
}
