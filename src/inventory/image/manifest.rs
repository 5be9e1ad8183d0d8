//! Finds the images in a store, and the layers of each, from OCI's `index.json` or from the
//! `manifest.json` of `docker save`.

use std::{collections::BTreeMap, io::Read};

use hashlink::LinkedHashMap;
use itertools::Itertools;
use serde::{Deserialize, de::DeserializeOwned};

use super::{
    BlobKind, ImageError, ImagePlatform, ImageStore,
    layer::digest_of,
    store::{blob_name, digest_in_name},
};
use crate::inventory::{
    component::{MAX_NAME_CHARACTERS, truncated},
    error::ReadError,
    json,
    tarball::plain_path,
    tree::decode,
};

const INDEX: &str = "index.json";
const DOCKER_MANIFEST: &str = "manifest.json";
/// Registries take no larger manifest, and a configuration is smaller.
pub const MAX_DOCUMENT_BYTES: u64 = 4 << 20;
/// Docker runs no image with over 128.
const MAX_LAYERS: usize = 500;
const MAX_MANIFESTS: usize = 1000;
/// These annotations have an image's name, the fuller first.
const NAME_ANNOTATIONS: [&str; 2] = [
    "io.containerd.image.name",
    "org.opencontainers.image.ref.name",
];

/// A pointer to a blob.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Descriptor {
    pub digest: String,
    pub size: u64,
    media_type: String,
    platform: Option<ImagePlatform>,
    annotations: Option<BTreeMap<String, String>>,
}

/// An index, which has manifests, or the manifest of one image.
#[derive(Deserialize)]
struct Manifest {
    manifests: Option<Vec<Descriptor>>,
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
}

/// One entry of `manifest.json`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DockerManifest {
    config: Option<String>,
    repo_tags: Option<Vec<String>>,
    layers: Vec<String>,
}

#[derive(Default, Deserialize)]
struct Configuration {
    #[serde(flatten)]
    platform: ImagePlatform,
    rootfs: Option<RootFileSystem>,
}

#[derive(Deserialize)]
struct RootFileSystem {
    diff_ids: Option<Vec<String>>,
}

/// One image for one platform.
pub struct Image {
    /// The digest by which a registry knows it, which is that of its index if it has one.
    pub digest: Option<String>,
    pub platform: Option<ImagePlatform>,
    /// The lowest comes first.
    pub layers: Vec<LayerReference>,
}

pub struct LayerReference {
    /// Its name in the store.
    pub name: String,
    /// It is `None` in an archive of `docker save`.
    pub descriptor: Option<Descriptor>,
    pub diff_id: Option<String>,
}

pub struct FoundImage {
    pub name: Option<String>,
    pub image: Result<Image, ReadError>,
}

impl Descriptor {
    pub fn of_digest(digest: String) -> Self {
        Self {
            digest,
            ..Self::default()
        }
    }

    fn image_name(&self) -> Option<String> {
        let annotations = self.annotations.as_ref()?;
        let name = NAME_ANNOTATIONS
            .iter()
            .find_map(|key| annotations.get(*key))?;
        Some(truncated(name, MAX_NAME_CHARACTERS))
    }
}

impl LayerReference {
    /// Returns the digest of the layer as it is stored, or else as it is once unpacked.
    pub fn digest(&self) -> Option<&str> {
        let stored = self
            .descriptor
            .as_ref()
            .map(|descriptor| descriptor.digest.as_str());
        stored.or(self.diff_id.as_deref())
    }
}

pub fn lists_images(store: &dyn ImageStore) -> bool {
    store.contains(INDEX) || store.contains(DOCKER_MANIFEST)
}

/// Returns each image of the store, for the wanted platform where it has several.
pub fn find_images(
    store: &dyn ImageStore,
    wanted: Option<&ImagePlatform>,
) -> Result<Vec<FoundImage>, ReadError> {
    // Docker writes both files. Only the index has every platform, but it may leave out an image that
    // has no tag.
    let mut by_name: LinkedHashMap<Option<String>, Vec<Descriptor>> = LinkedHashMap::new();
    if store.contains(INDEX) {
        let index: Manifest = read_document(store, INDEX)?;
        for descriptor in limited(
            index.manifests.unwrap_or_default(),
            MAX_MANIFESTS,
            "manifests",
        )? {
            by_name
                .entry(descriptor.image_name())
                .or_insert_with(Vec::new)
                .push(descriptor);
        }
    }
    let mut found = Vec::new();
    for (name, descriptors) in by_name {
        let images = match images_of(store, descriptors, wanted) {
            Ok(images) => images.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        };
        found.extend(images.into_iter().map(|image| FoundImage {
            name: name.clone(),
            image,
        }));
    }
    if store.contains(DOCKER_MANIFEST) {
        let entries: Vec<DockerManifest> = read_document(store, DOCKER_MANIFEST)?;
        let has_index = !found.is_empty();
        for entry in limited(entries, MAX_MANIFESTS, "images")? {
            let tag = entry.repo_tags.iter().flatten().next();
            let name = tag.map(|tag| truncated(tag, MAX_NAME_CHARACTERS));
            if !has_index || name.is_none() && !is_among(&entry, &found) && wanted.is_none() {
                let image = docker_image(store, entry, wanted);
                found.push(FoundImage { name, image });
            }
        }
    }
    if found.is_empty() {
        return Err(ImageError::NoImage.into());
    }
    Ok(found)
}

