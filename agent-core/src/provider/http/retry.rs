//! When a failed request is made again.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

use super::Limits;
use crate::provider::wire::Failure;

const FIRST_WAIT: Duration = Duration::from_millis(500);

/// How long to wait before the next try, if there is to be one.
pub(super) fn wait(failure: &Failure, retries: u32, limits: &Limits) -> Option<Duration> {
    let asked = failure.retry_after.unwrap_or_default();
    if !failure.is_transient || retries >= limits.max_retries || asked > limits.max_retry_wait {
        return None;
    }
    // Clients that failed together must not come back together, even when told the same time.
    let backoff = match failure.retry_after {
        Some(_) => FIRST_WAIT.mul_f64(fastrand::f64() / 2.0),
        None => (FIRST_WAIT * (1 << retries.min(6))).mul_f64(0.5 + fastrand::f64() / 2.0),
    };
    Some(asked.saturating_add(backoff).min(limits.max_retry_wait))
}

/// The wait that a response's headers ask for: in milliseconds, in seconds or until a date.
pub(super) fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let seconds = |name, scale: f64| {
        let number = text(name)?.parse::<f64>().ok().filter(|number| *number >= 0.0)?;
        Some(Duration::try_from_secs_f64(number * scale).unwrap_or(Duration::MAX))
    };
    seconds("retry-after-ms", 0.001).or_else(|| seconds("retry-after", 1.0)).or_else(|| {
        httpdate::parse_http_date(text("retry-after")?).ok()?.duration_since(SystemTime::now()).ok()
    })
}
