//! The rules of "Matching" in docs/scan.md, and the priorities of docs/triage.md.

use std::convert::Infallible;

use super::{AdvisoryRating, lowest_score_of, rate};
use crate::{matching::Risk, model::generated::records::Finding, report::Flaw};

const CRITICAL: &str = "CVE-2024-0001";
const MEDIUM: &str = "CVE-2024-0002";
const EXPLOITED: &str = "CVE-2024-0003";
/// This has the score 10 under CVSS 2, whose highest severity is high.
const OLD: &str = "CVE-2005-0001";
const NOT_IN_MIRROR: &str = "CVE-2024-9999";

fn risk_of(id: &str) -> Result<Risk, Infallible> {
    let mut risk = Risk::default();
    let (score, severity) = match id {
        CRITICAL => (9.8, "critical"),
        MEDIUM => (5.0, "medium"),
        EXPLOITED => (3.0, "low"),
        OLD => (10.0, "high"),
        _ => return Ok(risk),
    };
    risk.score = Some(score);
    risk.severity = Some(severity.to_owned());
    risk.kev_due = (id == EXPLOITED).then(String::new);
    Ok(risk)
}

fn finding(ids: &[&str]) -> Finding {
    Finding {
        ids: ids.iter().map(|id| id.to_string()).collect(),
        ..Finding::default()
    }
}

fn unrated() -> AdvisoryRating {
    AdvisoryRating::default()
}

fn scored(score: f64) -> AdvisoryRating {
    AdvisoryRating {
        score: Some(score),
        ..unrated()
    }
}

fn worded(word: &str) -> AdvisoryRating {
    AdvisoryRating {
        score_of_word: lowest_score_of(word),
        ..unrated()
    }
}

/// Checks a flaw that is written as `SEVERITY, PRIORITY`, and then any score with its source.
#[track_caller]
fn check(finding: Finding, advisories: AdvisoryRating, expected: &str) -> Flaw {
    let Ok(flaw) = rate(finding, advisories, risk_of);
    let finding = &flaw.finding;
    let mut rated = format!("{}, {}", finding.severity, finding.priority);
    if let Some(score) = finding.score {
        rated += &format!(", {score} from {}", finding.score_source.unwrap());
    }
    assert_eq!(rated, expected);
    assert_eq!(flaw.rank.priority, finding.priority);
    flaw
}

#[test]
fn nvd_s_severity_wins_over_the_advisory_s() {
    check(finding(&[MEDIUM]), scored(9.9), "medium, low, 5 from nvd");
    check(finding(&[OLD]), unrated(), "high, high, 10 from nvd");
}

#[test]
fn the_worst_of_several_cves_counts() {
    let both = finding(&[MEDIUM, CRITICAL]);
    check(both, unrated(), "critical, high, 9.8 from nvd");
}

#[test]
fn without_nvd_s_score_the_advisory_s_score_counts_and_then_its_word() {
    let missing = || finding(&[NOT_IN_MIRROR]);
    let both = scored(7.5).worst(worded("CRITICAL"));
    check(missing(), both, "high, medium, 7.5 from advisory");
    check(missing(), worded("CRITICAL"), "critical, high");
    check(missing(), worded("Moderate"), "medium, low");
    check(missing(), scored(0.0), "low, low, 0 from advisory");
}

#[test]
fn a_flaw_that_nobody_has_rated_is_unscored_and_not_low() {
    check(finding(&["GHSA-1"]), unrated(), "unscored, unscored");
    check(finding(&["GHSA-1"]), worded("odd"), "unscored, unscored");
}

#[test]
fn malware_is_critical_and_urgent() {
    let malware = AdvisoryRating {
        is_malware: true,
        ..worded("low")
    };
    let flaw = check(finding(&["MAL-1"]), malware, "critical, urgent");
    assert_eq!(flaw.reasons[0], "malicious code");
    assert!(!flaw.finding.kev);
}

#[test]
fn a_finding_is_exploited_if_its_own_or_a_related_cve_is_in_kev() {
    let own = check(finding(&[EXPLOITED]), unrated(), "low, urgent, 3 from nvd");
    assert!(own.finding.kev);

    let mut bundling = finding(&["GHSA-1"]);
    bundling.related = Some(vec![CRITICAL.to_owned(), EXPLOITED.to_owned()]);
    let related = check(bundling, unrated(), "unscored, urgent");
    assert!(related.finding.kev);
    assert_eq!(related.reasons[0], "in CISA KEV as CVE-2024-0003");
}

#[test]
fn a_notice_is_informational_unless_it_is_exploited() {
    let notice = |id| Finding {
        notice: Some("unsound".to_owned()),
        ..finding(&[id])
    };
    let quiet = check(
        notice("RUSTSEC-1"),
        unrated(),
        "informational, informational",
    );
    assert_eq!(quiet.reasons, ["unsound"]);
    let exploited = check(notice(EXPLOITED), unrated(), "low, urgent, 3 from nvd");
    assert_eq!(exploited.finding.notice, None);
}
