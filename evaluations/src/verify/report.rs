//! The report, which is also the JSON format, and its score.

use std::{collections::HashSet, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{
    checks,
    history::Comparison,
    settings::{Mode, Settings},
    survey::Survey,
};
use crate::client::Target;

const MAX_FINDINGS: usize = 1000;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Category {
    Initialization,
    JsonrpcBase,
    Tools,
    Resources,
    Prompts,
    Transport,
    ErrorHandling,
}

/// Its title, its weight in percent, and its page of the specification.
const CATEGORIES: [(&str, u32, &str); 7] = [
    ("Initialization", 25, "basic/lifecycle"),
    ("JSON-RPC Base", 20, "basic"),
    ("Tools", 25, "server/tools"),
    ("Resources", 10, "server/resources"),
    ("Prompts", 10, "server/prompts"),
    ("Transport", 10, "basic/transports"),
    ("Error Handling", 0, "basic"),
];

impl Category {
    pub const ALL: [Self; 7] = [
        Self::Initialization,
        Self::JsonrpcBase,
        Self::Tools,
        Self::Resources,
        Self::Prompts,
        Self::Transport,
        Self::ErrorHandling,
    ];

    pub fn scored() -> impl Iterator<Item = Self> {
        Self::ALL
            .into_iter()
            .filter(|category| category.weight() > 0)
    }

    pub fn key(self) -> String {
        name_of(&self)
    }

    pub fn title(self) -> &'static str {
        CATEGORIES[self as usize].0
    }

    fn weight(self) -> u32 {
        CATEGORIES[self as usize].1
    }

    pub fn page(self) -> &'static str {
        CATEGORIES[self as usize].2
    }
}

pub fn name_of(variant: &impl Serialize) -> String {
    serde_json::json!(variant)
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Failure,
    Warning,
    Info,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Violation {
    pub check_id: String,
    pub name: String,
    pub category: Category,
    pub level: Level,
    pub description: String,
    pub spec_version: String,
    pub spec_reference: String,
    pub confidence: &'static str,
    /// The justification.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suppressed: Option<String>,
}

/// Worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Critical,
    High,
    Medium,
    Low,
    Info,
}

impl Severity {
    pub const RANKED: [Self; 4] = [Self::Critical, Self::High, Self::Medium, Self::Low];

    pub fn name(self) -> &'static str {
        ["critical", "high", "medium", "low", "info"][self as usize]
    }
}

/// A plugin's finding is read into this too.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    #[serde(skip_deserializing)]
    pub id: String,
    pub check_id: String,
    pub severity: Severity,
    #[serde(default)]
    pub cvss_score: f64,
    #[serde(default)]
    pub component: String,
    pub title: String,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub remediation: String,
    #[serde(default = "heuristic")]
    pub confidence: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Map<String, Value>>,
    #[serde(skip_deserializing)]
    pub suppressed: bool,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub justification: Option<String>,
}

fn heuristic() -> String {
    "heuristic".to_owned()
}

impl Finding {
    pub fn of(
        check_id: &str,
        severity: Severity,
        cvss_score: f64,
        title: &str,
        remediation: &str,
    ) -> Self {
        let [
            id,
            check_id,
            component,
            title,
            description,
            remediation,
            confidence,
        ] = ["", check_id, "", title, "", remediation, "deterministic"].map(str::to_owned);
        Self {
            id,
            check_id,
            severity,
            cvss_score,
            component,
            title,
            description,
            remediation,
            confidence,
            evidence: None,
            suppressed: false,
            justification: None,
        }
    }

    pub fn heuristic(self) -> Self {
        Self {
            confidence: heuristic(),
            ..self
        }
    }

    pub fn about(self, component: &str, description: String) -> Self {
        Self {
            component: component.to_owned(),
            description,
            ..self
        }
    }

    /// The same from run to run, as the id is not.
    pub fn identity(&self) -> String {
        format!("{} in {}: {}", self.check_id, self.component, self.title)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    schema_version: &'static str,
    pub meta: Meta,
    pub conformance: Conformance,
    pub security: Security,
    pub summary: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Meta {
    pub tool_version: &'static str,
    /// The newest of `protocol_versions`.
    pub spec_version: String,
    pub protocol_versions: Vec<String>,
    pub timestamp: String,
    pub target: String,
    pub transport: &'static str,
    duration_ms: u64,
    pub check_mode: Mode,
    thresholds: Value,
}

#[derive(Serialize)]
pub struct Conformance {
    #[serde(serialize_with = "whole_if_it_is")]
    pub score: f64,
    pub breakdown: Map<String, Value>,
    pub violations: Vec<Violation>,
}

#[derive(Serialize)]
pub struct Security {
    pub findings: Vec<Finding>,
    pub suppressed: Vec<Finding>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub pass: bool,
    pub exit_code: u8,
    pub blocker_count: Map<String, Value>,
    /// Why it fails.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
}

/// So that a shell's `-eq 100` works.
pub fn number(value: f64) -> Value {
    if value.fract() == 0.0 {
        (value as i64).into()
    } else {
        value.into()
    }
}

pub fn whole_if_it_is<S: serde::Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    number(*value).serialize(serializer)
}

impl Conformance {
    pub fn count(&self, category: Category, level: Level) -> u32 {
        self.violations
            .iter()
            .filter(|found| {
                (found.category, found.level) == (category, level) && found.suppressed.is_none()
            })
            .count() as u32
    }

