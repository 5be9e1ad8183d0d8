//! When the mirror answers. A whole table always does; a partial one only offline, where nothing
//! better can be had. If the mirror cannot be read, the call goes on without it and says so.

use std::sync::Arc;

use nvd_mcp_arguments::{Cpe, CveId};

use super::{Lookup, Outcomes, Source, Trace, coverage::Coverage};
use crate::{
    host::{
        config::{Mode, Setting},
        store::StoreError,
    },
    mirror::{Found, Mirrored, Order, Slice, Snapshot, Table, TableSummary},
    model::{
        error::{Code, ToolError},
        nvd::{Enrichment, Record},
    },
    text::words::distinct,
};

fn advice(table: Table, holding: TableSummary, mode: Mode) -> Option<String> {
    let (noun, records) = (table.noun(), holding.records);
    let command = table.sync_command().filter(|_| mode != Mode::Demo)?;
    let remedy = match mode {
        Mode::Online => format!("Run `{command}`"),
        _ => format!("Run `nvd-mcp import`, or `{command}` with a network,"),
    };
    Some(match holding.whole {
        Some(whole) => {
            format!(
                "The mirror has the {records} {noun} that NVD had at {}; this may be newer.",
                whole.as_of
            )
        }
        None if records == 0 => {
            format!("{remedy} to answer this from a local mirror of all {noun}.")
        }
        None => format!(
            "The mirror is incomplete, with only {records} {noun}. {remedy} to complete it."
        ),
    })
}

pub fn no_epss() -> ToolError {
    ToolError::new(
        Code::InvalidInput,
        "The mirror has no EPSS scores. Run `nvd-mcp sync`, or `nvd-mcp import` with FIRST's file.",
    )
}

