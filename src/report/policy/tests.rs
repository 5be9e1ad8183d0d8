//! Tests of what fails a result.

use Severity::{Critical, High, Low, Medium, Unscored};

use super::*;

const LENIENT: Policy = Policy {
    threshold: None,
    fails_on_exploited: false,
    fails_on_urgent: false,
    fails_on_exploit: false,
    allows_unscored: false,
    allowed_gaps: Vec::new(),
    max_age_days: None,
};

fn time(text: &str) -> Moment {
    Moment::parse(text).unwrap()
}

fn with_findings(severities: &[Severity]) -> PolicyFacts {
    let finding = |&severity| RatedFinding {
        severity,
        ..RatedFinding::default()
    };
    PolicyFacts {
        findings: severities.iter().map(finding).collect(),
        ..PolicyFacts::default()
    }
}

/// Checks that there is one violation for each of `expected`, and that it contains that text.
#[track_caller]
fn check(policy: &Policy, facts: &PolicyFacts, expected: &[&str]) {
    let violations = policy.violations(facts, time("2026-03-10T12:00:00Z"));
    assert_eq!(violations.len(), expected.len(), "{violations:?}");
    for (violation, text) in violations.iter().zip(expected) {
        assert!(violation.to_string().contains(text), "{violation}");
    }
}

#[test]
fn a_threshold_fails_its_own_severity_and_every_worse_one() {
    let facts = with_findings(&[Low, Medium, Medium, High]);
    for (threshold, expected) in [
        (None, &[][..]),
        (Some(Critical), &[]),
        (Some(High), &["at or above high: 1."]),
        (Some(Medium), &["at or above medium: 3."]),
        (Some(Low), &["at or above low: 4."]),
    ] {
        let policy = Policy {
            threshold,
            ..LENIENT
        };
        check(&policy, &facts, expected);
    }
}

#[test]
fn a_finding_without_a_severity_fails_any_threshold_unless_it_is_allowed() {
    for (threshold, allows_unscored, expected) in [
        (Some(Critical), false, &["without a severity"][..]),
        (Some(Low), true, &[]),
        (None, false, &[]),
    ] {
        let policy = Policy {
            threshold,
            allows_unscored,
            ..LENIENT
        };
        check(&policy, &with_findings(&[Unscored]), expected);
    }
}

#[test]
fn without_the_kev_catalog_any_finding_may_be_exploited() {
    let policy = Policy {
        fails_on_exploited: true,
        ..LENIENT
    };
    let loaded = Some(time("2026-03-10"));
    for (is_known_exploited, kev_as_of, expected) in [
        (false, loaded, &[][..]),
        (true, loaded, &["known to be exploited: 1."]),
        (false, None, &["catalog is not loaded: 2."]),
        (true, None, &["to be exploited: 1.", "is not loaded: 2."]),
    ] {
        let mut facts = with_findings(&[Low, Low]);
        facts.findings[0].is_known_exploited = is_known_exploited;
        facts.kev_as_of = kev_as_of;
        check(&policy, &facts, expected);
    }
    check(&policy, &with_findings(&[]), &[]);
}

#[test]
fn an_exploit_or_an_urgent_priority_fails_and_so_does_not_knowing() {
    let on_exploit = Policy {
        fails_on_exploit: true,
        ..LENIENT
    };
    let on_urgent = Policy {
        fails_on_urgent: true,
        ..LENIENT
    };
    for (policy, priority, has_exploit, expected) in [
        (&on_exploit, Priority::Urgent, Some(false), &[][..]),
        (
            &on_exploit,
            Priority::Low,
            Some(true),
            &["with a public exploit: 1."],
        ),
        (
            &on_exploit,
            Priority::Low,
            None,
            &["may have a public exploit"],
        ),
        (&on_urgent, Priority::High, None, &[]),
        (&on_urgent, Priority::Urgent, None, &["urgent findings: 1."]),
    ] {
        let facts = PolicyFacts {
            findings: vec![RatedFinding {
                priority,
                has_exploit,
                ..RatedFinding::default()
            }],
            kev_as_of: Some(time("2026-03-10")),
            ..PolicyFacts::default()
        };
        check(policy, &facts, expected);
    }
    let only_accepted = PolicyFacts {
        accepted_count: 1,
        ..PolicyFacts::default()
    };
    check(&on_urgent, &only_accepted, &["catalog is not loaded: 1."]);
}

#[test]
fn a_gap_fails_unless_its_reason_is_allowed() {
    let facts = PolicyFacts {
        unchecked: BTreeMap::from([
            (Gap::NoVersion, vec!["flask".into(), "six".into()]),
            (Gap::NoIdentifier, vec!["blob".into()]),
        ]),
        ..PolicyFacts::default()
    };
    for (allowed_gaps, expected) in [
        (
            vec![],
            &["3 (no_identifier: blob; no_version: flask, six)"][..],
        ),
        (
            vec![Gap::NoVersion],
            &[
                "1 (no_identifier: blob). Close those gaps, or accept them with \
                   --allow-unchecked=no_identifier,no_version.",
            ],
        ),
        (vec![Gap::NoVersion, Gap::NoIdentifier], &[]),
    ] {
        let policy = Policy {
            allowed_gaps,
            ..LENIENT
        };
        check(&policy, &facts, expected);
    }
}

#[test]
fn data_fails_if_it_is_too_old_or_from_the_future() {
    for (max_age_days, as_of, expected) in [
        (Some(7), "2026-03-03T12:00:00Z", &[][..]),
        (
            Some(7),
            "2026-03-03T11:59:59Z",
            &["than 7 days: npm, as of 2026-03-03."],
        ),
        (Some(7), "2026-03-10T12:04:00Z", &[]),
        (Some(7), "2026-03-11T12:00:00Z", &["npm, of unknown age"]),
        (None, "2020-01-01T00:00:00Z", &[]),
    ] {
        let policy = Policy {
            max_age_days,
            ..LENIENT
        };
        let source = DataSource {
            name: "npm".to_owned(),
            as_of: time(as_of),
        };
        let facts = PolicyFacts {
            sources: vec![source],
            ..PolicyFacts::default()
        };
        check(&policy, &facts, expected);
    }
}

#[test]
fn an_old_kev_catalog_fails_only_where_it_could_change_the_outcome() {
    for (fails_on_exploited, severities, expected) in [
        (true, &[Low][..], &["KEV, as of 2026-01-01"][..]),
        (true, &[], &[]),
        (false, &[Low], &[]),
    ] {
        let policy = Policy {
            fails_on_exploited,
            max_age_days: Some(7),
            ..LENIENT
        };
        let facts = PolicyFacts {
            kev_as_of: Some(time("2026-01-01")),
            ..with_findings(severities)
        };
        check(&policy, &facts, expected);
    }
}
