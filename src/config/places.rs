//! Where the files are.

use std::path::{Path, PathBuf};

use super::{Setting, Variables};

/// Files that outlive the process. Without one, that state is kept in memory.
#[derive(Default)]
pub struct Places {
    pub cache: Option<PathBuf>,
    /// Whether `SQLITE_PATH` chose the cache file, which may then be anybody's.
    pub cache_was_named: bool,
    /// Set if `.env` chose the cache file. It is in a folder that `.env` did not choose.
    pub cache_owner: Option<PathBuf>,
    pub mirror: Option<PathBuf>,
    /// Likewise, if `.env` chose the data directory.
    pub mirror_owner: Option<PathBuf>,
    /// Keys, and all else that cannot be downloaded again.
    pub state: Option<PathBuf>,
    /// The same file, except under `--demo`.
    pub portfolio: Option<PathBuf>,
    pub state_owner: Option<PathBuf>,
    pub quota: Option<PathBuf>,
    pub cursor_secret: Option<PathBuf>,
}

impl Places {
    /// A demo server needs keys like any other, but runs on sample data must not mix with real ones.
    pub(super) fn for_demo(variables: &Variables) -> Self {
        let state = Self::new(variables, false).state;
        Self {
            portfolio: state.as_ref().map(|state| state.with_file_name("demo-state.sqlite")),
            state,
            ..Self::default()
        }
    }

    pub(super) fn new(variables: &Variables, has_untrusted_url: bool) -> Self {
        let is_usable = |setting: &Setting| {
            variables.text(*setting).is_some() && (!has_untrusted_url || variables.is_from_file(*setting))
        };
        let path = |setting| variables.text(setting).filter(|_| is_usable(&setting)).map(expanded);

        let named_cache = path(Setting::SqlitePath);
        let beside_cache = || Some(named_cache.as_ref()?.parent()?.to_owned());
        let folder = path(Setting::DataDirectory)
            .or_else(|| default_folder().filter(|_| !has_untrusted_url))
            .or_else(beside_cache);
        let file = |name: &str| folder.as_ref().map(|folder| folder.join(name));

        let may_be_planted = |choosers: &[Setting]| {
            choosers.iter().copied().find(is_usable).is_some_and(|setting| variables.is_from_file(setting))
        };
        let users_folder =
            || variables.real.get(Setting::DataDirectory.name()).map(|text| expanded(text)).or_else(default_folder);
        let guarded = |file: Option<PathBuf>, may_be_planted: bool| {
            let secret = may_be_planted.then(users_folder).flatten().map(|folder| folder.join("owner.secret"));
            (file.filter(|_| !may_be_planted || secret.is_some()), secret)
        };
        let (cache, cache_owner) = guarded(
            named_cache.clone().or_else(|| file("nvd.sqlite")),
            may_be_planted(&[Setting::SqlitePath, Setting::DataDirectory]),
        );
        let is_in_default_folder = !is_usable(&Setting::DataDirectory) && folder == default_folder();
        let folder_may_be_planted =
            !is_in_default_folder && may_be_planted(&[Setting::DataDirectory, Setting::SqlitePath]);
        let (mirror, mirror_owner) = guarded(file("mirror.sqlite"), folder_may_be_planted);
        let (state, state_owner) = guarded(file("state.sqlite"), folder_may_be_planted);
        Self {
            cache_was_named: named_cache.is_some(),
            cache,
            cache_owner,
            mirror,
            mirror_owner,
            portfolio: state.clone(),
            state,
            state_owner,
            // Another server's throttling must not pause the user's requests to NVD.
            quota: file(if has_untrusted_url { "nvd-quota-dotenv.json" } else { "nvd-quota.json" }),
            cursor_secret: file("cursor.secret"),
        }
    }
}

/// MCP clients start servers without a shell, so nothing else expands `~`.
pub fn expanded(text: &str) -> PathBuf {
    let in_home = Path::new(text).strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    // Absolute, or SQLite would read a name that starts with `file:` as a URI.
    in_home.unwrap_or_else(|| std::path::absolute(text).unwrap_or_else(|_| text.into()))
}

pub fn default_folder() -> Option<PathBuf> {
    directories::BaseDirs::new().map(|base| base.data_local_dir().join("nvd-mcp"))
}
