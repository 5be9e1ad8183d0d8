//! `nvd-mcp scan`: scans projects, systems and images, prints the report, and applies `--fail-on` to it.

pub mod table;

use std::process::ExitCode;

use clap::Args;
use nvd_mcp_arguments::Moment;
use tokio::task::spawn_blocking;

use super::{
    error::CommandResult,
    gate::{self, GateFlags},
    output::{print_line, print_lines},
    values::one_of,
};
use crate::{
    feeds::registry::checked_reference,
    host::progress::Progress::Terminal,
    inventory::ImagePlatform,
    mirror::LoadError,
    model::generated::records::ProfileService,
    report::{
        Exposure, Report, ScanTargets,
        formats::{OutputFormat, RenderContext},
        policy::{PolicyFacts, RatedFinding},
    },
    scan::{Scanner, read_scanned_file},
    tools::Service,
};

const AFTER_HELP: &str =
    "Exits with 1 if a file or a download of advisories fails, or if --fail-on does.

Examples:
  nvd-mcp scan . --fail-on high
  nvd-mcp scan /
  nvd-mcp scan image.tar
  nvd-mcp scan --image nginx:1.27 --platform linux/arm64";

/// Find the vulnerabilities in lock files, SBOMs, systems and container images. They do not leave this machine
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub struct ScanCommand {
    /// A lock file, an SBOM, a jar, a program, a project's folder, a root file system, an OCI layout, or an archive of `docker save`
    #[arg(id = "path", value_name = "PATH", required_unless_present = "image")]
    paths: Vec<String>,

    /// An image to pull from its registry, with Docker's credentials
    #[arg(long, value_name = "REF", value_parser = checked_reference)]
    image: Vec<String>,

    /// Which of an image's platforms to read, such as linux/arm64. Without it, this machine's
    #[arg(long, alias = "arch", value_name = "OS/ARCH")]
    platform: Option<ImagePlatform>,

    #[arg(long, default_value = "table", ignore_case = true)]
    #[arg(value_parser = one_of(ScanOutput::all(), ScanOutput::name))]
    format: ScanOutput,

    #[command(flatten)]
    gate: GateFlags,

    /// Fail if any component could not be checked, also without --fail-on
    #[arg(long)]
    fail_on_unchecked: bool,

    /// OpenVEX or CycloneDX statements that suppress findings
    #[arg(long, value_name = "FILE")]
    vex: Vec<String>,
}

/// A value of `--format`.
#[derive(Clone, Copy)]
enum ScanOutput {
    Table,
    Document(OutputFormat),
}

impl ScanOutput {
    fn all() -> impl Iterator<Item = Self> {
        let documents = OutputFormat::all().map(Self::Document);
        [Self::Table].into_iter().chain(documents)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::Document(format) => format.flag(),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("Nothing was checked: {cause}.")]
struct ScanFailed {
    cause: String,
}

impl ScanCommand {
    /// Prints the report. Fails if an input or a download failed, or if the policy does.
    pub async fn run(self, service: &Service) -> CommandResult {
        let report = self.scan(service).await.map_err(|cause| ScanFailed {
            cause: cause.to_string(),
        })?;
        let printed = self.print(&report);

        let policy = if self.fail_on_unchecked {
            self.gate.policy_failing_on_gaps()
        } else {
            self.gate.policy()
        };
        let violations = policy.violations(&policy_facts(&report), Moment::now());
        let mut failures: Vec<String> = report.problems().collect();
        failures.extend(violations.iter().map(ToString::to_string));
        Ok(gate::conclude(printed, &failures))
    }

    async fn scan(&self, service: &Service) -> Result<Report, LoadError> {
        let scanner = Scanner::new(&service.source, Terminal);
        let targets = ScanTargets {
            services: vec![ProfileService {
                name: String::new(),
                paths: self.paths.clone(),
                images: Some(self.image.clone()),
                platform: self.platform.as_ref().map(ImagePlatform::to_string),
            }],
            vex: self.vex.clone(),
            is_by_file: true,
        };
        let scanned = spawn_blocking(move || scanner.scan(&targets)).await;
        scanned.unwrap_or(Err(LoadError::Interrupted))
    }

    fn print(&self, report: &Report) -> ExitCode {
        let findings = report.findings_by_service();
        let ScanOutput::Document(format) = self.format else {
            return print_lines(&table::lines(report, &findings));
        };
        let document = format.write(&RenderContext {
            report,
            findings: &findings,
            title: &[&self.paths[..], &self.image].concat().join(", "),
            trend: &[],
            marked_steps: &[],
            read_file: &read_scanned_file,
        });
        // The document may go straight into a file, so the gaps are also shown on stderr.
        for line in report.gap_sentences().iter().chain(&report.warnings) {
            Terminal.say(line);
        }
        print_line(&document)
    }
}

/// Extracts what a policy decides by from a report.
fn policy_facts(report: &Report) -> PolicyFacts {
    let mut facts = PolicyFacts {
        kev_as_of: report.kev_as_of,
        ..PolicyFacts::default()
    };
    for exposure in report.exposures().filter(Exposure::counts) {
        let finding = &exposure.flaw.finding;
        facts.findings.push(RatedFinding {
            severity: finding.severity,
            is_known_exploited: finding.kev,
        });
    }
    for service in &report.services {
        for component in report.unchecked_of(service) {
            let names = facts.unchecked.entry(component.reason).or_default();
            names.push(component.package);
        }
    }
    facts.sources = report.sources.clone();
    facts
}
