//! What an answer from the mirror says about the mirror.

use std::time::Duration;

use nvd_mcp_arguments::{DAY_MS, Moment};

use crate::{
    mirror::{Table, TableSummary},
    model::{age::is_in_future, generated::records::MirrorState},
};

/// How much of NVD the mirror had when it answered.
pub(super) struct Coverage {
    pub table: Table,
    pub holding: TableSummary,
    pub max_age: Duration,
    pub is_sample: bool,
}

impl Coverage {
    pub fn expires_at(&self) -> Moment {
        self.holding.as_of().plus(self.max_age.as_millis() as i64)
    }

    /// The sample has a warning of its own.
    pub fn is_old(&self, now: Moment) -> bool {
        !self.is_sample && now > self.expires_at()
    }

    pub fn warnings(&self, now: Moment) -> impl Iterator<Item = String> {
        let (noun, as_of) = (self.table.noun(), self.holding.as_of());
        let command = self.table.sync_command().map_or(String::new(), |command| {
            format!("Run `{command}`, or import more. ")
        });
        let partial = (self.holding.whole.is_none() && !self.is_sample).then(|| {
            format!("The mirror is incomplete: this answer covers only the {} {noun} that were loaded, so what it lacks may still exist. {command}", self.holding.records)
        });
        let old = self.is_old(now).then(|| {
            if is_in_future(self.holding.stored_time()) {
                let stored = self.holding.stored_time();
                return format!("The mirror's age is unknown: its {noun} are dated {stored}, in the future. Check the clock. {command}");
            }
            format!("The mirror is old: its {noun} are as of {as_of}, {:.1} days ago, and anything newer is missing. {command}", now.since(as_of) as f64 / DAY_MS as f64)
        });
        partial
            .into_iter()
            .chain(old)
            .map(|warning| warning.trim_end().to_owned())
    }

    pub fn state(&self) -> MirrorState {
        MirrorState {
            as_of: self.holding.as_of().to_string(),
            complete: self.holding.whole.is_some(),
            records: self.holding.records,
            sample: self.is_sample.then_some(true),
        }
    }
}
