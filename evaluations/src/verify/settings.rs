//! The settings of a run. Flags outrank the configuration files, which outrank the defaults.

mod calls;
mod config_files;
mod values;

use std::{path::PathBuf, time::Duration};

pub use calls::{CallFileError, PlannedCall, read_calls};
use config_files::Configuration;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::{Display, EnumString, IntoEnumIterator, VariantNames};
use values::{MAX_MILLISECONDS, Values};

use super::{
    finding::Severity,
    plugins::{PluginError, Plugins},
};
use crate::{
    client::{EnvironmentChange, ProtocolVersion, Target, TargetError, Transport},
    files::FileError,
};

/// The variable that holds the GitHub Action's token. A server is never given it.
pub const GITHUB_TOKEN_VARIABLE: &str = "MCP_VERIFY_GITHUB_TOKEN";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const DEFAULT_PLUGIN_TIMEOUT: Duration = Duration::from_secs(30);

/// Why the settings cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{0} cannot be loaded: {1}")]
    Script(PathBuf, PluginError),
    #[error("{0} must hold one object.")]
    NotAnObject(PathBuf),
    #[error("plugins in {0} is not valid: {1}.")]
    InvalidPlugins(PathBuf, serde_json::Error),
    #[error("The setting {key} is not valid: {cause}.")]
    WrongType {
        key: &'static str,
        cause: serde_json::Error,
    },
    #[error("The setting {key} must be 1 to {MAX_MILLISECONDS} milliseconds.")]
    DurationOutOfRange { key: &'static str },
    #[error("The setting failOnSeverity must be critical, high, medium, low or none.")]
    UnknownSeverity,
    #[error("The setting conformanceThreshold must be 0 to 100.")]
    ThresholdOutOfRange,
    #[error(
        "The setting protocolVersion must be one of {}.",
        ProtocolVersion::VARIANTS.join(", ")
    )]
    UnknownVersion,
    #[error("The setting transport must be http or stdio.")]
    UnknownTransport,
}

/// How demanding the checks are. A stricter mode compares as greater.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Mode {
    Lenient,
    #[default]
    Balanced,
    Strict,
}

/// The form in which a report is written.
#[derive(Clone, Copy, Default, EnumString, VariantNames, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    #[default]
    Terminal,
    Json,
    Markdown,
}

/// The mildest severity of a finding that fails a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, EnumString, VariantNames, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum FailOn {
    #[default]
    Critical,
    High,
    Medium,
    Low,
    None,
}

impl FailOn {
    /// Returns that severity, or `None` if no finding fails a run.
    pub fn severity(self) -> Option<Severity> {
        match self {
            Self::Critical => Some(Severity::Critical),
            Self::High => Some(Severity::High),
            Self::Medium => Some(Severity::Medium),
            Self::Low => Some(Severity::Low),
            Self::None => None,
        }
    }
}

/// An entry of the setting `skip`.
#[derive(Deserialize)]
#[serde(untagged, expecting = "a check's id, or {checkId, justification}")]
enum Skip {
    Bare(String),
    #[serde(rename_all = "camelCase")]
    Justified {
        check_id: String,
        justification: Option<String>,
    },
}

impl Skip {
    /// Returns whether the entry names this check, or the plugin before the colon in its id.
    fn covers(&self, id: &str) -> bool {
        let (Self::Bare(check_id) | Self::Justified { check_id, .. }) = self;
        id == check_id || id.split(':').next() == Some(check_id)
    }

    fn justification(&self) -> &str {
        match self {
            Self::Justified {
                justification: Some(text),
                ..
            } => text,
            _ => "No justification was given.",
        }
    }
}

/// The checked settings of a run.
pub struct Settings {
    /// How long the server has for each reply.
    pub timeout: Duration,
    pub format: Format,
    pub fail_on: FailOn,
    /// The lowest conformance score that passes.
    pub threshold: f64,
    pub mode: Mode,
    pub is_verbose: bool,
    /// The versions to try, newest first. There is at least one.
    pub versions: Vec<ProtocolVersion>,
    /// The transport to use in place of the one that the target's scheme names.
    pub transport: Option<Transport>,
    pub plugins: Plugins,
    skips: Vec<Skip>,
    /// A sentence for each setting that is not known.
    pub warnings: Vec<String>,
    /// A sentence for each configuration that was found but not applied. A run cannot pass
    /// without the checks in it.
    pub unapplied: Vec<String>,
}

impl Settings {
    /// Reads the configuration files, and applies `overrides`, which have the keys of such a file.
    ///
    /// `named_files` are those that the user named. Only they may bring code.
    pub async fn load(
        named_files: &[PathBuf],
        overrides: Map<String, Value>,
    ) -> Result<Self, SettingsError> {
        let mut configuration = Configuration::read(named_files).await?;
        configuration.values.extend(overrides);
        Self::from_configuration(configuration)
    }

