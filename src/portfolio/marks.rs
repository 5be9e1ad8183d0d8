//! Decisions and statuses, and how they carry over to later runs.

use std::collections::{BTreeMap, HashMap, HashSet};

use nvd_mcp_arguments::Moment;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{
    Desk, damaged,
    runs::{Run, RunId},
};
use crate::{
    model::{
        Gap,
        error::ToolError,
        generated::records::{Mark, PlanSummary, RecordedStep, Step},
    },
    report::{Identity, Planned, Report, Service},
    text::words::some,
};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Decision,
    Status,
    /// A run found the package fixed, which ends its status.
    Cleared,
}

/// A row of `marks`, so a new field needs a default.
#[derive(Serialize, Deserialize)]
struct Stored {
    kind: Kind,
    /// This and the next five are of the step as it was.
    key: String,
    title: String,
    package: String,
    findings: Vec<Identity>,
    services: Vec<String>,
    versions: Vec<String>,
    mark: Mark,
}

/// Those made on one run or before it. By their package's key, oldest first.
pub struct Marks {
    run: RunId,
    stored: BTreeMap<String, Vec<Stored>>,
}

impl Stored {
    /// `None` if it shares no finding with the step, which is then another piece of work.
    fn as_of(&self, planned: &Planned, run: RunId) -> Option<Mark> {
        let was_exploited: HashMap<&String, bool> = self
            .findings
            .iter()
            .flat_map(|finding| finding.ids.iter().map(|id| (id, finding.kev)))
            .collect();
        let then = |finding: &Identity| {
            finding
                .ids
                .iter()
                .filter_map(|id| was_exploited.get(id).copied())
                .max()
        };
        planned.findings.iter().find_map(then)?;
        // A merge that has moved every version is done, even if the next upgrade is due.
        (self.mark.value != "merged"
            || planned
                .step
                .upgrades
                .iter()
                .any(|upgrade| self.versions.contains(&upgrade.from)))
        .then_some(())?;
        let known: HashSet<&String> = self.services.iter().collect();
        let added = planned
            .step
            .services
            .iter()
            .filter(|service| !known.contains(service));
        let new = planned.findings.iter().filter(|finding| {
            then(finding).is_none_or(|was_exploited| finding.kev && !was_exploited)
        });
        Some(Mark {
            option: planned
                .step
                .options
                .iter()
                .find(|option| option.kind == self.mark.value)
                .map(|option| option.number),
            carried_over: self.mark.run_id != run.to_string(),
            new_findings: Some(Vec::from_iter(new.map(|finding| finding.ids[0].clone())))
                .filter(|ids| !ids.is_empty()),
            new_services: Some(Vec::from_iter(added.cloned())).filter(|names| !names.is_empty()),
            ..self.mark.clone()
        })
    }
}

impl Mark {
    /// What the step has that it lacked when this was recorded.
    fn news(&self) -> Option<String> {
        let news: Vec<String> = self
            .new_findings
            .iter()
            .chain(&self.new_services)
            .flatten()
            .cloned()
            .collect();
        (!news.is_empty()).then(|| some(&news))
    }
}

impl Marks {
    pub fn read(desk: &Desk, run: &Run) -> Result<Self, ToolError> {
        let sql = "SELECT json FROM marks JOIN runs ON run = runs.id WHERE profile = ? AND run <= ? ORDER BY marks.id";
        let mut marks = Self {
            run: run.id,
            stored: BTreeMap::new(),
        };
        for json in desk
            .state
            .prepare_cached(sql)?
            .query_map([run.profile.id, run.id.0], |row| row.get::<_, String>(0))?
        {
            let stored: Stored = serde_json::from_str(&json?).map_err(damaged)?;
            marks
                .stored
                .entry(stored.key.clone())
                .or_default()
                .push(stored);
        }
        Ok(marks)
    }

    fn latest(&self, kind: Kind, planned: &Planned) -> Option<Mark> {
        let current = self
            .stored
            .get(&planned.key)?
            .iter()
            .rev()
            .take_while(|stored| kind == Kind::Decision || stored.kind != Kind::Cleared);
        let mut own = current.filter(|stored| stored.kind == kind);
        // An older status would not come back when a newer one no longer fits.
        if kind == Kind::Status {
            own.next()?.as_of(planned, self.run)
        } else {
            own.find_map(|stored| stored.as_of(planned, self.run))
        }
    }

