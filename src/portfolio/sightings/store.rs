//! Reads and writes the tables `sightings` and `fixes`.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use nvd_mcp_arguments::{DAY_MS, Moment};
use rusqlite::{Row, params};
use serde_json::json;

use super::{Fix, News, Sighting, compare, date_findings};
use crate::{
    model::{Priority, error::ToolError, generated::records::TimeToFix},
    portfolio::{PortfolioStore, enum_in, profiles::Profile, state_damaged},
    report::{Acceptances, Exposure, Report, ServiceChoice, Standing},
    scan::{Touched, TouchedUses},
};

const TIME_TO_FIX_DAYS: i64 = 90;

type SightingsByPackage = BTreeMap<String, Vec<Sighting>>;
type NewsOfFindings<'a> = Vec<(News, Exposure<'a>)>;

/// What a run changes in the two tables. It is worked out before the transaction that stores it.
#[derive(Default)]
pub struct SightingChanges {
    /// The sightings that are not yet in the table, by their services. An empty list deletes a row.
    unsaved: HashMap<String, SightingsByPackage>,
    /// Each fix has its service, and the time of the run that saw it.
    fixes: Vec<(String, Moment, Fix)>,
}

/// Returns the sightings of each package for which `later` differs from `earlier`.
fn changed_rows(
    earlier: Vec<Sighting>,
    later: Vec<Sighting>,
) -> impl Iterator<Item = (String, Vec<Sighting>)> {
    let mut pairs: HashMap<String, [Vec<Sighting>; 2]> = HashMap::new();
    for (side, sightings) in [earlier, later].into_iter().enumerate() {
        for sighting in sightings {
            pairs.entry(sighting.package.clone()).or_default()[side].push(sighting);
        }
    }
    pairs
        .into_iter()
        .filter(|(_, [earlier, later])| earlier != later)
        .map(|(package, [_, later])| (package, later))
}

