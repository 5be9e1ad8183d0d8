//! The last time that each profile was judged with a result. A check that finds what the last run found makes no new run.

use nvd_mcp_arguments::Moment;
use rusqlite::{OptionalExtension, params};
use serde_json::json;
use sha2::{Digest as _, Sha256};

use super::{
    PortfolioStore,
    profiles::Profile,
    results::Digest,
    runs::{Run, RunId},
};
use crate::{model::error::ToolError, report::ScanTargets};

pub(super) struct Check {
    /// The run that has its result.
    pub run: RunId,
    pub checked_at: Moment,
    pub data_as_of: Moment,
    /// This is from [`digest_of_inputs`].
    pub inputs: Digest,
    /// This is the same for two checks that have found the same.
    pub result: Digest,
}

/// Returns a digest of what is to be scanned. Owners, tags and due dates are no part of that.
pub(super) fn digest_of_inputs(targets: &ScanTargets) -> Digest {
    let mut hasher = Sha256::new_with_prefix(json!(targets.vex).to_string());
    for service in &targets.services {
        let sources = json!([
            service.name,
            service.paths,
            service.images,
            service.platform,
            service.products,
            service.inventory
        ]);
        hasher.update(sources.to_string());
    }
    hasher.finalize().into()
}

impl PortfolioStore<'_> {
    pub(super) fn last_check(&self, profile: &Profile) -> Result<Option<Check>, ToolError> {
        let mut select = self.connection.prepare_cached(
            "SELECT run, checked_at, data_as_of, inputs, result FROM checks WHERE profile = ?",
        )?;
        let check = select.query_row([profile.id], |row| {
            Ok(Check {
                run: RunId(row.get(0)?),
                checked_at: Moment::from_millis(row.get(1)?),
                data_as_of: Moment::from_millis(row.get(2)?),
                inputs: row.get(3)?,
                result: row.get(4)?,
            })
        });
        Ok(check.optional()?)
    }

    /// Returns the profile's last check, if this run has its result.
    pub(super) fn last_check_of(&self, run: &Run) -> Result<Option<Check>, ToolError> {
        Ok(self
            .last_check(&run.profile)?
            .filter(|check| check.run == run.id))
    }

    pub(super) fn save_check(&self, profile: &Profile, check: &Check) -> Result<(), ToolError> {
        self.connection.execute(
            "INSERT OR REPLACE INTO checks VALUES (?, ?, ?, ?, ?, ?)",
            params![
                profile.id,
                check.run.0,
                check.checked_at.millis(),
                check.data_as_of.millis(),
                check.inputs,
                check.result
            ],
        )?;
        Ok(())
    }
}