impl Source {
    /// `None` if the mirror is not to be used for this table.
    async fn on_mirror<T: Send + 'static>(
        &self,
        trace: &mut Trace,
        table: Table,
        job: impl FnOnce(&Snapshot) -> Result<Option<T>, StoreError> + Send + 'static,
    ) -> Option<(T, Coverage)> {
        let config = &self.upstream.config;
        let is_online = config.mode == Mode::Online;
        let gated = move |snapshot: &Snapshot| {
            let holding = snapshot.state.holding(table);
            let is_usable = holding.whole.is_some() || !is_online && holding.records > 0;
            Ok((
                holding,
                snapshot.state.hidden_data_notice.clone(),
                if is_usable { job(snapshot)? } else { None },
            ))
        };
        let read = match trace.is_in_a_hurry {
            false => self.read_mirror_for(trace, gated).await,
            true if !self.mirror.may_exist() => Ok(None),
            true => match self.mirror.read_if_open(gated) {
                Some(read) => Ok(Some(read)),
                None => std::future::pending().await,
            },
        };
        let read = match read {
            Ok(read) => read,
            Err(warning) => {
                trace.warnings.push(warning.clone());
                trace.mirror_advice = Some(warning);
                return None;
            }
        };
        let (holding, hidden, outcome) = read.unwrap_or_default();
        trace.warnings.extend(hidden.clone());
        trace.mirror_advice = hidden.or_else(|| advice(table, holding, config.mode));
        let (max_age, is_sample) = (
            config.seconds(Setting::MirrorMaxAgeSeconds),
            config.mode == Mode::Demo,
        );
        Some((
            outcome?,
            Coverage {
                table,
                holding,
                max_age,
                is_sample,
            },
        ))
    }

    /// Any read that answers the call. `None` if the mirror is not to be used for this table.
    pub async fn mirrored<T: Send + 'static>(
        &self,
        trace: &mut Trace,
        table: Table,
        job: impl FnOnce(&Snapshot) -> Result<T, StoreError> + Send + 'static,
    ) -> Option<T> {
        let (outcome, coverage) = self
            .on_mirror(trace, table, |snapshot| job(snapshot).map(Some))
            .await?;
        trace.mirror = Some(coverage);
        Some(outcome)
    }

    pub async fn mirrored_page<Q: Mirrored>(
        &self,
        trace: &mut Trace,
        query: &Q,
        slice: Slice,
    ) -> Result<Option<Found>, ToolError> {
        let query = query.clone();
        let search = move |snapshot: &Snapshot| {
            if let Some((table, id)) = query.required_record()
                && snapshot.json(table, id)?.is_none()
            {
                return Ok(None);
            }
            let lacks_epss = (query.filters_by_epss() || slice.order == Order::Epss)
                && snapshot.state.epss.is_none();
            let found = (!lacks_epss)
                .then(|| snapshot.page(&query, slice))
                .transpose()?;
            // Other CVEs' events say nothing about this one's, which the cache may have.
            let is_unknown =
                Q::TABLE == Table::History && found.as_ref().is_some_and(|found| found.total == 0);
            Ok((!is_unknown).then_some(found))
        };
        let Some((found, coverage)) = self.on_mirror(trace, Q::TABLE, search).await else {
            return Ok(None);
        };
        trace.mirror = Some(coverage);
        found.map(Some).ok_or_else(no_epss)
    }

    /// By its name if there is one, and else by `id`.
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
        let (record, coverage) = self.on_mirror(trace, Table::Cpes, find).await?;
        trace.mirror = Some(coverage);
        Some(record)
    }

    /// What the KEV catalog and EPSS say of each id. They count even while the mirror has too few CVEs to be used.
    pub async fn enrichments(&self, trace: &mut Trace, ids: &[CveId]) -> Vec<Enrichment> {
        let wanted = ids.to_vec();
        let find = move |snapshot: &Snapshot| {
            wanted
                .iter()
                .map(|id| snapshot.enrichment(id.as_str()))
                .collect()
        };
        let found = self
            .read_mirror_for(trace, find)
            .await
            .map_err(|warning| trace.warnings.push(warning));
        found
            .ok()
            .flatten()
            .unwrap_or_else(|| vec![Enrichment::default(); ids.len()])
    }

    /// Of the ids that a search names, those that NVD has and a mirror in use lacks. Fails if NVD cannot be asked.
    pub async fn cves_beyond_mirror(
        &self,
        trace: &mut Trace,
        ids: &[CveId],
    ) -> Result<Vec<CveId>, ToolError> {
        let wanted = distinct(ids.iter().cloned());
        let find = move |snapshot: &Snapshot| {
            let mut lacking = Vec::new();
            for id in wanted {
                if snapshot.json(Table::Cves, id.as_str())?.is_none() {
                    lacking.push(id);
                }
            }
            Ok(Some(lacking).filter(|lacking| !lacking.is_empty()))
        };
        let Some((lacking, _)) = self.on_mirror(trace, Table::Cves, find).await else {
            return Ok(Vec::new());
        };
        // These lookups are plain ones, whatever else the search needs the mirror for.
        let needs_mirror = trace.needs_mirror.take();
        let Outcomes { lookups, failure } = self.live_cves(trace, &lacking).await;
        trace.needs_mirror = needs_mirror;
        let mut beyond = Vec::new();
        let mut missing = Vec::new();
        let mut unchecked = Vec::new();
        for (id, lookup) in lacking.into_iter().zip(lookups) {
            match lookup {
                Lookup::Missing => missing.push(id.to_string()),
                Lookup::Unchecked => unchecked.push(id.to_string()),
                Lookup::Found(_) | Lookup::Unreadable => beyond.push(id),
            }
        }
        if let Some(mut error) = failure {
            error.message = format!(
                "The mirror lacks {}, so nothing was searched. Leave that out of cveIds, or use nvd_get_cves. {}",
                unchecked.join(", "),
                error.message
            );
            return Err(error.with("uncheckedIds", unchecked));
        }
        if !missing.is_empty() {
            trace.warnings.push(format!(
                "NVD has no {}. A reserved or very new id is not harmless.",
                missing.join(", ")
            ));
        }
        Ok(beyond)
    }

    /// One lookup for each id, which must be distinct, and may be more than one request takes.
    pub async fn many_cves(&self, trace: &mut Trace, ids: &[CveId]) -> Outcomes {
        let mut all = Outcomes::default();
        for some in ids.chunks(self.upstream.config.number(Setting::MaxCveIdsPerRequest) as usize) {
            let (outcomes, _) = self.cves_from_anywhere(trace, some).await;
            all.lookups.extend(outcomes.lookups);
            all.failure = all.failure.or(outcomes.failure);
        }
        all
    }

    /// One lookup for each id, which must be distinct. Fails if NVD cannot be asked about one, unless the mirror has some.
    pub async fn cves(&self, trace: &mut Trace, ids: &[CveId]) -> Result<Vec<Lookup>, ToolError> {
        let (Outcomes { lookups, failure }, has_mirrored) =
            self.cves_from_anywhere(trace, ids).await;
        match failure {
            Some(error) if !has_mirrored => return Err(error),
            Some(error) => trace.warnings.push(format!(
                "Those in uncheckedIds are neither found nor missing. {}",
                error.message
            )),
            None => {}
        }
        Ok(lookups)
    }

    /// Also says whether the mirror had any of them.
    async fn cves_from_anywhere(&self, trace: &mut Trace, ids: &[CveId]) -> (Outcomes, bool) {
        let wanted = ids.to_vec();
        let find = move |snapshot: &Snapshot| {
            let one = |id: &CveId| {
                Ok((
                    snapshot.json(Table::Cves, id.as_str())?,
                    snapshot.enrichment(id.as_str())?,
                ))
            };
            wanted
                .iter()
                .map(one)
                .collect::<Result<Vec<_>, _>>()
                .map(Some)
        };
        let Some((held, coverage)) = self.on_mirror(trace, Table::Cves, find).await else {
            return (self.live_cves(trace, ids).await, false);
        };
        let lacking: Vec<CveId> = ids
            .iter()
            .zip(&held)
            .filter(|(_, (json, _))| json.is_none())
            .map(|(id, _)| id.clone())
            .collect();
        let has_some = lacking.len() < ids.len();
        trace.mirror = has_some.then_some(coverage).or(trace.mirror.take());
        let live = if lacking.is_empty() {
            Outcomes::default()
        } else {
            self.live_cves(trace, &lacking).await
        };
        let mut asked = live.lookups.into_iter();
        let lookup =
            |(json, enrichment): (Option<String>, _)| match json.ok_or_else(|| asked.next()) {
                Ok(json) => Lookup::Found(Record::enriched(&json, enrichment)),
                Err(Some(Lookup::Found(record))) => {
                    Lookup::Found(Record::enriched(record.json(), enrichment))
                }
                Err(other) => other.unwrap_or(Lookup::Unchecked),
            };
        (
            Outcomes {
                lookups: held.into_iter().map(lookup).collect(),
                failure: live.failure,
            },
            has_some,
        )
    }
}
