//! The steps between the matrix products, written so that the compiler can vectorise them.

use std::f32::consts::LOG2_E;

/// Scales each row to a root mean square of one, and then by `weights`.
pub(crate) fn normalised(rows: &[f32], weights: &[f32], epsilon: f32) -> Vec<f32> {
    let mut scaled = Vec::with_capacity(rows.len());
    for row in rows.chunks(weights.len()) {
        let mean_square = reduce(row, 0.0, |x| x * x, |a, b| a + b) / row.len() as f32;
        let scale = (mean_square + epsilon).sqrt().recip();
        scaled.extend(row.iter().zip(weights).map(|(x, weight)| x * scale * weight));
    }
    scaled
}

/// SwiGLU: the first half of each row gates the second.
pub(crate) fn gated(rows: &[f32], half: usize) -> Vec<f32> {
    let mut gated = Vec::with_capacity(rows.len() / 2);
    for (gates, values) in rows.chunks(2 * half).map(|row| row.split_at(half)) {
        gated.extend(gates.iter().zip(values).map(|(gate, value)| gate / (1.0 + exp(-gate)) * value));
    }
    gated
}

/// Turns scores into probabilities, after multiplying them by a positive `scale`.
pub(crate) fn softmax(scores: &mut [f32], scale: f32) {
    let highest = reduce(scores, f32::NEG_INFINITY, |x| x, |a, b| if a > b { a } else { b });
    scores.iter_mut().for_each(|score| *score = exp((*score - highest) * scale));
    let share = reduce(scores, 0.0, |x| x, |a, b| a + b).recip();
    scores.iter_mut().for_each(|score| *score *= share);
}

/// A fold in several lanes, since the compiler may not reorder a plain one.
fn reduce(values: &[f32], start: f32, map: impl Fn(f32) -> f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let (chunks, rest) = values.as_chunks::<16>();
    let mut lanes = [start; 16];
    for chunk in chunks {
        lanes.iter_mut().zip(chunk).for_each(|(lane, value)| *lane = join(*lane, map(*value)));
    }
    lanes.into_iter().chain(rest.iter().copied().map(&map)).fold(start, &join)
}

/// `f32::exp` is a call into the C library for each element, and attention needs one for each pair of
/// tokens. This is 2ⁿ times a Taylor series of the remainder.
#[inline(always)]
fn exp(x: f32) -> f32 {
    /// Beyond it the result is as good as zero or infinite, and products of it would be subnormal.
    const REACH: f32 = 60.0;
    /// Adding it rounds to an integer, which is left in the low bits.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    /// In two parts, of which the first has an exact product with n.
    const LN_2: (f32, f32) = (355.0 / 512.0, -2.121_944_4e-4);
    const SERIES: [f32; 8] = [1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];

    let near = x.clamp(-REACH, REACH);
    let rounded = near * LOG2_E + ROUNDER;
    let n = rounded - ROUNDER;
    let remainder = near - n * LN_2.0 - n * LN_2.1;
    let series = SERIES[1..].iter().fold(SERIES[0], |sum, term| sum * remainder + term);
    let power = f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    if x < -REACH { 0.0 } else { series * power }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_is_within_two_roundings_of_the_true_value() {
        for x in (-60_000..=60_000).map(|step| step as f32 / 1000.0) {
            let error = f64::from(exp(x)) / f64::from(x).exp() - 1.0;
            assert!(error.abs() < 2.0 * f64::from(f32::EPSILON), "{x}: {error}");
        }
        assert_eq!(exp(f32::NEG_INFINITY), 0.0);
    }
}
