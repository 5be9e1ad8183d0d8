//! One run beside earlier ones.

use std::cmp::Ordering;

use hashlink::LinkedHashMap;

use super::{Which, about_run};
use crate::{
    model::{
        error::{Code, ToolError},
        generated::{
            arguments::{PortfolioChangesArgs, PortfolioTrendArgs},
            records::{ChangeCount, Changes, Trend},
        },
    },
    portfolio::{changes, runs::Run},
    tools::{Answer, Call},
};

pub async fn portfolio_changes(
    call: &mut Call<'_>,
    args: PortfolioChangesArgs,
) -> Result<Answer, ToolError> {
    about_run(
        call,
        Which {
            profile: args.profile,
            run_id: args.run_id,
            cursor: args.cursor,
        },
        move |sitting| {
            let (desk, run) = (sitting.desk, &sitting.run);
            let earlier = match &args.since_run_id {
                Some(id) => Some(desk.run(Some(id), Some(&run.profile.name))?),
                None => desk
                    .good_runs(&run.profile, Some(run.id), 2)?
                    .into_iter()
                    .nth(1),
            };
            let Some(earlier) = earlier else {
                return Ok(Changes::default());
            };
            if earlier.id >= run.id {
                return Err(ToolError::new(
                    Code::InvalidInput,
                    format!("since_run_id must be a run before {}.", run.id),
                )
                .with("field", "since_run_id"));
            }
            let (all, mut counts) = (
                changes::between(&desk.report(&earlier)?.0, &sitting.report),
                LinkedHashMap::new(),
            );
            all.iter().for_each(|change| {
                *counts
                    .entry((change.change.clone(), change.cause.clone()))
                    .or_insert(0) += change.service_count
            });
            let counts: Vec<_> = counts
                .into_iter()
                .map(|((change, cause), findings)| ChangeCount {
                    change,
                    cause,
                    findings,
                })
                .collect();
            sitting.pages.reserve(&counts);
            let (changes, next_cursor) = sitting.pages.take(all.into_iter().enumerate(), u64::MAX);
            Ok(Changes {
                since_run_id: Some(earlier.id.to_string()),
                counts,
                changes,
                next_cursor,
            })
        },
    )
    .await
}

pub async fn portfolio_trend(
    call: &mut Call<'_>,
    args: PortfolioTrendArgs,
) -> Result<Answer, ToolError> {
    about_run(
        call,
        Which {
            profile: args.profile,
            run_id: args.run_id,
            cursor: None,
        },
        move |sitting| {
            let runs = sitting.desk.good_runs(
                &sitting.run.profile,
                Some(sitting.run.id),
                args.limit.value.max(2),
            )?;
            let newest_first: Vec<_> = runs.iter().filter_map(Run::point).collect();
            let direction = match (runs.get(1), &newest_first[..]) {
                (Some(earlier), [now, then, ..]) => {
                    let changes =
                        changes::between(&sitting.desk.report(earlier)?.0, &sitting.report);
                    match now.risk.cmp(&then.risk) {
                        Ordering::Greater => "worse",
                        _ if now.failed_services > 0
                            || changes.iter().any(|change| change.change == "unverified") =>
                        {
                            "unknown"
                        }
                        Ordering::Less => "better",
                        Ordering::Equal => "unchanged",
                    }
                }
                _ => "unknown",
            };
            // If they do not all fit, the oldest are left out.
            let (mut points, _) = sitting
                .pages
                .take(newest_first.into_iter().enumerate(), args.limit.value);
            points.reverse();
            Ok(Trend {
                direction: direction.to_owned(),
                points,
            })
        },
    )
    .await
}
