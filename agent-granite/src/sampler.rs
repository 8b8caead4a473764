//! Chooses the next token.

use crate::network::softmax;

/// Below it, the choice is as good as greedy.
const COLDEST: f64 = 1e-7;

/// Chooses the likeliest token, or with a temperature a random one.
#[derive(Debug)]
pub(crate) struct Sampler {
    random: fastrand::Rng,
    temperature: Option<f64>,
    top_p: Option<f64>,
}

impl Sampler {
    /// With `top_p`, only the fewest tokens that together are that likely can be chosen.
    pub(crate) fn new(seed: Option<u64>, temperature: Option<f64>, top_p: Option<f64>) -> Self {
        Self {
            random: seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed),
            temperature: temperature.filter(|temperature| *temperature >= COLDEST),
            top_p: top_p.filter(|top_p| *top_p < 1.0),
        }
    }

    /// One of the indices of `logits`, and never one whose logit is minus infinity.
    pub(crate) fn sample(&mut self, mut logits: Vec<f32>) -> u32 {
        let Some(temperature) = self.temperature else {
            return (0..).zip(logits).min_by(|a, b| b.1.total_cmp(&a.1)).map_or(0, |(token, _)| token);
        };
        softmax(&mut logits, temperature.recip() as f32);
        let mut chances: Vec<(u32, f64)> =
            (0..).zip(logits.into_iter().map(f64::from)).filter(|(_, chance)| *chance > 0.0).collect();
        if let Some(top_p) = self.top_p {
            chances.sort_by(|a, b| b.1.total_cmp(&a.1));
            chances.truncate(reaching(&chances, top_p) + 1);
        }
        let drawn = self.random.f64() * chances.iter().map(|(_, chance)| chance).sum::<f64>();
        chances.get(reaching(&chances, drawn)).map_or(0, |(token, _)| *token)
    }
}

/// Where the running sum of `chances` reaches `total`, or else their last.
fn reaching(chances: &[(u32, f64)], mut total: f64) -> usize {
    let found = chances.iter().position(|(_, chance)| {
        total -= chance;
        total <= 0.0
    });
    found.unwrap_or(chances.len().saturating_sub(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_come_as_often_as_the_settings_say() {
        for (temperature, top_p, expected) in [
            (None, None, [0.0, 0.0, 1.0, 0.0]),
            (Some(0.0), None, [0.0, 0.0, 1.0, 0.0]),
            (Some(1.0), None, [0.1, 0.0, 0.6, 0.3]),
            (Some(0.5), None, [1.0 / 46.0, 0.0, 36.0 / 46.0, 9.0 / 46.0]),
            (Some(1.0), Some(0.8), [0.0, 0.0, 2.0 / 3.0, 1.0 / 3.0]),
            (Some(1.0), Some(0.0), [0.0, 0.0, 1.0, 0.0]),
        ] {
            let mut sampler = Sampler::new(Some(1), temperature, top_p);
            let mut shares = [0.0_f64; 4];
            for _ in 0..10_000 {
                shares[sampler.sample([0.1, 0.0, 0.6, 0.3].map(f32::ln).into()) as usize] += 1e-4;
            }
            for (share, expected) in shares.into_iter().zip(expected) {
                assert!((share - expected).abs() < 0.02 && (share == 0.0) == (expected == 0.0), "{shares:?}");
            }
        }
    }
}