impl PortfolioStore<'_> {
    /// Gives the findings that were touched their dates, and returns what is news about them.
    pub(in crate::portfolio) fn follow_findings<'a>(
        &self,
        profile: &Profile,
        report: &'a mut Report,
        touched: &Touched,
        standing: &Standing,
        changes: &mut SightingChanges,
    ) -> Result<(&'a Report, NewsOfFindings<'a>), ToolError> {
        let touched_uses = touched.uses_in(report);
        let mut all_earlier = Vec::with_capacity(touched_uses.len());
        for TouchedUses { service, uses } in &touched_uses {
            let service = &mut report.services[*service];
            let mut earlier = match touched {
                Touched::Everything => self.sightings_of(profile, &service.name)?,
                Touched::Only { .. } => {
                    let keys = uses
                        .iter()
                        .map(|position| &report.packages[service.uses[*position].package].key);
                    self.sightings_in(profile, &service.name, keys.unique())?
                }
            };
            earlier.extend(
                changes
                    .unsaved
                    .get(&service.name)
                    .cloned()
                    .unwrap_or_default(),
            );
            let earlier = earlier.into_values().flatten().collect_vec();
            date_findings(service, uses, &report.packages, &earlier, standing.at);
            all_earlier.push(earlier);
        }
        let report = &*report;
        let mut news = Vec::new();
        for (TouchedUses { service, uses }, earlier) in touched_uses.iter().zip(all_earlier) {
            let service = &report.services[*service];
            let comparison = compare(report, service, uses, &earlier, standing);
            news.extend(comparison.news);
            changes.fixes.extend(
                comparison
                    .fixes
                    .into_iter()
                    .map(|fix| (service.name.clone(), standing.at, fix)),
            );
            changes
                .unsaved
                .entry(service.name.clone())
                .or_default()
                .extend(changed_rows(earlier, comparison.sightings));
        }
        Ok((report, news))
    }

    /// Follows the findings through the runs that format 2 of the state file has, so that they keep their true ages
    /// and are not all news at once.
    pub(in crate::portfolio) fn follow_earlier_runs(
        &self,
        profile: &Profile,
    ) -> Result<SightingChanges, ToolError> {
        let mut changes = SightingChanges::default();
        for run in self.good_runs(profile, None, u32::MAX.into())?.iter().rev() {
            let mut report = self.read_report(run)?;
            let standing = Standing {
                at: report.scanned_at,
                schedule: report.targets.schedule.clone(),
                services: HashMap::new(),
                acceptances: Acceptances::default(),
            };
            self.follow_findings(
                profile,
                &mut report,
                &Touched::Everything,
                &standing,
                &mut changes,
            )?;
        }
        Ok(changes)
    }

    fn sightings_of(
        &self,
        profile: &Profile,
        service: &str,
    ) -> Result<SightingsByPackage, ToolError> {
        let mut select = self.connection.prepare_cached(
            "SELECT package, json FROM sightings WHERE profile = ? AND service = ?",
        )?;
        select
            .query_and_then(params![profile.id, service], read_row)?
            .collect()
    }

    fn sightings_in<'k>(
        &self,
        profile: &Profile,
        service: &str,
        packages: impl Iterator<Item = &'k String>,
    ) -> Result<SightingsByPackage, ToolError> {
        let mut select = self.connection.prepare_cached(
            "SELECT package, json FROM sightings WHERE profile = ? AND service = ? AND package = ?",
        )?;
        let mut sightings = SightingsByPackage::new();
        for package in packages {
            sightings.extend(
                select
                    .query_and_then(params![profile.id, service, package], read_row)?
                    .next()
                    .transpose()?,
            );
        }
        Ok(sightings)
    }

    /// Forgets the sightings of the services that the report no longer has.
    pub(in crate::portfolio) fn forget_former_services(
        &self,
        profile: &Profile,
        report: &Report,
    ) -> Result<(), ToolError> {
        let names = json!(
            report
                .services
                .iter()
                .map(|service| &service.name)
                .collect_vec()
        );
        self.connection.execute(
            "DELETE FROM sightings WHERE profile = ? AND service NOT IN (SELECT value FROM json_each(?))",
            params![profile.id, names.to_string()],
        )?;
        Ok(())
    }

    pub(in crate::portfolio) fn save_sightings(
        &self,
        profile: &Profile,
        changes: &SightingChanges,
    ) -> Result<(), ToolError> {
        let mut delete = self.connection.prepare_cached(
            "DELETE FROM sightings WHERE profile = ? AND service = ? AND package = ?",
        )?;
        let mut insert = self.connection.prepare_cached(
            "INSERT INTO sightings VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET json = ?4",
        )?;
        for (service, rows) in &changes.unsaved {
            for (package, sightings) in rows {
                if sightings.is_empty() {
                    delete.execute(params![profile.id, service, package])?;
                } else {
                    let json = serde_json::to_string(sightings).map_err(state_damaged)?;
                    insert.execute(params![profile.id, service, package, json])?;
                }
            }
        }
        for (service, fixed_at, fix) in &changes.fixes {
            let priority: &str = fix.priority.into();
            let values = params![
                profile.id,
                service,
                priority,
                fix.first_seen.millis(),
                fixed_at.millis(),
                fix.was_in_time
            ];
            self.connection
                .prepare_cached("INSERT INTO fixes VALUES (?, ?, ?, ?, ?, ?)")?
                .execute(values)?;
        }
        Ok(())
    }

    /// Returns how long the chosen services took for the fixes of the days up to `at`, by priority.
    pub fn time_to_fix(
        &self,
        profile: &Profile,
        choice: &ServiceChoice,
        at: Moment,
    ) -> Result<Vec<TimeToFix>, ToolError> {
        let mut statement = self.connection.prepare_cached(
            "SELECT service, priority, fixed_at - first_seen, was_in_time FROM fixes
             WHERE profile = ? AND fixed_at BETWEEN ? AND ?",
        )?;
        let mut rows = statement.query([
            profile.id,
            at.plus(-TIME_TO_FIX_DAYS * DAY_MS).millis(),
            at.millis(),
        ])?;
        let mut by_priority: BTreeMap<Priority, Vec<(i64, bool)>> = BTreeMap::new();
        while let Some(row) = rows.next()? {
            if choice.has(&row.get::<_, String>(0)?) {
                by_priority
                    .entry(enum_in(row, 1)?)
                    .or_default()
                    .push((row.get(2)?, row.get(3)?));
            }
        }
        let sum_up = |(priority, mut fixes): (Priority, Vec<(i64, bool)>)| {
            fixes.sort_unstable();
            let median_millis = (fixes[(fixes.len() - 1) / 2].0 + fixes[fixes.len() / 2].0) / 2;
            TimeToFix {
                priority,
                fixed: fixes.len() as u64,
                median_days: (10.0 * median_millis.max(0) as f64 / DAY_MS as f64).round() / 10.0,
                in_time: fixes.iter().filter(|(_, was_in_time)| *was_in_time).count() as u64,
            }
        };
        Ok(by_priority.into_iter().map(sum_up).collect())
    }
}

fn read_row(row: &Row) -> Result<(String, Vec<Sighting>), ToolError> {
    Ok((
        row.get(0)?,
        serde_json::from_str(&row.get::<_, String>(1)?).map_err(state_damaged)?,
    ))
}
