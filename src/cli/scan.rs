//! `nvd-mcp scan`.

use std::{io::IsTerminal, process::ExitCode};

use clap::{Arg, ArgAction, ArgMatches, Command, builder::PossibleValuesParser};
use tokio::task::spawn_blocking;

use super::{
    output::{print_line, print_lines, table},
    switch,
};
use crate::{
    generated::records::{Finding, ProfileService, Tally},
    mirror::Problem,
    progress::Progress::Terminal,
    scan::{
        Report, Scanner, Targets,
        formats::{Format, Setting},
    },
    terminal::escape_controls,
    tools::Service,
    words::counted,
};

const SEVERITIES: [&str; 4] = ["low", "medium", "high", "critical"];
const KEV: &str = "kev";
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
        Arg::new(name).long(name).ignore_case(true).value_parser(PossibleValuesParser::new(values))
    };
    Command::new("scan")
        .about("Find the vulnerabilities in lock files and SBOMs. They do not leave this machine")
        .after_help("Exits with 1 if a threshold is crossed, or a file or download fails.\n\nExample:\n  nvd-mcp scan . --fail-on high --fail-on-unchecked")
        .arg(Arg::new("path").value_name("PATH").num_args(1..).required(true).help("A lock file, an SBOM, or a folder that holds some"))
        .arg(choice("format", ["table"].into_iter().chain(Format::all().map(Format::flag)).collect()).value_name("FORMAT").default_value("table"))
        .arg(
            choice("fail-on", SEVERITIES.into_iter().chain([KEV]).collect())
                .value_name("LEVEL")
                .action(ArgAction::Append)
                .value_delimiter(',')
                .help("Fail on a finding of this severity or above or without one; or on a known exploited one"),
        )
        .arg(switch("allow-unscored", "Do not fail on a finding that has no severity").requires("fail-on"))
        .arg(switch("fail-on-unchecked", "Fail if any component could not be checked"))
        .arg(vex_flag())
}

pub fn texts(given: &ArgMatches, name: &str) -> Vec<String> {
    given.get_many::<String>(name).into_iter().flatten().cloned().collect()
}

pub async fn run(service: &Service, given: &ArgMatches) -> Result<ExitCode, String> {
    let (scanner, paths, vex) = (Scanner::new(&service.source, Terminal), texts(given, "path"), texts(given, "vex"));
    let title = paths.join(", ");
    let targets = Targets { services: vec![ProfileService { name: String::new(), paths }], vex, is_by_file: true };
    let scanned = spawn_blocking(move || scanner.scan(&targets)).await;
    let report =
        scanned.unwrap_or(Err(Problem::Stopped)).map_err(|problem| format!("Nothing was checked: {problem}."))?;
    let findings = report.findings_by_service();
    let printed = match given.get_one::<String>("format").and_then(|name| Format::named(&name.to_lowercase())) {
        None => print_lines(&as_table(&report, &findings)),
        Some(format) => {
            let text = format.render(&report, &findings, &Setting { title: &title, ..Setting::default() });
            report.gaps().iter().chain(&report.warnings).for_each(|line| Terminal.say(line));
            match (format, std::io::stdout().is_terminal()) {
                (Format::Html, true) => print_lines(&Vec::from_iter(text.lines().map(str::to_owned))),
                (Format::Html, _) => print_line(&text),
                _ => print_line(&escape_controls(&text)),
            }
        }
    };
    let failures: Vec<String> = report.problems().chain(crossed(&report, &findings, given)).collect();
    failures.iter().for_each(|failure| Terminal.fail(failure));
    Ok(if failures.is_empty() { printed } else { ExitCode::FAILURE })
}

