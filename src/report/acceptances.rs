//! The risks that a portfolio has accepted, and which findings of a report each covers.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use nvd_mcp_arguments::Moment;

use super::{Exposure, FindingIdentity, review::EXCEPTED};
use crate::model::generated::records::{Acceptance, Suppression};

/// One decision to accept the risk of a step.
struct Decided {
    terms: Acceptance,
    until: Moment,
    /// The services that the step had then.
    services: HashSet<String>,
    /// The same decision, for the formats that have a place only for exceptions.
    exception: Suppression,
}

/// What the latest decision about one finding is, if that accepted it.
#[derive(Clone)]
pub struct AcceptedFinding {
    decided: Rc<Decided>,
    /// Whether it was accepted as a finding in KEV.
    pub kev: bool,
}

/// The accepted findings of a profile, also those whose acceptance has ended.
#[derive(Default)]
pub struct Acceptances {
    /// The outer key is that of a step, and the inner one is any of a finding's ids.
    by_step: HashMap<String, HashMap<String, AcceptedFinding>>,
}

impl Acceptance {
    /// Returns it as an exception, which it is to a gate.
    pub fn as_exception(&self) -> Suppression {
        Suppression {
            source: "the portfolio".to_owned(),
            status: EXCEPTED.to_owned(),
            reason: match &self.reason {
                Some(reason) => format!("Accepted by {}: {reason}", self.by),
                None => format!("Accepted by {}.", self.by),
            },
            expires: Moment::parse(&self.until).map(|until| until.plus(1).day()),
        }
    }
}

impl AcceptedFinding {
    pub fn terms(&self) -> &Acceptance {
        &self.decided.terms
    }

    pub fn until(&self) -> Moment {
        self.decided.until
    }

    pub fn exception(&self) -> &Suppression {
        &self.decided.exception
    }
}

impl Acceptances {
    /// Notes that the findings of a step were accepted in these services. Decisions are to be noted oldest first.
    pub fn accept(
        &mut self,
        step_key: &str,
        findings: &[FindingIdentity],
        services: &[String],
        terms: Acceptance,
    ) {
        let decided = Rc::new(Decided {
            // A time that cannot be read has passed.
            until: Moment::parse(&terms.until).unwrap_or_default(),
            services: services.iter().cloned().collect(),
            exception: terms.as_exception(),
            terms,
        });
        let by_id = self.by_step.entry(step_key.to_owned()).or_default();
        for finding in findings {
            let accepted = AcceptedFinding {
                decided: decided.clone(),
                kev: finding.kev,
            };
            by_id.extend(finding.ids.iter().map(|id| (id.clone(), accepted.clone())));
        }
    }

    /// Notes that something else was decided about these findings of a step.
    pub fn take_back(&mut self, step_key: &str, findings: &[FindingIdentity]) {
        if let Some(by_id) = self.by_step.get_mut(step_key) {
            for id in findings.iter().flat_map(|finding| &finding.ids) {
                by_id.remove(id);
            }
        }
    }

    /// Returns the acceptance that was made for this exposure, which may have ended. None holds in a service that
    /// came later, or for a finding that has entered KEV since.
    pub fn of(&self, exposure: &Exposure) -> Option<&AcceptedFinding> {
        let by_id = self.by_step.get(&*exposure.package.step_key())?;
        let finding = &exposure.flaw.finding;
        let candidates = finding
            .ids
            .iter()
            .chain([&finding.id])
            .filter_map(|id| by_id.get(id));
        let latest = candidates.max_by_key(|accepted| &accepted.terms().at)?;
        let is_covered = latest.decided.services.contains(&exposure.service.name)
            && (latest.kev || !finding.kev);
        (is_covered && exposure.counts()).then_some(latest)
    }
}
