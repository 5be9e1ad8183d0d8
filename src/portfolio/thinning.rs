//! Thins a profile's old runs, so that the state file does not grow with each of them. docs/watching.md states the rule.

use std::collections::HashSet;

use itertools::Itertools;
use nvd_mcp_arguments::{DAY_MS, Moment};
use rusqlite::params;

use super::{
    Actor, PortfolioStore, frames,
    profiles::Profile,
    results::{PARTS_FILE, PerPart},
    runs::{Run, RunId},
};
use crate::model::error::ToolError;

const NEWEST_KEPT_WHOLE: usize = 20;
const HOUR_MS: i64 = 3_600_000;
/// Whoever has asked for a run may come back for its files.
const REQUESTED_KEPT_MS: i64 = 7 * DAY_MS;
const DAILY_KEPT_MS: i64 = 30 * DAY_MS;

/// A stretch of time in UTC, of which a trend shows the last run.
#[derive(Clone, Copy, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Period {
    Day,
    Week,
    Month,
}

/// What the rule needs to know of a run.
struct Candidate {
    id: RunId,
    started_at: Moment,
    is_good: bool,
    is_requested: bool,
    has_marks: bool,
    is_thinned: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kept {
    Whole,
    /// Its row stays, with its totals, its events and its marks.
    Totals,
    Nothing,
}

impl Period {
    /// Returns a name that all the moments of one period have.
    fn name_at(self, moment: Moment) -> String {
        match self {
            Self::Day => moment.day(),
            // The first day of 1970 was a Thursday, and weeks start on Mondays.
            Self::Week => (moment.millis() / DAY_MS + 3).div_euclid(7).to_string(),
            Self::Month => moment.day()[.."2000-01".len()].to_owned(),
        }
    }
}

/// Says what is to be kept of each of a profile's runs, which come newest first.
fn judge(runs: &[Candidate], now: Moment) -> Vec<Kept> {
    let mut good_runs_seen = 0;
    let mut days_seen = HashSet::new();
    let mut months_seen = HashSet::new();
    let judge_one = |(position, run): (usize, &Candidate)| {
        let age = now.since(run.started_at);
        good_runs_seen += usize::from(run.is_good);
        let is_last_of_day = run.is_good && days_seen.insert(Period::Day.name_at(run.started_at));
        let is_last_of_month =
            run.is_good && months_seen.insert(Period::Month.name_at(run.started_at));
        let is_recent = position == 0
            || age < HOUR_MS
            || (run.is_good && good_runs_seen <= NEWEST_KEPT_WHOLE)
            || (run.is_requested && age < REQUESTED_KEPT_MS)
            || ((is_last_of_day || !run.is_good) && age < DAILY_KEPT_MS);
        if is_recent || is_last_of_month {
            Kept::Whole
        } else if is_last_of_day || run.has_marks {
            Kept::Totals
        } else {
            Kept::Nothing
        }
    };
    runs.iter().enumerate().map(judge_one).collect()
}

impl PortfolioStore<'_> {
    /// Returns up to `limit` good runs, newest first and starting with `last`. With a period, it is the last of each.
    pub fn runs_for_trend(
        &self,
        last: &Run,
        period: Option<Period>,
        limit: u64,
    ) -> Result<Vec<Run>, ToolError> {
        let Some(period) = period else {
            return self.good_runs(&last.profile, Some(last.id), limit);
        };
        let runs = self
            .good_runs(&last.profile, Some(last.id), u32::MAX.into())?
            .into_iter();
        Ok(runs
            .unique_by(|run| period.name_at(run.started_at))
            .take(limit as usize)
            .collect())
    }

    /// Applies the rule. This belongs in a transaction, under the profile's lock.
    pub(super) fn thin(&self, profile: &Profile, now: Moment) -> Result<(), ToolError> {
        let candidates = self.candidates(profile)?;
        let mut has_dropped_reports = false;
        for (run, kept) in candidates.iter().zip(judge(&candidates, now)) {
            let statements: &[&str] = match kept {
                Kept::Nothing => &["DELETE FROM runs WHERE id = ?"],
                Kept::Totals if !run.is_thinned => &[
                    "DELETE FROM run_files WHERE run = ?",
                    "DELETE FROM run_logs WHERE run = ?",
                    "UPDATE runs SET kept = 'totals' WHERE id = ?",
                ],
                Kept::Totals | Kept::Whole => continue,
            };
            for sql in statements {
                self.connection.prepare_cached(sql)?.execute([run.id.0])?;
            }
            has_dropped_reports = true;
        }
        if has_dropped_reports {
            self.drop_unused_parts(profile)?;
        }
        Ok(())
    }

