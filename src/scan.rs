//! From inventories to findings and a plan. All of it blocks.

mod assess;
mod gather;
mod rating;

use std::{path::Path, sync::Arc};

use assess::Assessor;
use gather::Gathered;
pub use gather::ecosystems;

pub use rating::severity_of;

use crate::{
    feeds::sync::{self, Bridge},
    host::progress::Progress,
    inventory::Vex,
    mirror::{Mirror, Problem},
    report::{Report, Targets, plan},
    source::Source,
    upstream::Upstream,
};

#[derive(Clone)]
pub struct Scanner {
    mirror: Arc<Mirror>,
    upstream: Arc<Upstream>,
    bridge: Bridge,
    progress: Progress,
}

impl Scanner {
    /// Needs a runtime that outlives the scan.
    pub fn new(source: &Source, progress: Progress) -> Self {
        let bridge = Bridge::new(Default::default());
        Self {
            mirror: source.mirror.clone(),
            upstream: source.upstream.clone(),
            bridge,
            progress,
        }
    }

    /// Fails only if the mirror does. What cannot be read or fetched is in the report.
    pub fn scan(&self, targets: &Targets) -> Result<Report, Problem> {
        let (mut vex, mut report) = (
            Vex::default(),
            Report {
                targets: targets.clone(),
                ..Report::new()
            },
        );
        for file in &targets.vex {
            report.failures.extend(
                vex.add(Path::new(file))
                    .err()
                    .map(|problem| format!("The VEX file {file} cannot be read: {problem}.")),
            );
        }
        // The file that failed may have had the newer statement, which takes one of the others back.
        if !report.failures.is_empty() {
            vex = Vex::default();
        }
        let gathered = Gathered::read(targets, &vex);
        self.assess(
            &Vec::from_iter(gathered.ecosystems()),
            &mut report,
            |assessor, report| {
                report.packages = assessor.all(&gathered.components)?;
                Ok(())
            },
        )?;
        gathered.complete(&mut report, &vex);
        if !targets.vex.is_empty() && report.failures.is_empty() && report.totals().suppressed == 0
        {
            report.warnings.push("No VEX statement suppressed a finding. A statement must name the product that the file is of, or the component itself.".into());
        }
        report.steps = plan::steps(&report);
        Ok(report)
    }

    /// Fetches what these ecosystems lack, runs `job` on the mirror, and notes in the report what data it had.
    pub fn assess<T>(
        &self,
        ecosystems: &[crate::model::Ecosystem],
        report: &mut Report,
        job: impl Fn(&mut Assessor, &mut Report) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        report.failures.extend(sync::supply(
            &self.mirror,
            &self.upstream,
            &self.bridge,
            ecosystems,
            self.progress,
        )?);
        self.assess_held(report, job)
    }

    /// The same on what the mirror holds already, with no download.
    pub fn assess_held<T>(
        &self,
        report: &mut Report,
        job: impl Fn(&mut Assessor, &mut Report) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let config = &*self.upstream.config;
        let mut on = |snapshot: &crate::mirror::Snapshot| {
            let mut assessor = Assessor::new(snapshot, config);
            job(&mut assessor, report).inspect(|_| assessor.describe_data(report))
        };
        match self.mirror.read(&mut on)? {
            Some(outcome) => Ok(outcome),
            None => crate::mirror::of_records(&[], |empty| Ok(on(empty)))?,
        }
    }
}
