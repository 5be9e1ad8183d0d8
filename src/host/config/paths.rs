//! Works out from the settings where the program's files are.

use std::path::{Path, PathBuf};

use super::{AmbiguousStateFile, Setting, Variables};

/// The paths of the files that outlive the process. Where a path is `None`, that data is kept in
/// memory or not at all.
#[derive(Default)]
pub struct FilePaths {
    pub cache: Option<PathBuf>,
    /// Whether `SQLITE_PATH` chose the cache file, which may then belong to another program.
    pub cache_was_named: bool,
    pub mirror: Option<PathBuf>,
    /// The file of access keys, and of all else that cannot be downloaded again.
    pub state: Option<PathBuf>,
    /// The file of profiles and their runs. It is the state file, except under `--demo`.
    pub portfolio: Option<PathBuf>,
    /// The file in which processes count their requests to NVD.
    pub quota: Option<PathBuf>,
    pub cursor_secret: Option<PathBuf>,
    /// The folder of the blobs that have been pulled from registries.
    pub images: Option<PathBuf>,
}

impl FilePaths {
    /// Returns the paths under `--demo`. A demo server needs keys like any other, but runs on
    /// sample data must not mix with real ones.
    pub(super) fn for_demo(variables: &Variables) -> Self {
        let state = Self::new(variables).state;
        let portfolio = state
            .as_ref()
            .map(|state| state.with_file_name("demo-state.sqlite"));
        Self {
            state,
            portfolio,
            ..Self::default()
        }
    }

    /// Puts the files into `DATA_DIRECTORY`, or else the default folder, or else the folder of
    /// `SQLITE_PATH`.
    pub(super) fn new(variables: &Variables) -> Self {
        let named_cache = variables.path(Setting::SqlitePath);
        let cache_folder = named_cache.as_deref().and_then(Path::parent);
        let folder = variables
            .path(Setting::DataDirectory)
            .or_else(default_data_directory)
            .or_else(|| cache_folder.map(Path::to_owned));
        let file = |name: &str| folder.as_ref().map(|folder| folder.join(name));
        Self {
            cache_was_named: named_cache.is_some(),
            cache: named_cache.or_else(|| file("nvd.sqlite")),
            mirror: file("mirror.sqlite"),
            state: file("state.sqlite"),
            portfolio: file("state.sqlite"),
            quota: file("nvd-quota.json"),
            cursor_secret: file("cursor.secret"),
            images: file("images"),
        }
    }
}

/// Detects that an ignored setting of a found `.env` would have moved the state file. Keys and
/// decisions would seem to be gone if the default file were then used in its place.
pub(super) fn ambiguous_state_file(variables: &Variables) -> Option<AmbiguousStateFile> {
    if variables.text(Setting::DataDirectory).is_some() {
        return None;
    }
    let ignored = match variables.ignored_path(Setting::DataDirectory) {
        Some(folder) if Some(&folder) == default_data_directory().as_ref() => return None,
        Some(_) => Setting::DataDirectory,
        None if variables.ignored_path(Setting::SqlitePath).is_some() => Setting::SqlitePath,
        None => return None,
    };
    Some(AmbiguousStateFile { ignored })
}

/// Makes a path absolute, and expands a leading `~`. MCP clients start servers without a shell, so
/// nothing else does that.
pub fn expanded(text: &str) -> PathBuf {
    expanded_in(text, Path::new(""))
}

/// Does what [`expanded`] does, but starts a relative path at `folder`.
pub(super) fn expanded_in(text: &str, folder: &Path) -> PathBuf {
    let in_home = Path::new(text)
        .strip_prefix("~")
        .ok()
        .and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    let path = in_home.unwrap_or_else(|| folder.join(text));
    // SQLite would read a relative name that starts with `file:` as a URI.
    std::path::absolute(&path).unwrap_or(path)
}

/// Returns the platform's usual folder for this program's data, or `None` if the user has no home.
pub fn default_data_directory() -> Option<PathBuf> {
    directories::BaseDirs::new().map(|base| base.data_local_dir().join("nvd-mcp"))
}
