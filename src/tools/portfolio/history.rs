//! The tools that set one run beside earlier ones.

use hashlink::LinkedHashMap;

use super::{RunSelector, answer_from_run, pager::UNTIL_FULL};
use crate::{
    model::{
        error::ToolError,
        generated::{
            arguments::{PortfolioChangesArgs, PortfolioTrendArgs},
            enums::{ChangeKind, TrendDirection},
            records::{Change, ChangeCount, Changes, Trend, TrendPoint},
        },
    },
    portfolio::{runs::Run, view::ServiceFilter},
    report::ServiceChoice,
    tools::{Answer, Call},
};

/// Gives a page of the findings that have come or gone since an earlier run.
pub async fn portfolio_changes(
    call: &mut Call<'_>,
    args: PortfolioChangesArgs,
) -> Result<Answer, ToolError> {
    let selector = RunSelector::new(args.profile, args.run_id).with_cursor(args.cursor);
    answer_from_run(call, selector, move |view, pager| {
        let choice = view.choose(&ServiceFilter {
            service: None,
            owner: args.owner,
            tag: args.tag,
        })?;
        let Some(earlier) = view.earlier_run(args.since_run_id.as_deref())? else {
            return Ok(Changes::default());
        };
        let changes = view.changes_since(&earlier, &choice)?;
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
    answer_from_run(call, selector, move |view, pager| {
        // The direction needs two runs, even if only one is to be shown.
        let period = args.period.as_deref().and_then(|word| word.parse().ok());
        let runs = view
            .store
            .runs_for_trend(&view.run, period, args.limit.value.max(2))?;
        let newest_first: Vec<TrendPoint> = runs.iter().filter_map(Run::trend_point).collect();
        let direction = match (runs.get(1), newest_first.as_slice()) {
            (Some(earlier_run), [later, earlier, ..]) => {
                let has_unverified = if earlier_run.is_thinned {
                    later.unchecked > earlier.unchecked
                } else {
                    let changes = view.changes_since(earlier_run, &ServiceChoice::default())?;
                    changes
                        .iter()
                        .any(|change| change.change == ChangeKind::Unverified)
                };
                direction(earlier, later, has_unverified)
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
fn direction(earlier: &TrendPoint, later: &TrendPoint, has_unverified: bool) -> TrendDirection {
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
