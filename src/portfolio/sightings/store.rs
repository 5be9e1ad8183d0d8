//! Reads and writes the tables `sightings` and `fixes`.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use nvd_mcp_arguments::{DAY_MS, Moment};
use rusqlite::{OptionalExtension, params};
use serde_json::json;

use super::{Fix, News, Sighting, compare, date_findings};
use crate::{
    model::{Priority, error::ToolError, generated::records::TimeToFix},
    portfolio::{PortfolioStore, enum_in, frames, profiles::Profile},
    report::{Acceptances, Exposure, Report, ServiceChoice, Standing},
};

const TIME_TO_FIX_DAYS: i64 = 90;

/// What a run changes in the two tables. It is worked out before the transaction that stores it.
#[derive(Default)]
pub struct SightingChanges {
    /// The sightings that are not yet in the table, by their services.
    unsaved: HashMap<String, Vec<Sighting>>,
    /// Each fix has its service, and the time of the run that saw it.
    fixes: Vec<(String, Moment, Fix)>,
}

impl PortfolioStore<'_> {
    /// Gives the findings of the services at these positions their dates, and returns what is news about them.
    pub(in crate::portfolio) fn follow_findings<'a>(
        &self,
        profile: &Profile,
        report: &'a mut Report,
        positions: &[usize],
        standing: &Standing,
        changes: &mut SightingChanges,
    ) -> Result<(&'a Report, Vec<(News, Exposure<'a>)>), ToolError> {
        let mut all_earlier = Vec::with_capacity(positions.len());
        for &position in positions {
            let service = &mut report.services[position];
            let earlier = match changes.unsaved.get(&service.name) {
                Some(unsaved) => unsaved.clone(),
                None => self.sightings_of(profile, &service.name)?,
            };
            date_findings(service, &report.packages, &earlier, standing.at);
            all_earlier.push(earlier);
        }
        let report = &*report;
        let mut news = Vec::new();
        for (&position, earlier) in positions.iter().zip(all_earlier) {
            let service = &report.services[position];
            let comparison = compare(report, service, &earlier, standing);
            news.extend(comparison.news);
            changes.fixes.extend(
                comparison
                    .fixes
                    .into_iter()
                    .map(|fix| (service.name.clone(), standing.at, fix)),
            );
            if comparison.sightings != earlier {
                changes
                    .unsaved
                    .insert(service.name.clone(), comparison.sightings);
            }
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
            let positions = Vec::from_iter(0..report.services.len());
            self.follow_findings(profile, &mut report, &positions, &standing, &mut changes)?;
        }
        Ok(changes)
    }

    fn sightings_of(&self, profile: &Profile, service: &str) -> Result<Vec<Sighting>, ToolError> {
        let frame: Option<Vec<u8>> = self
            .connection
            .prepare_cached("SELECT frame FROM sightings WHERE profile = ? AND service = ?")?
            .query_row(params![profile.id, service], |row| row.get(0))
            .optional()?;
        frame.map_or(Ok(Vec::new()), |frame| frames::unpack_json(&frame))
    }

    /// Stores the changes, and forgets the sightings of the services that the report no longer has.
    pub(in crate::portfolio) fn save_sightings(
        &self,
        profile: &Profile,
        report: &Report,
        changes: &SightingChanges,
    ) -> Result<(), ToolError> {
        for (service, sightings) in &changes.unsaved {
            self.connection
                .prepare_cached("INSERT OR REPLACE INTO sightings VALUES (?, ?, ?)")?
                .execute(params![profile.id, service, frames::pack_json(sightings)?])?;
        }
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
