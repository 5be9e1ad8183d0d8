//! How the fields of a CVE are interpreted.
//!
//! A CVE is read either into the generated models or into the lean ones. Both hand their fields to
//! these functions, so that a tool's answer and the mirror's index cannot disagree. Nothing here
//! allocates.

use serde_json::Value;

use crate::model::severity::nvd_word_for;

/// One scorer's CVSS result, in the fields that every version of CVSS has.
#[derive(Clone, Copy, Default)]
pub struct CvssFields<'a> {
    /// NVD's `type`, which is `Primary` or `Secondary`.
    pub metric_type: Option<&'a str>,
    pub score: Option<f64>,
    pub vector: Option<&'a str>,
    /// The `baseSeverity` inside `cvssData`, where CVSS 3 and 4 have it.
    pub inner_severity: Option<&'a str>,
    /// The `baseSeverity` beside `cvssData`, where CVSS 2 has it.
    pub outer_severity: Option<&'a str>,
}

impl<'a> CvssFields<'a> {
    pub fn is_primary(&self) -> bool {
        self.metric_type == Some("Primary")
    }

    /// Returns the severity as the record writes it, or an empty text if it gives none.
    pub fn stated_severity(&self) -> &'a str {
        self.inner_severity.or(self.outer_severity).unwrap_or("")
    }
}

/// An item of a list such as `cvssMetricV31`, in either model.
pub trait CvssMetric {
    fn fields(&self) -> CvssFields<'_>;
}

/// The score that stands for a whole CVE, which tools show as `primaryCvss`.
pub struct PrimaryScore<'a, M> {
    /// The label that was given with the metric's family.
    pub version: &'static str,
    pub metric: &'a M,
    pub score: f64,
    pub vector: &'a str,
    /// The record's own word, or else the name of the score's band.
    pub severity: &'a str,
}

/// Returns whether every metric of one CVSS version has a score and a vector.
pub fn is_readable_family(metrics: &[impl CvssMetric]) -> bool {
    metrics.iter().all(|metric| {
        let fields = metric.fields();
        fields.score.is_some() && fields.vector.is_some()
    })
}

/// Picks a CVE's score from its metrics, which are given by CVSS version with the newest first.
/// The newest readable family counts, and in it the `Primary` metric or else the first.
pub fn primary_score<'a, M: CvssMetric>(
    families: impl IntoIterator<Item = (&'static str, &'a [M])>,
) -> Option<PrimaryScore<'a, M>> {
    let (version, metrics) = families
        .into_iter()
        .find(|(_, metrics)| !metrics.is_empty() && is_readable_family(metrics))?;
    let primary = metrics.iter().find(|metric| metric.fields().is_primary());
    let metric = primary.or(metrics.first())?;
    let fields = metric.fields();
    let score = fields.score?;
    let severity = match fields.stated_severity() {
        "" => nvd_word_for(score),
        stated => stated,
    };
    Some(PrimaryScore {
        version,
        metric,
        score,
        vector: fields.vector?,
        severity,
    })
}

/// A question that an SSVC decision answers.
#[derive(Clone, Copy)]
pub enum SsvcOption {
    Exploitation,
    Automatable,
    TechnicalImpact,
}

impl SsvcOption {
    /// Returns the answers to this question in the `options` of a decision.
    pub fn values_in(self, options: &[Value]) -> impl Iterator<Item = &Value> {
        let members = options.iter().filter_map(Value::as_object).flatten();
        members
            .filter(move |(key, _)| self.is_key(key))
            .map(|(_, value)| value)
    }

    /// Returns whether a key of an SSVC decision names this option.
    /// NVD writes `technicalImpact` where the CVE Program writes `Technical Impact`.
    fn is_key(self, key: &str) -> bool {
        let expected = match self {
            Self::Exploitation => "exploitation",
            Self::Automatable => "automatable",
            Self::TechnicalImpact => "technicalimpact",
        };
        let letters = key.bytes().filter(|&byte| byte != b' ');
        letters
            .map(|byte| byte.to_ascii_lowercase())
            .eq(expected.bytes())
    }
}

