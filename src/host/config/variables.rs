//! Collects the values of settings as they were written, and decides which of them count.
//!
//! An env file is never copied into the environment, so it cannot set proxies or CAs. One that the
//! user names sets every setting. A `.env` that is only found in the working directory may belong
//! to a stranger's project, and sets only those that the spec allows it.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use itertools::Itertools;

use super::{
    ConfigError, Mode, SETTINGS, Setting, dotenv,
    error::InvalidValue,
    paths::{expanded, expanded_in},
};

const FOUND_FILE: &str = ".env";

/// Values by the name of their setting.
type Values = HashMap<&'static str, String>;

/// The unchecked values of the settings. Each name is in at most one of the three maps.
pub struct Variables {
    environment: Values,
    /// The values of the env file that count.
    file: Values,
    /// The values that a found `.env` has and may not set.
    ignored: Values,
    /// The path of `--env-file`.
    named_file: Option<PathBuf>,
}

impl Variables {
    /// Reads the environment and the env file, and adds to `notices` what it had to pass over.
    pub fn read(
        mode: Mode,
        named_file: Option<&Path>,
        notices: &mut Vec<String>,
    ) -> Result<Self, ConfigError> {
        let assignments = match named_file {
            Some(path) => dotenv::read_named(path)?,
            None if mode == Mode::Demo => HashMap::new(),
            None => dotenv::read_found(Path::new(FOUND_FILE)).unwrap_or_else(|error| {
                notices.push(format!("{FOUND_FILE} was ignored: {error}"));
                HashMap::new()
            }),
        };
        let environment = usable_values(environment_variable, notices);
        let mut file = usable_values(|name| assignments.get(name).cloned(), notices);
        file.retain(|name, _| !environment.contains_key(name));
        let ignored = SETTINGS
            .iter()
            .filter(|declared| named_file.is_none() && !declared.any_env_file)
            .filter_map(|declared| file.remove_entry(declared.name))
            .collect();
        Ok(Self {
            environment,
            file,
            ignored,
            named_file: named_file.map(Path::to_owned),
        })
    }

    /// Returns the value of the setting with this name, or `None` if it is unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        let value = self.environment.get(name).or_else(|| self.file.get(name));
        value.map(String::as_str)
    }

    /// Returns a setting's value, or `None` if it is unset.
    pub fn text(&self, setting: Setting) -> Option<&str> {
        self.get(setting.name())
    }

    /// Returns a setting's value as `parse` reads it, or `None` if it is unset.
    pub fn parse<T>(
        &self,
        setting: Setting,
        parse: impl FnOnce(&str) -> Result<T, InvalidValue>,
    ) -> Result<Option<T>, ConfigError> {
        let parsed = self.text(setting).map(parse).transpose();
        parsed.map_err(|reason| self.invalid(setting.name(), reason))
    }

    /// Returns a setting's value as an absolute path. A relative path in a named env file starts at
    /// that file's folder, as a client may start a server anywhere.
    pub fn path(&self, setting: Setting) -> Option<PathBuf> {
        let file = self
            .named_file
            .as_deref()
            .filter(|file| self.is_from_file(setting) && file.is_file());
        let folder = file.and_then(Path::parent).unwrap_or(Path::new(""));
        Some(expanded_in(self.text(setting)?, folder))
    }

    /// Returns the path that a found `.env` gave for a setting that it may not set.
    pub fn ignored_path(&self, setting: Setting) -> Option<PathBuf> {
        Some(expanded(self.ignored.get(setting.name())?))
    }

    /// Whether the setting's value comes from an env file, named or found.
    pub fn is_from_file(&self, setting: Setting) -> bool {
        self.file.contains_key(setting.name())
    }

    /// Whether the setting's value comes from a `.env` found in the working directory.
    pub fn is_from_found_file(&self, setting: Setting) -> bool {
        self.named_file.is_none() && self.is_from_file(setting)
    }

    /// Returns a notice that names the ignored settings, if there are any. It leaves out their
    /// values, which may be secrets or a stranger's words.
    pub fn notice_of_ignored(&self) -> Option<String> {
        if self.ignored.is_empty() {
            return None;
        }
        let names = SETTINGS
            .iter()
            .map(|declared| declared.name)
            .filter(|name| self.ignored.contains_key(name))
            .join(", ");
        Some(format!(
            "Ignored in the working directory's {FOUND_FILE}: {names}. A file that was only found \
             there sets no addresses, places or ages of data. If it is yours, pass `--env-file \
             {FOUND_FILE}`, or set them in the environment."
        ))
    }

    /// Builds the error for the setting with this name, which says where its value was written.
    pub fn invalid(&self, name: &'static str, reason: InvalidValue) -> ConfigError {
        let file = self.named_file.as_deref().unwrap_or(Path::new(FOUND_FILE));
        let is_from_file = !self.environment.contains_key(name);
        ConfigError::InvalidSetting {
            name,
            env_file: is_from_file.then(|| file.to_owned()),
            reason,
        }
    }
}

fn environment_variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
}

/// Looks up every declared setting, and keeps the values that are neither blank nor a `${VAR}` that
/// was left unexpanded.
fn usable_values(lookup: impl Fn(&str) -> Option<String>, notices: &mut Vec<String>) -> Values {
    let mut values = Values::new();
    for declared in SETTINGS {
        let written = lookup(declared.name).unwrap_or_default();
        let value = written.trim();
        if value.starts_with("${") && value.contains('}') {
            notices.push(format!(
                "{} was ignored: it holds a ${{...}} that nothing expanded. Give the value itself.",
                declared.name
            ));
        } else if !value.is_empty() {
            values.insert(declared.name, value.to_owned());
        }
    }
    values
}
