//! Made-up systems and container images.

use serde_json::{Value, json};
use tar::EntryType;

use super::{Mock, Setup, advisory, sha256, with};

pub const DEBIAN_12: (&str, &str) = ("usr/lib/os-release", "ID=debian\nVERSION_ID=\"12\"\n");
pub const DPKG_STATUS: &str = "var/lib/dpkg/status";

/// Each of `packages` is a name and a version, and may have its source after them.
pub fn dpkg_status(packages: &[&str]) -> String {
    let entry = |package: &&str| {
        let words: Vec<&str> = package.splitn(3, ' ').collect();
        let source = words.get(2).map(|source| format!("Source: {source}\n"));
        format!(
            "Package: {}\nStatus: install ok installed\n{}Version: {}\n\n",
            words[0],
            source.unwrap_or_default(),
            words[1]
        )
    };
    packages.iter().map(entry).collect()
}

/// A distribution's advisory about these CVEs. An empty `fix` is none.
pub fn bulletin(id: &str, cves: &[String], system: &str, package: &str, fix: &str) -> Value {
    with(
        &advisory(id, system, package, &format!("0..{fix}")),
        json!({"upstream": cves}),
    )
}

/// A tar archive whose members have exactly these paths. A content that starts with `-> ` makes a
/// symbolic link, and one that starts with `=> ` a hard link.
pub fn tar_of(members: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content) in members {
        let mut content = content.as_ref();
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o644);
        for (mark, kind) in [(b"-> ", EntryType::Symlink), (b"=> ", EntryType::Link)] {
            if let Some(target) = content.strip_prefix(mark) {
                header.set_entry_type(kind);
                header.set_link_name_literal(target).unwrap();
                content = &[];
            }
        }
        header.set_size(content.len() as u64);
        let path = path.as_ref();
        // The builder would refuse a path with `..`.
        match header.as_old_mut().name.get_mut(..path.len()) {
            Some(name) => {
                name.copy_from_slice(path.as_bytes());
                header.set_cksum();
                archive.append(&header, content).unwrap();
            }
            None => archive.append_data(&mut header, path, content).unwrap(),
        }
    }
    archive.into_inner().unwrap()
}

pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", sha256(bytes).to_lowercase())
}

/// The files of an OCI layout or of `docker save`, by their paths.
pub type ImageFiles = Vec<(String, Vec<u8>)>;

pub struct Image {
    pub architecture: &'static str,
    /// Each is a tar archive. The lowest comes first.
    pub layers: Vec<Vec<u8>>,
}

/// Adds a blob to `files`, and returns its descriptor.
pub fn add_blob(files: &mut ImageFiles, media_type: &str, bytes: Vec<u8>) -> Value {
    let descriptor = json!({
        "mediaType": format!("application/vnd.oci.image.{media_type}"),
        "digest": digest(&bytes),
        "size": bytes.len(),
    });
    files.push((format!("blobs/{}", digest(&bytes).replace(':', "/")), bytes));
    descriptor
}

pub fn index_of(manifests: &[Value]) -> Vec<u8> {
    json!({"schemaVersion": 2, "manifests": manifests})
        .to_string()
        .into()
}

/// Completes the blobs in `files` to a layout of these manifests.
pub fn layout_of(mut files: ImageFiles, manifests: &[Value]) -> ImageFiles {
    files.push(("index.json".into(), index_of(manifests)));
    files.push((
        "oci-layout".into(),
        br#"{"imageLayoutVersion": "1.0.0"}"#.into(),
    ));
    files
}

impl Image {
    pub fn of(layers: impl IntoIterator<Item = Vec<u8>>) -> Self {
        Self {
            architecture: "amd64",
            layers: layers.into_iter().collect(),
        }
    }

    fn configuration(&self) -> Vec<u8> {
        let diff_ids = Vec::from_iter(self.layers.iter().map(|layer| digest(layer)));
        let rootfs = json!({"type": "layers", "diff_ids": diff_ids});
        let history = Vec::from_iter(self.layers.iter().map(|_| json!({"created_by": "COPY"})));
        json!({"os": "linux", "architecture": self.architecture, "config": {}, "rootfs": rootfs, "history": history})
            .to_string()
            .into()
    }

    /// The files that `docker save` wrote before Docker 25.
    pub fn docker_files(&self) -> ImageFiles {
        let named =
            |(number, layer): (usize, &Vec<u8>)| (format!("{number}/layer.tar"), layer.clone());
        let mut files: ImageFiles = self.layers.iter().enumerate().map(named).collect();
        let layers = Vec::from_iter(files.iter().map(|(path, _)| path));
        let manifest =
            json!([{"Config": "config.json", "RepoTags": ["shop/api:2.0"], "Layers": layers}]);
        files.push(("config.json".into(), self.configuration()));
        files.push(("manifest.json".into(), manifest.to_string().into()));
        files
    }

    /// Adds its blobs to `files`, the layers first and packed by `pack`. Returns the descriptor of its
    /// manifest.
    pub fn add_blobs(&self, files: &mut ImageFiles, pack: fn(&[u8]) -> Vec<u8>) -> Value {
        let add_layer = |layer: &Vec<u8>| add_blob(files, "layer.v1.tar+gzip", pack(layer));
        let layers = Vec::from_iter(self.layers.iter().map(add_layer));
        let config = add_blob(files, "config.v1+json", self.configuration());
        let manifest = json!({"schemaVersion": 2, "config": config, "layers": layers});
        add_blob(files, "manifest.v1+json", manifest.to_string().into())
    }

    pub fn layout(&self, pack: fn(&[u8]) -> Vec<u8>) -> ImageFiles {
        let mut files = Vec::new();
        let manifest = self.add_blobs(&mut files, pack);
        layout_of(files, &[manifest])
    }
}

impl Setup {
    pub fn write_all(&self, folder: &str, files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) {
        for (path, bytes) in files {
            self.write(&format!("{folder}/{}", path.as_ref()), bytes);
        }
    }
}

impl Mock {
    /// Serves a layout as `shop/api:2.0` of a registry, and returns that reference.
    pub fn serve_image(&self, layout: &ImageFiles) -> String {
        self.serve("/v2/", b"{}".into());
        for (path, bytes) in layout {
            let names = match path.as_str() {
                "index.json" => vec!["manifests/2.0".to_owned()],
                _ => ["blobs", "manifests"]
                    .map(|kind| format!("{kind}/{}", digest(bytes)))
                    .into(),
            };
            for name in names {
                self.serve(&format!("/v2/shop/api/{name}"), bytes.clone());
            }
        }
        format!("{}/shop/api:2.0", self.url.trim_start_matches("http://"))
    }
}