    /// The step with what has been recorded for it, and what follows from that.
    pub fn apply(&self, planned: &Planned) -> Step {
        let [decision, status] =
            [Kind::Decision, Kind::Status].map(|kind| self.latest(kind, planned));
        let is = |mark: &Option<Mark>, value: &str| {
            mark.as_ref().filter(|mark| mark.value == value).cloned()
        };
        let accepted = is(&decision, crate::report::ACCEPT).filter(|accepted| {
            status
                .as_ref()
                .is_none_or(|status| status.at <= accepted.at)
        });
        let (merged, set_aside) = (is(&status, "merged"), accepted.or(is(&status, "skipped")));
        let is_decided = decision.as_ref().is_some_and(|mark| {
            mark.option.is_some() && (mark.value != crate::report::ACCEPT || mark.news().is_none())
        });
        let step = planned.step_under(decision.as_ref().map(|mark| mark.value.as_str()));
        let needs_decision = step.needs_decision && !is_decided;
        let blocked_by = [
            merged
                .as_ref()
                .filter(|mark| mark.carried_over)
                .map(|mark| {
                    format!(
                        "It was marked merged on {}, but this run still finds it.",
                        mark.run_id
                    )
                }),
            set_aside
                .as_ref()
                .and_then(Mark::news)
                .map(|news| format!("It was set aside, but this is new since: {news}.")),
            needs_decision.then(|| "It needs a decision among its options.".to_owned()),
            step.upgrades
                .iter()
                .all(|upgrade| upgrade.to.is_none())
                .then(|| "No version fixes it.".to_owned()),
            (!step.held_by.is_empty()).then(|| {
                format!(
                    "It comes with {}, which may hold it back.",
                    some(&step.held_by)
                )
            }),
        ];
        let is_closed = merged.is_some_and(|mark| !mark.carried_over)
            || set_aside.is_some_and(|mark| mark.news().is_none());
        Step {
            needs_decision,
            decision,
            status,
            open: !is_closed,
            blocked_by: blocked_by.into_iter().flatten().collect(),
            ..step
        }
    }

    /// In the plan's order, and then those that it no longer has.
    pub fn recorded(&self, plan: &[Planned]) -> Vec<RecordedStep> {
        let (mut recorded, mut gone) = (Vec::new(), BTreeMap::from_iter(&self.stored));
        for planned in plan
            .iter()
            .filter(|planned| self.stored.contains_key(&planned.key))
        {
            let Step {
                rank,
                title,
                package,
                decision,
                status,
                ..
            } = self.apply(planned);
            if decision.is_some() || status.is_some() {
                gone.remove(&planned.key);
                recorded.push(RecordedStep {
                    rank: Some(rank),
                    title,
                    package,
                    decision,
                    status,
                });
            }
        }
        recorded.extend(gone.values().filter_map(|all| {
            let last = |kind| {
                all.iter()
                    .rfind(|stored| stored.kind == kind)
                    .map(|stored| Mark {
                        carried_over: true,
                        ..stored.mark.clone()
                    })
            };
            let Stored { title, package, .. } = all.last()?;
            Some(RecordedStep {
                rank: None,
                title: title.clone(),
                package: package.clone(),
                decision: last(Kind::Decision),
                status: last(Kind::Status),
            })
        }));
        recorded
    }
}

impl Step {
    pub fn is_under_way(&self) -> bool {
        self.open
            && self
                .status
                .as_ref()
                .is_some_and(|mark| matches!(mark.value.as_str(), "in_progress" | "pr_opened"))
    }
}

