//! JUnit XML, with a suite for each file and a case for each finding and gap.
//!
//! Under a gate, exactly what fails the gate fails here. Without one, every open finding and gap does.

use itertools::Itertools;

use super::{OutputFormat, RenderContext, advisory_url, describe_suppression, remedy};
use crate::{
    model::{
        Severity,
        generated::records::{Finding, UncheckedComponent},
    },
    report::policy::Policy,
    text::{terminal::plain_text, words::counted},
};

pub(super) const FORMAT: OutputFormat = OutputFormat {
    flag: "junit",
    write,
};

const IN_BASELINE: &str = "It is in the baseline.";

struct Case {
    name: String,
    outcome: Outcome,
    message: String,
}

/// The name of the element that a case has in it.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Outcome {
    Passed,
    Skipped,
    Failure,
    Error,
}

fn write(context: &RenderContext) -> String {
    let report = context.report;
    let policy = context
        .gate
        .as_ref()
        .map(|gate| gate.policy)
        .filter(|policy| policy.can_fail());
    let mut findings = context
        .findings
        .iter()
        .into_group_map_by(|finding| finding.file.as_ref());
    let gaps = report
        .services
        .iter()
        .flat_map(|service| report.unchecked_of(service));
    let mut gaps = gaps.into_group_map_by(|gap| gap.file.clone());

    let mut suites = Vec::new();
    for input in report.inputs() {
        let mut cases = Vec::new();
        match &input.error {
            Some(error) => cases.push(Case {
                name: "is read".to_owned(),
                outcome: Outcome::Error,
                message: format!("It cannot be read: {error}."),
            }),
            None if input.format.is_some() => cases.push(Case {
                name: "is read".to_owned(),
                outcome: Outcome::Passed,
                message: counted(input.components, "component"),
            }),
            None => {}
        }
        let of_file = findings.remove(&Some(&input.path)).unwrap_or_default();
        cases.extend(
            of_file
                .into_iter()
                .map(|finding| finding_case(finding, policy, report.kev_as_of.is_some())),
        );
        cases.extend(
            gaps.remove(&input.path)
                .into_iter()
                .flatten()
                .map(|gap| gap_case(gap, policy)),
        );
        suites.push(suite(&input.path, &cases, ""));
    }
    // Old data and a failed download fail a scan without any finding or gap.
    let failures = context
        .gate
        .as_ref()
        .map_or(&report.failures[..], |gate| gate.failures);
    let whole = Case {
        name: "passes".to_owned(),
        outcome: if failures.is_empty() {
            Outcome::Passed
        } else {
            Outcome::Failure
        },
        message: failures.join(" "),
    };
    suites.push(suite("The scan", &[whole], &report.caveats().join(" ")));
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"nvd-mcp\">\n{}</testsuites>",
        suites.concat()
    )
}

fn finding_case(finding: &Finding, policy: Option<&Policy>, has_kev: bool) -> Case {
    let excuse = match &finding.suppressed {
        Some(suppression) => Some(describe_suppression(suppression)),
        None if finding.in_baseline == Some(true) => Some(IN_BASELINE.to_owned()),
        None if finding.severity == Severity::Informational => {
            Some("It is only a notice.".to_owned())
        }
        None if policy.is_some_and(|policy| !policy.fails_on(finding.into(), has_kev)) => {
            Some("It is below the threshold.".to_owned())
        }
        None => None,
    };
    let description = format!(
        "{}: {} {} {}",
        finding.severity,
        finding.summary,
        remedy(finding),
        advisory_url(finding)
    );
    Case {
        name: format!("{} in {} {}", finding.id, finding.package, finding.version),
        outcome: if excuse.is_some() {
            Outcome::Skipped
        } else {
            Outcome::Failure
        },
        message: excuse.into_iter().chain([description]).join(" "),
    }
}

fn gap_case(gap: UncheckedComponent, policy: Option<&Policy>) -> Case {
    let excuse = match &gap.excepted {
        Some(exception) => Some(describe_suppression(exception)),
        None if gap.in_baseline == Some(true) => Some(IN_BASELINE.to_owned()),
        None if policy.is_some_and(|policy| policy.allowed_gaps.contains(&gap.reason)) => {
            Some("Its reason is allowed.".to_owned())
        }
        None => None,
    };
    Case {
        name: format!(
            "{} is checked",
            [gap.package].into_iter().chain(gap.version).join(" ")
        ),
        outcome: if excuse.is_some() {
            Outcome::Skipped
        } else {
            Outcome::Error
        },
        message: excuse
            .into_iter()
            .chain([format!("Not checked ({}): {}.", gap.reason, gap.detail)])
            .join(" "),
    }
}

fn suite(name: &str, cases: &[Case], output: &str) -> String {
    let name = escaped(name);
    let count = |outcome| cases.iter().filter(|case| case.outcome == outcome).count();
    let mut xml = format!(
        "  <testsuite name=\"{name}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" time=\"0\">\n",
        cases.len(),
        count(Outcome::Failure),
        count(Outcome::Error),
        count(Outcome::Skipped)
    );
    for case in cases {
        let message = escaped(&case.message);
        let inside = match case.outcome {
            Outcome::Passed => format!("<system-out>{message}</system-out>"),
            Outcome::Skipped => format!("<skipped>{message}</skipped>"),
            outcome => format!("<{outcome} message=\"{message}\">{message}</{outcome}>"),
        };
        xml += &format!(
            "    <testcase classname=\"{name}\" name=\"{}\" time=\"0\">{inside}</testcase>\n",
            escaped(&case.name)
        );
    }
    xml + &format!(
        "    <system-out>{}</system-out>\n  </testsuite>\n",
        escaped(output)
    )
}

/// XML has no way to write most control characters, nor the two that are none.
fn escaped(text: &str) -> String {
    let allowed = plain_text(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    quick_xml::escape::escape(allowed).into_owned()
}
