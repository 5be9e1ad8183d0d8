//! The files of a good run: its report, which the tools answer from, and an artifact in each output
//! format. Each is stored as one zstd frame.

use std::sync::Arc;

use rusqlite::{OptionalExtension, params};

use super::{
    PortfolioStore, ReportKey, frames,
    runs::{Outline, Run, RunId},
    state_damaged,
};
use crate::{
    host::locks::lock,
    model::{error::ToolError, generated::records::TrendPoint},
    report::{
        Report,
        formats::{ArtifactKind, RenderContext},
    },
    scan::read_scanned_file,
};

/// The name under which the report is stored beside the artifacts.
const REPORT_FILE: &str = "report";
const RUNS_IN_CHART: u64 = 12;

/// A run's report, and where it came from.
pub struct LoadedReport {
    pub report: Arc<Report>,
    /// Whether it was in memory already.
    pub was_cached: bool,
}

/// A file of a run that is ready to be stored.
pub(super) struct CompressedFile {
    name: &'static str,
    frame: Vec<u8>,
}

impl CompressedFile {
    fn new(name: &'static str, text: &str) -> Result<Self, ToolError> {
        let frame = frames::pack(text.as_bytes())?;
        Ok(Self { name, frame })
    }
}

impl PortfolioStore<'_> {
    /// Returns the contents of the run's file of this name. It fails if the run is not a good one.
    pub fn file(&self, run: &Run, name: &str) -> Result<Vec<u8>, ToolError> {
        let sql = "SELECT frame FROM run_files WHERE run = ? AND name = ?";
        let frame: Option<Vec<u8>> = self
            .connection
            .query_row(sql, params![run.id.0, name], |row| row.get(0))
            .optional()?;
        let frame = frame.ok_or_else(|| run.no_result_error())?;
        frames::unpack(&frame)
    }

    /// Returns the run's report, from memory if it was used lately. It fails if the run is not a
    /// good one.
    pub fn load_report(&self, run: &Run) -> Result<LoadedReport, ToolError> {
        let cache = &self.portfolio.reports;
        let key = ReportKey {
            run: run.id,
            started_at: run.started_at,
        };
        if let Some(report) = lock(cache).get(&key) {
            return Ok(LoadedReport {
                report: report.clone(),
                was_cached: true,
            });
        }
        let json = self.file(run, REPORT_FILE)?;
        let report: Arc<Report> = Arc::new(serde_json::from_slice(&json).map_err(state_damaged)?);
        lock(cache).insert(key, report.clone());
        Ok(LoadedReport {
            report,
            was_cached: false,
        })
    }

    /// Writes and compresses every file of a run that is about to end. It stores nothing, so that
    /// this slow work can stay outside the transaction.
    pub(super) fn prepare_files(
        &self,
        run: &Run,
        report: &Report,
        outline: &Outline,
    ) -> Result<Vec<CompressedFile>, ToolError> {
        let context = RenderContext {
            report,
            title: &run.profile.name,
            trend: &self.trend_ending_with(run, outline)?,
            marked_steps: &self.marks(run)?.apply_to_plan(&report.steps),
            findings: &report.findings_by_service(),
            gate: None,
            read_file: &read_scanned_file,
        };
        let mut files = Vec::new();
        for format in ArtifactKind::all() {
            let text = format.write(&context);
            files.push(CompressedFile::new(format.file_name(), &text)?);
        }
        let json = serde_json::to_string(report).map_err(state_damaged)?;
        files.push(CompressedFile::new(REPORT_FILE, &json)?);
        Ok(files)
    }

    pub(super) fn store_files(
        &self,
        run: RunId,
        files: &[CompressedFile],
    ) -> Result<(), ToolError> {
        for file in files {
            self.connection.execute(
                "INSERT INTO run_files VALUES (?, ?, ?)",
                params![run.0, file.name, file.frame],
            )?;
        }
        Ok(())
    }

    /// Returns the points of the last good runs, oldest first, and then that of `run`, whose
    /// outline is not stored yet.
    fn trend_ending_with(
        &self,
        run: &Run,
        outline: &Outline,
    ) -> Result<Vec<TrendPoint>, ToolError> {
        let earlier = self.good_runs(&run.profile, None, RUNS_IN_CHART - 1)?;
        let mut trend: Vec<_> = earlier.iter().rev().filter_map(Run::trend_point).collect();
        trend.push(outline.trend_point(run));
        Ok(trend)
    }
}
