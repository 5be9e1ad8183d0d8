//! Finds the advisories of a flaw by one of its ids: in the mirror, or else at OSV.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use nvd_mcp_arguments::Moment;

use crate::{
    feeds::providers::Fetched,
    host::{config::Mode, store::StoreError},
    mirror::Snapshot,
    model::{Advisory, AdvisoryId, Ecosystem, age::describe_age},
    tools::Call,
};

/// No real advisory has this many other ids.
const MAX_ALIASES: usize = 100;

/// How the search for one id has ended.
pub enum AdvisoryLookup {
    /// This has the JSON of the advisories with the id, and of those that share an alias with it.
    Found(Vec<String>),
    /// OSV was asked, and has no such advisory.
    Missing,
    /// This has the reason, with the remedy.
    Unchecked(String),
}

/// Returns a lookup for each of the ids, in their order.
pub async fn look_up(call: &mut Call<'_>, ids: &[AdvisoryId]) -> Vec<AdvisoryLookup> {
    if ids.is_empty() {
        return Vec::new();
    }
    let mirrored = in_mirror(call, ids.iter().map(AdvisoryId::to_string).collect()).await;
    let is_online = call.service.config.mode == Mode::Online;
    let is_to_fetch = |id: &AdvisoryId, records: &[String]| {
        is_online && records.is_empty() && !id.folders.is_empty()
    };
    let pairs = ids.iter().zip(&mirrored);
    let lacking = pairs
        .filter(|(id, records)| is_to_fetch(id, records))
        .map(|(id, _)| id.clone());
    let lacking = lacking.collect();
    let mut fetched = call.service.fetched_advisories.get(call, lacking).await;

    let in_archives = ids
        .iter()
        .filter(|id| matches!(fetched.get(id), Some(Fetched::OnlyInArchives)));
    let mut from_archives = search_archives(call, in_archives.cloned().collect()).await;

    let lookup_of = |(id, records): (&AdvisoryId, Vec<String>)| {
        match fetched.remove(id) {
        Some(Fetched::Found(json)) => AdvisoryLookup::Found(vec![json]),
        Some(Fetched::Missing) => AdvisoryLookup::Missing,
        Some(Fetched::OnlyInArchives) => from_archives.remove(id).unwrap_or(AdvisoryLookup::Missing),
        Some(Fetched::Failed(reason)) => {
            AdvisoryLookup::Unchecked(format!("the mirror lacks it, and {reason}. Try again"))
        }
        None if !records.is_empty() => AdvisoryLookup::Found(records),
        None if id.folders.is_empty() => AdvisoryLookup::Unchecked(
            "the mirror lacks it, and it is of no database that OSV is known to have. Try its CVE id"
                .to_owned(),
        ),
        None => AdvisoryLookup::Unchecked(
            "no archive that is loaded has it, and OSV cannot be asked offline. Load its ecosystem \
             with `nvd-mcp sync --osv` or `nvd-mcp import`"
                .to_owned(),
        ),
    }
    };
    ids.iter().zip(mirrored).map(lookup_of).collect()
}

/// Downloads the archives that may have the ids, one after another until all are found. The result
/// lacks an id only if each of its archives is loaded and does not have it.
async fn search_archives(
    call: &mut Call<'_>,
    mut wanted: Vec<AdvisoryId>,
) -> HashMap<AdvisoryId, AdvisoryLookup> {
    let mut lookups = HashMap::new();
    let folders: Vec<&str> = wanted
        .iter()
        .flat_map(|id| id.folders)
        .copied()
        .unique()
        .collect();
    for folder in folders {
        let (sought, others): (Vec<_>, Vec<_>) = wanted
            .into_iter()
            .partition(|id| id.folders.contains(&folder));
        wanted = others;
        if sought.is_empty() {
            continue;
        }
        let failure = match Ecosystem::named(folder) {
            Some(ecosystem) => match call
                .service
                .downloads
                .ensure_advisories(&call.branch(), ecosystem)
                .await
            {
                Ok(failures) => failures.into_iter().next(),
                Err(error) => Some(error.message),
            },
            None => Some(format!(
                "OSV_BASE_URL has no single advisories, and the archive of {folder} is not read"
            )),
        };
        let found = in_mirror(call, sought.iter().map(AdvisoryId::to_string).collect()).await;
        for (id, records) in sought.into_iter().zip(found) {
            if !records.is_empty() {
                lookups.insert(id, AdvisoryLookup::Found(records));
                continue;
            }
            if let Some(failure) = &failure {
                let reason = format!(
                    "no archive that is loaded has it. {}",
                    failure.trim_end_matches('.')
                );
                lookups
                    .entry(id.clone())
                    .or_insert(AdvisoryLookup::Unchecked(reason));
            }
            wanted.push(id);
        }
    }
    lookups
}

/// Returns the mirror's advisories for each of the ids, and warns if their archives are old.
pub async fn in_mirror(call: &mut Call<'_>, ids: Vec<String>) -> Vec<Vec<String>> {
    let count = ids.len();
    let read = move |snapshot: &Snapshot| {
        let found: Vec<Vec<String>> = ids
            .iter()
            .map(|id| advisories_of_flaw(snapshot, id))
            .try_collect()?;
        let as_of = oldest_archive(snapshot, found.iter().flatten());
        Ok((found, as_of))
    };
    let config = &call.service.config;
    match call.service.source.read_snapshot(read).await {
        Ok(Some((found, as_of))) => {
            if let Some(as_of) = as_of.filter(|_| config.mode != Mode::Demo) {
                call.trace.note_data_fetched_at(as_of);
                if config.is_old(as_of) {
                    call.warn(format!(
                        "OSV's advisories are {}, and later changes are missing. Run `nvd-mcp sync`.",
                        describe_age(as_of)
                    ));
                }
            }
            return found;
        }
        Ok(None) => {}
        Err(error) => call.warn(error.to_string()),
    }
    vec![Vec::new(); count]
}

/// The aliases of a CVE's advisories are not followed, as one advisory may cover several CVEs.
fn advisories_of_flaw(snapshot: &Snapshot, id: &str) -> Result<Vec<String>, StoreError> {
    let mut records = snapshot.advisories_with_id(id)?;
    let mut aliases = BTreeSet::new();
    for json in &records {
        let advisory: Advisory = serde_json::from_str(json).map_err(StoreError::corrupt)?;
        if advisory.id.eq_ignore_ascii_case(id) && !advisory.is_withdrawn() {
            aliases.extend(advisory.ids().skip(1).take(MAX_ALIASES).map(str::to_owned));
        }
    }
    for alias in aliases {
        records.extend(snapshot.advisories_with_id(&alias)?);
    }
    Ok(records.into_iter().unique().collect())
}

/// Returns the date of the oldest archive that has a package of these advisories.
fn oldest_archive<'a>(
    snapshot: &Snapshot,
    records: impl Iterator<Item = &'a String>,
) -> Option<Moment> {
    let mut ecosystems = BTreeSet::new();
    for json in records {
        let advisory: Advisory = serde_json::from_str(json).unwrap_or_default();
        ecosystems.extend(advisory.packages().map(|(ecosystem, _)| ecosystem));
    }
    let archives = &snapshot.state.archives;
    ecosystems
        .iter()
        .filter_map(|each| Some(archives.get(each.name())?.as_of))
        .min()
}
