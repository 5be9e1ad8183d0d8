//! `nvd-mcp scan`.

use std::{collections::HashMap, process::ExitCode};

use clap::{Arg, ArgAction, ArgMatches, Command, builder::PossibleValuesParser};
use tokio::task::spawn_blocking;

use super::{
    gate::{self, Facts, Gate},
    output::{print_line, print_lines, table},
    switch,
};
use crate::{
    host::progress::Progress::Terminal,
    mirror::Problem,
    model::{
        Verdict,
        generated::records::{Finding, ProfileService, Tally},
    },
    report::{
        Exposure, Report, Targets,
        formats::{Format, Setting},
    },
    scan::Scanner,
    text::words::counted,
    tools::Service,
};

const STEPS_SHOWN: usize = 5;

pub fn vex_flag() -> Arg {
    Arg::new("vex")
        .long("vex")
        .value_name("FILE")
        .action(ArgAction::Append)
        .help("OpenVEX or CycloneDX statements that suppress findings")
}

pub fn command() -> Command {
    let choice = |name: &'static str, values: Vec<&'static str>| {
        Arg::new(name)
            .long(name)
            .ignore_case(true)
            .value_parser(PossibleValuesParser::new(values))
    };
    Command::new("scan")
        .about("Find the vulnerabilities in lock files and SBOMs. They do not leave this machine")
        .after_help("Exits with 1 if a file or download fails, or if --fail-on does.\n\nExample:\n  nvd-mcp scan . --fail-on high")
        .arg(Arg::new("path").value_name("PATH").num_args(1..).required(true).help("A lock file, an SBOM, or a folder that holds some"))
        .arg(choice("format", ["table"].into_iter().chain(Format::all().map(Format::flag)).collect()).value_name("FORMAT").default_value("table"))
        .args(gate::flags())
        .arg(switch("fail-on-unchecked", "Fail if any component could not be checked, also without --fail-on"))
        .arg(vex_flag())
}

pub fn texts(given: &ArgMatches, name: &str) -> Vec<String> {
    given
        .get_many::<String>(name)
        .into_iter()
        .flatten()
        .cloned()
        .collect()
}

pub async fn run(service: &Service, given: &ArgMatches) -> Result<ExitCode, String> {
    let (scanner, paths, vex) = (
        Scanner::new(&service.source, Terminal),
        texts(given, "path"),
        texts(given, "vex"),
    );
    let title = paths.join(", ");
    let targets = Targets {
        services: vec![ProfileService {
            name: String::new(),
            paths,
        }],
        vex,
        is_by_file: true,
    };
    let scanned = spawn_blocking(move || scanner.scan(&targets)).await;
    let report = scanned
        .unwrap_or(Err(Problem::Stopped))
        .map_err(|problem| format!("Nothing was checked: {problem}."))?;
    let findings = report.findings_by_service();
    let printed = match given
        .get_one::<String>("format")
        .and_then(|name| Format::named(&name.to_lowercase()))
    {
        None => print_lines(&as_table(&report, &findings)),
        Some(format) => {
            let text = format.render(
                &report,
                &findings,
                &Setting {
                    title: &title,
                    ..Setting::default()
                },
            );
            report
                .gaps()
                .iter()
                .chain(&report.warnings)
                .for_each(|line| Terminal.say(line));
            print_line(&text)
        }
    };
    let gate = Gate::new(given, given.get_flag("fail-on-unchecked"));
    let failures: Vec<String> = report
        .problems()
        .chain(gate.failures(&facts(&report)))
        .collect();
    failures.iter().for_each(|failure| Terminal.fail(failure));
    Ok(if failures.is_empty() {
        printed
    } else {
        ExitCode::FAILURE
    })
}

fn facts(report: &Report) -> Facts {
    let counting = report
        .exposures()
        .filter(Exposure::counts)
        .map(|exposure| &exposure.flaw.finding);
    let mut facts = Facts {
        findings: counting
            .map(|finding| (finding.severity, finding.kev))
            .collect(),
        data: report.data.clone(),
        kev_as_of: report.kev_as_of,
        ..Facts::default()
    };
    for unchecked in report
        .services
        .iter()
        .flat_map(|service| report.unchecked_of(service))
    {
        facts
            .unchecked
            .entry(unchecked.reason)
            .or_default()
            .push(unchecked.package);
    }
    facts
}

