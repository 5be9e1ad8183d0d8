//! `--fail-on` and the flags that go with it, for `scan` and `check`. They choose a [`Policy`].

use std::process::ExitCode;

use clap::Args;
use strum::VariantArray;

use super::values::one_of;
use crate::{
    host::progress::Progress::Terminal,
    model::Gap,
    report::policy::{Level, Policy},
};

const DEFAULT_MAX_AGE_DAYS: u32 = 7;

#[derive(Args)]
pub struct GateFlags {
    /// Fail on a finding of this severity or above or without one, or on one that is in KEV, is urgent or has
    /// a public exploit. Also fail on anything unchecked, and on old data
    #[arg(long, value_name = "LEVEL", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = one_of(Level::ALL, Level::name))]
    fail_on: Vec<Level>,

    /// Do not fail on a finding that has no severity
    #[arg(long)]
    allow_unscored: bool,

    /// Do not fail on what was not checked for these reasons, or for any
    #[arg(long, value_name = "REASON", value_delimiter = ',', ignore_case = true)]
    #[arg(num_args = 0..=1, require_equals = true)]
    #[arg(value_parser = one_of(Gap::VARIANTS.iter().copied(), <&str>::from))]
    allow_unchecked: Option<Vec<Gap>>,

    #[arg(long, value_name = "DAYS|unlimited", value_parser = parse_max_age)]
    #[arg(help = format!(
        "Fail on data that is older than this. With --fail-on, it is {DEFAULT_MAX_AGE_DAYS} unless \
         given"
    ))]
    max_data_age: Option<MaxAge>,
}

/// A value of `--max-data-age`.
#[derive(Clone, Copy)]
enum MaxAge {
    Days(u32),
    Unlimited,
}

#[derive(Debug, thiserror::Error)]
#[error("give a whole number of days, or unlimited")]
struct InvalidMaxAge;

fn parse_max_age(typed: &str) -> Result<MaxAge, InvalidMaxAge> {
    let typed = typed.trim().to_lowercase();
    if typed == "unlimited" {
        return Ok(MaxAge::Unlimited);
    }
    let days = typed.trim_end_matches('d').parse();
    days.map(MaxAge::Days).map_err(|_| InvalidMaxAge)
}

impl GateFlags {
    /// Takes the threshold of a policy file, unless `--fail-on` gives one.
    pub fn fall_back_on(&mut self, levels: impl Iterator<Item = Level>) {
        if self.fail_on.is_empty() {
            self.fail_on.extend(levels);
        }
    }

    /// Returns the policy that the flags ask for. Without `--fail-on`, it lets every gap pass.
    pub fn policy(&self) -> Policy {
        let mut policy = self.policy_failing_on_gaps();
        if self.fail_on.is_empty() {
            policy.allowed_gaps = Gap::VARIANTS.to_vec();
        }
        policy
    }

    /// Returns the policy that the flags ask for, in which gaps fail even without `--fail-on`.
    pub fn policy_failing_on_gaps(&self) -> Policy {
        let allowed_gaps = match self.allow_unchecked.as_deref() {
            None => &[],
            // The bare flag allows every reason.
            Some([]) => Gap::VARIANTS,
            Some(reasons) => reasons,
        };
        let max_age_days = match self.max_data_age {
            Some(MaxAge::Days(days)) => Some(days),
            Some(MaxAge::Unlimited) => None,
            None if self.fail_on.is_empty() => None,
            None => Some(DEFAULT_MAX_AGE_DAYS),
        };
        Policy {
            // Severities are ordered from the worst, so the greatest is the mildest.
            threshold: self.fail_on.iter().filter_map(Level::severity).max(),
            fails_on_exploited: self.fail_on.contains(&Level::KnownExploited),
            fails_on_urgent: self.fail_on.contains(&Level::Urgent),
            fails_on_exploit: self.fail_on.contains(&Level::Exploit),
            allows_unscored: self.allow_unscored,
            allowed_gaps: allowed_gaps.to_vec(),
            max_age_days,
        }
    }
}

/// Prints each of `failures` on stderr. Returns a failing code if there are any, and otherwise
/// `printed`, which is the code that printing the answer gave.
pub fn conclude(printed: ExitCode, failures: &[impl ToString]) -> ExitCode {
    for failure in failures {
        Terminal.fail(&failure.to_string());
    }
    if failures.is_empty() {
        printed
    } else {
        ExitCode::FAILURE
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;
    use crate::model::Severity;

    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        gate: GateFlags,
    }

    fn policy(flags: &str) -> Policy {
        let words = ["scan"].into_iter().chain(flags.split_whitespace());
        Command::try_parse_from(words).unwrap().gate.policy()
    }

    #[test]
    fn the_mildest_severity_given_is_the_threshold() {
        for (flags, expected) in [
            ("--fail-on kev", None),
            ("--fail-on HIGH,kev", Some(Severity::High)),
            ("--fail-on low --fail-on critical", Some(Severity::Low)),
        ] {
            assert_eq!(policy(flags).threshold, expected, "{flags}");
        }
    }

    #[test]
    fn fail_on_also_fails_on_gaps_and_old_data_unless_they_are_accepted() {
        let all = Gap::VARIANTS;
        for (flags, allowed_gaps, max_age_days) in [
            ("", all, None),
            ("--max-data-age 3d", all, Some(3)),
            ("--fail-on kev", &[], Some(7)),
            ("--fail-on low --max-data-age unlimited", &[], None),
            ("--fail-on low --allow-unchecked", all, Some(7)),
            (
                "--fail-on low --allow-unchecked=No_Version",
                &[Gap::NoVersion],
                Some(7),
            ),
        ] {
            let policy = policy(flags);
            assert_eq!(policy.allowed_gaps, allowed_gaps, "{flags}");
            assert_eq!(policy.max_age_days, max_age_days, "{flags}");
        }
    }
}
