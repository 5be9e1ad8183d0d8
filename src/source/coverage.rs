//! What an answer from the mirror says about how complete and how old the mirror is.

use std::time::Duration;

use nvd_mcp_arguments::{DAY_MS, Moment};

use crate::{
    mirror::{Table, TableSummary},
    model::{age::is_in_future, generated::records::MirrorState},
};

/// How much of one of NVD's tables the mirror had when it answered.
pub(super) struct Coverage {
    pub table: Table,
    pub summary: TableSummary,
    /// The age from which the table counts as old.
    pub max_age: Duration,
    /// Whether the mirror is the demo's sample. Every answer from that has a warning of its own, so
    /// it counts as neither old nor partial.
    pub is_sample: bool,
}

impl Coverage {
    /// Returns the time after which the table counts as old.
    pub fn expires_at(&self) -> Moment {
        self.summary.as_of().plus(self.max_age.as_millis() as i64)
    }

    pub fn is_old(&self, now: Moment) -> bool {
        !self.is_sample && now > self.expires_at()
    }

    /// Returns whether the table lacks some of the records that NVD had.
    pub fn is_partial(&self) -> bool {
        !self.is_sample && self.summary.whole.is_none()
    }

    /// Returns a warning if the table is partial, and another if it is old.
    pub fn warnings(&self, now: Moment) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.is_partial() {
            let records = self.summary.records;
            let noun = self.table.noun();
            warnings.push(format!(
                "The mirror is incomplete: this answer covers only the {records} {noun} that were \
                 loaded, so what it lacks may still exist."
            ));
        }
        if self.is_old(now) {
            warnings.push(self.describe_age(now));
        }
        if let Some(command) = self.table.sync_command() {
            for warning in &mut warnings {
                warning.push_str(&format!(" Run `{command}`, or import more."));
            }
        }
        warnings
    }

    fn describe_age(&self, now: Moment) -> String {
        let noun = self.table.noun();
        let as_of = self.summary.stored_time();
        if is_in_future(as_of) {
            return format!(
                "The mirror's age is unknown: its {noun} are dated {as_of}, in the future. Check \
                 the clock."
            );
        }
        let days = now.since(as_of) as f64 / DAY_MS as f64;
        format!(
            "The mirror is old: its {noun} are as of {as_of}, {days:.1} days ago, and anything \
             newer is missing."
        )
    }

    /// Returns the value of `mirror` in an answer's `meta`.
    pub fn to_mirror_state(&self) -> MirrorState {
        MirrorState {
            as_of: self.summary.as_of().to_string(),
            complete: self.summary.whole.is_some(),
            records: self.summary.records,
            sample: self.is_sample.then_some(true),
        }
    }
}