fn row(finding: &Finding) -> [String; 7] {
    let notes = [
        finding
            .suppressed
            .as_ref()
            .map(|said| format!("Suppressed: {} in {}.", said.status, said.source)),
        finding.kev.then(|| "Exploited (KEV).".to_owned()),
        finding.notice.as_ref().map(|notice| format!("{notice}.")),
        (finding.verdict != Verdict::Affected).then(|| format!("Verdict {}.", finding.verdict)),
        finding
            .via
            .as_ref()
            .map(|via| format!("Via {}{}", via[0], if via.len() > 1 { ", ..." } else { "" })),
    ];
    let score = finding
        .score
        .map_or(String::new(), |score| format!("{score:.1}"));
    let [package, version, id, severity] = [
        &finding.package,
        &finding.version,
        &finding.id,
        &finding.severity.to_string(),
    ]
    .map(String::clone);
    [
        package,
        version,
        id,
        severity,
        score,
        finding.fixed_in.clone().unwrap_or_default(),
        notes.into_iter().flatten().collect::<Vec<_>>().join(" "),
    ]
}

fn as_table(report: &Report, findings: &[Finding]) -> Vec<String> {
    let mut lines = Vec::new();
    let mut rows_by_file: HashMap<_, Vec<_>> = HashMap::new();
    findings.iter().for_each(|finding| {
        rows_by_file
            .entry(finding.file.as_ref())
            .or_default()
            .push(row(finding))
    });
    for input in report.services.iter().flat_map(|service| &service.inputs) {
        let own = rows_by_file.remove(&Some(&input.path)).unwrap_or_default();
        lines.push(match (&input.format, &input.error) {
            (Some(format), _) => format!(
                "{} ({format}, {})",
                input.path,
                counted(input.components, "component")
            ),
            (_, Some(_)) => format!("{}: FAILED, so nothing is known about it", input.path),
            _ => format!("{}: not read", input.path),
        });
        if !own.is_empty() {
            lines.extend(
                table(
                    [
                        "Package", "Version", "Advisory", "Severity", "CVSS", "Fixed in", "Note",
                    ],
                    own,
                )
                .into_iter()
                .chain([String::new()]),
            );
        }
    }
    lines.extend(report.steps.first().map(|_| "Fix first:".to_owned()));
    lines.extend(
        report
            .steps
            .iter()
            .take(STEPS_SHOWN)
            .map(|planned| format!("  {}. {}", planned.step.rank, planned.step.title)),
    );
    lines.push(String::new());
    lines.extend(summary(report));
    lines
}

/// How a scan ends: its totals, and all that it could not tell.
pub fn summary(report: &Report) -> Vec<String> {
    let (
        Tally {
            findings,
            kev,
            critical,
            high,
            medium,
            low,
            unscored,
            informational,
            suppressed,
        },
        coverage,
    ) = (report.totals(), report.coverage_of(&report.services));
    let kev = if report.has_kev {
        kev.to_string()
    } else {
        "?".to_owned()
    };
    let totals = [
        format!(
            "{}: {kev} exploited; {critical} critical, {high} high, {medium} medium, {low} low, {unscored} unscored.",
            counted(findings, "finding")
        ),
        format!("Besides, {informational} informational and {suppressed} suppressed."),
        format!(
            "Checked {} of {}.",
            coverage.checked,
            counted(coverage.components, "component")
        ),
    ];
    let failed = Some(coverage.failed_service_count)
        .filter(|count| *count > 0)
        .map(|count| {
            format!(
                "{count} could not be read at all: {}.",
                coverage.failed_services.join(", ")
            )
        });
    totals
        .into_iter()
        .chain(report.gaps())
        .chain(failed)
        .chain(report.warnings.iter().cloned())
        .collect()
}
