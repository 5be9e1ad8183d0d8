//! Where the files are.

use std::path::{Path, PathBuf};

use super::{Setting, Variables};

/// Files that outlive the process. Without one, that state is kept in memory.
#[derive(Default)]
pub struct Places {
    pub cache: Option<PathBuf>,
    /// Whether `SQLITE_PATH` chose the cache file, which may then be anybody's.
    pub cache_was_named: bool,
    pub mirror: Option<PathBuf>,
    /// Keys, and all else that cannot be downloaded again.
    pub state: Option<PathBuf>,
    /// The same file, except under `--demo`.
    pub portfolio: Option<PathBuf>,
    pub quota: Option<PathBuf>,
    pub cursor_secret: Option<PathBuf>,
}

impl Places {
    /// A demo server needs keys like any other, but runs on sample data must not mix with real ones.
    pub(super) fn for_demo(variables: &Variables) -> Self {
        let state = Self::new(variables).state;
        Self {
            portfolio: state
                .as_ref()
                .map(|state| state.with_file_name("demo-state.sqlite")),
            state,
            ..Self::default()
        }
    }

    pub(super) fn new(variables: &Variables) -> Self {
        let named_cache = variables.path(Setting::SqlitePath);
        let beside_cache = || Some(named_cache.as_ref()?.parent()?.to_owned());
        let folder = variables
            .path(Setting::DataDirectory)
            .or_else(default_folder)
            .or_else(beside_cache);
        let file = |name: &str| folder.as_ref().map(|folder| folder.join(name));
        Self {
            cache_was_named: named_cache.is_some(),
            cache: named_cache.or_else(|| file("nvd.sqlite")),
            mirror: file("mirror.sqlite"),
            state: file("state.sqlite"),
            portfolio: file("state.sqlite"),
            quota: file("nvd-quota.json"),
            cursor_secret: file("cursor.secret"),
        }
    }
}

/// Keys and decisions would seem to be gone if a place that the user meant were passed over for the default one.
pub(super) fn state_refusal(variables: &Variables) -> Option<String> {
    if variables.text(Setting::DataDirectory).is_some() {
        return None;
    }
    let setting = match variables.ignored_path(Setting::DataDirectory) {
        Some(folder) if Some(&folder) == default_folder().as_ref() => return None,
        Some(_) => Setting::DataDirectory,
        None => variables
            .ignored_path(Setting::SqlitePath)
            .map(|_| Setting::SqlitePath)?,
    };
    Some(format!(
        "The working directory's .env sets {}, which was ignored, so it is not clear which state file is meant, and \
         none was opened. If that .env is yours, pass `--env-file .env`. If not, set DATA_DIRECTORY in the \
         environment, or run this from another folder.",
        setting.name()
    ))
}

/// MCP clients start servers without a shell, so nothing else expands `~`.
pub fn expanded(text: &str) -> PathBuf {
    expanded_in(text, Path::new(""))
}

/// A relative path starts at `folder`.
pub(super) fn expanded_in(text: &str, folder: &Path) -> PathBuf {
    let in_home = Path::new(text)
        .strip_prefix("~")
        .ok()
        .and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    let path = in_home.unwrap_or_else(|| folder.join(text));
    // Absolute, or SQLite would read a name that starts with `file:` as a URI.
    std::path::absolute(&path).unwrap_or(path)
}

pub fn default_folder() -> Option<PathBuf> {
    directories::BaseDirs::new().map(|base| base.data_local_dir().join("nvd-mcp"))
}
