//! Rules across the parameters of one group.

use crate::{Argument, DAY_MS, Group, Rejection, RejectionCode, Rule, Window};

pub(crate) struct Given<'a> {
    pub group: &'a Group,
    /// The group's own name, empty at the top level.
    pub place: &'a str,
    pub values: &'a mut [Option<Argument>],
}

pub(crate) fn path(place: &str, name: &str) -> String {
    if place.is_empty() {
        name.to_owned()
    } else {
        format!("{place}.{name}")
    }
}

impl Given<'_> {
    fn name(&self, index: usize) -> String {
        path(self.place, self.group.params[index].name)
    }

    fn names(&self, indexes: &[usize]) -> String {
        indexes
            .iter()
            .map(|&index| self.name(index))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// A false flag asks for nothing, so it counts as left out.
    fn has(&self, index: usize) -> bool {
        !matches!(self.values[index], None | Some(Argument::Boolean(false)))
    }

    fn count(&self, indexes: &[usize]) -> usize {
        indexes.iter().filter(|&&index| self.has(index)).count()
    }

    pub fn obeys(&mut self, rule: &Rule, settings: &[u64]) -> Result<(), Rejection> {
        let (blamed, message) = match *rule {
            Rule::Needs { param, other } if self.has(param) && !self.has(other) => {
                let (name, other) = (self.name(param), self.name(other));
                (
                    param,
                    format!("{name} needs {other}. Add {other}, or leave {name} out."),
                )
            }
            Rule::Excludes { param, other } if self.has(param) && self.has(other) => (
                param,
                format!(
                    "{} cannot be combined with {}. Send one of them.",
                    self.name(param),
                    self.name(other)
                ),
            ),
            Rule::AtLeastOne(params) if self.count(params) == 0 => (
                params[0],
                format!("Send at least one of {}.", self.names(params)),
            ),
            Rule::ExactlyOne(params) if self.count(params) != 1 => (
                params[0],
                format!("Send exactly one of {}.", self.names(params)),
            ),
            Rule::Window {
                start,
                end,
                max_days,
            } => return self.window(start, end, max_days.under(settings)),
            Rule::Cvss {
                version,
                severity,
                vector,
            } => return self.cvss(version, severity, vector),
            _ => return Ok(()),
        };
        Err(Rejection::invalid(&self.name(blamed), message))
    }

    fn window(&self, start: usize, end: usize, max_days: u64) -> Result<(), Rejection> {
        let (Some(Argument::Date(first)), Some(Argument::Date(last))) =
            (&self.values[start], &self.values[end])
        else {
            return Ok(());
        };
        let (start, end) = (self.name(start), self.name(end));
        let field = if self.place.is_empty() {
            format!("{start}/{end}")
        } else {
            self.place.to_owned()
        };
        let Ok(span) = u64::try_from(Window::between(*first, *last).span_ms()) else {
            return Err(Rejection::invalid(
                &field,
                format!("{end} is before {start}. Swap them."),
            ));
        };
        let days = span.div_ceil(DAY_MS as u64);
        if days <= max_days {
            return Ok(());
        }
        let hint = if last.has_time() {
            ""
        } else {
            " (an end without a time counts as a whole day)"
        };
        let message = format!(
            "{field} spans {days} days{hint}; the limit is {max_days}. Narrow it, or ask in several windows."
        );
        let rejection = Rejection::invalid(&field, message)
            .with("maxDays", max_days)
            .with("requestedDays", days);
        Err(Rejection {
            code: RejectionCode::RangeTooLarge,
            ..rejection
        })
    }

    /// NVD would answer a vector of another version with "no results".
    fn cvss(&mut self, version: usize, severity: usize, vector: usize) -> Result<(), Rejection> {
        let Some(Argument::Text(chosen)) = &self.values[version] else {
            return Ok(());
        };
        let major = chosen.chars().next();
        let is_version_2 = major == Some('2');
        if is_version_2
            && matches!(&self.values[severity], Some(Argument::Text(band)) if band == "CRITICAL")
        {
            let message = format!(
                "CVSS 2 has no CRITICAL band. Use HIGH, or another {}.",
                self.name(version)
            );
            return Err(Rejection::invalid(&self.name(severity), message));
        }
        let Some(Argument::CvssVector(metrics)) = &mut self.values[vector] else {
            return Ok(());
        };
        if is_version_2 {
            metrics.spell_for_version_2();
        }
        match metrics.major_version() {
            Some(named) if Some(named) != major => {
                let (vector, version) = (self.name(vector), self.name(version));
                Err(Rejection::invalid(
                    &vector,
                    format!("{vector} is a CVSS {named} vector. Set {version} to \"{named}\"."),
                ))
            }
            _ => Ok(()),
        }
    }
}
