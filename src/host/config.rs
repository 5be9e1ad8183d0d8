//! Settings, from the environment and an env file.

pub mod dotenv;
mod places;
mod upstream;
mod variables;

use std::{path::Path, time::Duration};

use nvd_mcp_arguments::Moment;
pub use places::{Places, default_folder, expanded};
pub use upstream::{ApiKey, BaseUrl};
use variables::Variables;

pub use crate::model::generated::settings::Setting;
use crate::{
    host::log::Level,
    model::{age::is_in_future, generated::settings::SETTINGS, settings::Declared},
};

const MIN_CURSOR_SECRET_LENGTH: usize = 16;
const DEMO_NOTICE: &str = "This is sample data (--demo): some thirty well-known CVEs, abridged, and not current. \
    Do not base a decision on it.";
/// The demo keeps no file, yet a cursor has to pass from one `nvd-mcp call` to the next.
const DEMO_CURSOR_SECRET: &str = "the sample is public";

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
    /// Whether a found `.env` chose the level, which must then not hide what is said about that file.
    pub has_found_log_level: bool,
    /// What was ignored, for the log.
    pub notices: Vec<String>,
    /// The notice about the settings that a found `.env` may not set.
    ignored_settings: Option<String>,
    /// Why the state file must not be used: a found `.env` would have put it elsewhere.
    state_refusal: Option<String>,
}

impl Config {
    /// `mode` and `env_file` are the command line's.
    pub fn load(mode: Mode, env_file: Option<&Path>) -> Result<Self, String> {
        let mut notices = Vec::new();
        let variables = Variables::read(mode, env_file, &mut notices)?;
        let ignored_settings = variables.notice_of_ignored();
        notices.extend(ignored_settings.clone());

        let invalid = |setting: Setting, problem: &str| variables.invalid(setting.name(), problem);
        let url = |setting: Setting| {
            let official = SETTINGS[setting as usize].unset;
            BaseUrl::parse(variables.text(setting).unwrap_or(official))
                .map_err(|problem| invalid(setting, problem))
        };
        let api_key = variables.text(Setting::NvdApiKey);
        let mode = match (
            mode,
            variables
                .text(Setting::NvdMcpOffline)
                .map(str::to_ascii_lowercase)
                .as_deref(),
        ) {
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
        let log_level = match variables
            .text(Setting::LogLevel)
            .map(|text| text.parse().ok())
        {
            // Many programs have a LOG_LEVEL, with values of their own.
            Some(None) if !variables.is_from_file(Setting::LogLevel) => {
                return Err(invalid(
                    Setting::LogLevel,
                    "must be debug, info, warn, error or silent",
                ));
            }
            level => level.flatten().unwrap_or(Level::Info),
        };
        Ok(Self {
            numbers: SETTINGS
                .iter()
                .map(|declared| number(declared, &variables))
                .collect::<Result<_, _>>()?,
            api_key: api_key
                .map(ApiKey::parse)
                .transpose()
                .map_err(|problem| invalid(Setting::NvdApiKey, problem))?,
            cursor_secret: cursor_secret
                .or(is_demo.then_some(DEMO_CURSOR_SECRET))
                .map(str::to_owned),
            places: if is_demo {
                Places::for_demo(&variables)
            } else {
                Places::new(&variables)
            },
            toolsets: variables
                .text(Setting::NvdMcpToolsets)
                .map(crate::model::catalog::toolsets)
                .transpose()
                .map_err(|problem| invalid(Setting::NvdMcpToolsets, &problem))?,
            mode,
            base_url: url(Setting::NvdBaseUrl)?,
            feeds_url: url(Setting::NvdFeedsUrl)?,
            kev_url: url(Setting::KevUrl)?,
            epss_url: url(Setting::EpssUrl)?,
            osv_url: url(Setting::OsvBaseUrl)?,
            log_level,
            has_found_log_level: variables.is_from_found_file(Setting::LogLevel),
            notices,
            ignored_settings,
            state_refusal: places::state_refusal(&variables),
        })
    }

    /// A warning, if answers do not rest on the sources that the user may expect. It goes into every answer, because
    /// few who use an MCP client see the log.
    pub fn provenance(&self) -> Option<String> {
        match self.mode {
            Mode::Demo => Some(DEMO_NOTICE.to_owned()),
            _ => self.ignored_settings.clone(),
        }
    }

    /// Fails if the state file in use may not be the one that the user means.
    pub fn require_state(&self) -> Result<(), String> {
        self.state_refusal.clone().map_or(Ok(()), Err)
    }

    /// Every address that data comes from.
    pub fn urls(&self) -> Vec<String> {
        let urls = [
            &self.base_url,
            &self.feeds_url,
            &self.kev_url,
            &self.epss_url,
            &self.osv_url,
        ];
        urls.map(|url| url.as_str().to_owned()).into()
    }

    /// Whether mirrored data of that time is too old to answer without a warning. An unknown age is too old.
    pub fn is_old(&self, as_of: Moment) -> bool {
        let max_age = self.seconds(Setting::MirrorMaxAgeSeconds).as_millis() as i64;
        is_in_future(as_of) || Moment::now().since(as_of) > max_age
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

fn number(declared: &Declared, variables: &Variables) -> Result<u64, String> {
    let (Some(range), Some(text)) = (&declared.range, variables.get(declared.name)) else {
        return Ok(declared.default.unwrap_or(u64::MAX));
    };
    let whole = text
        .replace('_', "")
        .parse::<f64>()
        .ok()
        .filter(|number| number.fract() == 0.0 && *number >= 0.0);
    let problem = || {
        variables.invalid(
            declared.name,
            &format!(
                "must be a whole number from {} to {}",
                range.start(),
                range.end()
            ),
        )
    };
    whole
        .map(|number| number as u64)
        .filter(|number| range.contains(number))
        .ok_or_else(problem)
}
