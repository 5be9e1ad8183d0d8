//! The CVSS and SSVC fields of a CVE as tools show them.

use serde_json::{Map, Value, json};

use crate::model::{
    generated::{
        models::cves as nvd,
        records::{Metric, Metrics, Score, SourcedScore, Ssvc},
    },
    nvd::{
        Cve,
        rules::{self, CvssFields, CvssMetric, SsvcOption},
    },
    records::{as_text, object},
};

const SEVERITY_KEY: &str = "baseSeverity";

/// One scorer's result. Each version of CVSS has a generated model of its own.
#[derive(Clone, Copy)]
enum AnyMetric<'a> {
    V40(&'a nvd::CvssV40),
    V31(&'a nvd::CvssV31),
    V30(&'a nvd::CvssV30),
    V2(&'a nvd::CvssV2),
}

/// Reads a metric of CVSS 3.0, 3.1 or 4.0, whose models have the same fields but no common type.
macro_rules! fields_since_v3 {
    ($metric:ident) => {{
        let data = $metric.cvss_data.as_ref();
        CvssFields {
            metric_type: $metric.type_.as_deref(),
            score: data.and_then(|data| data.base_score),
            vector: data.and_then(|data| data.vector_string.as_deref()),
            inner_severity: data.and_then(|data| data.base_severity.as_deref()),
            outer_severity: $metric.extra.get(SEVERITY_KEY).and_then(Value::as_str),
        }
    }};
}

fn fields_of_v2(metric: &nvd::CvssV2) -> CvssFields<'_> {
    let data = metric.cvss_data.as_ref();
    CvssFields {
        metric_type: metric.type_.as_deref(),
        score: data.and_then(|data| data.base_score),
        vector: data.and_then(|data| data.vector_string.as_deref()),
        inner_severity: data.and_then(|data| data.extra.get(SEVERITY_KEY)?.as_str()),
        outer_severity: metric.base_severity.as_deref(),
    }
}

impl CvssMetric for AnyMetric<'_> {
    fn fields(&self) -> CvssFields<'_> {
        match self {
            Self::V40(metric) => fields_since_v3!(metric),
            Self::V31(metric) => fields_since_v3!(metric),
            Self::V30(metric) => fields_since_v3!(metric),
            Self::V2(metric) => fields_of_v2(metric),
        }
    }
}

impl AnyMetric<'_> {
    fn source(self) -> Option<String> {
        match self {
            Self::V40(metric) => metric.source.clone(),
            Self::V31(metric) => metric.source.clone(),
            Self::V30(metric) => metric.source.clone(),
            Self::V2(metric) => metric.source.clone(),
        }
    }

    fn to_object(self) -> Map<String, Value> {
        match self {
            Self::V40(metric) => object(metric),
            Self::V31(metric) => object(metric),
            Self::V30(metric) => object(metric),
            Self::V2(metric) => object(metric),
        }
    }

    /// Converts the metric to the one form in which tools show every version of CVSS.
    fn shown(self, version: &str) -> Metric {
        let whole = Value::Object(self.to_object());
        let mut cvss_data = whole["cvssData"].as_object().cloned().unwrap_or_default();
        cvss_data.entry("version").or_insert(json!(version));
        cvss_data.entry(SEVERITY_KEY).or_insert(Value::Null);
        Metric {
            source: self.source().unwrap_or_default(),
            type_: self.fields().metric_type.map(str::to_owned),
            cvss_data,
            base_severity: whole[SEVERITY_KEY].as_str().map(str::to_owned),
            exploitability_score: whole["exploitabilityScore"].as_f64(),
            impact_score: whole["impactScore"].as_f64(),
        }
    }
}

/// A CVE's metrics of one version of CVSS.
struct Family<'a> {
    /// The family's key in the record's `metrics`.
    key: &'static str,
    version: &'static str,
    metrics: Vec<AnyMetric<'a>>,
}