impl From<&[Step]> for PlanSummary {
    fn from(steps: &[Step]) -> Self {
        let count =
            |holds: &dyn Fn(&Step) -> bool| steps.iter().filter(|step| holds(step)).count() as u64;
        let is_merged = |step: &Step| {
            step.status
                .as_ref()
                .is_some_and(|mark| mark.value == "merged")
        };
        Self {
            total_steps: steps.len() as u64,
            open: count(&|step| step.open),
            needing_decision: count(&|step| step.open && step.needs_decision),
            under_way: count(&Step::is_under_way),
            merged: count(&|step| !step.open && is_merged(step)),
            set_aside: count(&|step| !step.open && !is_merged(step)),
        }
    }
}

impl Desk<'_> {
    fn add_mark(&self, run: RunId, stored: &Stored) -> Result<(), ToolError> {
        let json = serde_json::to_string(stored).map_err(damaged)?;
        Ok(self
            .state
            .execute(
                "INSERT INTO marks VALUES (NULL, ?, ?)",
                params![run.0, json],
            )
            .map(drop)?)
    }

    /// So that a package which comes back is not taken to be under way. A run with gaps proves no fix.
    pub(super) fn end_statuses_of_fixed(
        &self,
        run: &Run,
        report: &Report,
    ) -> Result<(), ToolError> {
        let unchecked = report
            .packages
            .iter()
            .filter(|package| package.gap.is_some())
            .map(|package| &package.key);
        let not_fixed: HashSet<&String> = report
            .steps
            .iter()
            .map(|planned| &planned.key)
            .chain(unchecked)
            .collect();
        // Its lock file may have given way to a file that is not read.
        let is_partly_read = |service: &&Service| {
            let mut gaps = service
                .uses
                .iter()
                .filter_map(|used| report.packages[used.package].gap.as_ref());
            gaps.any(|(gap, _)| *gap == Gap::UnsupportedFile)
        };
        let partly_read: HashSet<&String> = report
            .services
            .iter()
            .filter(is_partly_read)
            .map(|service| &service.name)
            .collect();
        let last = Marks::read(self, run)?
            .stored
            .into_values()
            .filter_map(|mut all| all.pop());
        let mut fixed = last.filter(|last| {
            last.kind != Kind::Cleared
                && !not_fixed.contains(&last.key)
                && report.problems().next().is_none()
                && !last
                    .services
                    .iter()
                    .any(|service| partly_read.contains(service))
        });
        fixed.try_for_each(|last| {
            self.add_mark(
                run.id,
                &Stored {
                    kind: Kind::Cleared,
                    mark: Mark::default(),
                    ..last
                },
            )
        })
    }

    /// `said` has the value, who says it, and any note or URL. False if that was on record already.
    pub fn mark(
        &self,
        run: &Run,
        planned: &Planned,
        kind: Kind,
        said: Mark,
    ) -> Result<bool, ToolError> {
        self.atomically(|| {
            let held = Marks::read(self, run)?.latest(kind, planned);
            let pr_url = said
                .pr_url
                .clone()
                .or(held.as_ref().and_then(|held| held.pr_url.clone()));
            // On a later run, "merged" is news: it says that another change has gone in.
            let is_same = |held: &Mark| {
                (&held.value, &held.pr_url, held.news()) == (&said.value, &pr_url, None)
                    && (said.note.is_none() || said.note == held.note)
                    && !(held.carried_over && held.value == "merged")
            };
            if held.as_ref().is_some_and(is_same) {
                return Ok(false);
            }
            let (step, event) = (
                &planned.step,
                if kind == Kind::Decision {
                    "decision_recorded"
                } else {
                    "status_set"
                },
            );
            self.announce(
                run.id,
                event,
                Some(step.rank),
                &said.by,
                &format!("{}: {}", step.title, said.value),
            )?;
            let mark = Mark {
                pr_url,
                at: Moment::now().to_string(),
                run_id: run.id.to_string(),
                ..said
            };
            let (key, title, package) = (
                planned.key.clone(),
                step.title.clone(),
                step.package.clone(),
            );
            let (findings, services) = (planned.findings.clone(), step.services.clone());
            let versions = step
                .upgrades
                .iter()
                .map(|upgrade| upgrade.from.clone())
                .collect();
            self.add_mark(
                run.id,
                &Stored {
                    kind,
                    key,
                    title,
                    package,
                    findings,
                    services,
                    versions,
                    mark,
                },
            )?;
            Ok(true)
        })
    }
}