/// Returns whether a language tag is one of English, such as `en` or `en-US`.
pub fn is_english(language: &str) -> bool {
    language
        .get(..2)
        .is_some_and(|start| start.eq_ignore_ascii_case("en"))
}

/// Reads the `vulnerable` flag of a CPE match. Only an explicit `false` makes it a mere platform.
pub fn is_vulnerable(flag: Option<bool>) -> bool {
    flag != Some(false)
}

/// Returns whether the record itself says, by `cisaExploitAdd`, that it is in the KEV catalog.
pub fn claims_kev_listing(date_added: Option<&str>) -> bool {
    date_added.is_some_and(|date| !date.is_empty())
}

/// Returns whether an assigner lists a product only to say that it was checked and is unaffected.
/// `statuses` are those of its versions and of their changes.
pub fn is_cleared<'a>(
    default_status: Option<&'a str>,
    statuses: impl Iterator<Item = Option<&'a str>>,
) -> bool {
    std::iter::once(default_status)
        .chain(statuses)
        .all(|status| status == Some("unaffected"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::{
        nvd::{Cve, Model, lean},
        records::cves,
    };

    fn metric(metric_type: &str, score: f64) -> Value {
        json!({"type": metric_type, "cvssData": {"baseScore": score, "vectorString": "AV:N"}})
    }

    /// Checks that both models find the expected score and severity in these `metrics`.
    fn check(metrics: Value, expected: Option<(f64, &str)>) {
        let json = json!({"id": "CVE-2030-0001", "metrics": metrics}).to_string();
        let full = cves::primary_cvss(&Cve::read(&json).unwrap());
        let full = full
            .as_ref()
            .map(|primary| (primary.score, &*primary.severity));
        assert_eq!(full, expected, "{json}");
        let lean: lean::Cve = serde_json::from_str(&json).unwrap();
        let lean = lean
            .primary_score()
            .map(|primary| (primary.score, primary.severity));
        assert_eq!(lean, expected, "{json}");
    }

    #[test]
    fn the_primary_metric_of_the_newest_readable_version_counts() {
        let low = metric("Secondary", 2.0);
        let high = metric("Primary", 7.5);
        check(json!({}), None);
        check(json!({"cvssMetricV31": [low, high]}), Some((7.5, "HIGH")));
        check(
            json!({"cvssMetricV40": [low], "cvssMetricV31": [high]}),
            Some((2.0, "LOW")),
        );
        check(
            json!({"cvssMetricV40": [low, {}], "cvssMetricV31": [high]}),
            Some((7.5, "HIGH")),
        );
    }

    #[test]
    fn a_records_own_severity_comes_before_the_band() {
        // CVSS 2 has no band above "high".
        let mut worst = metric("Primary", 10.0);
        worst["baseSeverity"] = "HIGH".into();
        check(json!({"cvssMetricV2": [worst]}), Some((10.0, "HIGH")));
    }

    #[test]
    fn an_ssvc_option_is_found_in_either_spelling() {
        let options = [
            json!({"Technical Impact": "total"}),
            json!({"automatable": "no"}),
            json!({"technicalImpact": "partial"}),
        ];
        let values: Vec<_> = SsvcOption::TechnicalImpact.values_in(&options).collect();
        assert_eq!(values, ["total", "partial"]);
    }

    #[test]
    fn a_product_is_cleared_only_if_every_status_says_so() {
        let unaffected = Some("unaffected");
        for (default_status, status, expected) in [
            (unaffected, unaffected, true),
            (unaffected, Some("affected"), false),
            (unaffected, None, false),
            (None, unaffected, false),
        ] {
            assert_eq!(is_cleared(default_status, [status].into_iter()), expected);
        }
    }
}
