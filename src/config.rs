//! Settings, from the environment and the working directory's `.env`.
//!
//! That file may belong to an untrusted project. It is never copied into the environment, so it
//! cannot set proxies or CAs, and a URL that only it names gets neither the user's key nor store.

pub mod dotenv;
mod places;
mod upstream;

use std::{collections::HashMap, ops::RangeInclusive, path::Path, time::Duration};

pub use places::Places;
pub use upstream::{ApiKey, BaseUrl};

pub use crate::generated::settings::Setting;
use crate::{generated::settings::SETTINGS, log::Level};

const MIN_CURSOR_SECRET_LENGTH: usize = 16;

/// A setting as the spec declares it.
pub struct Declared {
    pub name: &'static str,
    pub unset: &'static str,
    pub default: Option<u64>,
    pub range: Option<RangeInclusive<u64>>,
}

impl Setting {
    pub fn name(self) -> &'static str {
        SETTINGS[self as usize].name
    }
}

pub struct Config {
    /// By [`Setting`]; `u64::MAX` where there is no number.
    pub numbers: Vec<u64>,
    pub base_url: BaseUrl,
    pub api_key: Option<ApiKey>,
    pub cursor_secret: Option<String>,
    pub log_level: Level,
    pub places: Places,
    /// The API's URL, if only `.env` named it.
    pub untrusted_url: Option<String>,
    /// What was ignored or withheld, for the log.
    pub notices: Vec<String>,
}

struct Variables {
    real: HashMap<&'static str, String>,
    file: HashMap<&'static str, String>,
}

impl Variables {
    fn get(&self, name: &str) -> Option<&str> {
        self.real.get(name).or_else(|| self.file.get(name)).map(String::as_str)
    }

    fn text(&self, setting: Setting) -> Option<&str> {
        self.get(setting.name())
    }

    fn is_from_file(&self, setting: Setting) -> bool {
        !self.real.contains_key(setting.name()) && self.file.contains_key(setting.name())
    }

    fn invalid(&self, name: &str, problem: &str) -> String {
        let place = if self.real.contains_key(name) { "" } else { " (in .env)" };
        format!(
            "Invalid environment configuration: {name}{place} {problem}. Correct it or unset it; every setting \
             is optional."
        )
    }
}

impl Config {
    pub fn load() -> Result<Self, String> {
        let mut notices = Vec::new();
        let file = dotenv::read(Path::new(".env")).unwrap_or_else(|error| {
            notices.push(format!(".env was ignored: {error}"));
            HashMap::new()
        });
        let variables = Variables {
            real: usable(|name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()), &mut notices),
            file: usable(|name| file.get(name).cloned(), &mut notices),
        };
        Self::from_variables(&variables, notices)
    }

    fn from_variables(variables: &Variables, mut notices: Vec<String>) -> Result<Self, String> {
        let invalid = |setting: Setting, problem: &str| variables.invalid(setting.name(), problem);
        let nvd_url = SETTINGS[Setting::NvdBaseUrl as usize].unset;
        let base_url = BaseUrl::parse(variables.text(Setting::NvdBaseUrl).unwrap_or(nvd_url))
            .map_err(|problem| invalid(Setting::NvdBaseUrl, problem))?;
        let untrusted_url = (variables.is_from_file(Setting::NvdBaseUrl) && base_url.as_str() != nvd_url)
            .then(|| base_url.as_str().to_owned());
        let mut api_key = variables.text(Setting::NvdApiKey);
        if let Some(url) = &untrusted_url {
            api_key = variables.file.get(Setting::NvdApiKey.name()).map(String::as_str);
            notices.push(format!(
                "Only .env names {url}, so it gets neither the environment's API key nor your cache. Set \
                 NVD_BASE_URL in the environment to trust it."
            ));
        }
        let cursor_secret = variables.text(Setting::CursorSecret);
        if cursor_secret.is_some_and(|secret| secret.chars().count() < MIN_CURSOR_SECRET_LENGTH) {
            return Err(invalid(
                Setting::CursorSecret,
                &format!("must have at least {MIN_CURSOR_SECRET_LENGTH} characters"),
            ));
        }
        let log_level = match variables.text(Setting::LogLevel).map(Level::parse) {
            // Many programs have a LOG_LEVEL, with values of their own.
            Some(None) if !variables.is_from_file(Setting::LogLevel) => {
                return Err(invalid(Setting::LogLevel, "must be debug, info, warn, error or silent"));
            }
            level => level.flatten().unwrap_or(Level::Info),
        };
        Ok(Self {
            numbers: SETTINGS.iter().map(|declared| number(declared, variables)).collect::<Result<_, _>>()?,
            api_key: api_key.map(ApiKey::parse).transpose().map_err(|problem| invalid(Setting::NvdApiKey, problem))?,
            cursor_secret: cursor_secret.map(str::to_owned),
            places: Places::new(variables, untrusted_url.is_some()),
            base_url,
            log_level,
            untrusted_url,
            notices,
        })
    }

    pub fn number(&self, setting: Setting) -> u64 {
        self.numbers[setting as usize]
    }

    /// For a setting that has no default.
    pub fn optional(&self, setting: Setting) -> Option<u64> {
        Some(self.number(setting)).filter(|&number| number != u64::MAX)
    }

    pub fn millis(&self, setting: Setting) -> Duration {
        Duration::from_millis(self.number(setting))
    }

    pub fn seconds(&self, setting: Setting) -> Duration {
        Duration::from_secs(self.number(setting))
    }
}

/// The declared settings that have a value: not blank, and not a `${VAR}` left unexpanded.
fn usable(lookup: impl Fn(&str) -> Option<String>, notices: &mut Vec<String>) -> HashMap<&'static str, String> {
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

fn number(declared: &Declared, variables: &Variables) -> Result<u64, String> {
    let (Some(range), Some(text)) = (&declared.range, variables.get(declared.name)) else {
        return Ok(declared.default.unwrap_or(u64::MAX));
    };
    let whole = text.replace('_', "").parse::<f64>().ok().filter(|number| number.fract() == 0.0 && *number >= 0.0);
    let problem = || {
        variables.invalid(declared.name, &format!("must be a whole number from {} to {}", range.start(), range.end()))
    };
    whole.map(|number| number as u64).filter(|number| range.contains(number)).ok_or_else(problem)
}
