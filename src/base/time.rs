//! Instants and durations, and how they are written.

use std::{
    fmt,
    ops::{Add, Sub},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicI64, Ordering},
    },
    time::Duration,
};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Error, Result, env, text::quote};

/// Milliseconds since 1970. It is shown in RFC 3339.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, JsonSchema)]
#[schemars(with = "String", inline)]
pub struct Time(pub i64);

static SHOWS_LOCAL_TIMES: AtomicBool = AtomicBool::new(false);

/// For a process that prints to a terminal.
pub fn show_local_times() {
    SHOWS_LOCAL_TIMES.store(true, Ordering::Relaxed);
}

impl Time {
    /// This machine's clock. Inside a transaction use `tx.now`, which is the store's.
    pub fn now() -> Self {
        Self(jiff::Timestamp::now().as_millisecond() + test_offset())
    }

    /// From a file's time in nanoseconds.
    pub fn of_stamp(stamp: i64) -> Self {
        Self(stamp / 1_000_000 + test_offset())
    }

    /// The time from `earlier` to this, or zero if that is later.
    pub fn since(self, earlier: Time) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).max(0) as u64)
    }

    /// For text that a person reads. It can be typed back.
    pub fn shown(self) -> String {
        if !SHOWS_LOCAL_TIMES.load(Ordering::Relaxed) {
            return self.to_the_second().to_string();
        }
        self.in_zone(&jiff::tz::TimeZone::system(), Time::now())
    }

    fn in_zone(self, zone: &jiff::tz::TimeZone, now: Time) -> String {
        let [own, today] =
            [self, now].map(|time| zone.to_datetime(jiff::Timestamp::from_millisecond(time.0).unwrap_or_default()));
        // An hour that comes twice when the clocks go back could not be typed back.
        if zone.to_ambiguous_timestamp(own).is_ambiguous() {
            return self.to_the_second().to_string();
        }
        own.strftime(if own.date() == today.date() { "%H:%M:%S" } else { "%Y-%m-%d %H:%M:%S" }).to_string()
    }

    /// For text that is stored, and so may be read in another time zone.
    pub fn to_the_second(self) -> Self {
        Self(self.0 / 1000 * 1000)
    }

    /// Reads an RFC 3339 time, a local date or time, or a duration, which means that long ago.
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_in(text, Self::now(), jiff::tz::TimeZone::system)
    }

    fn parse_in(text: &str, now: Time, zone: fn() -> jiff::tz::TimeZone) -> Result<Self> {
        // That many seconds are over 115 days, and the number may as well be a date or a Unix time.
        if text.trim().parse::<u64>().is_ok_and(|number| number >= 10_000_000) {
            let hint = format!("Write a date as 2026-03-01, or seconds ago as {}s.", text.trim());
            return Err(Error::invalid(format!("{} could be a date or a number of seconds", quote(text)), hint));
        }
        if let Ok(ago) = parse_duration(text.trim().strip_suffix(" ago").unwrap_or(text)) {
            return Ok(now - ago);
        }
        if let Ok(stamp) = text.parse::<jiff::Timestamp>() {
            return Ok(Self(stamp.as_millisecond()));
        }
        let zone = zone();
        let today = zone.to_datetime(jiff::Timestamp::from_millisecond(now.0).unwrap_or_default()).date();
        let time_of_day = || {
            format!("{:0>5}", text.trim())
                .parse::<jiff::civil::Time>()
                .ok()
                .filter(|_| text.contains(':') && text.trim().len() <= 8)
        };
        let civil = text
            .trim()
            .parse::<jiff::civil::DateTime>()
            .ok()
            .or_else(|| Some(today.to_datetime(time_of_day()?)))
            .ok_or_else(|| {
                Error::invalid(
                    format!("{} is not a time", quote(text)),
                    "Write how long ago, such as 2h, or a time such as 14:30 or 2026-03-01 14:30.",
                )
            })?;
        let stamp = zone.to_ambiguous_timestamp(civil).unambiguous().map_err(|_| {
            Error::invalid(
                format!("{} comes twice or never, since the clocks change then", quote(text)),
                "Add the offset, as in 2026-10-25T02:30+02:00.",
            )
        })?;
        Ok(Self(stamp.as_millisecond()))
    }
}

/// Tests move the clock by writing milliseconds into the file that this variable names.
pub fn test_offset() -> i64 {
    let read = || std::fs::read_to_string(env::test_control("TAGOUT_TEST_CLOCK")?).ok()?.trim().parse().ok();
    read().unwrap_or(0)
}

pub fn millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}

impl Add<Duration> for Time {
    type Output = Time;
    fn add(self, duration: Duration) -> Time {
        Time(self.0.saturating_add(millis(duration)))
    }
}

impl Sub<Duration> for Time {
    type Output = Time;
    fn sub(self, duration: Duration) -> Time {
        Time(self.0.saturating_sub(millis(duration)))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        jiff::Timestamp::from_millisecond(self.0).unwrap_or_default().fmt(f)
    }
}

impl Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

/// Reads `90s`, `15m`, `2h`, `30d`, `1h30m`, or a bare number of seconds.
pub fn parse_duration(text: &str) -> Result<Duration> {
    if let Ok(seconds) = text.trim().parse() {
        return Ok(Duration::from_secs(seconds));
    }
    parse_units(text.trim()).ok_or_else(|| {
        Error::invalid(format!("{} is not a duration", quote(text)), "Write it like 90s, 15m, 2h or 1h30m.")
    })
}

