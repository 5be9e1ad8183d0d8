//! What follows from a step's decision and status: whether it is open, and what blocks it.

use nvd_mcp_arguments::Moment;

use crate::{
    model::generated::{
        enums::{Lapse, MarkValue, OptionKind, StepState},
        records::{Mark, PlanSummary, Step},
    },
    report::PlannedStep,
    text::words::first_few,
};

impl Mark {
    /// Returns the state that was set, if this is a status.
    pub(super) fn state(&self) -> Option<StepState> {
        match self.value {
            MarkValue::StepState(state) => Some(state),
            _ => None,
        }
    }

    /// Returns the kind of option that was chosen, if this is a decision.
    pub(super) fn option_kind(&self) -> Option<OptionKind> {
        match self.value {
            MarkValue::OptionKind(kind) => Some(kind),
            _ => None,
        }
    }

    /// Returns when it ends, if this accepts a risk.
    pub(super) fn acceptance_end(&self) -> Option<Moment> {
        let is_acceptance = self.option_kind() == Some(OptionKind::Accept);
        is_acceptance.then(|| {
            self.until
                .as_deref()
                .and_then(Moment::parse)
                .unwrap_or_default()
        })
    }
}

impl Step {
    fn state(&self) -> Option<StepState> {
        self.status.as_ref()?.state()
    }

    /// Whether the step is open, and somebody is working on it.
    pub fn is_under_way(&self) -> bool {
        let is_started = matches!(
            self.state(),
            Some(StepState::InProgress | StepState::PrOpened)
        );
        self.open && is_started
    }

    /// Whether its decision settles its options. The chosen option must still be on offer, and
    /// accepting a risk does not cover what has come since.
    fn is_decided(&self) -> bool {
        let Some(decision) = &self.decision else {
            return false;
        };
        let is_accepted = decision.option_kind() == Some(OptionKind::Accept);
        let is_outgrown = is_accepted && decision.has_additions();
        decision.option.is_some() && !is_outgrown
    }

    /// Returns the mark by which it was accepted or skipped. A status that was set after the risk
    /// was accepted puts the step back to work, though the risk stays accepted.
    fn set_aside_mark(&self) -> Option<&Mark> {
        let status = self.status.as_ref();
        if let Some(decision) = &self.decision
            && decision.option_kind() == Some(OptionKind::Accept)
            && status.is_none_or(|status| status.at <= decision.at)
        {
            return Some(decision);
        }
        status.filter(|status| status.state() == Some(StepState::Skipped))
    }

    /// Whether it was merged and no run has looked since, or was set aside and has gained nothing since.
    fn is_closed(&self) -> bool {
        self.state() == Some(StepState::Merged)
            || self
                .set_aside_mark()
                .is_some_and(|mark| !mark.has_additions())
    }

    /// Returns a sentence for each thing that has reopened the step, or stands in its way.
    fn blockers(&self) -> Vec<String> {
        let mut blockers = Vec::new();
        for mark in self.decision.iter().chain(&self.status) {
            match mark.value {
                MarkValue::Lapse(Lapse::StillFound) => {
                    blockers.push(format!(
                        "It was marked merged on {}, but this run still finds it.",
                        mark.run_id
                    ));
                }
                MarkValue::Lapse(Lapse::Expired) => blockers.push(mark.describe()),
                _ => {}
            }
        }
        if let Some(set_aside) = self.set_aside_mark()
            && set_aside.has_additions()
        {
            let additions = first_few(&Vec::from_iter(set_aside.additions().cloned()));
            blockers.push(format!(
                "It was set aside, but this is new since: {additions}."
            ));
        }
        if self.needs_decision {
            blockers.push("It needs a decision among its options.".to_owned());
        }
        if self.upgrades.iter().all(|upgrade| upgrade.to.is_none()) {
            blockers.push("No version fixes it.".to_owned());
        }
        if !self.held_by.is_empty() {
            let holders = first_few(&self.held_by);
            blockers.push(format!("It comes with {holders}, which may hold it back."));
        }
        blockers
    }
}

/// Returns the step with these marks, which have been carried over to it, and what follows.
pub(super) fn marked_step(
    planned: &PlannedStep,
    decision: Option<Mark>,
    status: Option<Mark>,
) -> Step {
    let mut step = planned.step_under(decision.as_ref().and_then(Mark::option_kind));
    step.decision = decision;
    step.status = status;
    if step.is_decided() {
        step.needs_decision = false;
    }
    step.open = !step.is_closed();
    step.blocked_by = step.blockers();
    step
}

impl PlanSummary {
    /// Counts the steps of a plan whose marks have been applied.
    pub fn of(steps: &[Step]) -> Self {
        let mut summary = Self {
            total_steps: steps.len() as u64,
            ..Self::default()
        };
        for step in steps {
            if step.open {
                summary.open += 1;
                summary.needing_decision += u64::from(step.needs_decision);
                summary.under_way += u64::from(step.is_under_way());
            } else if step.state() == Some(StepState::Merged) {
                summary.merged += 1;
            } else {
                summary.set_aside += 1;
            }
        }
        summary
    }
}
