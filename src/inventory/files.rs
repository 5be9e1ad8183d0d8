//! Reads the text of an inventory and of its neighbours. All of it blocks.

use std::{
    borrow::Cow,
    collections::HashSet,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use super::{
    limits::{MAX_FILE_BYTES, check_lock_file},
    neighbours::{Neighbour, Neighbours},
    reach::{Reach, repository_of},
};
use crate::text::encoding::decoded;

const SNIFFED_BYTES: u64 = 16 << 10;

pub fn unopenable(error: io::Error) -> String {
    format!("it cannot be opened ({error}). Check the path")
}

/// Whether the user has handed over a pipe on purpose, as `/dev/stdin` or with a shell's `<(…)`.
pub fn is_stream(path: &Path) -> bool {
    path == Path::new("/dev/stdin")
        || ["/dev/fd", "/proc/self/fd"]
            .map(Path::new)
            .map(Some)
            .contains(&path.parent())
}

fn open(file: &Path) -> Result<File, String> {
    // Opening any other pipe would wait for ever.
    if !is_stream(file) && !file.metadata().map_err(unopenable)?.is_file() {
        return Err(
            "it is a folder, a pipe or a device, and not a file. Put the file in its place"
                .to_owned(),
        );
    }
    File::open(file).map_err(unopenable)
}

/// Enough of its start to tell its format.
pub fn start_of(file: &Path) -> Result<String, String> {
    let mut start = Vec::new();
    open(file)?
        .take(SNIFFED_BYTES)
        .read_to_end(&mut start)
        .map_err(unopenable)?;
    Ok(String::from_utf8_lossy(&decoded(&start)).into_owned())
}

/// In any encoding with a byte order mark, and with any line ends. A stray byte in a comment does no harm.
pub fn read_text(file: &Path) -> Result<String, String> {
    let file = open(file)?;
    let mut size = file.metadata().map_err(unopenable)?.len();
    let mut bytes = Vec::new();
    if size <= MAX_FILE_BYTES {
        bytes.reserve(size as usize);
        size = file
            .take(MAX_FILE_BYTES + 1)
            .read_to_end(&mut bytes)
            .map_err(unopenable)? as u64;
    }
    if size > MAX_FILE_BYTES {
        return Err(format!("it is over {} MB. Split it", MAX_FILE_BYTES >> 20));
    }
    let bytes = if let Cow::Owned(other) = decoded(&bytes) {
        other
    } else {
        bytes
    };
    let mut text = String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    match [0, b'\r']
        .map(|byte| memchr::memchr(byte, text.as_bytes()).is_some())
        .into()
    {
        (true, _) => Err("it is not text. Unpack it, or save it as UTF-8".to_owned()),
        (_, true) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        _ => Ok(text),
    }
}

/// The same for a manifest or an included file, which has a lock file's limits.
pub fn read_small_text(file: &Path) -> Result<String, String> {
    let text = read_text(file)?;
    check_lock_file(
        &text,
        file.extension()
            .is_some_and(|extension| extension == "toml"),
    )
    .map(|()| text)
}

pub fn name_of(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// With `/` between its parts, as lock files write it.
pub fn written_from(top: &Path, folder: &Path) -> String {
    folder
        .strip_prefix(top)
        .unwrap_or(folder)
        .to_string_lossy()
        .replace('\\', "/")
}

/// The files around one inventory.
pub struct OnDisk<'a> {
    reach: &'a Reach,
    name: String,
    /// The inventory's own, without links.
    folder: PathBuf,
    /// The files that have been handed out, without links.
    pub read: HashSet<PathBuf>,
}

impl<'a> OnDisk<'a> {
    pub fn around(file: &Path, reach: &'a Reach) -> Self {
        let folder = std::path::absolute(file)
            .and_then(|file| file.parent().unwrap_or(&file).canonicalize());
        Self {
            reach,
            name: name_of(file),
            folder: folder.unwrap_or_default(),
            read: file.canonicalize().into_iter().collect(),
        }
    }

    /// The folder in a form that is the same in every clone of its repository that keeps the name.
    pub fn place(&self) -> String {
        written_from(
            repository_of(&self.folder)
                .and_then(Path::parent)
                .unwrap_or(Path::new("")),
            &self.folder,
        )
    }
}

impl Neighbours for OnDisk<'_> {
    fn own_name(&self) -> &str {
        &self.name
    }

    fn file(&mut self, relative: &Path) -> Result<Neighbour, String> {
        match self
            .reach
            .resolve_from(&self.folder, relative)
            .map_err(unopenable)?
        {
            None => Ok(Neighbour::OutOfReach),
            Some(real) if self.read.insert(real.clone()) => {
                read_small_text(&real).map(Neighbour::Text)
            }
            Some(_) => Ok(Neighbour::AlreadyRead),
        }
    }

    fn is_in_reach(&self, path: &Path) -> bool {
        self.reach.has(path)
    }

    fn package_manifests(&mut self, is_wanted: &dyn Fn(&str) -> bool) -> Vec<(String, String)> {
        let walk = WalkDir::new(&self.folder)
            .min_depth(1)
            .into_iter()
            .filter_entry(|entry| {
                entry.file_type().is_dir()
                    && !matches!(entry.file_name().to_str(), Some("node_modules" | ".git"))
            });
        let folders = walk
            .flatten()
            .map(|entry| written_from(&self.folder, entry.path()));
        let with_manifest = |folder: String| {
            let real = self
                .reach
                .resolve(&self.folder.join(&folder).join("package.json"))
                .ok()??;
            Some((folder, read_small_text(&real).ok()?))
        };
        folders
            .filter(|folder| is_wanted(folder))
            .filter_map(with_manifest)
            .collect()
    }
}

impl super::Vex {
    /// The error completes "it cannot be read:".
    pub fn add(&mut self, file: &Path) -> Result<(), String> {
        self.read(&file.display().to_string(), &read_text(file)?)
    }
}