    fn from_configuration(configuration: Configuration) -> Result<Self, SettingsError> {
        let mut values = Values::new(configuration.values);
        let fail_on: Option<String> = values.take("failOnSeverity")?;
        let version: Option<String> = values.take("protocolVersion")?;
        let timeout = values.take_duration("timeout")?;
        let plugin_timeout = values.take_duration("pluginTimeout")?;
        let format = values.take("format")?;
        let threshold = values.take("conformanceThreshold")?.unwrap_or(0.0);
        let mode = values.take("checkMode")?;
        let is_verbose = values.take("verbose")?;
        let skips = values.take("skip")?;
        let rules = values.take("rules")?;
        let transport: Option<String> = values.take("transport")?;

        let fail_on = parse_name(fail_on, SettingsError::UnknownSeverity)?;
        if !(0.0..=100.0).contains(&threshold) {
            return Err(SettingsError::ThresholdOutOfRange);
        }
        let versions = match parse_name(version, SettingsError::UnknownVersion)? {
            Some(version) => vec![version],
            None => ProtocolVersion::iter().rev().collect(),
        };
        let transport = parse_name(transport, SettingsError::UnknownTransport)?;
        let warnings = values
            .unknown_keys()
            .map(|key| format!("The setting {key} is not known, and was ignored."))
            .collect();
        Ok(Self {
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
            format: format.unwrap_or_default(),
            fail_on: fail_on.unwrap_or_default(),
            threshold,
            mode: mode.unwrap_or_default(),
            is_verbose: is_verbose.unwrap_or(false),
            versions,
            transport,
            plugins: Plugins {
                list: configuration.plugins,
                rules: rules.unwrap_or_default(),
                timeout: plugin_timeout.unwrap_or(DEFAULT_PLUGIN_TIMEOUT),
            },
            skips: skips.unwrap_or_default(),
            warnings,
            unapplied: configuration.unapplied,
        })
    }

    /// Returns the user's justification if the check, or its plugin, is skipped.
    pub fn skip_justification(&self, check_id: &str) -> Option<&str> {
        let skip = self.skips.iter().find(|skip| skip.covers(check_id))?;
        Some(skip.justification())
    }
}

/// Parses the name of a variant, if one was given.
fn parse_name<T: std::str::FromStr>(
    name: Option<String>,
    if_unknown: SettingsError,
) -> Result<Option<T>, SettingsError> {
    name.map(|name| name.parse().map_err(|_| if_unknown))
        .transpose()
}

/// Parses a target, which is `stdio://COMMAND` or a URL unless `transport` says otherwise.
pub fn parse_target(
    typed: &str,
    transport: Option<Transport>,
    headers: &[String],
) -> Result<Target, TargetError> {
    let after_scheme = typed.strip_prefix("stdio://");
    let command = match transport {
        None => after_scheme,
        Some(Transport::Stdio) => Some(after_scheme.unwrap_or(typed)),
        Some(Transport::Http) => None,
    };
    let Some(command) = command else {
        return Target::from_url(typed, headers);
    };
    if !headers.is_empty() {
        return Err(TargetError::HeaderForCommand);
    }
    let name = GITHUB_TOKEN_VARIABLE.to_owned();
    Target::from_command(command, &[], vec![EnvironmentChange::Withhold { name }])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn settings(values: Value) -> Result<Settings, SettingsError> {
        Settings::from_configuration(Configuration {
            values: serde_json::from_value(values).unwrap(),
            ..Configuration::default()
        })
    }

    #[track_caller]
    fn check_refused(key: &str, value: Value) {
        let error = settings(json!({key: value})).err().expect("it is refused");
        assert!(
            error
                .to_string()
                .starts_with(&format!("The setting {key} ")),
            "{error}"
        );
    }

    #[test]
    fn the_defaults_are_those_in_the_help() {
        let defaults = settings(json!({})).unwrap();
        assert_eq!(defaults.timeout, Duration::from_millis(10_000));
        assert_eq!(defaults.fail_on, FailOn::Critical);
        assert_eq!(defaults.threshold, 0.0);
        assert_eq!(defaults.mode, Mode::Balanced);
        assert_eq!(defaults.versions.len(), 5);
    }

    #[test]
    fn values_are_taken_as_people_type_them() {
        let typed = settings(json!({"failOnSeverity": " High", "timeout": "15000.0"})).unwrap();
        assert_eq!(typed.fail_on, FailOn::High);
        assert_eq!(typed.timeout, Duration::from_secs(15));
    }

    #[test]
    fn a_bad_value_is_refused_by_its_key() {
        check_refused("timeout", json!(0));
        check_refused("pluginTimeout", json!(86_400_001));
        check_refused("conformanceThreshold", json!(100.5));
        check_refused("failOnSeverity", json!("info"));
        check_refused("protocolVersion", json!("2020-01-01"));
        check_refused("transport", json!("sse"));
        check_refused("verbose", json!("yes"));
    }

    #[test]
    fn an_unknown_key_is_warned_of_but_a_schema_is_not() {
        let warnings = settings(json!({"$schema": "a", "timeot": 1}))
            .unwrap()
            .warnings;
        assert_eq!(
            warnings,
            ["The setting timeot is not known, and was ignored."]
        );
    }

    #[test]
    fn skipping_a_plugin_skips_all_its_checks() {
        let skip = json!({"checkId": "licence", "justification": "Known"});
        let skipping = settings(json!({"skip": [skip]})).unwrap();
        assert_eq!(skipping.skip_justification("licence"), Some("Known"));
        assert_eq!(skipping.skip_justification("licence:gpl"), Some("Known"));
        assert_eq!(skipping.skip_justification("licences"), None);
    }
}
