//! Settings, from the environment and the working directory's `.env`.
//!
//! That file may belong to an untrusted project. It is never copied into the environment, so it
//! cannot set proxies or CAs, and a URL that only it names gets neither the user's key nor store.

pub mod dotenv;
mod places;
mod upstream;

use std::{collections::HashMap, ops::RangeInclusive, path::Path, time::Duration};

use nvd_mcp_arguments::Moment;
pub use places::{Places, default_folder, expanded};
pub use upstream::{ApiKey, BaseUrl};

pub use crate::generated::settings::Setting;
use crate::{generated::settings::SETTINGS, log::Level};

const MIN_CURSOR_SECRET_LENGTH: usize = 16;
/// The demo keeps no file, yet a cursor has to pass from one `nvd-mcp call` to the next.
const DEMO_CURSOR_SECRET: &str = "the sample is public";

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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Online,
    Offline,
    /// Offline, on the embedded sample, and without the user's cache or mirror.
    Demo,
}

pub struct Config {
    pub mode: Mode,
    /// `None` unless the user chose them.
    pub toolsets: Option<Vec<&'static str>>,
    /// By [`Setting`]; `u64::MAX` where there is no number.
    pub numbers: Vec<u64>,
    pub base_url: BaseUrl,
    pub feeds_url: BaseUrl,
    pub kev_url: BaseUrl,
    pub epss_url: BaseUrl,
    pub osv_url: BaseUrl,
    pub api_key: Option<ApiKey>,
    pub cursor_secret: Option<String>,
    pub log_level: Level,
    pub places: Places,
    /// The URLs that only `.env` named.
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
    /// `mode` is the command line's.
    pub fn load(mode: Mode) -> Result<Self, String> {
        let mut notices = Vec::new();
        let file = if mode == Mode::Demo { Ok(HashMap::new()) } else { dotenv::read(Path::new(".env")) };
        let file = file.unwrap_or_else(|error| {
            notices.push(format!(".env was ignored: {error}"));
            HashMap::new()
        });
        let variables = Variables {
            real: usable(|name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()), &mut notices),
            file: usable(|name| file.get(name).cloned(), &mut notices),
        };
        Self::from_variables(mode, &variables, notices)
    }

    fn from_variables(mode: Mode, variables: &Variables, mut notices: Vec<String>) -> Result<Self, String> {
        let invalid = |setting: Setting, problem: &str| variables.invalid(setting.name(), problem);
        let mut untrusted: Vec<(&str, String)> = Vec::new();
        let mut url = |setting: Setting| {
            let official = SETTINGS[setting as usize].unset;
            let url = BaseUrl::parse(variables.text(setting).unwrap_or(official))
                .map_err(|problem| invalid(setting, problem))?;
            if variables.is_from_file(setting) && url.as_str() != official {
                untrusted.push((setting.name(), url.as_str().to_owned()));
            }
            Ok::<_, String>(url)
        };
        let (base_url, feeds_url) = (url(Setting::NvdBaseUrl)?, url(Setting::NvdFeedsUrl)?);
        let (kev_url, epss_url) = (url(Setting::KevUrl)?, url(Setting::EpssUrl)?);
        let osv_url = url(Setting::OsvBaseUrl)?;
        let mut api_key = variables.text(Setting::NvdApiKey);
        for (name, url) in &untrusted {
            api_key = variables.file.get(Setting::NvdApiKey.name()).map(String::as_str);
            notices.push(format!(
                "Only .env names {url}, so it gets neither the environment's API key nor your cache and mirror. Set \
                 {name} in the environment to trust it."
            ));
        }
        let untrusted_url = untrusted.into_iter().map(|(_, url)| url).reduce(|all, url| format!("{all} and {url}"));
        let mode = match (mode, variables.text(Setting::NvdMcpOffline).map(str::to_ascii_lowercase).as_deref()) {
            (Mode::Online, Some("1" | "true" | "yes" | "on")) => Mode::Offline,
            (_, None | Some("1" | "true" | "yes" | "on" | "0" | "false" | "no" | "off")) => mode,
            _ => return Err(invalid(Setting::NvdMcpOffline, "must be true or false")),
        };
        let is_demo = mode == Mode::Demo;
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
            cursor_secret: cursor_secret.or(is_demo.then_some(DEMO_CURSOR_SECRET)).map(str::to_owned),
            places: if is_demo { Places::for_demo(variables) } else { Places::new(variables, untrusted_url.is_some()) },
            toolsets: variables
                .text(Setting::NvdMcpToolsets)
                .map(crate::tools::toolsets)
                .transpose()
                .map_err(|problem| invalid(Setting::NvdMcpToolsets, &problem))?,
            mode,
            base_url,
            feeds_url,
            kev_url,
            epss_url,
            osv_url,
            log_level,
            untrusted_url,
            notices,
        })
    }

    /// A warning, if answers do not rest on the real sources.
    pub fn provenance(&self) -> Option<String> {
        if self.mode == Mode::Demo {
            return Some(crate::demo::NOTICE.to_owned());
        }
        let url = self.untrusted_url.as_ref()?;
        Some(format!("This is from {url}, which the working directory's .env names, not from NVD itself."))
    }

    /// Whether mirrored data of that time is too old to answer without a warning.
    pub fn is_old(&self, as_of: Moment) -> bool {
        Moment::now().since(as_of) > self.seconds(Setting::MirrorMaxAgeSeconds).as_millis() as i64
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
