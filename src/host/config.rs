//! Reads and checks the settings, which come from the environment and an env file.

mod api_key;
mod base_url;
pub mod dotenv;
mod error;
mod paths;
mod variables;

use std::{path::Path, time::Duration};

pub use api_key::ApiKey;
pub use base_url::BaseUrl;
use error::InvalidValue;
pub use error::{AmbiguousStateFile, ConfigError};
use nvd_mcp_arguments::Moment;
pub use paths::{FilePaths, default_data_directory, expanded};
use strum::VariantArray;
use variables::Variables;

pub use crate::model::generated::settings::Setting;
use crate::{
    host::log::Level,
    model::{
        Catalog, age::is_in_future, catalog, generated::settings::SETTINGS,
        settings::DeclaredSetting,
    },
};

const MIN_CURSOR_SECRET_LENGTH: usize = 16;
const DEMO_NOTICE: &str = "This is sample data (--demo): some thirty well-known CVEs, abridged, \
    and not current. Do not base a decision on it.";
/// The demo keeps no file, yet a cursor has to pass from one `nvd-mcp call` to the next.
const DEMO_CURSOR_SECRET: &str = "the sample is public";
/// Stands in [`Config::numbers`] for a setting that has no numeric value.
const NO_NUMBER: u64 = u64::MAX;
/// A setting whose name ends like this is checked as a [`BaseUrl`]. Its default is the `unset` of
/// its entry in the spec.
const URL_SUFFIX: &str = "_URL";
/// The settings whose values release 0.1 stored in the files that it filled.
const URL_SETTINGS_OF_RELEASE_0_1: [Setting; 5] = [
    Setting::NvdBaseUrl,
    Setting::NvdFeedsUrl,
    Setting::KevUrl,
    Setting::EpssUrl,
    Setting::OsvBaseUrl,
];

/// Where answers may come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Online,
    /// No request leaves the machine.
    Offline,
    /// Offline, on the embedded sample, and without the user's cache or mirror.
    Demo,
}

/// The checked value of every setting.
pub struct Config {
    pub mode: Mode,
    /// The toolsets to serve, or `None` if the user did not choose any.
    pub toolsets: Option<Vec<&'static str>>,
    /// The catalogs that the user does without.
    pub skipped_catalogs: Vec<Catalog>,
    /// The values of the numeric settings, indexed by [`Setting`].
    pub numbers: Vec<u64>,
    /// The values of the URL settings, indexed by [`Setting`].
    urls: Vec<Option<BaseUrl>>,
    /// Whether the user gave each setting a value, indexed by [`Setting`].
    are_set: Vec<bool>,
    pub api_key: Option<ApiKey>,
    /// The key for a team server, as it was given. Only the commands that call one check it.
    pub team_key: Option<String>,
    pub cursor_secret: Option<String>,
    pub log_level: Level,
    pub paths: FilePaths,
    /// Whether a `.env` found in the working directory chose the log level. That level must then
    /// not hide the notices about the same file.
    pub is_log_level_from_found_file: bool,
    /// Sentences for the log about everything that was ignored while the settings were read.
    pub notices: Vec<String>,
    /// The notice that names the settings which a found `.env` has and may not set.
    ignored_settings: Option<String>,
    /// Set if a found `.env` would have put the state file elsewhere.
    ambiguous_state_file: Option<AmbiguousStateFile>,
}

