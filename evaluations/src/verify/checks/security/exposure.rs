//! Looks for a server that strangers can use: over a network without a key, or from any web page.

use crate::verify::{
    finding::{Confidence, Finding, Rule, Severity},
    survey::{Reach, Survey},
};

const OPEN_IN_PUBLIC: Rule = Rule {
    check_id: "auth-gap",
    severity: Severity::Critical,
    cvss_score: 9.8,
    confidence: Confidence::Heuristic,
    title: "No authentication",
    remediation: "Require a key or OAuth, or listen on loopback only.",
};
const OPEN_IN_PRIVATE: Rule = Rule {
    severity: Severity::Medium,
    cvss_score: 6.5,
    ..OPEN_IN_PUBLIC
};
const CORS_WILDCARD: Rule = Rule {
    check_id: "cors-wildcard",
    severity: Severity::High,
    cvss_score: 7.5,
    confidence: Confidence::Deterministic,
    title: "CORS allows any origin",
    remediation: "Allow only the origins that need it.",
};

/// Returns the finding for a server of this reach that needs no key. On loopback there is none.
pub fn check_authentication(reach: Reach) -> Option<Finding> {
    let (rule, network) = match reach {
        Reach::Loopback => return None,
        Reach::Private => (OPEN_IN_PRIVATE, "a private network"),
        Reach::Public => (OPEN_IN_PUBLIC, "a public address"),
    };
    let description = format!("The server is on {network}, and shakes hands without a key.");
    Some(rule.finding("server", description))
}

/// Returns a finding if any HTTP response lets pages of any origin read it.
pub fn check_cors(survey: &Survey) -> Option<Finding> {
    let mut exchanges = survey
        .sessions
        .iter()
        .flat_map(|session| &session.transcript.exchanges);
    if !exchanges.any(|exchange| exchange.allows_any_origin) {
        return None;
    }
    Some(CORS_WILDCARD.finding(
        "Access-Control-Allow-Origin",
        "Any web page can call the server, and read its answers.",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(reach: Reach, expected: Option<(Severity, f64)>) {
        let finding = check_authentication(reach);
        assert_eq!(
            finding.map(|finding| (finding.severity, finding.cvss_score)),
            expected
        );
    }

    #[test]
    fn an_open_server_is_critical_in_public_medium_in_private_and_fine_on_loopback() {
        check(Reach::Public, Some((Severity::Critical, 9.8)));
        check(Reach::Private, Some((Severity::Medium, 6.5)));
        check(Reach::Loopback, None);
    }
}