/// A sentence for each threshold that is crossed.
fn crossed(report: &Report, findings: &[Finding], given: &ArgMatches) -> Vec<String> {
    let (levels, totals) = (texts(given, "fail-on").join(" ").to_lowercase(), report.totals());
    let from = SEVERITIES.iter().position(|severity| levels.contains(severity));
    let is_severe = |finding: &&Finding| {
        finding.suppressed.is_none() && from.is_some_and(|from| SEVERITIES[from..].contains(&&*finding.severity))
    };
    let (severe, unchecked) =
        (findings.iter().filter(is_severe).count() as u64, report.coverage_of(&report.services).unchecked);
    let on_kev = levels.contains(KEV);
    let checks = [
        (true, severe, format!("at or above {}", SEVERITIES[from.unwrap_or(0)])),
        (
            from.is_some() && !given.get_flag("allow-unscored"),
            totals.unscored,
            "without a severity, which --allow-unscored would let pass".into(),
        ),
        (on_kev, totals.kev, "known to be exploited".into()),
        (on_kev && !report.has_kev, totals.findings, "that may be exploited, as the KEV catalog is not loaded".into()),
    ];
    let crossed = checks.into_iter().filter(|(applies, count, _)| *applies && *count > 0);
    let gaps = (given.get_flag("fail-on-unchecked") && unchecked > 0)
        .then(|| format!("Failed on components that were not checked: {unchecked}."));
    crossed.map(|(_, count, what)| format!("Failed on findings {what}: {count}.")).chain(gaps).collect()
}

fn row(finding: &Finding) -> [String; 7] {
    let notes = [
        finding.suppressed.as_ref().map(|said| format!("Suppressed: {} in {}.", said.status, said.source)),
        finding.kev.then(|| "Exploited (KEV).".to_owned()),
        finding.notice.as_ref().map(|notice| format!("{notice}.")),
        (finding.verdict != "affected").then(|| format!("Verdict {}.", finding.verdict)),
        finding.via.as_ref().map(|via| format!("Via {}{}", via[0], if via.len() > 1 { ", ..." } else { "" })),
    ];
    let score = finding.score.map_or(String::new(), |score| format!("{score:.1}"));
    let [package, version, id, severity] =
        [&finding.package, &finding.version, &finding.id, &finding.severity].map(String::clone);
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
    for input in report.services.iter().flat_map(|service| &service.inputs) {
        let own: Vec<_> =
            findings.iter().filter(|finding| finding.file.as_ref() == Some(&input.path)).map(row).collect();
        lines.push(match (&input.format, &input.error) {
            (Some(format), _) => format!("{} ({format}, {})", input.path, counted(input.components, "component")),
            (_, Some(_)) => format!("{}: FAILED, so nothing is known about it", input.path),
            _ => format!("{}: not read", input.path),
        });
        if !own.is_empty() {
            lines.extend(
                table(["Package", "Version", "Advisory", "Severity", "CVSS", "Fixed in", "Note"], own)
                    .into_iter()
                    .chain([String::new()]),
            );
        }
    }
    lines.extend(report.steps.first().map(|_| "Fix first:".to_owned()));
    lines.extend(
        report.steps.iter().take(STEPS_SHOWN).map(|planned| format!("  {}. {}", planned.step.rank, planned.step.title)),
    );
    lines.push(String::new());
    lines.extend(summary(report));
    lines
}

/// How a scan ends: its totals, and all that it could not tell.
pub fn summary(report: &Report) -> Vec<String> {
    let (Tally { findings, kev, critical, high, medium, low, unscored, informational, suppressed }, coverage) =
        (report.totals(), report.coverage_of(&report.services));
    let kev = if report.has_kev { kev.to_string() } else { "?".to_owned() };
    let totals = [
        format!(
            "{}: {kev} exploited; {critical} critical, {high} high, {medium} medium, {low} low, {unscored} unscored.",
            counted(findings, "finding")
        ),
        format!("Besides, {informational} informational and {suppressed} suppressed."),
        format!("Checked {} of {}.", coverage.checked, counted(coverage.components, "component")),
    ];
    let failed = Some(coverage.failed_service_count)
        .filter(|count| *count > 0)
        .map(|count| format!("{count} could not be read at all: {}.", coverage.failed_services.join(", ")));
    totals.into_iter().chain(report.gaps()).chain(failed).chain(report.warnings.iter().cloned()).collect()
}