    fn new(violations: Vec<Violation>, has_opened: bool) -> Self {
        let (mut conformance, mut hundredths) = (
            Self {
                score: 0.0,
                breakdown: Map::new(),
                violations,
            },
            0,
        );
        for category in Category::scored() {
            let lost = 15 * conformance.count(category, Level::Failure)
                + 7 * conformance.count(category, Level::Warning);
            // Without a handshake, nothing else was seen.
            let score = if has_opened {
                100_u32.saturating_sub(lost)
            } else {
                0
            };
            conformance.breakdown.insert(category.key(), score.into());
            hundredths += score * category.weight();
        }
        Self {
            score: f64::from(hundredths) / 100.0,
            ..conformance
        }
    }
}

impl Security {
    fn new(mut all: Vec<Finding>, settings: &Settings) -> Self {
        let mut seen = HashSet::new();
        all.retain(|finding| seen.insert((finding.identity(), finding.description.clone())));
        all.sort_by_key(|finding| {
            (
                settings.skips(&finding.check_id).is_some(),
                finding.severity,
            )
        });
        let numbered = (1..=MAX_FINDINGS).zip(all).map(|(number, finding)| {
            let justification = settings.skips(&finding.check_id).map(str::to_owned);
            Finding {
                id: format!("SEC-{number:03}"),
                suppressed: justification.is_some(),
                justification,
                ..finding
            }
        });
        let (suppressed, findings) = numbered.partition(|finding| finding.suppressed);
        Self {
            findings,
            suppressed,
        }
    }
}

impl Report {
    pub fn new(
        target: &Target,
        survey: &Survey,
        settings: &Settings,
        mut findings: Vec<Finding>,
        missing_checks: &[String],
        took: Duration,
    ) -> Self {
        let versions: Vec<_> = survey
            .sessions
            .iter()
            .filter(|session| session.has_opened())
            .map(|session| session.version.clone())
            .collect();
        let mut violations = checks::violations(survey, settings.mode);
        violations.iter_mut().for_each(|found| {
            found.suppressed = settings.skips(&found.check_id).map(str::to_owned)
        });
        let of_findings = findings
            .iter_mut()
            .flat_map(|finding| [&mut finding.component, &mut finding.description]);
        let texts = violations
            .iter_mut()
            .map(|found| &mut found.description)
            .chain(of_findings);
        texts.for_each(|text| *text = target.secrets.hide(text));
        let (conformance, security) = (
            Conformance::new(violations, !versions.is_empty()),
            Security::new(findings, settings),
        );
        let mishandles = [Level::Failure, Level::Warning]
            .iter()
            .any(|level| conformance.count(Category::ErrorHandling, *level) > 0);
        let crossed = settings.fail_on.filter(|level| {
            security
                .findings
                .iter()
                .any(|finding| finding.severity <= *level)
        });
        let has_unseen_tools = settings.skips("tools-list").is_none()
            && survey
                .sessions
                .iter()
                .filter_map(|session| session.lists.get("tools"))
                .any(|listing| {
                    listing.goes_in_a_circle
                        || listing
                            .replies
                            .iter()
                            .any(|reply| !reply["result"]["tools"].is_array())
                });
        let reasons = [
            has_unseen_tools.then(|| {
                "The list of tools could not be read whole, so not all were checked.".to_owned()
            }),
            (!missing_checks.is_empty())
                .then(|| "Some configured checks did not run. The warnings say which.".to_owned()),
            versions
                .is_empty()
                .then(|| "No handshake succeeded.".to_owned()),
            (conformance.score < settings.threshold)
                .then(|| format!("The score is below {}.", settings.threshold)),
            crossed.map(|level| format!("A finding is {} or worse.", level.name())),
            (settings.mode == Mode::Strict && mishandles)
                .then(|| "Under --strict, error-handling violations fail the run.".to_owned()),
        ];
        let reasons: Vec<_> = reasons.into_iter().flatten().collect();
        let count = |severity: Severity| {
            (
                severity.name().to_owned(),
                security
                    .findings
                    .iter()
                    .filter(|finding| finding.severity == severity)
                    .count()
                    .into(),
            )
        };
        let summary = Summary {
            pass: reasons.is_empty(),
            exit_code: (!reasons.is_empty()).into(),
            blocker_count: Map::from_iter(Severity::RANKED.map(count)),
            reasons,
        };
        let meta = Meta {
            tool_version: env!("CARGO_PKG_VERSION"),
            spec_version: survey
                .sessions
                .first()
                .map(|session| session.version.clone())
                .unwrap_or_default(),
            protocol_versions: versions,
            timestamp: crate::now(),
            target: target.shown.clone(),
            transport: target.transport(),
            duration_ms: took.as_millis() as u64,
            check_mode: settings.mode,
            thresholds: serde_json::json!({"conformanceThreshold": number(settings.threshold), "failOnSeverity": settings.fail_on.map_or("none", Severity::name)}),
        };
        Self {
            schema_version: "1.0",
            meta,
            conformance,
            security,
            summary,
            comparison: None,
            warnings: Vec::new(),
        }
    }
}
