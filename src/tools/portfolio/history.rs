//! The tools that set one run beside earlier ones.

use hashlink::LinkedHashMap;

use super::{OpenRun, RunSelector, answer_from_run, pager::UNTIL_FULL};
use crate::{
    model::{
        error::{Code, ToolError},
        generated::{
            arguments::{PortfolioChangesArgs, PortfolioTrendArgs},
            enums::{ChangeKind, TrendDirection},
            records::{Change, ChangeCount, Changes, Trend, TrendPoint},
        },
    },
    portfolio::{changes, runs::Run},
    tools::{Answer, Call},
};

impl OpenRun<'_> {
    /// Returns up to `limit` of the profile's good runs, newest first and starting with this one.
    fn good_runs_so_far(&self, limit: u64) -> Result<Vec<Run>, ToolError> {
        self.store
            .good_runs(&self.run.profile, Some(self.run.id), limit)
    }

    /// Returns the run to compare this one with: the one named, or else the good run before.
    fn earlier_run(&self, run_id: Option<&str>) -> Result<Option<Run>, ToolError> {
        let Some(run_id) = run_id else {
            return Ok(self.good_runs_so_far(2)?.into_iter().nth(1));
        };
        let earlier = self.store.run(Some(run_id), Some(&self.run.profile.name))?;
        if earlier.id >= self.run.id {
            let message = format!("since_run_id must be a run before {}.", self.run.id);
            return Err(ToolError::new(Code::InvalidInput, message).with("field", "since_run_id"));
        }
        Ok(Some(earlier))
    }

    fn changes_since(&self, earlier: &Run) -> Result<Vec<Change>, ToolError> {
        let before = self.store.load_report(earlier)?.report;
        Ok(changes::between(&before, &self.report))
    }
}

/// Gives a page of the findings that have come or gone since an earlier run.
pub async fn portfolio_changes(
    call: &mut Call<'_>,
    args: PortfolioChangesArgs,
) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id).with_cursor(args.cursor);
    answer_from_run(call, selector, move |open_run, pager| {
        let Some(earlier) = open_run.earlier_run(args.since_run_id.as_deref())? else {
            return Ok(Changes::default());
        };
        let changes = open_run.changes_since(&earlier)?;
        let counts = count_by_kind_and_cause(&changes);
        pager.reserve(&counts);
        let page = pager.page(changes, UNTIL_FULL);
        Ok(Changes {
            since_run_id: Some(earlier.id.to_string()),
            counts,
            changes: page.items,
            next_cursor: page.next_cursor,
        })
    })
    .await
}

/// A change counts once for each of its services.
fn count_by_kind_and_cause(changes: &[Change]) -> Vec<ChangeCount> {
    let mut findings_by_group = LinkedHashMap::new();
    for change in changes {
        let group = (change.change, change.cause);
        *findings_by_group.entry(group).or_insert(0) += change.service_count;
    }
    findings_by_group
        .into_iter()
        .map(|((change, cause), findings)| ChangeCount {
            change,
            cause,
            findings,
        })
        .collect()
}

/// Gives the totals of the recent good runs, and whether the last one is an improvement.
pub async fn portfolio_trend(
    call: &mut Call<'_>,
    args: PortfolioTrendArgs,
) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id);
    answer_from_run(call, selector, move |open_run, pager| {
        // The direction needs two runs, even if only one is to be shown.
        let runs = open_run.good_runs_so_far(args.limit.value.max(2))?;
        let newest_first: Vec<TrendPoint> = runs.iter().filter_map(Run::trend_point).collect();
        let direction = match (runs.get(1), newest_first.as_slice()) {
            (Some(earlier_run), [later, earlier, ..]) => {
                direction(earlier, later, &open_run.changes_since(earlier_run)?)
            }
            _ => TrendDirection::Unknown,
        };
        // If the points do not all fit, the oldest are left out.
        let mut points = pager.page(newest_first, args.limit.value).items;
        points.reverse();
        Ok(Trend { direction, points })
    })
    .await
}

/// Compares the risk of two runs. A run that checked less can be worse, but never better.
fn direction(earlier: &TrendPoint, later: &TrendPoint, changes: &[Change]) -> TrendDirection {
    let has_unverified = changes
        .iter()
        .any(|change| change.change == ChangeKind::Unverified);
    if later.risk > earlier.risk {
        TrendDirection::Worse
    } else if later.failed_services > 0 || has_unverified {
        TrendDirection::Unknown
    } else if later.risk < earlier.risk {
        TrendDirection::Better
    } else {
        TrendDirection::Unchanged
    }
}
