//! Syncs a source that is published as one file at one URL, as KEV and EPSS are.

use nvd_mcp_arguments::Moment;

use super::Syncer;
use crate::{
    feeds::{import::Unpacker, providers::Provider},
    mirror::{Edition, LoadError, Origin, State},
};

const MAX_FILE_BYTES: u64 = 256 << 20;

/// Finds the place in the mirror's state that says which edition of a source is loaded.
type EditionOf = fn(&mut State) -> &mut Option<Edition>;

impl Syncer<'_> {
    /// Downloads and loads a provider's file unless it is unchanged, and records any failure.
    /// `origin` tells the mirror which kind of data the download may bring.
    pub fn sync_single_file(
        &mut self,
        provider: &Provider,
        origin: Origin,
        edition_of: EditionOf,
    ) -> Result<(), LoadError> {
        let outcome = update(self, provider, origin, edition_of);
        self.record_outcome(provider.name, outcome)
    }
}

fn update(
    syncer: &mut Syncer,
    provider: &Provider,
    origin: Origin,
    edition_of: EditionOf,
) -> Result<(), LoadError> {
    let name = provider.name;
    let setting = provider.url_setting.name();
    let url = syncer.config.url(provider.url_setting).as_str();
    let mut etag = None;
    if let Some(loaded) = edition_of(&mut syncer.writer.state).clone() {
        if syncer.is_background() && loaded.is_from_elsewhere(url) {
            return Err(LoadError::Refused(format!(
                "the mirror has it from another address than {setting} names. Run `nvd-mcp sync` \
                 to replace it"
            )));
        }
        // An ETag means something only to the address that gave it.
        if loaded.address.as_deref() == Some(url) && !syncer.options.is_full {
            etag = loaded.etag;
        }
    }
    let bar = syncer.progress.bar(name);
    let Some(download) = syncer.download_if_changed(url, MAX_FILE_BYTES, etag, &bar)? else {
        drop(bar);
        syncer.progress.say(&format!("{name}: unchanged"));
        return syncer.writer.update_state(|state| {
            if let Some(edition) = edition_of(state) {
                edition.confirmed_at = Some(Moment::now());
            }
        });
    };
    let changes = syncer.writer.load_from(
        origin,
        |intake| Unpacker::without_checksum(intake).read(&download.name, download.file),
        |load, contents| match edition_of(load.state) {
            Some(edition) if contents.single_file_sources == [name] => {
                edition.etag = download.etag;
                edition.confirmed_at = Some(Moment::now());
                Ok(())
            }
            _ => Err(LoadError::Refused(format!(
                "{url} has something else. Check {setting}"
            ))),
        },
    )?;
    bar.finish_and_clear();
    syncer.progress.say(&format!("{name}: {changes}"));
    Ok(())
}