/// Returns whether the index has led to this image, or has failed and may have meant it.
fn is_among(entry: &DockerManifest, found: &[FoundImage]) -> bool {
    found.iter().any(|found| match &found.image {
        Ok(image) => image
            .layers
            .iter()
            .map(|layer| &layer.name)
            .eq(&entry.layers),
        Err(_) => true,
    })
}

fn limited<T>(items: Vec<T>, limit: usize, what: &'static str) -> Result<Vec<T>, ImageError> {
    if items.len() > limit {
        return Err(ImageError::TooMany { limit, what });
    }
    Ok(items)
}

fn docker_image(
    store: &dyn ImageStore,
    entry: DockerManifest,
    wanted: Option<&ImagePlatform>,
) -> Result<Image, ReadError> {
    let configuration = match &entry.config {
        Some(name) => read_document(store, &plain_path(name))?,
        None => Configuration::default(),
    };
    let layers = entry.layers.iter().map(|name| (plain_path(name), None));
    let image = Image::new(configuration, layers.collect())?;
    match (wanted, &image.platform) {
        (Some(wanted), Some(offered)) if !wanted.accepts(offered) => {
            Err(other_platform(wanted, [offered]))
        }
        _ => Ok(image),
    }
}

impl Image {
    fn new(
        configuration: Configuration,
        layers: Vec<(String, Option<Descriptor>)>,
    ) -> Result<Self, ReadError> {
        let diff_ids = configuration
            .rootfs
            .and_then(|rootfs| rootfs.diff_ids)
            .unwrap_or_default();
        if !diff_ids.is_empty() && diff_ids.len() != layers.len() {
            return Err(ImageError::LayerCount.into());
        }
        let mut diff_ids = diff_ids.iter().map(|id| truncated(id, MAX_NAME_CHARACTERS));
        let layers = limited(layers, MAX_LAYERS, "layers")?.into_iter();
        let layers = layers.map(|(name, descriptor)| LayerReference {
            name,
            descriptor,
            diff_id: diff_ids.next(),
        });
        Ok(Self {
            digest: None,
            platform: Some(configuration.platform).filter(ImagePlatform::is_stated),
            layers: layers.collect(),
        })
    }
}

/// The manifest of one platform's image, which has not been read unless that had to be.
struct Candidate {
    descriptor: Descriptor,
    /// The digest of the outermost index above it, or its own.
    top_digest: String,
    platform: Option<ImagePlatform>,
}

/// Returns the images for the wanted platform among all that `descriptors` lead to. If none is asked
/// for, that is this machine's, or the only one there is.
pub fn images_of(
    store: &dyn ImageStore,
    descriptors: Vec<Descriptor>,
    wanted: Option<&ImagePlatform>,
) -> Result<Vec<Image>, ReadError> {
    let mut candidates = candidates_among(store, descriptors)?;
    // Docker saves the whole index, but the blobs of only the platforms that it has.
    if wanted.is_none()
        && candidates
            .iter()
            .any(|candidate| is_stored(store, candidate))
    {
        candidates.retain(|candidate| is_stored(store, candidate));
    }
    let platforms = candidates
        .iter()
        .filter_map(|candidate| candidate.platform.clone());
    let offered = platforms.unique_by(ImagePlatform::to_string).collect_vec();
    if wanted.is_some() || offered.len() > 1 {
        let own = ImagePlatform::of_this_machine();
        let wanted = wanted.unwrap_or(&own);
        candidates.retain(|candidate| {
            candidate
                .platform
                .as_ref()
                .is_none_or(|offered| wanted.accepts(offered))
        });
        if candidates.is_empty() && !offered.is_empty() {
            return Err(other_platform(wanted, &offered));
        }
    }
    let mut images = Vec::new();
    for candidate in candidates {
        let image = oci_image(
            store,
            read_blob(store, &candidate.descriptor, BlobKind::Manifest)?,
        )?;
        images.extend(image.map(|image| Image {
            digest: Some(candidate.top_digest),
            platform: candidate.platform.or(image.platform),
            layers: image.layers,
        }));
    }
    Ok(images)
}

fn other_platform<'a>(
    wanted: &ImagePlatform,
    offered: impl IntoIterator<Item = &'a ImagePlatform>,
) -> ReadError {
    let wanted = wanted.to_string();
    let present = offered.into_iter().take(20).join(", ");
    ImageError::OtherPlatform { wanted, present }.into()
}