impl<'a> Family<'a> {
    fn new<M>(
        key: &'static str,
        version: &'static str,
        metrics: Option<&'a Vec<M>>,
        wrap: fn(&'a M) -> AnyMetric<'a>,
    ) -> Self {
        let metrics = metrics.into_iter().flatten().map(wrap).collect();
        Self {
            key,
            version,
            metrics,
        }
    }

    /// Returns whether every score of the family could be read from the CVE.
    /// A family that did not fit its model at all was left among the CVE's unknown ones.
    fn is_readable_in(&self, cve: &Cve) -> bool {
        let unknown_families = cve.metrics.as_ref().map(|metrics| &metrics.extra);
        rules::is_readable_family(&self.metrics)
            && !unknown_families.is_some_and(|unknown| unknown.contains_key(self.key))
    }
}

/// Returns the four families, the newest version first.
fn families(cve: &Cve) -> [Family<'_>; 4] {
    let metrics = cve.metrics.as_ref();
    let v40 = metrics.and_then(|metrics| metrics.cvss_metric_v40.as_ref());
    let v31 = metrics.and_then(|metrics| metrics.cvss_metric_v31.as_ref());
    let v30 = metrics.and_then(|metrics| metrics.cvss_metric_v30.as_ref());
    let v2 = metrics.and_then(|metrics| metrics.cvss_metric_v2.as_ref());
    [
        Family::new("cvssMetricV40", "4.0", v40, AnyMetric::V40),
        Family::new("cvssMetricV31", "3.1", v31, AnyMetric::V31),
        Family::new("cvssMetricV30", "3.0", v30, AnyMetric::V30),
        Family::new("cvssMetricV2", "2.0", v2, AnyMetric::V2),
    ]
}

/// Returns the keys of the metric families that cannot be read.
pub fn unreadable_families(cve: &Cve) -> Vec<&'static str> {
    families(cve)
        .iter()
        .filter(|family| !family.is_readable_in(cve))
        .map(|family| family.key)
        .collect()
}

/// Returns the score that stands for the CVE, with who gave it.
pub fn sourced_primary_cvss(cve: &Cve) -> Option<SourcedScore> {
    let families = families(cve);
    let by_version = families
        .iter()
        .map(|family| (family.version, family.metrics.as_slice()));
    let primary = rules::primary_score(by_version)?;
    Some(SourcedScore {
        version: primary.version.to_owned(),
        score: primary.score,
        severity: primary.severity.to_uppercase(),
        vector: primary.vector.to_owned(),
        source: primary.metric.source(),
        metric_type: primary.metric.fields().metric_type.map(str::to_owned),
    })
}

/// Returns the score that stands for the CVE.
pub fn primary_cvss(cve: &Cve) -> Option<Score> {
    let sourced = sourced_primary_cvss(cve)?;
    Some(Score {
        version: sourced.version,
        score: sourced.score,
        severity: sourced.severity,
        vector: sourced.vector,
    })
}

/// Returns every metric. A family that is unknown or unreadable stays under `other` as it came.
pub fn metrics(cve: &Cve) -> Metrics {
    // SSVC stays here too, where the Node server put it as an unknown family.
    let mut other = object(&cve.metrics);
    let mut take = |family: Family| {
        if !family.is_readable_in(cve) {
            return Vec::new();
        }
        other.shift_remove(family.key);
        family
            .metrics
            .iter()
            .map(|metric| metric.shown(family.version))
            .collect()
    };
    let [v40, v31, v30, v2] = families(cve);
    Metrics {
        cvss_metric_v40: take(v40),
        cvss_metric_v31: take(v31),
        cvss_metric_v30: take(v30),
        cvss_metric_v2: take(v2),
        other,
    }
}

/// Returns the CVE's SSVC decisions.
pub fn ssvc(cve: &Cve) -> Vec<Ssvc> {
    cve.metrics
        .iter()
        .flat_map(|metrics| metrics.ssvc_v203.iter().flatten())
        .filter_map(ssvc_decision)
        .collect()
}

fn ssvc_decision(entry: &nvd::SsvcV203) -> Option<Ssvc> {
    let data = entry.ssvc_data.as_ref()?;
    let options = data.options.as_deref().unwrap_or_default();
    let answer = |option: SsvcOption| option.values_in(options).next().map(as_text);
    Some(Ssvc {
        source: entry.source.clone().unwrap_or_default(),
        role: data.role.clone(),
        timestamp: data.timestamp.clone(),
        exploitation: answer(SsvcOption::Exploitation),
        automatable: answer(SsvcOption::Automatable),
        technical_impact: answer(SsvcOption::TechnicalImpact),
    })
}
