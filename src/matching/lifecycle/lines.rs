//! Which of a product's release lines a version is on, and when that line ends.

use nvd_mcp_arguments::Moment;

use crate::model::{
    generated::records::EndOfLife,
    lifecycle::{Lifecycle, ReleaseLine},
};

/// Java's releases up to 8 call themselves 1.8 and the like.
const OLD_JAVA_LINES: std::ops::RangeInclusive<u64> = 5..=8;

/// The release lines of the product that was checked.
pub struct ProductLines {
    pub(super) lifecycle: Lifecycle,
    /// The line, if NVD has it in the product's name, as in `windows_server_2019`.
    pub(super) line_in_name: Option<usize>,
}

impl From<Lifecycle> for ProductLines {
    fn from(lifecycle: Lifecycle) -> Self {
        Self {
            lifecycle,
            line_in_name: None,
        }
    }
}

/// Returns the numbers that a version starts with. Letters end them, so `1.1.1k` is 1, 1, 1.
fn leading_numbers(version: &str) -> Vec<u64> {
    let mut numbers = Vec::new();
    for part in version.trim_start_matches(['v', 'V']).split('.') {
        let digits = part
            .find(|c: char| !c.is_ascii_digit())
            .unwrap_or(part.len());
        numbers.extend(part[..digits].parse::<u64>());
        if digits == 0 || digits < part.len() {
            break;
        }
    }
    numbers
}

/// Returns the numbers of a line's name, or `None` if it has anything else, as `11-24h2-e` does.
fn numbers_of(line: &ReleaseLine) -> Option<Vec<u64>> {
    line.name.split('.').map(|part| part.parse().ok()).collect()
}

impl ProductLines {
    /// Says when the line of `version` ends, or returns `None` if that line is not known.
    pub fn end_of_life(&self, version: Option<&str>, now: Moment) -> Option<EndOfLife> {
        if let Some(position) = self.line_in_name {
            return Some(self.describe(position, now));
        }
        let numbers = leading_numbers(version?);
        let position = self.line_of(&numbers).or_else(|| match numbers[..] {
            [1, line, ..] if OLD_JAVA_LINES.contains(&line) && self.is_java() => {
                self.line_of(&[line])
            }
            _ => None,
        });
        match position {
            Some(position) => Some(self.describe(position, now)),
            None => self.before_first_line(&numbers, now),
        }
    }

    /// Says that the line of `version` has ended, or returns `None` if that is not known to be so.
    pub fn ended(&self, version: &str, now: Moment) -> Option<EndOfLife> {
        self.end_of_life(Some(version), now).filter(|end| end.ended)
    }

    /// Returns whether `version` is no more than the name of a line.
    pub fn is_whole_line(&self, version: &str) -> bool {
        let mut lines = self.lifecycle.releases.iter();
        self.line_in_name.is_none() && lines.any(|line| line.name == version)
    }

    fn is_java(&self) -> bool {
        self.lifecycle.name.contains("jdk") || self.lifecycle.name.contains("temurin")
    }

    fn numbered_lines(&self) -> impl Iterator<Item = (usize, Vec<u64>)> {
        let lines = self.lifecycle.releases.iter().enumerate();
        lines.filter_map(|(position, line)| Some((position, numbers_of(line)?)))
    }

    /// Returns the position of the line that the version starts with. Log4j has the lines 2 and
    /// 2.12, and then the longer counts.
    fn line_of(&self, version: &[u64]) -> Option<usize> {
        let lines = self.numbered_lines();
        let fitting = lines.filter(|(_, numbers)| version.starts_with(numbers));
        let (position, _) = fitting.max_by_key(|(_, numbers)| numbers.len())?;
        Some(position)
    }

    /// A version from before the oldest listed line has ended if that line has.
    fn before_first_line(&self, version: &[u64], now: Moment) -> Option<EndOfLife> {
        let (position, first) = self.numbered_lines().min_by(|a, b| a.1.cmp(&b.1))?;
        // The numbers of a build say nothing about lines that are named for their years.
        let is_year = |numbers: &[u64]| numbers.first().is_some_and(|&number| number > 1900);
        let is_older = version < &first[..] && !first.starts_with(version);
        let first_line = self.describe(position, now);
        (is_older && is_year(version) == is_year(&first) && first_line.ended).then(|| EndOfLife {
            line: format!("before {}", first_line.line),
            date: None,
            extended: None,
            ..first_line
        })
    }

