//! A container image as SBOMs and VEX statements name it.

use serde::{Deserialize, Serialize};

use crate::model::Purl;

const DIGEST_PREFIX: &str = "sha256:";
/// The images of Docker Hub may be written with or without these.
const IMPLIED_PREFIXES: &[&str] = &[
    "index.docker.io/",
    "registry-1.docker.io/",
    "docker.io/",
    "library/",
];

/// What is known about an image. Its name alone does not tell it from another.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Image {
    /// The last part of the repository's path.
    pub name: String,
    pub repository: Option<String>,
    tag: Option<String>,
    pub digest: Option<String>,
    architecture: Option<String>,
}

/// Returns the one spelling of a repository under which it is compared.
fn normalised_repository(written: &str) -> String {
    let written = written.to_lowercase();
    let without_scheme = written
        .split_once("://")
        .map_or(&*written, |(_, rest)| rest);
    let mut path = without_scheme.trim_matches('/');
    for implied in IMPLIED_PREFIXES {
        path = path.strip_prefix(implied).unwrap_or(path);
    }
    path.to_owned()
}

impl Image {
    /// Reads a reference such as `registry.example/shop/api:2.0`. The `version` is a tag or a
    /// digest, and counts where the reference has none.
    pub fn of_reference(reference: &str, version: Option<&str>) -> Self {
        let mut path = reference;
        let mut digest = version.filter(|version| version.starts_with(DIGEST_PREFIX));
        let mut tag = version.filter(|version| !version.starts_with(DIGEST_PREFIX));
        if let Some((before, after)) = path.split_once('@') {
            path = before;
            digest = Some(after);
        }
        // A colon before a slash starts the registry's port.
        if let Some((before, after)) = path.rsplit_once(':')
            && !after.contains('/')
        {
            path = before;
            tag = Some(after);
        }
        Self {
            name: path.rsplit('/').next().unwrap_or(path).to_lowercase(),
            repository: Some(normalised_repository(path)),
            tag: tag.map(str::to_owned),
            digest: digest.map(str::to_lowercase),
            architecture: None,
        }
    }

    /// Returns the image that a purl of the type `oci` or `docker` names, and otherwise `None`.
    pub fn of_purl(purl: &Purl) -> Option<Self> {
        if !matches!(purl.kind.name(), "oci" | "docker") {
            return None;
        }
        let mut image = Self::of_reference(&purl.name, purl.version.as_deref());
        image.repository = match purl.qualifiers.get("repository_url") {
            // Some tools give the whole path there, and others only what comes before the name.
            Some(url) if url.ends_with(&format!("/{}", purl.name)) => {
                Some(normalised_repository(url))
            }
            Some(url) => {
                let whole_path = format!("{}/{}", url.trim_end_matches('/'), purl.name);
                Some(normalised_repository(&whole_path))
            }
            None if purl.name.contains('/') => image.repository,
            None => None,
        };
        image.tag = purl.qualifiers.get("tag").cloned().or(image.tag);
        image.architecture = purl.qualifiers.get("arch").cloned();
        Some(image)
    }

    /// Takes a missing repository or tag from another way of naming the same image.
    pub fn completed_by(self, other: Self) -> Self {
        Self {
            repository: self.repository.or(other.repository),
            tag: self.tag.or(other.tag),
            ..self
        }
    }

    /// Returns whether a tag or a digest narrows the image down from a whole product.
    pub fn is_one_build(&self) -> bool {
        self.tag.is_some() || self.digest.is_some()
    }

    /// Returns whether a statement that names this image is about the `scanned` one. Everything
    /// that the statement gives must be known to agree.
    pub fn matches(&self, scanned: &Self) -> bool {
        if self.digest.is_some() {
            return self.digest == scanned.digest;
        }
        let agrees =
            |stated: &Option<String>, actual: &Option<String>| stated.is_none() || stated == actual;
        self.name == scanned.name
            && agrees(&self.repository, &scanned.repository)
            && agrees(&self.tag, &scanned.tag)
            && agrees(&self.architecture, &scanned.architecture)
    }
}
