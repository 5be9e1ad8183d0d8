//! The machine's own file system as a tree.

use std::{
    env,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use super::{
    EntryKind, FileError, OpenFile, SeekableArchive, Tree, TreeEntry, decode,
    reach::{Reach, repository_of},
};
use crate::inventory::{Exclusions, xml};

/// The name under which a scan reads its standard input.
const STDIN: &str = "-";

/// The files on disk. Only those around the paths that the user named are in reach.
pub struct DiskTree<'a> {
    exclusions: &'a Exclusions,
    reach: Reach,
    maven_repository: OnceLock<Option<PathBuf>>,
}

impl<'a> DiskTree<'a> {
    /// Returns the tree for a scan of the `named` files and folders.
    pub fn around(named: &[&Path], exclusions: &'a Exclusions) -> Self {
        Self {
            exclusions,
            reach: Reach::new(named),
            maven_repository: OnceLock::new(),
        }
    }
}

impl Tree for DiskTree<'_> {
    fn open(&self, file: &Path) -> Result<OpenFile<'_>, FileError> {
        open(file)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<TreeEntry>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let file_type = entry.file_type()?;
            let kind = if file_type.is_dir() {
                EntryKind::Folder
            } else if file_type.is_symlink() {
                EntryKind::Link
            } else {
                EntryKind::Other
            };
            let path = entry.path();
            entries.push(TreeEntry { path, kind });
        }
        if !self.exclusions.is_empty() {
            let real_folder = folder.canonicalize()?;
            entries.retain(|TreeEntry { path, .. }| {
                let real_path = real_folder.join(path.file_name().unwrap_or_default());
                !self.exclusions.leaves_out(path, &real_path)
            });
        }
        // The paths differ only in their last part, so their bytes order them by name.
        entries.sort_unstable_by(|left, right| left.path.as_os_str().cmp(right.path.as_os_str()));
        Ok(entries)
    }

    fn contains(&self, path: &Path) -> bool {
        path.symlink_metadata().is_ok()
    }

    fn is_folder(&self, path: &Path) -> bool {
        path.is_dir()
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        path.canonicalize()
    }

    fn is_in_reach(&self, real_path: &Path) -> bool {
        self.reach.contains(real_path)
    }

    fn is_stream(&self, path: &Path) -> bool {
        is_stream(path)
    }

    fn read_link(&self, path: &Path) -> Option<PathBuf> {
        path.read_link().ok()
    }

    #[cfg(unix)]
    fn is_executable(&self, file: &Path) -> bool {
        use std::os::unix::fs::PermissionsExt;
        (file.metadata()).is_ok_and(|metadata| metadata.permissions().mode() & 0o111 != 0)
    }

    fn open_archive(&self, file: &Path) -> Option<io::Result<SeekableArchive>> {
        (!is_stream(file)).then(|| SeekableArchive::index(file))
    }

    fn maven_repository(&self) -> Option<&Path> {
        self.maven_repository
            .get_or_init(find_maven_repository)
            .as_deref()
    }

    fn repository_of<'a>(&self, real_folder: &'a Path) -> Option<&'a Path> {
        repository_of(real_folder)
    }
}

/// Looks where Maven does: at `MAVEN_OPTS`, at the user's settings, and in the home folder.
fn find_maven_repository() -> Option<PathBuf> {
    let options = env::var("MAVEN_OPTS").unwrap_or_default();
    let mut words = options.split_whitespace();
    if let Some(folder) = words.find_map(|word| word.strip_prefix("-Dmaven.repo.local=")) {
        return Some(folder.into());
    }
    let home = env::home_dir()?;
    let settings = read_text(&home.join(".m2/settings.xml")).unwrap_or_default();
    let settings = xml::parse(&settings, "settings").unwrap_or_default();
    Some(match settings.text_of("localRepository") {
        Some(folder) if !folder.is_empty() => folder.replace("${user.home}", home.to_str()?).into(),
        _ => home.join(".m2/repository"),
    })
}

/// Reads a file that the user has named, wherever it is.
pub fn read_bytes(file: &Path) -> Result<Vec<u8>, FileError> {
    open(file)?.into_bytes()
}

/// Reads the text of a file that the user has named, as the extractors see it.
pub fn read_text(file: &Path) -> Result<String, FileError> {
    decode(read_bytes(file)?)
}

/// Returns whether the path is the standard input, or what a shell makes of `<(…)`.
fn is_stream(path: &Path) -> bool {
    let is_descriptor = path.parent().is_some_and(|folder| {
        folder == Path::new("/dev/fd") || folder == Path::new("/proc/self/fd")
    });
    is_descriptor || path == Path::new("/dev/stdin") || path == Path::new(STDIN)
}

fn open(file: &Path) -> Result<OpenFile<'static>, FileError> {
    if file == Path::new(STDIN) {
        let reader = Box::new(io::stdin());
        return Ok(OpenFile { size: 0, reader });
    }
    let metadata = file.metadata()?;
    // Opening any other pipe than a stream would wait for ever.
    if !metadata.is_file() && !is_stream(file) {
        return Err(FileError::NotAFile);
    }
    Ok(OpenFile {
        size: metadata.len(),
        reader: Box::new(File::open(file)?),
    })
}
