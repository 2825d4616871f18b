//! The ways to write `since` and `until`.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};

use crate::config::age;
use crate::model::{Cursor, Error, Result};

const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

fn day_named(word: &str, today: Date) -> Option<Date> {
    let back = match word {
        "today" => 0,
        "yesterday" => 1,
        _ => {
            let day = DAYS.iter().position(|day| *day == word || day[..3] == *word)? as i8;
            (today.weekday().to_monday_zero_offset() - day).rem_euclid(7)
        }
    };
    today.checked_sub(back.days()).ok()
}

fn parse(text: &str, now: Timestamp) -> Option<Cursor> {
    let (word, today) = (text.to_ascii_lowercase(), Offset::UTC.to_datetime(now).date());
    let span = word.strip_suffix("ago").unwrap_or(&word).trim();
    let spelt = || span.parse::<jiff::Span>().ok()?.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok();
    if let Some(age) =
        age(span).ok().or_else(|| spelt().map(|age| age.unsigned_abs())).or((word == "now").then(Default::default))
    {
        return Some(Cursor(
            now.as_millisecond().saturating_sub(age.as_millis().try_into().unwrap_or(i64::MAX)).max(0),
            0,
        ));
    } else if let Ok(time) = text.parse::<Timestamp>() {
        return Some(Cursor(time.as_millisecond(), time.subsec_nanosecond().unsigned_abs() % 1_000_000));
    }
    let word = word.strip_suffix("utc").unwrap_or(&word).trim();
    // Without a colon or a dash, a number would pass for an hour or a date.
    let time_of = |text: &str| {
        text.parse::<Time>().ok().filter(|_| text.as_bytes().get(2) == Some(&b':') && !text.contains(['+', '-']))
    };
    let named = || {
        let (day, time) = word.split_once(' ').unwrap_or((word, "00:00"));
        Some(day_named(day, today)?.to_datetime(time_of(time.trim())?))
    };
    let dated = || word.parse::<DateTime>().ok().filter(|_| word.contains('-'));
    let civil = named().or_else(dated).or_else(|| time_of(word).map(|time| today.to_datetime(time)))?;
    Some(Cursor(Offset::UTC.to_timestamp(civil).ok()?.as_millisecond(), 0))
}

/// The moment that the argument `name` gives as `text`. Without a zone it is in UTC.
pub fn moment(name: &str, text: &str, now: Timestamp) -> Result<Cursor> {
    parse(text.trim(), now).ok_or_else(|| {
        let text: String = text.chars().take(60).collect();
        Error::bad_argument(format!(
            "{name} is {text:?}, which is no time; write an age like 2h or 3d, a day like monday or 2026-12-28, or a time \
             like 14:30 or 2026-12-28T14:30Z"
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_days_and_times_are_understood_and_a_bare_number_is_not() {
        let now: Timestamp = "2026-12-31T12:00Z".parse().unwrap();
        for (text, wanted) in [
            ("90m", "2026-12-31T10:30Z"),
            ("2 days ago", "2026-12-29T12:00Z"),
            ("Monday", "2026-12-28T00:00Z"),
            ("thu", "2026-12-31T00:00Z"),
            ("yesterday 14:30", "2026-12-30T14:30Z"),
            ("09:15", "2026-12-31T09:15Z"),
            ("2026-12-01", "2026-12-01T00:00Z"),
            ("2026-12-01 08:00 UTC", "2026-12-01T08:00Z"),
            ("2026-12-01T08:00:00.123+01:00", "2026-12-01T07:00:00.123Z"),
            ("99999999999999w", "1970-01-01T00:00Z"),
        ] {
            assert_eq!(
                moment("since", text, now),
                Ok(Cursor(wanted.parse::<Timestamp>().unwrap().as_millisecond(), 0)),
                "{text}"
            );
        }
        for text in ["12", "20261201", "soon", "é", "14:30+01:00", "2026-13-01"] {
            assert!(moment("since", text, now).is_err(), "{text}");
        }
    }
}