impl Config {
    /// Reads every setting, and fails at the first invalid one. `mode` and `env_file` come from the
    /// command line.
    pub fn load(mode: Mode, env_file: Option<&Path>) -> Result<Self, ConfigError> {
        let mut notices = Vec::new();
        let variables = Variables::read(mode, env_file, &mut notices)?;
        let ignored_settings = variables.notice_of_ignored();
        notices.extend(ignored_settings.clone());

        let mode = read_mode(mode, &variables)?;
        let cursor_secret = read_cursor_secret(mode, &variables)?;
        let log_level = read_log_level(&variables)?;
        let numbers = SETTINGS
            .iter()
            .map(|declared| read_number(declared, &variables))
            .collect::<Result<_, _>>()?;
        let api_key = variables.parse(Setting::NvdApiKey, ApiKey::parse)?;
        let toolsets = variables.parse(Setting::NvdMcpToolsets, |list| {
            catalog::parse_toolsets(list).map_err(|error| InvalidValue::Toolsets(error.to_string()))
        })?;
        let skipped_catalogs = variables.parse(Setting::MirrorSkipSources, parse_catalogs)?;
        let urls: Vec<_> = SETTINGS
            .iter()
            .map(|declared| read_url(declared, &variables))
            .collect::<Result<_, _>>()?;
        let places = match mode {
            Mode::Demo => FilePaths::for_demo(&variables),
            Mode::Online | Mode::Offline => FilePaths::new(&variables),
        };
        Ok(Self {
            mode,
            toolsets,
            skipped_catalogs: skipped_catalogs.unwrap_or_default(),
            numbers,
            urls,
            are_set: SETTINGS
                .iter()
                .map(|declared| variables.get(declared.name).is_some())
                .collect(),
            api_key,
            team_key: variables.text(Setting::NvdMcpKey).map(str::to_owned),
            cursor_secret,
            log_level,
            paths: places,
            is_log_level_from_found_file: variables.is_from_found_file(Setting::LogLevel),
            notices,
            ignored_settings,
            ambiguous_state_file: paths::ambiguous_state_file(&variables),
        })
    }

    /// Returns a warning if answers do not rest on the sources that the user may expect. It goes
    /// into every answer, because few who use an MCP client see the log.
    pub fn provenance(&self) -> Option<String> {
        match self.mode {
            Mode::Demo => Some(DEMO_NOTICE.to_owned()),
            Mode::Online | Mode::Offline => self.ignored_settings.clone(),
        }
    }

    /// Fails if the state file in use may not be the one that the user means.
    pub fn check_state_location(&self) -> Result<(), AmbiguousStateFile> {
        self.ambiguous_state_file.map_or(Ok(()), Err)
    }

    /// Returns the catalogs whose absence or age is worth a warning. The demo's sample has no age.
    pub fn expected_catalogs(&self) -> Vec<Catalog> {
        let is_expected =
            |catalog: &Catalog| self.mode != Mode::Demo && !self.skipped_catalogs.contains(catalog);
        Catalog::VARIANTS
            .iter()
            .copied()
            .filter(is_expected)
            .collect()
    }

    /// Whether the user gave the setting a value.
    pub fn is_set(&self, setting: Setting) -> bool {
        self.are_set[setting as usize]
    }

    /// Returns the value of a URL setting, or its default.
    ///
    /// # Panics
    ///
    /// Panics if the setting's name does not end in `_URL`.
    pub fn url(&self, setting: Setting) -> &BaseUrl {
        self.urls[setting as usize]
            .as_ref()
            .expect("only a setting named *_URL holds a URL")
    }

    /// Returns the current addresses of the sources that release 0.1 knew, to be compared with
    /// those that it stored in a file.
    pub fn urls(&self) -> Vec<String> {
        URL_SETTINGS_OF_RELEASE_0_1
            .iter()
            .map(|&setting| self.url(setting).as_str().to_owned())
            .collect()
    }

    /// Whether a team server or a receiver of notifications at this address may be called. Offline and in the demo,
    /// nothing leaves this machine.
    pub fn may_call(&self, url: &BaseUrl) -> bool {
        self.mode == Mode::Online || url.is_loopback
    }

    /// Whether mirrored data from `as_of` is too old to answer without a warning. A time in the
    /// future counts as too old, because the real age is unknown.
    pub fn is_old(&self, as_of: Moment) -> bool {
        let max_age_ms = self.seconds(Setting::MirrorMaxAgeSeconds).as_millis() as i64;
        is_in_future(as_of) || Moment::now().since(as_of) > max_age_ms
    }

    /// Returns the value of a numeric setting that has a default.
    pub fn number(&self, setting: Setting) -> u64 {
        self.numbers[setting as usize]
    }

    /// Returns the value of a numeric setting that has no default, or `None` if it is unset.
    pub fn optional(&self, setting: Setting) -> Option<u64> {
        Some(self.number(setting)).filter(|&number| number != NO_NUMBER)
    }

    /// Returns the value of a setting that counts milliseconds.
    pub fn millis(&self, setting: Setting) -> Duration {
        Duration::from_millis(self.number(setting))
    }

