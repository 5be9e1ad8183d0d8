//! Parsers for the kinds of value that the flags of several commands take.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use nvd_mcp_arguments::{DAY_MS, Date, Moment};

/// Makes a parser that turns a name into the one of `choices` that has it. Help texts, errors and
/// completions list the names. The flag's `ignore_case` decides whether case counts.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    choices: impl IntoIterator<Item = T>,
    name_of: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let choices = Vec::from_iter(choices);
    let names = PossibleValuesParser::new(choices.iter().copied().map(name_of));
    names.map(move |typed| {
        *choices
            .iter()
            .find(|choice| name_of(**choice).eq_ignore_ascii_case(&typed))
            .expect("clap has checked that a choice has this name")
    })
}

/// Reads a length of time from `now`, a time, or a date, which means the end of that day.
pub fn end_time(typed: &str, now: Moment) -> Option<Moment> {
    let typed = typed.trim();
    match length_in_millis(&typed.to_lowercase()) {
        Some(length) => Some(now.plus(length)),
        None => typed.to_uppercase().parse().ok().map(Date::last),
    }
}

/// Reads a length of time in lower case, such as `90d` or `2 weeks`.
fn length_in_millis(text: &str) -> Option<i64> {
    let unit_start = text.find(|character: char| !character.is_ascii_digit())?;
    let (count, unit) = text.split_at(unit_start);
    let unit_millis = match unit.trim() {
        "s" | "sec" | "secs" | "second" | "seconds" => 1000,
        // `m` is left out, because it could mean months.
        "min" | "mins" | "minute" | "minutes" => 60_000,
        "h" | "hour" | "hours" => 3_600_000,
        "d" | "day" | "days" => DAY_MS,
        "w" | "week" | "weeks" => 7 * DAY_MS,
        "y" | "year" | "years" => 365 * DAY_MS,
        _ => return None,
    };
    let count: i64 = count.parse().ok()?;
    Some(count.saturating_mul(unit_millis))
}
