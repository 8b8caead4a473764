//! The string formats that are enforced. Any other is a hint.

use std::net::{Ipv4Addr, Ipv6Addr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Date,
    Time,
    DateTime,
    Uuid,
    Email,
    Ipv4,
    Ipv6,
}

impl Format {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "date" => Self::Date,
            "time" => Self::Time,
            "date-time" => Self::DateTime,
            "uuid" => Self::Uuid,
            "email" => Self::Email,
            "ipv4" => Self::Ipv4,
            "ipv6" => Self::Ipv6,
            _ => return None,
        })
    }

    /// What it is called, and a value of it.
    pub(crate) fn example(self) -> (&'static str, &'static str) {
        match self {
            Self::Date => ("a date", "2024-02-29"),
            Self::Time => ("a time with its offset", "23:59:59Z"),
            Self::DateTime => ("a date and time with its offset", "2024-02-29T23:59:59Z"),
            Self::Uuid => ("a UUID", "3f2b8c1e-7a4d-4e96-b0c5-1d9e8f7a6b5c"),
            Self::Email => ("an email address", "someone@example.com"),
            Self::Ipv4 => ("an IPv4 address", "192.0.2.1"),
            Self::Ipv6 => ("an IPv6 address", "2001:db8::1"),
        }
    }

    pub(crate) fn admits(self, text: &str) -> bool {
        match self {
            Self::Date => is_date(text),
            Self::Time => is_time(text),
            Self::DateTime => {
                text.split_once(['T', 't']).is_some_and(|(date, time)| is_date(date) && is_time(time))
            }
            Self::Uuid => {
                text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
                    && text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
            }
            Self::Email => {
                text.rsplit_once('@').is_some_and(|(user, host)| is_mailbox(user) && is_mail_host(host))
            }
            Self::Ipv4 => text.parse::<Ipv4Addr>().is_ok(),
            Self::Ipv6 => text.parse::<Ipv6Addr>().is_ok(),
        }
    }
}

/// The numbers of `text`, if it has exactly these counts of digits between the separators.
fn numbers<const N: usize>(text: &str, separator: char, digits: [usize; N]) -> Option<[u32; N]> {
    let mut parts = text.split(separator);
    let mut numbers = [0; N];
    for (number, digits) in numbers.iter_mut().zip(digits) {
        *number = parts.next().filter(|part| part.len() == digits && is_digits(part))?.parse().ok()?;
    }
    parts.next().is_none().then_some(numbers)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// RFC 3339's `full-date`.
fn is_date(text: &str) -> bool {
    let Some([year, month, day]) = numbers(text, '-', [4, 2, 2]) else { return false };
    let is_leap_year = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let days = match month {
        2 => 28 + u32::from(is_leap_year),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    };
    (1..=12).contains(&month) && (1..=days).contains(&day)
}

/// RFC 3339's `full-time`.
fn is_time(text: &str) -> bool {
    const DAY: u32 = 24 * 60;
    let Some(at) = text.find(['Z', 'z', '+', '-']) else { return false };
    let (time, offset) = text.split_at(at);
    let minutes_to_utc = match (offset.split_at(1), numbers(&offset[1..], ':', [2, 2])) {
        (("Z" | "z", ""), _) => 0,
        (("-", _), Some([hours @ ..24, minutes @ ..60])) => hours * 60 + minutes,
        (("+", _), Some([hours @ ..24, minutes @ ..60])) => DAY - (hours * 60 + minutes),
        _ => return false,
    };
    let (whole, fraction) = time.split_once('.').unwrap_or((time, "0"));
    let Some([hours @ ..24, minutes @ ..60, seconds]) = numbers(whole, ':', [2, 2, 2]) else { return false };
    let is_leap_second = seconds == 60 && (hours * 60 + minutes + minutes_to_utc) % DAY == DAY - 1;
    is_digits(fraction) && (seconds < 60 || is_leap_second)
}

/// RFC 5321's `Local-part`.
fn is_mailbox(text: &str) -> bool {
    let is_atom = |atom: &str| {
        !atom.is_empty()
            && atom.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-/=?^_`{|}~".contains(&byte))
    };
    match text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(quoted) => quoted.bytes().all(|byte| matches!(byte, b' '..=b'~')),
        None => text.split('.').all(is_atom),
    }
}

fn is_mail_host(text: &str) -> bool {
    let is_label = |label: &str| {
        label.trim_matches('-') == label
            && (1..=63).contains(&label.len())
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    match text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => match address.strip_prefix("IPv6:") {
            Some(address) => Format::Ipv6.admits(address),
            None => Format::Ipv4.admits(address),
        },
        None => text.split('.').all(is_label),
    }
}