    /// Returns the value of a setting that counts seconds.
    pub fn seconds(&self, setting: Setting) -> Duration {
        Duration::from_secs(self.number(setting))
    }
}

/// Combines the command line's mode with `NVD_MCP_OFFLINE`, which can only turn the network off.
fn read_mode(requested: Mode, variables: &Variables) -> Result<Mode, ConfigError> {
    let is_offline = variables.parse(Setting::NvdMcpOffline, parse_boolean)?;
    if requested == Mode::Online && is_offline == Some(true) {
        return Ok(Mode::Offline);
    }
    Ok(requested)
}

fn parse_catalogs(list: &str) -> Result<Vec<Catalog>, InvalidValue> {
    list.to_lowercase()
        .split([',', ';', ' '])
        .filter(|name| !matches!(*name, "" | "none"))
        .map(|name| name.parse().map_err(|_| InvalidValue::NotCatalogs))
        .collect()
}

fn read_cursor_secret(mode: Mode, variables: &Variables) -> Result<Option<String>, ConfigError> {
    let secret = variables.parse(Setting::CursorSecret, |secret| {
        if secret.chars().count() < MIN_CURSOR_SECRET_LENGTH {
            return Err(InvalidValue::TooShort(MIN_CURSOR_SECRET_LENGTH));
        }
        Ok(secret.to_owned())
    })?;
    if secret.is_none() && mode == Mode::Demo {
        return Ok(Some(DEMO_CURSOR_SECRET.to_owned()));
    }
    Ok(secret)
}

fn read_log_level(variables: &Variables) -> Result<Level, ConfigError> {
    let level = variables.parse(Setting::LogLevel, |text| {
        text.parse::<Level>()
            .map_err(|_| InvalidValue::NotALogLevel)
    });
    match level {
        Ok(level) => Ok(level.unwrap_or(Level::Info)),
        // An env file may be shared with other programs, whose LOG_LEVEL has values of its own.
        Err(_) if variables.is_from_file(Setting::LogLevel) => Ok(Level::Info),
        Err(error) => Err(error),
    }
}

/// Returns a setting's value or its default, or [`NO_NUMBER`] if it has neither or is not numeric.
fn read_number(declared: &DeclaredSetting, variables: &Variables) -> Result<u64, ConfigError> {
    let (Some(range), Some(text)) = (&declared.range, variables.get(declared.name)) else {
        return Ok(declared.default.unwrap_or(NO_NUMBER));
    };
    parse_whole_number(text)
        .filter(|number| range.contains(number))
        .ok_or_else(|| variables.invalid(declared.name, InvalidValue::NotInRange(range.clone())))
}

/// Returns a setting's value or its default, or `None` if it is not a URL setting.
fn read_url(
    declared: &DeclaredSetting,
    variables: &Variables,
) -> Result<Option<BaseUrl>, ConfigError> {
    if !declared.name.ends_with(URL_SUFFIX) {
        return Ok(None);
    }
    let text = variables.get(declared.name).unwrap_or(declared.unset);
    match BaseUrl::parse(text) {
        Ok(url) => Ok(Some(url)),
        Err(reason) => Err(variables.invalid(declared.name, reason)),
    }
}

fn parse_boolean(text: &str) -> Result<bool, InvalidValue> {
    match text.to_ascii_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err(InvalidValue::NotABoolean),
    }
}

/// Parses a number that is whole and not negative, also in the forms `1_000` and `1e3`.
fn parse_whole_number(text: &str) -> Option<u64> {
    let number: f64 = text.replace('_', "").parse().ok()?;
    (number.fract() == 0.0 && number >= 0.0).then_some(number as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_whole_and_not_negative_however_it_is_written() {
        for (text, expected) in [
            ("0", Some(0)),
            ("30_000", Some(30_000)),
            ("1e3", Some(1000)),
            ("5.0", Some(5)),
            ("1.5", None),
            ("-1", None),
            ("inf", None),
            ("10s", None),
        ] {
            assert_eq!(parse_whole_number(text), expected, "{text}");
        }
    }

    #[test]
    fn every_url_setting_has_a_valid_default() {
        for declared in SETTINGS {
            if declared.name.ends_with(URL_SUFFIX) {
                assert!(BaseUrl::parse(declared.unset).is_ok(), "{}", declared.name);
            }
        }
    }
}
