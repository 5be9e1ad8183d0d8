//! Writes a run's artifacts when they are asked for, so that they have the decisions that were made after the run.

use std::collections::HashSet;

use super::RunView;
use crate::{
    model::error::ToolError,
    portfolio::{PortfolioStore, frames, runs::Run},
    report::{
        ServiceChoice,
        formats::{ArtifactKind, PortfolioContext, RenderContext},
    },
    scan::read_scanned_file,
};

const RUNS_IN_CHART: u64 = 12;

impl PortfolioStore<'_> {
    /// Returns one of a run's files. It fails if the run is not a good one.
    pub fn artifact(&self, run: &Run, kind: ArtifactKind) -> Result<Vec<u8>, ToolError> {
        // Format 2 of the state file has the files as they were written when the run ended.
        match self.frame_of(run.id, kind.file_name())? {
            Some(frame) => frames::unpack(&frame),
            None => Ok(self.view(run.clone())?.write(kind)?.into_bytes()),
        }
    }
}

impl RunView<'_> {
    fn write(&self, kind: ArtifactKind) -> Result<String, ToolError> {
        let Self {
            store,
            run,
            report,
            standing,
            ..
        } = self;
        let all = ServiceChoice::default();
        let recent_runs = store.good_runs(&run.profile, Some(run.id), RUNS_IN_CHART)?;
        let portfolio = PortfolioContext {
            standing,
            trend: recent_runs
                .iter()
                .rev()
                .filter_map(Run::trend_point)
                .collect(),
            steps: self.steps(&all),
            decisions: self.marks.history(&report.steps),
            time_to_fix: store.time_to_fix(&run.profile, &all, standing.at)?,
            warnings: self.warnings()?,
        };
        let own_files = self.paths_on_this_machine();
        Ok(kind.write(&RenderContext {
            report,
            title: &run.profile.name,
            findings: &report.findings_by_service(Some(standing)),
            portfolio: Some(&portfolio),
            gate: None,
            read_file: &|path| own_files.get(path).and_then(|path| read_scanned_file(path)),
        }))
    }

    /// A pushed inventory has the paths of another machine, which must not open any file of this one.
    fn paths_on_this_machine(&self) -> HashSet<&str> {
        let report = &self.report;
        let services = report.services.iter().zip(&report.targets.services);
        let own = services.filter(|(_, target)| target.inventory.is_none());
        own.flat_map(|(service, _)| &service.inputs)
            .map(|input| input.path.as_str())
            .collect()
    }
}
