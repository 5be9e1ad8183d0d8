//! Finds and reads inventories. All of it blocks.

use std::{
    borrow::Cow,
    collections::HashSet,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use walkdir::{DirEntry, WalkDir};

use super::{Format, Inventory, cyclonedx::IS_A_VEX, manifests::is_left_unread, parse};
use crate::encoding::decoded;

const MAX_BYTES: u64 = 512 << 20;
const SNIFFED_BYTES: u64 = 4096;
/// What they hold belongs to dependencies or builds, not to the project.
const SKIPPED_FOLDERS: [&str; 6] = ["node_modules", "vendor", "target", "venv", "site-packages", "__MACOSX"];

pub enum Found {
    Inventory(PathBuf),
    /// It lists dependencies, in a format that is not read.
    Unsupported(PathBuf),
    Failed(PathBuf, String),
}

impl Found {
    pub fn path(&self) -> &Path {
        let (Self::Inventory(path) | Self::Unsupported(path) | Self::Failed(path, _)) = self;
        path
    }
}

/// The path itself, or what is in a folder and below.
pub fn find(path: &Path) -> Vec<Found> {
    if !path.is_dir() {
        return vec![Found::Inventory(path.to_owned())];
    }
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && !SKIPPED_FOLDERS.contains(&&*name)
    };
    let mut found = Vec::new();
    for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_wanted) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) => found.extend(recognise(entry.path(), path)),
            Err(error) => {
                let cause = error.io_error().map_or(String::new(), |cause| format!(" ({cause})"));
                found.push(Found::Failed(
                    error.path().unwrap_or(path).to_owned(),
                    format!("it cannot be listed{cause}"),
                ));
            }
        }
    }
    if found.iter().all(|found| matches!(found, Found::Unsupported(_))) {
        found.push(Found::Failed(
            path.to_owned(),
            "it holds no lock file or SBOM that can be read. Make one, and scan again".into(),
        ));
    }
    found
}

fn recognise(file: &Path, top: &Path) -> Option<Found> {
    let name = file.file_name()?.to_string_lossy();
    if is_left_unread(file, top) {
        return Some(Found::Unsupported(file.to_owned()));
    }
    let (lower, folder) = (name.to_lowercase(), file.parent().and_then(Path::file_name).unwrap_or_default());
    let extension = lower.rsplit_once('.')?.1;
    let is_inventory = match extension {
        _ if Format::named(&name).is_some() => true,
        "txt" => folder == "requirements",
        "json" | "jsonld" | "xml" | "spdx" => {
            let is_named = extension == "spdx"
                || lower.split(['.', '-', '_']).any(|word| ["bom", "sbom", "cdx", "spdx"].contains(&word));
            let start =
                || start_of(file, SNIFFED_BYTES).map(|start| String::from_utf8_lossy(&decoded(&start)).into_owned());
            let is_sbom = is_named || file.is_file() && start().is_ok_and(|start| Format::may_be_sbom(&start));
            is_sbom && !(lower.contains("vex") && read(file).is_err_and(|problem| problem == IS_A_VEX))
        }
        _ => false,
    };
    // Opening a pipe would wait for ever.
    (is_inventory && (file.is_file() || !file.exists())).then(|| Found::Inventory(file.to_owned()))
}

fn start_of(file: &Path, bytes: u64) -> io::Result<Vec<u8>> {
    let file = File::open(file)?;
    let mut start = Vec::with_capacity(file.metadata()?.len().min(bytes) as usize);
    file.take(bytes).read_to_end(&mut start).map(|_| start)
}

/// In any encoding with a byte order mark, and with any line ends. A stray byte in a comment does no harm.
pub fn read_text(file: &Path) -> Result<String, String> {
    let bytes =
        start_of(file, MAX_BYTES + 1).map_err(|error| format!("it cannot be opened ({error}). Check the path"))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("it is over {} MB. Split it", MAX_BYTES >> 20));
    }
    let bytes = if let Cow::Owned(other) = decoded(&bytes) { other } else { bytes };
    let mut text =
        String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    match [0, b'\r'].map(|byte| memchr::memchr(byte, text.as_bytes()).is_some()).into() {
        (true, _) => Err("it is not text. Unpack it, or save it as UTF-8".to_owned()),
        (_, true) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
        _ => Ok(text),
    }
}

impl super::Vex {
    /// The error completes "it cannot be read:".
    pub fn add(&mut self, file: &Path) -> Result<(), String> {
        self.read(&file.display().to_string(), &read_text(file)?)
    }
}

/// The error completes "it cannot be read:".
pub fn read(file: &Path) -> Result<(Format, Inventory), String> {
    let (name, mut included) = (file.file_name().unwrap_or_default().to_string_lossy(), HashSet::new());
    included.extend(file.canonicalize());
    let mut include = |relative: &Path| {
        let other = file.parent().unwrap_or(file).join(relative).canonicalize().map_err(|error| error.to_string())?;
        match other.extension().is_some_and(|extension| extension == "txt" || extension == "in") && other.is_file() {
            true if included.insert(other.clone()) => read_text(&other),
            true => Ok(String::new()),
            // Its lines would show in the answer, as names of packages.
            false => Err("only .txt and .in files are followed".to_owned()),
        }
    };
    let is_requirements = file.parent().and_then(Path::file_name).is_some_and(|folder| folder == "requirements");
    parse(if is_requirements { Format::Requirements.name() } else { &name }, &read_text(file)?, &mut include)
}
