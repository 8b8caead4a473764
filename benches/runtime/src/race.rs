//! Times contenders in interleaved rounds, and prints the outcome.

use std::fmt;
use std::time::Duration;

use bench_work::Contender;

const LAP: Duration = Duration::from_millis(40);
const MOST_ROUNDS: usize = 21;
const FEWEST_ROUNDS: usize = 3;
/// No further round of one race begins after this much CPU time.
const BUDGET: Duration = Duration::from_secs(8);

/// Each contender's microseconds for one unit of work, round by round. Ours is the first.
pub struct Race(Vec<(&'static str, Vec<f64>)>);

/// A median, with the lower and upper quartile.
pub struct Figure {
    pub median: f64,
    quartiles: [f64; 2],
}

impl Race {
    /// One repetition of a contender's work counts as `units` units.
    pub async fn run(contenders: &[Contender], units: usize) -> Self {
        let expected = contenders[0].repeat(1).await.output;
        let mut repetitions = Vec::new();
        for contender in contenders {
            repetitions.push(warm_up(contender).await);
        }
        let mut race = Self(contenders.iter().map(|contender| (contender.name, Vec::new())).collect());
        let mut spent = Duration::ZERO;
        for round in 0..MOST_ROUNDS {
            if round >= FEWEST_ROUNDS && spent > BUDGET {
                break;
            }
            // A different one goes first each time.
            for position in (0..contenders.len()).map(|turn| (turn + round) % contenders.len()) {
                let contender = &contenders[position];
                let times = repetitions[position];
                let lap = contender.repeat(times).await;
                assert_eq!(lap.output, expected, "{} gave another output", contender.name);
                spent += lap.time;
                race.0[position].1.push(lap.time.as_secs_f64() * 1e6 / (times * units) as f64);
            }
        }
        race
    }

    pub fn time(&self, name: &str) -> Option<Figure> {
        self.laps(name).map(|laps| Figure::of(laps.iter().copied()))
    }

    /// Our time over another's, taken within each round.
    pub fn ratio_to(&self, name: &str) -> Option<Figure> {
        self.laps(name).map(|laps| Figure::of(self.0[0].1.iter().zip(laps).map(|(ours, other)| ours / other)))
    }

    pub fn ours(&self) -> Figure {
        Figure::of(self.0[0].1.iter().copied())
    }

    fn laps(&self, name: &str) -> Option<&[f64]> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, laps)| laps.as_slice())
    }
}

/// The repetitions that fill a lap.
async fn warm_up(contender: &Contender) -> usize {
    let mut times = 1;
    loop {
        let time = contender.repeat(times).await.time;
        if time >= LAP / 2 {
            return (LAP.div_duration_f64(time) * times as f64).ceil() as usize;
        }
        times *= 2;
    }
}

impl Figure {
    fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.collect();
        values.sort_by(f64::total_cmp);
        let last = values.len() - 1;
        let quarter = values.len() / 4;
        Self { median: values[last / 2], quartiles: [values[quarter], values[last - quarter]] }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spread = (self.quartiles[1] - self.quartiles[0]) / 2.0 / self.median;
        write!(f, "{} ±{:.0}%", rounded(self.median), spread * 100.0)
    }
}

/// To three significant digits, or to a whole number.
pub fn rounded(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 6.0) as usize)
}

/// A cell for a contender that may not have taken part.
pub fn cell(figure: Option<Figure>) -> String {
    figure.map_or_else(|| "-".into(), |figure| figure.to_string())
}

pub fn heading(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn row(title: &str, cells: impl IntoIterator<Item = String>) {
    println!("| {title} | {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}
