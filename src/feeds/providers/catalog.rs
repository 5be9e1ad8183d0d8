//! What the sources share that answers can do without: the exploit indexes and the release lines.

use std::io::Read;

use super::{Dataset, Freshness, Provider};
use crate::{
    feeds::{import::ImportError, sync::Syncer},
    mirror::{LoadError, Origin, State},
    model::Catalog,
};

/// The largest of these files has about 11 MB.
const MAX_BYTES: u64 = 128 << 20;

/// Downloads the provider's catalog unless it is unchanged.
///
/// A sync that was set up for NVD alone, as behind a proxy that allows only that, must not fail for
/// these. So a failure counts only if the user has named the address or has had the catalog from it.
pub fn sync(syncer: &mut Syncer, provider: &Provider) -> Result<(), LoadError> {
    let Some(catalog) = provider.catalog() else {
        return Ok(());
    };
    let edition = syncer.writer.state.catalogs[catalog].as_ref();
    let was_downloaded = edition.is_some_and(|edition| edition.address.is_some());
    if provider.is_skipped(syncer.config) || (syncer.is_background() && !was_downloaded) {
        return Ok(());
    }
    let outcome = syncer.update_single_file(provider, Origin::Catalog(catalog));
    match outcome {
        Err(LoadError::Refused(reason))
            if !was_downloaded && !syncer.config.is_set(provider.url_setting) =>
        {
            syncer.progress.say(&format!(
                "{}: not loaded, which answers will say: {reason}. To do without it, add {catalog} \
                 to MIRROR_SKIP_SOURCES.",
                provider.name
            ));
            Ok(())
        }
        outcome => syncer.record_outcome(provider.name, outcome),
    }
}

pub fn datasets(state: &State, catalog: Catalog) -> Vec<Dataset> {
    vec![Dataset {
        as_of: state.catalogs.as_of(catalog),
        ..Dataset::of_edition(catalog.into(), state.catalogs[catalog].as_ref())
    }]
}

pub fn freshness(state: &State, catalog: Catalog) -> Vec<Freshness> {
    let loaded = state
        .catalogs
        .as_of(catalog)
        .map(|as_of| Freshness::Loaded {
            label: catalog.title().to_owned(),
            as_of,
            is_old: state.catalogs.is_old(catalog),
            is_refreshed_by_scans: false,
        });
    vec![loaded.unwrap_or(Freshness::NotLoaded)]
}

/// Reads all of a catalog's text into memory.
pub fn read_whole(text: &mut dyn Read) -> Result<Vec<u8>, LoadError> {
    let mut bytes = Vec::new();
    let length = text.take(MAX_BYTES).read_to_end(&mut bytes);
    if length.map_err(ImportError::Damaged)? as u64 == MAX_BYTES {
        let reason = "it is larger than 128 MiB. Check that it is the publisher's file";
        return Err(LoadError::Refused(reason.to_owned()));
    }
    Ok(bytes)
}

/// Makes the error for a file that starts like the catalog's, and goes on otherwise.
pub fn malformed(catalog: Catalog, cause: impl ToString) -> LoadError {
    LoadError::Refused(format!(
        "it is cut short, or not in the format of {} ({}). Download it again",
        catalog.title(),
        cause.to_string()
    ))
}