/// jiff's friendly format, limited to whole days, hours, minutes and seconds. A day has 24 hours.
fn parse_units(text: &str) -> Option<Duration> {
    // That rules out a sign, a fraction, and `14:30:00`, which would be mistaken for a time of day.
    if text.contains(|c: char| c.is_ascii_punctuation()) {
        return None;
    }
    let span = jiff::fmt::friendly::SpanParser::new().parse_span(text).ok()?;
    let has_calendar_units = span.get_years() != 0 || span.get_months() != 0 || span.get_weeks() != 0;
    let has_subseconds = span.get_milliseconds() != 0 || span.get_microseconds() != 0 || span.get_nanoseconds() != 0;
    if has_calendar_units || has_subseconds {
        return None;
    }
    // The conversion refuses a negative span, such as `2h ago`.
    span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

/// A count of some unit from a JSON argument, such as `from_number("ttl_minutes", 2.5, 60)`.
pub fn from_number(number: f64, unit_seconds: u32) -> Result<Duration> {
    if number < 0.0 {
        return Err(Error::invalid("it is negative", "Give a positive number."));
    }
    Ok(Duration::try_from_secs_f64(number * f64::from(unit_seconds)).unwrap_or(Duration::MAX))
}

pub fn whole_seconds(duration: Duration) -> u64 {
    duration.as_secs().saturating_add(u64::from(duration.subsec_millis() > 0))
}

/// A duration in its two largest units: `45s`, `14m30s`, `2h5m`.
pub fn span(duration: Duration) -> String {
    let s = whole_seconds(duration);
    let ((big, big_unit), (small, small_unit)) = match s {
        0..60 => return format!("{s}s"),
        60..3600 => ((s / 60, 'm'), (s % 60, 's')),
        3600..172_800 => ((s / 3600, 'h'), (s % 3600 / 60, 'm')),
        _ => ((s / 86_400, 'd'), (s % 86_400 / 3600, 'h')),
    };
    if small == 0 { format!("{big}{big_unit}") } else { format!("{big}{big_unit}{small}{small_unit}") }
}

/// Where the time comes from. The default is the real time.
#[derive(Clone, Default)]
pub struct Clock {
    stopped_at: Option<Arc<AtomicI64>>,
}

impl Clock {
    pub fn now(&self) -> Time {
        self.in_place_of(Time::now())
    }

    /// For a store, which has a real time of its own.
    pub fn in_place_of(&self, real: Time) -> Time {
        self.stopped_at.as_ref().map_or(real, |at| Time(at.load(Ordering::SeqCst)))
    }
}

#[cfg(test)]
impl Clock {
    /// It stands still until it is advanced.
    pub fn stopped() -> Self {
        Self { stopped_at: Some(Arc::new(AtomicI64::new(Time::now().0))) }
    }

    pub fn advance(&self, by: Duration) {
        self.stopped_at.as_ref().expect("only a stopped clock is advanced").fetch_add(millis(by), Ordering::SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations() {
        for (text, seconds) in
            [("90", 90), ("90s", 90), ("15m", 900), ("1h30m", 5400), ("1h 30m", 5400), ("2d", 172_800)]
        {
            assert_eq!(parse_duration(text).unwrap().as_secs(), seconds, "{text}");
        }
        assert_eq!(parse_duration(" 1 day 2 hours ").unwrap().as_secs(), 93_600);
        for text in ["-5m", "2h ago", "1w", "1mo", "1y", "14:30:00", "PT1H"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
        for text in ["", "m", "-5", "1.5h", "10x", "1h30", "5é", "5ms", "99999999999999999999d"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn spans() {
        for (millis, text) in [(0, "0s"), (899_990, "15m"), (870_000, "14m30s"), (7_500_000, "2h5m")] {
            assert_eq!(span(Duration::from_millis(millis)), text);
        }
    }

    proptest::proptest! {
        #[test]
        fn any_text_is_a_time_or_an_error(text in "[0-9smhdTZ:. é-]{0,24}") {
            match Time::parse_in(&text, Time(1_000_000), jiff::tz::TimeZone::system) {
                Ok(time) => assert!(!time.to_string().is_empty()),
                Err(error) => assert!(error.message.contains("is not a time")),
            }
        }
    }

    #[test]
    fn a_local_time_can_be_typed_back_unless_it_comes_twice() {
        let zone = || jiff::tz::TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let at = |text: &str| Time::parse(text).unwrap();
        let now = at("2026-12-30T15:00:00Z");
        for (time, shown) in [
            ("2026-12-30T13:05:09Z", "14:05:09"),
            ("2026-07-01T13:05:09Z", "2026-07-01 15:05:09"),
            ("2026-10-25T00:30:00Z", "2026-10-25T00:30:00Z"),
        ] {
            assert_eq!(at(time).in_zone(&zone(), now), shown);
            assert_eq!(Time::parse_in(shown, now, zone).unwrap(), at(time));
        }
        for (typed, time) in [
            ("9:05", "2026-12-30T08:05:00Z"),
            ("2026-12-29 14:05", "2026-12-29T13:05:00Z"),
            ("2h ago", "2026-12-30T13:00:00Z"),
        ] {
            assert_eq!(Time::parse_in(typed, now, zone).unwrap(), at(time));
        }
        assert!(Time::parse_in("2026-10-25 02:30", now, zone).is_err());
    }
}
