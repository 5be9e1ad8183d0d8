//! Instants, dates and windows, all in UTC and to the millisecond, as NVD keeps them.

use std::{fmt, str::FromStr};

use jiff::{Timestamp, civil, fmt::temporal::Pieces, tz::Offset};
use serde::{Deserialize, Serialize};

use crate::text::{plain_hyphen, tidy};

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

    /// From Unix time, held between [`Self::MIN`] and [`Self::MAX`].
    pub fn from_millis(millis: i64) -> Self {
        Self(millis.clamp(Self::MIN.0, Self::MAX.0))
    }

    /// The first instant of a date or time, in any spelling that [`Date`] takes.
    pub fn parse(text: &str) -> Option<Self> {
        text.parse().ok().map(Date::first)
    }

    pub fn year(self) -> u16 {
        Timestamp::from_millisecond(self.0)
            .map_or(0, |instant| Offset::UTC.to_datetime(instant).year() as u16)
    }

    /// As `2021-12-10`.
    pub fn day(self) -> String {
        self.to_string().chars().take("YYYY-MM-DD".len()).collect()
    }

    pub fn millis(self) -> i64 {
        self.0
    }

    pub fn plus(self, millis: i64) -> Self {
        Self::from_millis(self.0.saturating_add(millis))
    }

    /// Milliseconds since `earlier`.
    pub fn since(self, earlier: Self) -> i64 {
        self.0 - earlier.0
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{:.3}",
            Timestamp::from_millisecond(self.0).map_err(|_| fmt::Error)?
        )
    }
}

/// A day, or an instant in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Date {
    first: Moment,
    has_time: bool,
}

impl Date {
    pub fn first(self) -> Moment {
        self.first
    }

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
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const PROBLEM: &str = "is not a possible date in year-month-day order. Use YYYY-MM-DD or YYYY-MM-DDTHH:MM:SSZ, such as \
             2024-03-04.";
        let text = iso_spelling(text).ok_or(PROBLEM)?;
        let pieces = Pieces::parse(&text).map_err(|_| PROBLEM)?;
        let offset = pieces.to_numeric_offset();
        if pieces.time_zone_annotation().is_some() && offset.is_none() {
            return Err(PROBLEM);
        }
        let local = pieces
            .date()
            .to_datetime(pieces.time().unwrap_or(civil::Time::midnight()));
        let instant = offset.unwrap_or(Offset::UTC).to_timestamp(local).ok();
        let millis = instant.map(|instant| instant.as_nanosecond().div_euclid(1_000_000) as i64);
        let millis = millis.filter(|millis| (Moment::MIN.0..=Moment::MAX.0).contains(millis));
        let millis = millis.ok_or("is out of range. Use a year from 1900 to 9998.")?;
        Ok(Self {
            first: Moment(millis),
            has_time: pieces.time().is_some(),
        })
    }
}

/// Respells `2024/3/4 10:00 UTC`. Only dates that start with the year pass: others are ambiguous.
fn iso_spelling(text: &str) -> Option<String> {
    let text: String = tidy(text).chars().map(plain_hyphen).collect();
    let text = text
        .strip_suffix(" UTC")
        .map_or(text.clone(), |rest| format!("{rest}Z"));
    let (day, time) = text.split_at(text.find(['T', 't', ' ']).unwrap_or(text.len()));
    match day.split(['-', '/']).collect::<Vec<_>>()[..] {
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
    /// An end without a time means the end of that day.
    pub fn between(start: Date, end: Date) -> Self {
        Self {
            start: start.first(),
            end: end.last(),
        }
    }

    pub fn span_ms(self) -> i64 {
        self.end.since(self.start)
    }
}
