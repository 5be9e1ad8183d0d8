//! The values of settings as they were written, and which of them count.
//!
//! An env file is never copied into the environment, so it cannot set proxies or CAs. One that the user names sets
//! every setting. A `.env` that is only found in the working directory may belong to a stranger's project, and sets
//! only those that the spec allows it.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use super::{Declared, Mode, SETTINGS, Setting, dotenv, expanded, places::expanded_in};

const FOUND_FILE: &str = ".env";

type Values = HashMap<&'static str, String>;

pub struct Variables {
    real: Values,
    file: Values,
    /// What the found `.env` has and may not set, unless the environment sets it anyway.
    ignored: Values,
    named_file: Option<PathBuf>,
}

impl Variables {
    pub fn read(
        mode: Mode,
        named_file: Option<&Path>,
        notices: &mut Vec<String>,
    ) -> Result<Self, String> {
        let written = match named_file {
            Some(path) => dotenv::read_named(path)?,
            None if mode == Mode::Demo => HashMap::new(),
            None => dotenv::read_found(Path::new(FOUND_FILE)).unwrap_or_else(|error| {
                notices.push(format!("{FOUND_FILE} was ignored: {error}"));
                HashMap::new()
            }),
        };
        let real = usable(
            |name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()),
            notices,
        );
        let mut file = usable(|name| written.get(name).cloned(), notices);
        file.retain(|name, _| !real.contains_key(name));
        let out_of_reach = SETTINGS
            .iter()
            .filter(|declared| named_file.is_none() && !declared.any_env_file);
        let ignored = out_of_reach
            .filter_map(|declared| file.remove_entry(declared.name))
            .collect();
        Ok(Self {
            real,
            file,
            ignored,
            named_file: named_file.map(Path::to_owned),
        })
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.real
            .get(name)
            .or_else(|| self.file.get(name))
            .map(String::as_str)
    }

    pub fn text(&self, setting: Setting) -> Option<&str> {
        self.get(setting.name())
    }

    /// A relative path in an env file starts at that file's folder, as a client may start a server anywhere.
    pub fn path(&self, setting: Setting) -> Option<PathBuf> {
        let file = self
            .named_file
            .as_deref()
            .filter(|file| self.is_from_file(setting) && file.is_file());
        let folder = file.and_then(Path::parent).unwrap_or(Path::new(""));
        Some(expanded_in(self.text(setting)?, folder))
    }

    pub fn ignored_path(&self, setting: Setting) -> Option<PathBuf> {
        Some(expanded(self.ignored.get(setting.name())?))
    }

    pub fn is_from_file(&self, setting: Setting) -> bool {
        self.file.contains_key(setting.name())
    }

    pub fn is_from_found_file(&self, setting: Setting) -> bool {
        self.named_file.is_none() && self.is_from_file(setting)
    }

    /// It has no values, which may be secrets, or a stranger's words.
    pub fn notice_of_ignored(&self) -> Option<String> {
        let names = SETTINGS.iter().map(|declared| declared.name);
        let names: Vec<&str> = names
            .filter(|name| self.ignored.contains_key(name))
            .collect();
        (!names.is_empty()).then(|| {
            format!(
                "Ignored in the working directory's {FOUND_FILE}: {}. A file that was only found there sets no \
                 addresses, places or ages of data. If it is yours, pass `--env-file {FOUND_FILE}`, or set them in \
                 the environment.",
                names.join(", ")
            )
        })
    }

    pub fn invalid(&self, name: &str, problem: &str) -> String {
        let file = self.named_file.as_deref().unwrap_or(Path::new(FOUND_FILE));
        let place = if self.real.contains_key(name) {
            String::new()
        } else {
            format!(" (in {})", file.display())
        };
        format!(
            "Invalid environment configuration: {name}{place} {problem}. Correct it or unset it; every setting \
             is optional."
        )
    }
}

/// The declared settings that have a value: not blank, and not a `${VAR}` left unexpanded.
fn usable(lookup: impl Fn(&str) -> Option<String>, notices: &mut Vec<String>) -> Values {
    let entry = |declared: &Declared| {
        let value = lookup(declared.name)?.trim().to_owned();
        if value.starts_with("${") && value.contains('}') {
            notices.push(format!(
                "{} was ignored: it holds a ${{...}} that nothing expanded. Give the value itself.",
                declared.name
            ));
            return None;
        }
        (!value.is_empty()).then_some((declared.name, value))
    };
    SETTINGS.iter().filter_map(entry).collect()
}