/// Follows nested indexes down to the manifests of images.
fn candidates_among(
    store: &dyn ImageStore,
    descriptors: Vec<Descriptor>,
) -> Result<Vec<Candidate>, ReadError> {
    let mut candidates = Vec::new();
    let tops = descriptors.into_iter().rev();
    let mut unvisited = tops.map(|top| (top.digest.clone(), top)).collect_vec();
    let mut count = unvisited.len();
    while let Some((top_digest, descriptor)) = unvisited.pop() {
        let mut platform = descriptor.platform.clone().filter(ImagePlatform::is_stated);
        let is_index = ["index", "list"]
            .iter()
            .any(|word| descriptor.media_type.contains(word));
        if platform.is_none() || is_index {
            let manifest: Manifest = read_blob(store, &descriptor, BlobKind::Manifest)?;
            if let Some(nested) = manifest.manifests {
                count += nested.len();
                if count > MAX_MANIFESTS {
                    return Err(ImageError::TooMany {
                        limit: MAX_MANIFESTS,
                        what: "manifests",
                    }
                    .into());
                }
                unvisited.extend(
                    nested
                        .into_iter()
                        .rev()
                        .map(|nested| (top_digest.clone(), nested)),
                );
                continue;
            }
            let Some(image) = oci_image(store, manifest)? else {
                continue;
            };
            platform = image.platform;
        }
        if !platform
            .as_ref()
            .is_some_and(ImagePlatform::is_of_attestation)
        {
            candidates.push(Candidate {
                descriptor,
                top_digest,
                platform,
            });
        }
    }
    Ok(candidates)
}

/// Returns whether the store has the candidate's manifest and its layers, or can fetch them.
fn is_stored(store: &dyn ImageStore, candidate: &Candidate) -> bool {
    let has = |layer: &Descriptor| blob_name(&layer.digest).is_ok_and(|name| store.contains(&name));
    store.can_fetch()
        || read_blob(store, &candidate.descriptor, BlobKind::Manifest)
            .is_ok_and(|manifest: Manifest| manifest.layers.iter().flatten().all(has))
}

/// Returns `None` for the manifest of a signature, a chart or an SBOM, whose layers are no files.
fn oci_image(store: &dyn ImageStore, manifest: Manifest) -> Result<Option<Image>, ReadError> {
    let layers = manifest.layers.ok_or(ImageError::NoImage)?;
    let is_of_files = |layer: &Descriptor| {
        let media_type = &layer.media_type;
        media_type.is_empty()
            || media_type.contains("image.layer")
            || media_type.contains("image.rootfs")
    };
    if !layers.is_empty() && !layers.iter().any(is_of_files) {
        return Ok(None);
    }
    let configuration = match &manifest.config {
        Some(descriptor) => read_blob(store, descriptor, BlobKind::Other)?,
        None => Configuration::default(),
    };
    let named = layers
        .into_iter()
        .map(|layer| Ok((blob_name(&layer.digest)?, Some(layer))));
    let named = named.collect::<Result<_, ImageError>>();
    Image::new(
        configuration,
        named.map_err(|error| ReadError::from(error).in_part("layers"))?,
    )
    .map(Some)
}

fn read_blob<T: DeserializeOwned>(
    store: &dyn ImageStore,
    descriptor: &Descriptor,
    kind: BlobKind,
) -> Result<T, ReadError> {
    let name = blob_name(&descriptor.digest)
        .map_err(|error| ReadError::from(error).in_part("manifest"))?;
    if descriptor.size > MAX_DOCUMENT_BYTES {
        return Err(ReadError::from(too_large()).in_part(name));
    }
    store
        .fetch(descriptor, kind)
        .map_err(|error| error.in_part(&name))?;
    read_document(store, &name)
}

fn too_large() -> ImageError {
    ImageError::TooMany {
        limit: MAX_DOCUMENT_BYTES as usize >> 20,
        what: "MB",
    }
}

/// Reads a JSON file of the store, and checks it against the digest in its name if that has one.
fn read_document<T: DeserializeOwned>(store: &dyn ImageStore, name: &str) -> Result<T, ReadError> {
    let read = || -> Result<T, ReadError> {
        if !store.contains(name) {
            return Err(ImageError::Missing.into());
        }
        let mut bytes = Vec::new();
        store
            .open(name)?
            .reader
            .take(MAX_DOCUMENT_BYTES + 1)
            .read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_DOCUMENT_BYTES {
            return Err(too_large().into());
        }
        if let Some(stated) = digest_in_name(name).filter(|stated| *stated != digest_of(&bytes)) {
            store.discard(name);
            return Err(ImageError::WrongDigest(stated).into());
        }
        Ok(json::parse(&decode(bytes)?)?)
    };
    read().map_err(|error| error.in_part(truncated(name, MAX_NAME_CHARACTERS)))
}
