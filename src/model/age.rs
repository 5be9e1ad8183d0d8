//! How old stored data is, where the clock may be wrong.

use nvd_mcp_arguments::Moment;

/// Clocks get corrected by a little, and those of machines that share a folder differ by a little.
const CLOCK_SLACK_MS: i64 = 5 * 60_000;

/// Returns whether a stored time lies ahead of the clock. One of the two is then wrong, and the age
/// of the data is unknown.
pub fn is_in_future(time: Moment) -> bool {
    is_in_future_at(time, Moment::now())
}

/// Does what [`is_in_future`] does, for a clock that shows `now`.
pub fn is_in_future_at(time: Moment, now: Moment) -> bool {
    time.since(now) > CLOCK_SLACK_MS
}

/// Says how new some data is, in words that can follow "is" or "are", such as `as of 2030-01-31`.
pub fn describe_age(as_of: Moment) -> String {
    describe_age_at(as_of, Moment::now())
}

/// Does what [`describe_age`] does, for a clock that shows `now`.
pub fn describe_age_at(as_of: Moment, now: Moment) -> String {
    if is_in_future_at(as_of, now) || as_of == Moment::default() {
        return "of unknown age, as the clock is or was wrong".to_owned();
    }
    format!("as of {}", as_of.day())
}
