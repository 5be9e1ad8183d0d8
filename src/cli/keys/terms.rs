//! The flags that say what a key may do, for `keys create` and `keys update`.

use clap::{Arg, Args};
use nvd_mcp_arguments::Moment;

use crate::{
    cli::values::end_time,
    model::catalog::Effect,
    team::keys::{self, KeyTerms},
    text::{names::plain_name, words::distinct},
};

/// The id of the group that holds all of [`TermFlags`].
pub const GROUP: &str = "terms";
const ALL_PROFILES: &str = "all";

// Each of these is one value of a flag. Without the aliases, clap would take the `Vec` for several
// values, and the `Option` for a value that may be left out.
/// The scopes in one list with commas.
type ScopeList = Vec<String>;
/// When a key expires, or `None` for never.
type Expiry = Option<Moment>;
/// The most calls in a day, or `None` for no limit.
type DailyLimit = Option<u32>;

#[derive(Args)]
#[group(id = GROUP)]
pub struct TermFlags {
    #[arg(long, value_name = "A,B", value_parser = keys::parse_scopes)]
    #[arg(help = format!("Some of {}; or viewer, for all that only read; or all", keys::known_scopes().join(", ")))]
    scopes: Option<Vec<ScopeList>>,

    /// The only profiles that it can see or change, or all
    #[arg(long, alias = "profile", value_name = "A,B", value_delimiter = ',', value_parser = plain_name)]
    profiles: Option<Vec<String>>,

    /// After a time (12h, 90d), at the end of a date or at a time in UTC, or never
    #[arg(long, value_name = "WHEN")]
    #[arg(value_parser = |typed: &str| parse_expiry(typed, Moment::now()))]
    expires: Option<Expiry>,

    /// The most reads in a UTC day, or unlimited
    #[arg(long, value_name = "N", value_parser = parse_limit)]
    reads_per_day: Option<DailyLimit>,

    /// The most writes in a UTC day, or unlimited
    #[arg(long, value_name = "N", value_parser = parse_limit)]
    writes_per_day: Option<DailyLimit>,

    /// The most runs in a UTC day, or unlimited
    #[arg(long, value_name = "N", value_parser = parse_limit)]
    runs_per_day: Option<DailyLimit>,
}

/// Gives a flag of [`TermFlags`] the default that it has for a new key, and leaves other flags as
/// they are. `keys update` has no defaults, so that it changes only what is named.
pub fn with_default(flag: Arg) -> Arg {
    let default = match flag.get_long() {
        Some("scopes") => "nvd:read",
        Some("profiles") => ALL_PROFILES,
        Some("expires") => "never",
        Some("reads-per-day") => "100000",
        Some("writes-per-day") => "2000",
        Some("runs-per-day") => "50",
        _ => return flag,
    };
    flag.default_value(default)
}

impl TermFlags {
    /// Returns `terms` with each part replaced for which a flag has a value.
    pub fn applied_to(self, mut terms: KeyTerms) -> KeyTerms {
        if let Some(lists) = self.scopes {
            terms.scopes = distinct(lists.concat());
        }
        if let Some(names) = self.profiles {
            terms.profiles = (names != [ALL_PROFILES]).then(|| distinct(names));
        }
        if let Some(expiry) = self.expires {
            terms.expires_at = expiry;
        }
        let limits = [self.reads_per_day, self.writes_per_day, self.runs_per_day];
        for (effect, limit) in Effect::ALL.into_iter().zip(limits) {
            if let Some(limit) = limit {
                terms.limits[effect as usize] = limit;
            }
        }
        terms
    }
}

/// Puts a key's scopes, limits and expiry into one line for a person.
pub fn describe(terms: &KeyTerms) -> String {
    let limit = |effect: Effect| match terms.limits[effect as usize] {
        Some(limit) => limit.to_string(),
        None => "unlimited".to_owned(),
    };
    let expiry = match terms.expires_at {
        Some(time) if time > Moment::now() => format!("expires {time}"),
        Some(time) => format!("expired {time}"),
        None => "no expiry".to_owned(),
    };
    let profiles = match &terms.profiles {
        Some(names) => format!(", only for {}", names.join(", ")),
        None => String::new(),
    };
    format!(
        "{}{profiles}; {} reads, {} writes and {} runs a day; {expiry}",
        terms.scopes.join(", "),
        limit(Effect::Read),
        limit(Effect::Write),
        limit(Effect::Run)
    )
}

#[derive(Debug, thiserror::Error)]
#[error("give a whole number up to 4294967295, or unlimited")]
struct InvalidLimit;

fn parse_limit(typed: &str) -> Result<DailyLimit, InvalidLimit> {
    let typed = typed.trim().replace([',', '_'], "");
    if typed.eq_ignore_ascii_case("unlimited") {
        return Ok(None);
    }
    typed.parse().map(Some).map_err(|_| InvalidLimit)
}

#[derive(Debug, PartialEq, thiserror::Error)]
enum ExpiryError {
    #[error("that has passed already. To end a key now, revoke it")]
    InThePast,
    #[error("give a length such as 30min, 12h, 90d or 1y; a date such as 2030-01-31; or never")]
    Unreadable,
}

/// Reads `never`, a length of time from `now`, a time, or a date, which means the end of that day.
fn parse_expiry(typed: &str, now: Moment) -> Result<Expiry, ExpiryError> {
    if typed.trim().eq_ignore_ascii_case("never") {
        return Ok(None);
    }
    let time = end_time(typed, now).ok_or(ExpiryError::Unreadable)?;
    if time <= now {
        return Err(ExpiryError::InThePast);
    }
    Ok(Some(time))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expiry(typed: &str) -> Result<Option<String>, ExpiryError> {
        let now = Moment::parse("2026-03-01").unwrap();
        Ok(parse_expiry(typed, now)?.map(|time| time.to_string()))
    }

    #[test]
    fn an_expiry_is_read_as_people_write_it() {
        for (typed, expected) in [
            ("90d", "2026-05-30T00:00:00.000Z"),
            (" 2 Weeks ", "2026-03-15T00:00:00.000Z"),
            ("5s", "2026-03-01T00:00:05.000Z"),
            ("2026-03-01", "2026-03-01T23:59:59.999Z"),
            ("2026-03-02 10:00 UTC", "2026-03-02T10:00:00.000Z"),
        ] {
            assert_eq!(expiry(typed), Ok(Some(expected.to_owned())));
        }
    }

    #[test]
    fn an_expiry_that_is_unclear_or_past_is_refused() {
        for typed in ["6m", "30", "0d", "2026-02-28", "03/04/2027", ""] {
            assert!(expiry(typed).is_err(), "{typed}");
        }
    }
}
