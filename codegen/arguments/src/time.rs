//! Instants, dates and windows, all in UTC and to the millisecond, as NVD keeps them.

use std::{fmt, str::FromStr};

use jiff::{Timestamp, civil, fmt::temporal::Pieces, tz::Offset};
use serde::{Deserialize, Serialize};

use crate::{ParseError, text::tidy_with_plain_hyphens};

/// The number of milliseconds in a day.
pub const DAY_MS: i64 = 86_400_000;

/// An instant. It displays as `2021-12-10T10:15:09.143Z`.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(from = "i64")]
pub struct Moment(i64);

impl From<i64> for Moment {
    fn from(millis: i64) -> Self {
        Self::from_millis(millis)
    }
}

impl Moment {
    /// The start of 1900.
    pub const MIN: Self = Self(-2_208_988_800_000);
    /// The end of 9998.
    pub const MAX: Self = Self(253_370_764_799_999);

    pub fn now() -> Self {
        Self::from_millis(Timestamp::now().as_millisecond())
    }

    /// Converts Unix time in milliseconds, and clamps it between [`Self::MIN`] and [`Self::MAX`].
    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(Self::MIN.0, Self::MAX.0))
    }

    /// Returns the first instant of a date or time, in any spelling that [`Date`] takes.
    pub fn parse(text: &str) -> Option<Self> {
        text.parse().ok().map(Date::first)
    }

    pub fn year(self) -> u16 {
        Timestamp::from_millisecond(self.0)
            .map_or(0, |instant| Offset::UTC.to_datetime(instant).year() as u16)
    }

    /// Returns the day, such as `2021-12-10`.
    pub fn day(self) -> String {
        self.to_string().chars().take("YYYY-MM-DD".len()).collect()
    }

    /// Returns the Unix time in milliseconds.
    pub fn millis(self) -> i64 {
        self.0
    }

    /// Adds milliseconds, which may be negative. The result stops at the ends of the range.
    pub fn plus(self, millis: i64) -> Self {
        Self::from_millis(self.0.saturating_add(millis))
    }

    /// Returns the milliseconds since `earlier`, which are negative if that is in fact later.
    pub fn since(self, earlier: Self) -> i64 {
        self.0 - earlier.0
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let timestamp = Timestamp::from_millisecond(self.0).map_err(|_| fmt::Error)?;
        write!(f, "{timestamp:.3}")
    }
}

/// A date as a caller gave it: either a whole day or an instant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Date {
    first: Moment,
    has_time: bool,
}

impl Date {
    /// Returns the instant, or the first millisecond of the day.
    pub fn first(self) -> Moment {
        self.first
    }

    /// Returns the instant, or the last millisecond of the day.
    pub fn last(self) -> Moment {
        if self.has_time {
            self.first
        } else {
            self.first.plus(DAY_MS - 1)
        }
    }

    pub(crate) fn has_time(self) -> bool {
        self.has_time
    }
}

impl FromStr for Date {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = iso_spelling(text).ok_or(ParseError::NotDate)?;
        let pieces = Pieces::parse(&text).map_err(|_| ParseError::NotDate)?;
        let offset = pieces.to_numeric_offset();
        // A zone's name alone cannot be resolved, as there is no database of zones here.
        if pieces.time_zone_annotation().is_some() && offset.is_none() {
            return Err(ParseError::NotDate);
        }
        let time = pieces.time().unwrap_or(civil::Time::midnight());
        let instant = offset
            .unwrap_or(Offset::UTC)
            .to_timestamp(pieces.date().to_datetime(time))
            .map_err(|_| ParseError::YearOutOfRange)?;
        let millis = instant.as_nanosecond().div_euclid(1_000_000) as i64;
        if !(Moment::MIN.0..=Moment::MAX.0).contains(&millis) {
            return Err(ParseError::YearOutOfRange);
        }
        Ok(Self {
            first: Moment(millis),
            has_time: pieces.time().is_some(),
        })
    }
}

/// Respells a date such as `2024/3/4 10:00 UTC` as ISO 8601 has it.
///
/// Returns `None` unless it starts with the year, because other orders are ambiguous.
fn iso_spelling(text: &str) -> Option<String> {
    let mut text = tidy_with_plain_hyphens(text);
    if let Some(local) = text.strip_suffix(" UTC") {
        text = format!("{local}Z");
    }
    let time_start = text.find(['T', 't', ' ']).unwrap_or(text.len());
    let (date, time) = text.split_at(time_start);
    let numbers: Vec<&str> = date.split(['-', '/']).collect();
    match numbers[..] {
        [year, month, day] if year.len() == 4 && !month.is_empty() && !day.is_empty() => {
            Some(format!("{year}-{month:0>2}-{day:0>2}{time}"))
        }
        _ => None,
    }
}

/// A span of time that includes both ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Window {
    pub start: Moment,
    pub end: Moment,
}

impl Window {
    /// Makes the window from `start` to `end`. An end without a time means the end of that day.
    pub fn between(start: Date, end: Date) -> Self {
        Self {
            start: start.first(),
            end: end.last(),
        }
    }

    /// Returns the milliseconds from start to end, which are negative if the ends are reversed.
    pub fn span_ms(self) -> i64 {
        self.end.since(self.start)
    }
}
