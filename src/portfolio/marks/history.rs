//! All that was ever recorded for a profile, and which risks that leaves accepted.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Marks, row::RowKind};
use crate::{
    model::generated::{
        enums::{Lapse, MarkOutcome, MarkValue, OptionKind},
        records::{Acceptance, Decision, Mark},
    },
    report::{Acceptances, PlannedStep},
};

impl Marks {
    /// Returns every decision and status, oldest first, each with what has become of it under this plan.
    pub fn history(&self, plan: &[PlannedStep]) -> Vec<Decision> {
        let planned_by_key: HashMap<&String, &PlannedStep> =
            plan.iter().map(|planned| (&planned.key, planned)).collect();
        let of_packages = self
            .rows
            .keys()
            .flat_map(|key| self.history_of(key, planned_by_key.get(key).copied()));
        of_packages
            .sorted_by(|one, other| one.at.cmp(&other.at))
            .collect()
    }

    /// Returns what was recorded for one package, oldest first. `planned` is its step, if the plan has one.
    pub fn history_of(&self, key: &str, planned: Option<&PlannedStep>) -> Vec<Decision> {
        let rows = self.rows.get(key).map_or(&[][..], Vec::as_slice);
        let decision = planned.and_then(|planned| self.decision(planned));
        let status = planned.and_then(|planned| self.status(planned));
        let mut history = Vec::new();
        for (position, row) in rows.iter().enumerate() {
            let Some(mark) = row.mark() else {
                continue;
            };
            let current = if row.kind == RowKind::Decision {
                &decision
            } else {
                &status
            };
            let is_replaced = rows[position + 1..]
                .iter()
                .any(|later| later.kind == row.kind);
            history.push(Decision {
                outcome: outcome(
                    current.as_ref().filter(|current| current.at == mark.at),
                    is_replaced,
                ),
                at: mark.at,
                by: mark.by,
                run_id: mark.run_id,
                value: mark.value,
                until: mark.until,
                note: mark.note,
                pr_url: mark.pr_url,
                package: row.package.clone(),
                title: row.title.clone(),
                finding_ids: row
                    .findings()
                    .into_iter()
                    .filter_map(|finding| finding.ids.into_iter().next())
                    .collect(),
                services: row.services.clone(),
            });
        }
        history
    }

    /// Returns the findings whose latest decision accepts them.
    pub fn acceptances(&self) -> Acceptances {
        let mut acceptances = Acceptances::default();
        for row in self
            .rows
            .values()
            .flatten()
            .filter(|row| row.kind == RowKind::Decision)
        {
            match row.mark() {
                Some(Mark {
                    value: MarkValue::OptionKind(OptionKind::Accept),
                    until: Some(until),
                    by,
                    at,
                    note,
                    ..
                }) => {
                    let terms = Acceptance {
                        by,
                        at,
                        until,
                        reason: note,
                    };
                    acceptances.accept(&row.key, &row.findings(), &row.services, terms);
                }
                _ => acceptances.take_back(&row.key, &row.findings()),
            }
        }
        acceptances
    }
}

/// `as_it_holds` is the mark as its step has it now, if the step does.
fn outcome(as_it_holds: Option<&Mark>, is_replaced: bool) -> MarkOutcome {
    match as_it_holds.map(|mark| mark.value) {
        Some(MarkValue::Lapse(Lapse::Expired)) => MarkOutcome::Expired,
        Some(MarkValue::Lapse(Lapse::StillFound)) => MarkOutcome::StillFound,
        Some(_) => MarkOutcome::Current,
        None if is_replaced => MarkOutcome::Replaced,
        None => MarkOutcome::Past,
    }
}
