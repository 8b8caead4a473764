//! The time in any IANA zone.
//!
//! ```
//! use agent_core::{testing::call, tools};
//! use agent_tools::time::current_time;
//!
//! let arguments = r#"{"time": "2025-03-01T12:00:00Z", "timezone": "Asia/Tokyo"}"#;
//! let moment = call(&tools![current_time], "current_time", arguments)?;
//! assert_eq!(moment["time"], "2025-03-01T21:00:00+09:00");
//! # Ok::<(), agent_core::ToolError>(())
//! ```

#![expect(clippy::missing_errors_doc, reason = "a tool's doc comment is written for the model")]

mod moment;

use agent_core::{ToolError, tool};
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use self::moment::Moment;

/// Get the current date and time in a time zone, or convert a given time to that zone.
#[tool(read_only, trusted_output)]
pub fn current_time(
    /// An IANA name, such as Asia/Tokyo.
    #[arg(default = "UTC")]
    timezone: &str,
    /// A time to convert, such as 2025-03-01T14:30, or 14:30 for today. Leave it out for now.
    time: Option<&str>,
    /// The zone that `time` is in, unless it ends in an offset.
    from_timezone: Option<&str>,
) -> Result<Moment, ToolError> {
    let zone = zone(timezone)?;
    let instant = time.map_or_else(|| Ok(Timestamp::now()), |time| instant(time.trim(), from_timezone))?;
    let moment = instant.to_zoned_datetime(zone);
    Ok(Moment {
        time: moment.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string(),
        timezone: moment.time_zone().iana_name().unwrap_or(timezone).to_owned(),
        weekday: moment.strftime("%A").to_string(),
    })
}

fn zone(name: &str) -> Result<TimeZone, ToolError> {
    TimeZone::get(name.trim()).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        ToolError::invalid_input(format!("{name:?} is not an IANA time zone, as Europe/Oslo or UTC is."))
    })
}

fn instant(time: &str, from: Option<&str>) -> Result<Timestamp, ToolError> {
    let refusal = |error: jiff::Error| ToolError::invalid_input(format!("time: {error}"));
    if time.ends_with(']') {
        return time.parse::<ZonedDateTime>().map(|zoned| zoned.timestamp()).map_err(refusal);
    }
    if let Ok(instant) = time.parse() {
        return Ok(instant);
    }
    let missing = || ToolError::invalid_input("Give from_timezone, or a date and time with an offset.");
    let from = zone(from.ok_or_else(missing)?)?;
    let today = Timestamp::now().to_zoned_datetime(from.clone()).date();
    let clock_alone = time.bytes().all(|byte| byte.is_ascii_digit() || byte == b':');
    let civil = if clock_alone {
        time.parse::<Time>().map(|time| DateTime::from_parts(today, time))
    } else {
        time.parse()
    };
    let civil: DateTime = civil.map_err(refusal)?;
    let candidates = from.to_ambiguous_timestamp(civil);
    if candidates.is_ambiguous() {
        let message = format!("The clocks change then, so {civil} is skipped or repeated. Add its offset.");
        return Err(ToolError::invalid_input(message));
    }
    candidates.unambiguous().map_err(refusal)
}