    fn candidates(&self, profile: &Profile) -> Result<Vec<Candidate>, ToolError> {
        let mut select = self.connection.prepare_cached(
            "SELECT id, started_at, outline IS NOT NULL, started_by != ?, EXISTS (SELECT 1 FROM marks WHERE run = runs.id),
                    kept = 'totals'
             FROM runs WHERE profile = ? AND kept != 'always' ORDER BY id DESC",
        )?;
        let candidates = select.query_map(params![Actor::WATCH, profile.id], |row| {
            Ok(Candidate {
                id: RunId(row.get(0)?),
                started_at: Moment::from_millis(row.get(1)?),
                is_good: row.get(2)?,
                is_requested: row.get(3)?,
                has_marks: row.get(4)?,
                is_thinned: row.get(5)?,
            })
        })?;
        Ok(candidates.try_collect()?)
    }

    fn drop_unused_parts(&self, profile: &Profile) -> Result<(), ToolError> {
        let mut used = HashSet::new();
        let mut lists = self.connection.prepare(
            "SELECT frame FROM run_files JOIN runs ON run = runs.id WHERE profile = ? AND name = ?",
        )?;
        for frame in lists.query_map(params![profile.id, PARTS_FILE], |row| {
            row.get::<_, Vec<u8>>(0)
        })? {
            used.extend(
                frames::unpack_json::<PerPart<i64>>(&frame?)?
                    .iter()
                    .copied(),
            );
        }
        let mut all = self
            .connection
            .prepare("SELECT id FROM parts WHERE profile = ?")?;
        let ids: Vec<i64> = all
            .query_map([profile.id], |row| row.get(0))?
            .try_collect()?;
        for id in ids.into_iter().filter(|id| !used.contains(id)) {
            self.connection
                .prepare_cached("DELETE FROM parts WHERE id = ?")?
                .execute([id])?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_runs_are_thinned_to_one_a_day_and_one_whole_a_month_and_keep_their_decisions() {
        use Kept::*;
        // Each run has its time and what is special about it.
        let older = [
            ("2026-06-30T11:30", "", Whole),
            ("2026-06-30T09:00", "", Nothing),
            ("2026-06-29T20:00", "", Whole),
            ("2026-06-29T10:00", "requested", Whole),
            ("2026-06-29T09:00", "marked", Totals),
            ("2026-06-20T12:00", "failed", Whole),
            ("2026-06-20T11:00", "", Whole),
            ("2026-06-20T10:00", "requested", Nothing),
            ("2026-05-20T12:00", "failed", Nothing),
            ("2026-05-20T11:00", "", Whole),
            ("2026-05-19T11:00", "", Totals),
            ("2026-05-19T10:00", "", Nothing),
            ("2025-05-19T10:00", "", Whole),
        ];
        let newest = [("2026-06-30T11:59", "", Whole); 20];
        let runs = newest
            .iter()
            .chain(&older)
            .map(|(time, remark, _)| Candidate {
                id: RunId(1),
                started_at: Moment::parse(time).unwrap(),
                is_good: *remark != "failed",
                is_requested: *remark == "requested",
                has_marks: *remark == "marked",
                is_thinned: false,
            });
        let runs = runs.collect_vec();
        let expected = newest
            .iter()
            .chain(&older)
            .map(|(_, _, kept)| *kept)
            .collect_vec();
        assert_eq!(
            judge(&runs, Moment::parse("2026-06-30T12:00").unwrap()),
            expected
        );
        assert_eq!(
            judge(&runs, Moment::parse("2030-01-01").unwrap())[..21],
            [vec![Whole; 20], vec![Nothing]].concat()
        );
    }
}
