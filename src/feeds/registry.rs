//! Pulls a container image from its registry into a cache, and lists what is in it. Every function here
//! blocks on the disk or the network.

mod cache;
mod client;

use std::{io, sync::OnceLock};

use cache::BlobCache;
use client::{RegistryClient, RegistryError};
use oci_client::Reference;

use super::sync::RuntimeBridge;
use crate::{
    host::{
        config::{Config, Mode},
        progress::Progress,
    },
    inventory::{
        self, BlobKind, Descriptor, FormatError, ImagePlatform, ImageStore, Inventory, OpenFile,
        ReadError, blob_name, digest_of,
    },
    model::age::describe_age,
};

/// What an image has, and a doubt about whether it is the current one.
pub struct PulledImage {
    pub inventory: Inventory,
    pub warning: Option<String>,
}

#[derive(Debug, thiserror::Error)]
enum PullError {
    #[error(transparent)]
    Reference(InvalidReference),
    #[error("no image is pulled without a data folder, or under --demo. Scan an archive of it")]
    NoCache,
    #[error(
        "it has not been pulled before, and no registry is asked offline. Scan an archive of it"
    )]
    Offline,
    #[error("the cache of images cannot be used ({0}). Check DATA_DIRECTORY")]
    Cache(io::Error),
    #[error(transparent)]
    Registry(#[from] RegistryError),
}

impl FormatError for PullError {}

#[derive(Debug, thiserror::Error)]
#[error(
    "it is no image reference. Write one such as nginx:1.27 or registry.example/shop/api@sha256:…"
)]
pub struct InvalidReference;

/// Checks a reference as a user typed it, and returns it without the `docker://` of other tools.
pub fn checked_reference(typed: &str) -> Result<String, InvalidReference> {
    let reference = typed.trim().trim_start_matches("docker://");
    reference
        .parse::<Reference>()
        .map_err(|_| InvalidReference)?;
    Ok(reference.to_owned())
}

/// The cache, and the registry behind it.
struct RegistryStore<'a> {
    config: &'a Config,
    bridge: &'a RuntimeBridge,
    progress: Progress,
    reference: Reference,
    cache: BlobCache,
    /// It is made for the first request, so that an image which is all in the cache takes none.
    client: OnceLock<RegistryClient>,
}

/// Reads the image that a registry has under `typed`. A tag is looked up each time, and a blob is
/// downloaded only once.
pub fn pull(
    config: &Config,
    bridge: &RuntimeBridge,
    progress: Progress,
    typed: &str,
    platform: Option<&ImagePlatform>,
) -> Result<PulledImage, ReadError> {
    let folder = config.paths.images.as_ref().ok_or(PullError::NoCache)?;
    let store = RegistryStore {
        config,
        bridge,
        progress,
        reference: typed
            .parse()
            .map_err(|_| PullError::Reference(InvalidReference))?,
        cache: BlobCache::open(folder).map_err(PullError::Cache)?,
        client: OnceLock::new(),
    };
    let mut warning = None;
    let digest = match store.reference.digest() {
        Some(digest) => digest.to_owned(),
        None if config.mode == Mode::Online => store.look_up_tag()?,
        None => {
            let (digest, as_of) = store
                .cache
                .tag(&store.reference.whole())
                .ok_or(PullError::Offline)?;
            let age = describe_age(as_of);
            warning = Some(format!(
                "The copy of {typed} is {age}, and the tag may have moved since."
            ));
            digest
        }
    };
    let inventory = inventory::read_pulled(&store, typed, Descriptor::of_digest(digest), platform)?;
    if config.mode == Mode::Online {
        store.cache.remove_unused();
    }
    Ok(PulledImage { inventory, warning })
}

impl RegistryStore<'_> {
    fn client(&self) -> Result<&RegistryClient, PullError> {
        if self.config.mode != Mode::Online {
            return Err(PullError::Offline);
        }
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let client = RegistryClient::connect(self.config, self.bridge, &self.reference)?;
        Ok(self.client.get_or_init(|| client))
    }

    /// Returns the digest that the tag has now.
    fn look_up_tag(&self) -> Result<String, ReadError> {
        let manifest = self
            .client()?
            .manifest(&self.reference)
            .map_err(PullError::from)?;
        let digest = digest_of(&manifest);
        let cache = &self.cache;
        cache
            .put(&blob_name(&digest)?, &manifest)
            .map_err(PullError::Cache)?;
        cache
            .put_tag(&self.reference.whole(), &digest)
            .map_err(PullError::Cache)?;
        Ok(digest)
    }

    fn download(
        &self,
        descriptor: &Descriptor,
        kind: BlobKind,
        name: &str,
    ) -> Result<(), PullError> {
        let client = self.client()?;
        let reference = self.reference.clone_with_digest(descriptor.digest.clone());
        if kind == BlobKind::Manifest {
            return self
                .cache
                .put(name, &client.manifest(&reference)?)
                .map_err(PullError::Cache);
        }
        let mut file = self.cache.new_file().map_err(PullError::Cache)?;
        let bar = self.progress.bar(&format!(
            "{} {:.19}",
            reference.repository(),
            descriptor.digest
        ));
        bar.set_length(descriptor.size);
        client.download(&reference, descriptor, file.as_file_mut(), &bar)?;
        self.cache.keep(file, name).map_err(PullError::Cache)
    }
}

impl ImageStore for RegistryStore<'_> {
    fn contains(&self, name: &str) -> bool {
        self.cache.mark_used(name)
    }

    fn open(&self, name: &str) -> Result<OpenFile<'_>, ReadError> {
        Ok(self.cache.open_blob(name).map_err(PullError::Cache)?)
    }

    fn can_fetch(&self) -> bool {
        true
    }

    fn fetch(&self, descriptor: &Descriptor, kind: BlobKind) -> Result<(), ReadError> {
        let name = blob_name(&descriptor.digest)?;
        if !self.contains(&name) {
            self.download(descriptor, kind, &name)?;
        }
        Ok(())
    }

    fn discard(&self, name: &str) {
        self.cache.remove(name);
    }
}