    fn describe(&self, position: usize, now: Moment) -> EndOfLife {
        let line = &self.lifecycle.releases[position];
        let as_day =
            |date: &Option<String>| date.as_deref().and_then(Moment::parse).map(Moment::day);
        EndOfLife {
            product: self.lifecycle.label.clone(),
            line: line.name.clone(),
            ended: line.has_ended(now),
            date: as_day(&line.eol_from),
            extended: as_day(&line.eoes_from),
            oldest_supported: self.oldest_supported_from(position, now),
        }
    }

    /// Names the oldest supported line that is not older than the one at `position`.
    fn oldest_supported_from(&self, position: usize, now: Moment) -> Option<String> {
        let lines = &self.lifecycle.releases;
        let found = match numbers_of(&lines[position]) {
            Some(own) => {
                let is_not_older = |other: &[u64]| other >= &own[..] || own.starts_with(other);
                self.numbered_lines()
                    .filter(|(each, numbers)| is_not_older(numbers) && !lines[*each].has_ended(now))
                    .min_by(|a, b| a.1.cmp(&b.1))
                    .map(|(each, _)| &lines[each])
            }
            None => lines[..=position].iter().rfind(|line| !line.has_ended(now)),
        };
        found.map(|line| line.name.clone())
    }
}

impl EndOfLife {
    /// Says in a sentence when a supported line will end, if that is known.
    pub fn describe_coming_end(&self) -> Option<String> {
        let Self { product, line, .. } = self;
        let date = self.date.as_ref().filter(|_| !self.ended)?;
        Some(format!(
            "{product} {line} reaches its end of life on {date}."
        ))
    }

    /// Says that the line has ended, and where to go, without a full stop.
    pub fn describe_end(&self) -> String {
        let Self { product, line, .. } = self;
        let mut text = format!("{product} {line} has reached its end of life");
        if let Some(date) = &self.date {
            text += &format!(" ({date})");
        }
        if let Some(supported) = &self.oldest_supported {
            text += &format!(", and the oldest supported line is {supported}");
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each line is its name and its end, which is a day, `yes` or `no`.
    fn product(name: &str, lines: &str) -> Lifecycle {
        let releases = lines.split(", ").map(|line| {
            let (name, end) = line.split_once(' ').unwrap();
            json!({"name": name, "isEol": end == "yes", "eolFrom": end.contains('-').then_some(end)})
        });
        let releases = Vec::from_iter(releases);
        let whole = json!({"name": name, "label": name, "identifiers": [], "releases": releases});
        serde_json::from_value(whole).unwrap()
    }

    #[track_caller]
    fn check(name: &str, lines: &str, cases: &[(&str, &str)]) {
        let lines = ProductLines::from(product(name, lines));
        let now = Moment::parse("2025-01-01").unwrap();
        for (version, expected) in cases {
            let found = lines.end_of_life(Some(version), now).map(|end| {
                let supported = end.oldest_supported.unwrap_or_default();
                format!("{}|{}|{supported}", end.line, end.ended)
            });
            assert_eq!(found.unwrap_or_default(), *expected, "{version}");
        }
    }

    #[test]
    fn a_version_is_on_the_line_whose_whole_numbers_it_starts_with() {
        check(
            "anvil",
            "3.11 no, 3.10 2026-01-01, 3.2 2025-01-01, 3.1 yes, 1.1.1 2020-01-01",
            &[
                ("3.10.4", "3.10|false|3.10"),
                ("v3.1", "3.1|true|3.10"),
                ("3.2.0-rc1", "3.2|true|3.10"),
                ("1.1.1k", "1.1.1|true|3.10"),
                ("0.9.8", "before 1.1.1|true|3.10"),
                ("3", ""),
                ("1", ""),
                ("3.12.0", ""),
                ("latest", ""),
            ],
        );
    }

    #[test]
    fn a_branch_of_a_line_counts_before_the_line() {
        let cases = [("2.12.1", "2.12|true|2"), ("2.14.1", "2|false|2")];
        check("anvil", "2 no, 2.12 yes, 1 yes", &cases);
    }

    #[test]
    fn an_older_line_with_long_support_is_not_offered() {
        check("anvil", "22 no, 21 yes, 20 no", &[("21.1", "21|true|22")]);
    }

    #[test]
    fn only_java_has_the_line_second_in_its_old_versions() {
        let lines = "17 no, 8 no, 7 yes";
        check("oracle-jdk", lines, &[("1.8.0_292", "8|false|8")]);
        check("anvil", lines, &[("1.8.0", "before 7|true|8")]);
    }
}
