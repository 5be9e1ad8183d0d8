//! The flags that say what a key may do.

use clap::{Arg, ArgAction, ArgGroup, ArgMatches};
use nvd_mcp_arguments::{DAY_MS, Date, Moment};

use crate::{
    model::catalog::Effect,
    team::keys::{self, Terms},
};

const DEFAULT_LIMITS: [&str; 3] = ["100000", "2000", "50"];
const UNITS: [(&[&str], i64); 6] = [
    (&["s", "sec", "second"], 1000),
    // Not `m`, which could be months.
    (&["min", "minute"], 60_000),
    (&["h", "hour"], 3_600_000),
    (&["d", "day"], DAY_MS),
    (&["w", "week"], 7 * DAY_MS),
    (&["y", "year"], 365 * DAY_MS),
];

fn limit_flag(effect: Effect) -> String {
    format!("{}-per-day", effect.plural())
}

pub fn flags(has_defaults: bool) -> Vec<Arg> {
    let flag = |name: String, default: &'static str| {
        Arg::new(&name)
            .long(name)
            .default_values(has_defaults.then_some(default))
    };
    let scopes = flag("scopes".into(), "nvd:read")
        .value_name("A,B")
        .action(ArgAction::Append)
        .value_parser(keys::scopes);
    let expires = flag("expires".into(), "never")
        .value_name("WHEN")
        .value_parser(|typed: &str| expiry(typed, Moment::now()));
    let limits = Effect::ALL.map(|effect| {
        let help = format!("The most {} in a UTC day, or unlimited", effect.plural());
        flag(limit_flag(effect), DEFAULT_LIMITS[effect as usize])
            .value_name("N")
            .value_parser(limit)
            .help(help)
    });
    let mut flags = vec![
        scopes.help(format!(
            "Some of {}; or all",
            keys::known_scopes().join(", ")
        )),
        expires.help("After a time (12h, 90d), at the end of a date or at a time in UTC, or never"),
    ];
    flags.extend(limits);
    flags
}

pub fn any_flag() -> ArgGroup {
    ArgGroup::new("terms")
        .args(flags(false).iter().map(Arg::get_id))
        .multiple(true)
        .required(true)
}

fn limit(typed: &str) -> Result<Option<u32>, &'static str> {
    match typed.trim().replace([',', '_'], "") {
        word if word.eq_ignore_ascii_case("unlimited") => Ok(None),
        number => number
            .parse()
            .map(Some)
            .map_err(|_| "give a whole number up to 4294967295, or unlimited"),
    }
}

fn expiry(typed: &str, now: Moment) -> Result<Option<Moment>, &'static str> {
    let typed = typed.trim().to_lowercase();
    if typed == "never" {
        return Ok(None);
    }
    let (count, unit) = typed.split_at(typed.find(|c: char| !c.is_ascii_digit()).unwrap_or(0));
    let is_named = |name: &&str| {
        [
            Some(unit.trim()),
            unit.trim().strip_suffix('s').filter(|word| word.len() > 1),
        ]
        .contains(&Some(name))
    };
    let length = UNITS
        .iter()
        .find(|(names, _)| names.iter().any(is_named))
        .zip(count.parse::<i64>().ok());
    let after = length.map(|((_, millis), count)| now.plus(count.saturating_mul(*millis)));
    match after.or_else(|| typed.to_uppercase().parse().ok().map(Date::last)) {
        Some(at) if at > now => Ok(Some(at)),
        Some(_) => Err("that has passed already. To end a key now, revoke it"),
        None => {
            Err("give a length such as 30min, 12h, 90d or 1y; a date such as 2030-01-31; or never")
        }
    }
}

pub fn changed(mut terms: Terms, given: &ArgMatches) -> Terms {
    if let Some(lists) = given.get_many::<Vec<String>>("scopes") {
        terms.scopes = crate::text::words::distinct(lists.flatten().cloned());
    }
    terms.expires_at = given
        .get_one("expires")
        .copied()
        .unwrap_or(terms.expires_at);
    for (effect, limit) in Effect::ALL.into_iter().zip(&mut terms.limits) {
        *limit = given
            .get_one(&limit_flag(effect))
            .copied()
            .unwrap_or(*limit);
    }
    terms
}

pub fn described(terms: &Terms) -> String {
    let [reads, writes, runs] = terms
        .limits
        .map(|limit| limit.map_or("unlimited".to_owned(), |limit| limit.to_string()));
    let expiry = terms.expires_at.map_or("no expiry".to_owned(), |at| {
        format!(
            "{} {at}",
            if at > Moment::now() {
                "expires"
            } else {
                "expired"
            }
        )
    });
    format!(
        "{}; {reads} reads, {writes} writes and {runs} runs a day; {expiry}",
        terms.scopes.join(", ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expiry_is_read_as_people_write_it() {
        let read = |typed| {
            expiry(typed, Moment::parse("2026-03-01").unwrap())
                .map(|at| at.map(|at| at.to_string()))
        };
        for (typed, expected) in [
            ("90d", "2026-05-30T00:00:00.000Z"),
            (" 2 Weeks ", "2026-03-15T00:00:00.000Z"),
            ("5s", "2026-03-01T00:00:05.000Z"),
            ("2026-03-01", "2026-03-01T23:59:59.999Z"),
            ("2026-03-02 10:00 UTC", "2026-03-02T10:00:00.000Z"),
        ] {
            assert_eq!(read(typed), Ok(Some(expected.to_owned())));
        }
        for unclear in ["6m", "30", "0d", "2026-02-28", "03/04/2027", ""] {
            assert!(read(unclear).is_err(), "{unclear}");
        }
    }
}
