//! Where the files are.

use std::path::{Path, PathBuf};

use super::{Setting, Variables};

/// Files that outlive the process. Without one, that state is kept in memory.
pub struct Places {
    pub cache: Option<PathBuf>,
    /// Whether `SQLITE_PATH` chose the cache file, which may then be anybody's.
    pub cache_was_named: bool,
    /// Set if `.env` chose the cache file. It is in a folder that `.env` did not choose.
    pub owner_secret: Option<PathBuf>,
    pub quota: Option<PathBuf>,
    pub cursor_secret: Option<PathBuf>,
}

impl Places {
    pub(super) fn new(variables: &Variables, has_untrusted_url: bool) -> Self {
        let is_usable = |setting: &Setting| {
            variables.text(*setting).is_some() && (!has_untrusted_url || variables.is_from_file(*setting))
        };
        let path = |setting| variables.text(setting).filter(|_| is_usable(&setting)).map(expanded);
        let default_folder = || directories::BaseDirs::new().map(|base| base.data_local_dir().join("nvd-mcp"));
        let named_cache = path(Setting::SqlitePath);
        let beside_cache = || Some(named_cache.as_ref()?.parent()?.to_owned());
        let folder = path(Setting::DataDirectory)
            .or_else(|| default_folder().filter(|_| !has_untrusted_url))
            .or_else(beside_cache);
        let file = |name: &str| folder.as_ref().map(|folder| folder.join(name));

        let chosen_by = [Setting::SqlitePath, Setting::DataDirectory].into_iter().find(is_usable);
        let may_be_planted = chosen_by.is_some_and(|setting| variables.is_from_file(setting));
        let users_folder =
            || variables.real.get(Setting::DataDirectory.name()).map(|text| expanded(text)).or_else(default_folder);
        let owner_secret = may_be_planted.then(users_folder).flatten().map(|folder| folder.join("owner.secret"));
        Self {
            cache_was_named: named_cache.is_some(),
            cache: named_cache
                .clone()
                .or_else(|| file("nvd.sqlite"))
                .filter(|_| !may_be_planted || owner_secret.is_some()),
            owner_secret,
            // Another server's throttling must not pause the user's requests to NVD.
            quota: file(if has_untrusted_url { "nvd-quota-dotenv.json" } else { "nvd-quota.json" }),
            cursor_secret: file("cursor.secret"),
        }
    }
}

/// MCP clients start servers without a shell, so nothing else expands `~`.
fn expanded(text: &str) -> PathBuf {
    let in_home = Path::new(text).strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    // Absolute, or SQLite would read a name that starts with `file:` as a URI.
    in_home.unwrap_or_else(|| std::path::absolute(text).unwrap_or_else(|_| text.into()))
}
