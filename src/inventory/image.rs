//! A container image as SBOMs and VEX statements name it. Its name alone does not tell it from another.

use crate::model::Purl;

const DIGEST: &str = "sha256:";

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Image {
    /// The last part of its repository's path.
    pub name: String,
    pub repository: Option<String>,
    tag: Option<String>,
    pub digest: Option<String>,
    architecture: Option<String>,
}

/// Without what Docker Hub's images may be written with or without.
fn plain_repository(written: &str) -> String {
    let written = written.to_lowercase();
    let mut path = written
        .split_once("://")
        .map_or(&*written, |(_, rest)| rest)
        .trim_matches('/');
    for implied in [
        "index.docker.io/",
        "registry-1.docker.io/",
        "docker.io/",
        "library/",
    ] {
        path = path.strip_prefix(implied).unwrap_or(path);
    }
    path.to_owned()
}

impl Image {
    /// From a reference such as `registry.example/shop/api:2.0`, and a version that is a tag or a digest.
    pub fn referred_to(reference: &str, version: Option<&str>) -> Self {
        let (reference, digest) = reference
            .split_once('@')
            .map_or((reference, None), |(rest, end)| (rest, Some(end)));
        let tagged = reference
            .rsplit_once(':')
            .filter(|(_, tag)| !tag.contains('/'));
        let (path, tag) = tagged.map_or((reference, None), |(path, tag)| (path, Some(tag)));
        let is_digest = |version: &&str| version.starts_with(DIGEST);
        Self {
            name: path.rsplit('/').next().unwrap_or(path).to_lowercase(),
            repository: Some(plain_repository(path)),
            tag: tag
                .or(version.filter(|version| !is_digest(version)))
                .map(str::to_owned),
            digest: digest.or(version.filter(is_digest)).map(str::to_lowercase),
            architecture: None,
        }
    }

    /// `None` unless it is a purl of the type `oci` or `docker`.
    pub fn of_purl(purl: &Purl) -> Option<Self> {
        if !matches!(purl.kind.name(), "oci" | "docker") {
            return None;
        }
        let mut image = Self::referred_to(&purl.name, purl.version.as_deref());
        image.repository = match purl.qualifiers.get("repository_url") {
            // Some tools give the whole path there, and others only what comes before the name.
            Some(url) if url.ends_with(&format!("/{}", purl.name)) => Some(plain_repository(url)),
            Some(url) => Some(plain_repository(&format!(
                "{}/{}",
                url.trim_end_matches('/'),
                purl.name
            ))),
            None => image.repository.filter(|_| purl.name.contains('/')),
        };
        image.tag = purl.qualifiers.get("tag").cloned().or(image.tag);
        image.architecture = purl.qualifiers.get("arch").cloned();
        Some(image)
    }

    /// Takes what this lacks from another way of naming the same image.
    pub fn completed_by(self, other: Self) -> Self {
        Self {
            repository: self.repository.or(other.repository),
            tag: self.tag.or(other.tag),
            ..self
        }
    }

    /// Whether it says more than which product the image is of.
    pub fn is_one_build(&self) -> bool {
        self.tag.is_some() || self.digest.is_some()
    }

    /// Whether a statement that names this image is about `scanned`. All that it gives must be known to agree.
    pub fn names(&self, scanned: &Self) -> bool {
        if self.digest.is_some() {
            return self.digest == scanned.digest;
        }
        let agrees = |named: &Option<String>, its: &Option<String>| named.is_none() || named == its;
        self.name == scanned.name
            && agrees(&self.repository, &scanned.repository)
            && agrees(&self.tag, &scanned.tag)
            && agrees(&self.architecture, &scanned.architecture)
    }
}
