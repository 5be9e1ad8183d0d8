//! The flags that hide findings, and the count of what they have hidden.

use serde::Serialize;

use crate::{
    model::{Severity, generated::records::Tally},
    report::{Exposure, Report, policy::Policy},
    text::words::counted,
};

pub struct Filters {
    pub hides_development: bool,
    pub hides_unfixed: bool,
    pub min_severity: Option<Severity>,
}

/// What is not in the report. A finding is counted under the first flag that hides it.
#[derive(Default, Serialize)]
pub struct Hidden {
    no_dev: Tally,
    /// How many unchecked components `--no-dev` has hidden.
    no_dev_unchecked: usize,
    only_fixed: Tally,
    min_severity: Tally,
    pub excluded_paths: Vec<String>,
}

impl Filters {
    pub(super) fn apply(&self, report: &mut Report, policy: &Policy) -> Hidden {
        let has_kev = report.kev_as_of.is_some();
        let is_too_mild = |exposure: &Exposure| {
            let finding = &exposure.flaw.finding;
            // Severities are ordered from the worst. One that is not known may be the worst.
            self.min_severity
                .is_some_and(|least| finding.severity > least)
                && finding.severity != Severity::Unscored
                && !(exposure.counts() && policy.fails_on(finding.into(), has_kev))
        };
        let mut hidden = Hidden {
            no_dev: hide(report, |exposure| {
                self.hides_development && exposure.used.is_for_development
            }),
            only_fixed: hide(report, |exposure| {
                self.hides_unfixed && exposure.flaw.finding.fixed_in.is_none()
            }),
            min_severity: hide(report, is_too_mild),
            ..Hidden::default()
        };
        for service in report
            .services
            .iter_mut()
            .filter(|_| self.hides_development)
        {
            let gaps = service.uses.extract_if(.., |used| {
                let package = &report.packages[used.package];
                used.is_for_development
                    && package.unchecked.is_some()
                    && used.hidden.len() == package.flaws.len()
            });
            hidden.no_dev_unchecked += gaps.count();
        }
        hidden
    }
}

/// Hides the open exposures for which `is_unwanted` holds, and counts them. Malware is never hidden: it has no
/// fix, and it runs wherever it is installed.
fn hide(report: &mut Report, is_unwanted: impl Fn(&Exposure) -> bool) -> Tally {
    let is_hidden = |exposure: &Exposure| {
        !exposure.is_suppressed() && !exposure.flaw.is_malware() && is_unwanted(exposure)
    };
    let hidden = report
        .placed_exposures()
        .filter(|(_, exposure)| is_hidden(exposure));
    let (places, exposures): (Vec<_>, Vec<_>) = hidden
        .map(|(place, exposure)| ((place, exposure.flaw_index), exposure))
        .unzip();
    let tally = exposures.into_iter().collect();
    for (place, flaw_index) in places {
        report.use_at(place).hidden.insert(flaw_index);
    }
    tally
}

impl Hidden {
    pub(super) fn sentences(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        for (flag, tally) in [
            ("--no-dev", &self.no_dev),
            ("--only-fixed", &self.only_fixed),
            ("--min-severity", &self.min_severity),
        ] {
            let count = tally.findings + tally.informational;
            if count > 0 {
                sentences.push(format!(
                    "Hidden by {flag}: {}, of which {} exploited and {} critical.",
                    counted(count, "finding"),
                    tally.kev,
                    tally.critical
                ));
            }
        }
        if self.no_dev_unchecked > 0 {
            sentences.push(format!(
                "Hidden by --no-dev: {}.",
                counted(self.no_dev_unchecked, "unchecked component")
            ));
        }
        sentences
    }
}
