//! Decides when the mirror answers a call.
//!
//! A whole table always answers. A partial one answers only offline, where nothing better can be
//! had. If the mirror cannot be read, the call goes on without it and says so.

use std::sync::Arc;

use nvd_mcp_arguments::{Cpe, CveId};

use super::{Source, Trace, coverage::Coverage, mirror_reads::MirrorReadError};
use crate::{
    host::{
        config::{Mode, Setting},
        store::StoreError,
    },
    mirror::{
        MirrorQuery, MissingData, Order, PageRequest, SearchPage, Snapshot, Table, TableSummary,
    },
    model::{
        Catalog,
        error::ToolError,
        nvd::{Enrichment, Record},
    },
};

/// What the mirror has answered, and how much of NVD it had at the time.
pub(super) struct MirrorAnswer<T> {
    pub value: T,
    pub coverage: Coverage,
}

/// What one snapshot shows of a table.
struct TableRead<T> {
    summary: TableSummary,
    hidden_data_notice: Option<String>,
    /// This is `None` if the table is not to be used, or the job has left the call to NVD.
    value: Option<T>,
}

impl Source {
    /// Answers the call with any read of the mirror. Returns `None` if the mirror is not to be used
    /// for `table`.
    pub async fn answer_from_mirror<T: Send + 'static>(
        &self,
        trace: &mut Trace,
        table: Table,
        job: impl FnOnce(&Snapshot) -> Result<T, StoreError> + Send + 'static,
    ) -> Option<T> {
        let answer = self
            .ask_mirror(trace, table, |snapshot| job(snapshot).map(Some))
            .await?;
        trace.mirror_coverage = Some(answer.coverage);
        Some(answer.value)
    }

    /// Returns one page of a query's matches in the mirror, or `None` if the query is left to the
    /// cache and NVD. Fails if the query needs other data that the mirror lacks.
    pub async fn mirrored_page<Q: MirrorQuery>(
        &self,
        trace: &mut Trace,
        query: &Q,
        slice: PageRequest,
    ) -> Result<Option<SearchPage>, ToolError> {
        let query = query.clone();
        let search = move |snapshot: &Snapshot| {
            if let Some((table, id)) = query.required_record()
                && snapshot.json(table, id)?.is_none()
            {
                return Ok(None);
            }
            if slice.order == Order::Epss && snapshot.state.epss.is_none() {
                return Ok(Some(Err(MissingData::Epss.into())));
            }
            if let Some(missing) = query.missing_data(snapshot) {
                return Ok(Some(Err(missing.into())));
            }
            let found = snapshot.page(&query, slice)?;
            // The events of other CVEs say nothing about this one's, which the cache may have.
            if Q::TABLE == Table::History && found.total == 0 {
                return Ok(None);
            }
            Ok(Some(Ok(found)))
        };
        let Some(answer) = self.ask_mirror(trace, Q::TABLE, search).await else {
            return Ok(None);
        };
        trace.mirror_coverage = Some(answer.coverage);
        answer.value.map(Some)
    }

    /// Finds an entry of the CPE dictionary in the mirror: by `name` if that is given, and else by
    /// `id`. Returns `None` if the mirror lacks it or is not to be used.
    pub async fn mirrored_cpe(
        &self,
        trace: &mut Trace,
        name: Option<Cpe>,
        id: String,
    ) -> Option<Arc<Record>> {
        let find = move |snapshot: &Snapshot| match &name {
            Some(name) => snapshot.cpe_named(name),
            None => Ok(snapshot.json(Table::Cpes, &id)?.as_deref().map(Record::new)),
        };
        let answer = self.ask_mirror(trace, Table::Cpes, find).await?;
        trace.mirror_coverage = Some(answer.coverage);
        Some(answer.value)
    }

    /// Returns what the KEV catalog and the EPSS scores say about each id. They count even while
    /// the mirror has too few CVEs to be used.
    pub async fn enrichments(&self, trace: &mut Trace, ids: &[CveId]) -> Vec<Enrichment> {
        let wanted = ids.to_vec();
        let find = move |snapshot: &Snapshot| {
            wanted
                .iter()
                .map(|id| snapshot.enrichment(id.as_str()))
                .collect()
        };
        match self.read_snapshot_for_call(trace, find).await {
            Ok(Some(enrichments)) => return enrichments,
            Ok(None) => {}
            Err(error) => trace.warnings.push(error.to_string()),
        }
        vec![Enrichment::default(); ids.len()]
    }

    /// Warns of gaps in the data that priorities rest on: old KEV or EPSS data, and those of the
    /// `needed` catalogs that the user expects, and that are missing or old.
    pub async fn warn_of_gaps_in_urgency(&self, trace: &mut Trace, needed: &[Catalog]) {
        let config = &self.upstream.config;
        // The demo's sample has no age, and no sync would add to it.
        if config.mode == Mode::Demo {
            return;
        }
        let read = |snapshot: &Snapshot| Ok(snapshot.state.clone());
        // A mirror that cannot be read has a warning of its own.
        let Ok(state) = self.read_snapshot_for_call(trace, read).await else {
            return;
        };
        let state = state.unwrap_or_default();

        let mut expected = config.expected_catalogs();
        expected.retain(|catalog| needed.contains(catalog));
        let warnings = &mut trace.warnings;
        warnings.extend(state.catalogs.notice_of_lacking(&expected));
        for (name, edition) in [("KEV", &state.kev), ("EPSS", &state.epss)] {
            if let Some(edition) = edition {
                warnings.extend(edition.notice_if_old(name));
            }
        }
    }

    /// Runs `job` if the mirror is to be used for `table`. Returns `None` if it is not, if it
    /// cannot be read, or if the job returns `None`.
    ///
    /// In any case, `trace` gets the warnings about the mirror, and advice for later errors.
    pub(super) async fn ask_mirror<T: Send + 'static>(
        &self,
        trace: &mut Trace,
        table: Table,
        job: impl FnOnce(&Snapshot) -> Result<Option<T>, StoreError> + Send + 'static,
    ) -> Option<MirrorAnswer<T>> {
        let config = &self.upstream.config;
        let read = match self.read_table(trace, table, job).await {
            Ok(read) => read,
            Err(error) => {
                let warning = error.to_string();
                trace.warnings.push(warning.clone());
                trace.mirror_advice = Some(warning);
                return None;
            }
        };
        if let Some(notice) = read.hidden_data_notice {
            trace.warnings.push(notice.clone());
            trace.mirror_advice = Some(notice);
        } else {
            trace.mirror_advice = advice(table, read.summary, config.mode);
        }
        Some(MirrorAnswer {
            value: read.value?,
            coverage: Coverage {
                table,
                summary: read.summary,
                max_age: config.seconds(Setting::MirrorMaxAgeSeconds),
                is_sample: config.mode == Mode::Demo,
            },
        })
    }

    /// Reads the table's summary and, if the table is to be used, runs `job` on the same snapshot.
    /// A mirror that does not exist counts as empty.
    async fn read_table<T: Send + 'static>(
        &self,
        trace: &mut Trace,
        table: Table,
        job: impl FnOnce(&Snapshot) -> Result<Option<T>, StoreError> + Send + 'static,
    ) -> Result<TableRead<T>, MirrorReadError> {
        let is_online = self.upstream.config.mode == Mode::Online;
        let read_if_usable = move |snapshot: &Snapshot| {
            let summary = snapshot.state.table_summary(table);
            let is_usable = summary.whole.is_some() || (!is_online && summary.records > 0);
            Ok(TableRead {
                summary,
                hidden_data_notice: snapshot.state.hidden_data_notice.clone(),
                value: if is_usable { job(snapshot)? } else { None },
            })
        };
        let read = if !trace.is_immediate_only {
            self.read_snapshot_for_call(trace, read_if_usable).await?
        } else if !self.mirror.may_exist() {
            None
        } else if let Some(read) = self.mirror.read_if_open(read_if_usable) {
            Some(read)
        } else {
            std::future::pending().await
        };
        Ok(read.unwrap_or(TableRead {
            summary: TableSummary::default(),
            hidden_data_notice: None,
            value: None,
        }))
    }
}

/// Returns why the mirror may have left a call about `table` unanswered, and what would change
/// that. Returns `None` if no command can.
fn advice(table: Table, summary: TableSummary, mode: Mode) -> Option<String> {
    let command = table.sync_command()?;
    let remedy = match mode {
        Mode::Demo => return None,
        Mode::Online => format!("Run `{command}`"),
        Mode::Offline => format!("Run `nvd-mcp import`, or `{command}` with a network,"),
    };
    let noun = table.noun();
    let records = summary.records;
    Some(if let Some(whole) = summary.whole {
        let as_of = whole.as_of;
        format!("The mirror has the {records} {noun} that NVD had at {as_of}; this may be newer.")
    } else if records == 0 {
        format!("{remedy} to answer this from a local mirror of all {noun}.")
    } else {
        format!("The mirror is incomplete, with only {records} {noun}. {remedy} to complete it.")
    })
}
