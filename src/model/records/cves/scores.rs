//! CVSS and SSVC.

use serde_json::{Map, Value, json};

use crate::model::{
    generated::{
        models::cves as nvd,
        records::{Metric, Metrics, Score, SourcedScore, Ssvc},
    },
    nvd::Cve,
    records::{as_text, object},
};

/// One scorer's result. Each CVSS version has a model of its own.
trait Entry {
    fn scorer(&self) -> (Option<&String>, Option<&String>);
    fn score_and_vector(&self) -> Option<(f64, &String)>;
    /// The severity inside `cvssData`, else the one beside it.
    fn severity(&self) -> Option<&str>;
    fn to_object(&self) -> Map<String, Value>;
}

const SEVERITY: &str = "baseSeverity";

macro_rules! entry {
    ($($model:ty),* => |$entry:ident, $data:ident| $severity:expr) => {$(
        impl Entry for $model {
            fn scorer(&self) -> (Option<&String>, Option<&String>) {
                (self.source.as_ref(), self.type_.as_ref())
            }

            fn score_and_vector(&self) -> Option<(f64, &String)> {
                let data = self.cvss_data.as_ref()?;
                data.base_score.zip(data.vector_string.as_ref())
            }

            fn severity(&self) -> Option<&str> {
                let ($entry, $data) = (self, self.cvss_data.as_ref()?);
                $severity
            }

            fn to_object(&self) -> Map<String, Value> {
                object(self)
            }
        }
    )*};
}

entry!(nvd::CvssV40, nvd::CvssV31, nvd::CvssV30 => |entry, data| data.base_severity.as_deref().or_else(|| entry.extra.get(SEVERITY)?.as_str()));
entry!(nvd::CvssV2 => |entry, data| data.extra.get(SEVERITY).and_then(Value::as_str).or(entry.base_severity.as_deref()));

struct Family<'a> {
    key: &'static str,
    version: &'static str,
    entries: Vec<&'a dyn Entry>,
}

impl<'a> Family<'a> {
    fn new(key: &'static str, version: &'static str, entries: Option<&'a Vec<impl Entry>>) -> Self {
        Self {
            key,
            version,
            entries: entries
                .into_iter()
                .flatten()
                .map(|entry| entry as &dyn Entry)
                .collect(),
        }
    }

    fn is_readable(&self) -> bool {
        self.entries
            .iter()
            .all(|entry| entry.score_and_vector().is_some())
    }
}

/// Newest version first.
fn families(cve: &Cve) -> [Family<'_>; 4] {
    let metrics = cve.metrics.as_ref();
    [
        Family::new(
            "cvssMetricV40",
            "4.0",
            metrics.and_then(|metrics| metrics.cvss_metric_v40.as_ref()),
        ),
        Family::new(
            "cvssMetricV31",
            "3.1",
            metrics.and_then(|metrics| metrics.cvss_metric_v31.as_ref()),
        ),
        Family::new(
            "cvssMetricV30",
            "3.0",
            metrics.and_then(|metrics| metrics.cvss_metric_v30.as_ref()),
        ),
        Family::new(
            "cvssMetricV2",
            "2.0",
            metrics.and_then(|metrics| metrics.cvss_metric_v2.as_ref()),
        ),
    ]
}

pub fn unreadable_families(cve: &Cve) -> Vec<&'static str> {
    let did_not_parse = |key| {
        cve.metrics
            .as_ref()
            .is_some_and(|metrics| metrics.extra.contains_key(key))
    };
    families(cve)
        .iter()
        .filter(|family| !family.is_readable() || did_not_parse(family.key))
        .map(|family| family.key)
        .collect()
}

pub fn sourced_primary_cvss(cve: &Cve) -> Option<SourcedScore> {
    let family = families(cve)
        .into_iter()
        .find(|family| !family.entries.is_empty() && family.is_readable())?;
    let is_primary = |entry: &&&dyn Entry| entry.scorer().1.is_some_and(|kind| kind == "Primary");
    let entry = family
        .entries
        .iter()
        .find(is_primary)
        .or(family.entries.first())?;
    let ((score, vector), (source, kind)) = (entry.score_and_vector()?, entry.scorer());
    Some(SourcedScore {
        version: family.version.to_owned(),
        score,
        severity: entry
            .severity()
            .filter(|given| !given.is_empty())
            .unwrap_or(band(score))
            .to_uppercase(),
        vector: vector.clone(),
        source: source.cloned(),
        metric_type: kind.cloned(),
    })
}

pub fn primary_cvss(cve: &Cve) -> Option<Score> {
    sourced_primary_cvss(cve).map(
        |SourcedScore {
             version,
             score,
             severity,
             vector,
             ..
         }| Score {
            version,
            score,
            severity,
            vector,
        },
    )
}

/// CVSS 3's, each with its lowest score.
pub const BANDS: [(&str, f64); 4] = [
    ("CRITICAL", 9.0),
    ("HIGH", 7.0),
    ("MEDIUM", 4.0),
    ("LOW", 0.1),
];

pub fn band(score: f64) -> &'static str {
    BANDS
        .iter()
        .find(|(_, lowest)| score >= *lowest)
        .map_or("NONE", |(name, _)| name)
}

pub fn metrics(cve: &Cve) -> Metrics {
    // SSVC stays here too, where the Node server put it as an unknown family.
    let mut other = object(&cve.metrics);
    let unreadable = unreadable_families(cve);
    let [
        cvss_metric_v40,
        cvss_metric_v31,
        cvss_metric_v30,
        cvss_metric_v2,
    ] = families(cve).map(|family| {
        if unreadable.contains(&family.key) {
            return Vec::new();
        }
        other.shift_remove(family.key);
        family
            .entries
            .iter()
            .map(|entry| metric(*entry, family.version))
            .collect()
    });
    Metrics {
        cvss_metric_v2,
        cvss_metric_v30,
        cvss_metric_v31,
        cvss_metric_v40,
        other,
    }
}

fn metric(entry: &dyn Entry, version: &str) -> Metric {
    let (whole, (source, kind)) = (Value::Object(entry.to_object()), entry.scorer());
    let mut cvss_data = whole["cvssData"].as_object().cloned().unwrap_or_default();
    cvss_data.entry("version").or_insert(json!(version));
    cvss_data.entry(SEVERITY).or_insert(Value::Null);
    Metric {
        source: source.cloned().unwrap_or_default(),
        type_: kind.cloned(),
        cvss_data,
        base_severity: whole[SEVERITY].as_str().map(str::to_owned),
        exploitability_score: whole["exploitabilityScore"].as_f64(),
        impact_score: whole["impactScore"].as_f64(),
    }
}

pub fn ssvc(cve: &Cve) -> Vec<Ssvc> {
    let decision = |entry: &nvd::SsvcV203| {
        let data = entry.ssvc_data.as_ref()?;
        // The CVE Program's own form of the last is "Technical Impact".
        let option = |name: &str| {
            let mut options = data
                .options
                .iter()
                .flatten()
                .filter_map(Value::as_object)
                .flatten();
            let (_, value) =
                options.find(|(key, _)| key.replace(' ', "").eq_ignore_ascii_case(name))?;
            Some(as_text(value))
        };
        Some(Ssvc {
            source: entry.source.clone().unwrap_or_default(),
            role: data.role.clone(),
            timestamp: data.timestamp.clone(),
            exploitation: option("exploitation"),
            automatable: option("automatable"),
            technical_impact: option("technicalImpact"),
        })
    };
    cve.metrics
        .iter()
        .flat_map(|metrics| metrics.ssvc_v203.iter().flatten())
        .filter_map(decision)
        .collect()
}
