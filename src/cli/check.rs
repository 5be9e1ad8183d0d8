//! `nvd_check_product`, as a table.

use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Command};
use nvd_mcp_arguments::Moment;
use serde_json::{Map, Value};

use super::{
    gate::{self, Facts, Gate},
    output::{items, print_lines, print_outcome, table, text},
};
use crate::{
    host::{config::Mode, progress::Progress},
    model::{catalog::Tool, error::ToolError},
    tools::{Caller, Service},
};

pub const TOOL: &str = "nvd_check_product";
const PAGE_SIZE: u64 = 1000;
const COLUMNS: [&str; 7] = [
    "CVE", "Verdict", "Priority", "CVSS", "Fixed in", "Range", "Note",
];

pub fn command() -> Command {
    Command::new("check")
        .about("List the CVEs that affect a version of a product")
        .after_help("Examples:\n  nvd-mcp check nginx 1.18.0\n  nvd-mcp check pkg:npm/lodash@4.17.20 --fail-on high")
        .arg(
            Arg::new("product")
                .value_name("PRODUCT")
                .required(true)
                .help("Such as nginx, \"Apache HTTP Server\", apache:log4j, a CPE name or a purl"),
        )
        .arg(Arg::new("version").value_name("VERSION"))
        .arg(Arg::new("vendor").long("vendor").value_name("NAME"))
        .arg(
            Arg::new("platform").long("platform").value_name("A,B").help("What it runs on, such as \"ubuntu, jdk 17\""),
        )
        .arg(Arg::new("cveId").long("cveId").alias("cve").value_name("ID").help("Judge only this CVE"))
        .arg(
            Arg::new("json")
                .long("json")
                .action(ArgAction::SetTrue)
                .help("The first page, as nvd_check_product gives it"),
        )
        .args(gate::flags())
}

/// A check as the command line asks for it.
pub struct Check {
    arguments: Map<String, Value>,
    gate: Gate,
    as_json: bool,
}

/// Every page of an answer.
struct Answer {
    items: Vec<Value>,
    warnings: Vec<String>,
    data: Value,
    meta: Value,
}

impl Check {
    pub fn requested(given: &ArgMatches) -> Self {
        let value = |name: &str| {
            Some((
                name.to_owned(),
                given.get_one::<String>(name)?.as_str().into(),
            ))
        };
        Self {
            arguments: ["product", "version", "vendor", "platform", "cveId"]
                .into_iter()
                .filter_map(value)
                .collect(),
            gate: Gate::new(given, false),
            as_json: given.get_flag("json"),
        }
    }

    pub async fn run(self, service: &Service, tool: &'static Tool) -> ExitCode {
        let mut printed = ExitCode::SUCCESS;
        if self.as_json {
            printed = print_outcome(
                service
                    .call(tool, self.arguments.clone(), Caller::default())
                    .await,
            );
            // The gate has to see the further pages too.
            if printed != ExitCode::SUCCESS || !self.gate.is_set() {
                return printed;
            }
        }
        let answer = match whole_answer(service, tool, self.arguments.clone()).await {
            Ok(answer) => answer,
            Err(error) => {
                Progress::Terminal.fail(&error.message);
                return ExitCode::FAILURE;
            }
        };
        let failures =
            self.gate
                .failures(&facts(&answer, text(&self.arguments["product"]), service));
        if !self.as_json {
            printed = print_table(answer);
        }
        failures
            .iter()
            .for_each(|failure| Progress::Terminal.fail(failure));
        if failures.is_empty() {
            printed
        } else {
            ExitCode::FAILURE
        }
    }
}

async fn whole_answer(
    service: &Service,
    tool: &'static Tool,
    mut arguments: Map<String, Value>,
) -> Result<Answer, ToolError> {
    arguments.insert("pageSize".into(), PAGE_SIZE.into());
    let mut all = Vec::new();
    let mut warnings = Vec::new();
    loop {
        let mut page = service
            .call(tool, arguments.clone(), Caller::default())
            .await?
            .value;
        all.extend_from_slice(items(&page["items"]));
        warnings.extend(
            items(&page["meta"]["warnings"])
                .iter()
                .map(|warning| text(warning).to_owned()),
        );
        match page["pagination"]["nextCursor"].take() {
            Value::Null => {
                return Ok(Answer {
                    items: all,
                    warnings,
                    data: page["data"].take(),
                    meta: page["meta"].take(),
                });
            }
            cursor => arguments.insert("cursor".into(), cursor),
        };
    }
}

/// As in a scan, a verdict of `conditional` or `unknown` counts like any other.
fn facts(
    Answer {
        items: listed,
        data,
        meta,
        ..
    }: &Answer,
    product: &str,
    service: &Service,
) -> Facts {
    let counting = listed
        .iter()
        .filter(|item| item["verdict"] != "not_affected" && item["severity"] != "informational");
    let as_of =
        Moment::parse(text(&meta["fetchedAt"])).filter(|_| service.config.mode != Mode::Demo);
    // NVD's records have CISA's marks, and OSV's advisories do not.
    let is_from_osv = listed
        .iter()
        .any(|item| item["matches"][0]["source"] == "osv");
    Facts {
        findings: counting
            .map(|item| {
                (
                    text(&item["severity"]).parse().unwrap_or_default(),
                    item["isKnownExploited"] == true,
                )
            })
            .collect(),
        unchecked: data["unchecked"]
            .as_str()
            .map(|reason| (reason.parse().unwrap_or_default(), vec![product.to_owned()]))
            .into_iter()
            .collect(),
        data: Vec::from_iter(as_of.map(|as_of| (format!("that of {product}"), as_of))),
        kev_as_of: if is_from_osv {
            Moment::parse(text(&data["kevAsOf"]))
        } else {
            Some(Moment::now())
        },
    }
}

fn print_table(
    Answer {
        items: listed,
        warnings,
        data,
        ..
    }: Answer,
) -> ExitCode {
    let rows: Vec<_> = listed.iter().map(row).collect();
    let names: Vec<&str> = items(&data["resolved"]).iter().map(text).collect();
    let mut lines = vec![format!(
        "{} {}",
        names.first().unwrap_or(&"An unknown product"),
        text(&data["version"])
    )];
    lines.extend(
        names
            .get(1..)
            .filter(|others| !others.is_empty())
            .map(|others| format!("Also named {}", others.join(", "))),
    );
    if !rows.is_empty() {
        lines.extend([String::new()].into_iter().chain(table(COLUMNS, rows)));
    }
    let [affected, conditional, unknown, clear] =
        ["affected", "conditional", "unknown", "notAffected"].map(|key| &data[key]);
    lines.extend([
        String::new(),
        format!("{affected} affected, {conditional} conditional, {unknown} unknown, {clear} not affected"),
    ]);
    lines.extend(
        data["upgradeTo"]
            .as_str()
            .map(|version| format!("Upgrade to {version}")),
    );
    let candidates: Vec<&str> = items(&data["candidates"])
        .iter()
        .map(|candidate| text(&candidate["product"]))
        .collect();
    lines.extend(
        (!candidates.is_empty()).then(|| format!("Not checked: {}", candidates.join(", "))),
    );
    // The size of a page is no concern of a table's.
    lines.extend(
        crate::text::words::distinct(warnings)
            .into_iter()
            .filter(|warning| !warning.ends_with(crate::tools::IS_LARGE)),
    );
    print_lines(&lines)
}

fn row(item: &Value) -> [String; COLUMNS.len()] {
    let evidence = items(&item["matches"]);
    let deciding = evidence
        .iter()
        .find(|word| word["verdict"] == item["verdict"])
        .unwrap_or(&Value::Null);
    let range = deciding["range"].as_str().map_or(String::new(), |range| {
        let source = match text(&deciding["source"]) {
            "nvd" => "NVD",
            "osv" => "OSV",
            _ => "assigner",
        };
        format!("{range:.40} ({source})")
    });
    let is_disputed = item["verdict"] != "not_affected"
        && evidence
            .iter()
            .any(|word| word["verdict"] == "not_affected");
    let notes = [
        (item["isKnownExploited"] == true).then(|| "Exploited (KEV).".to_owned()),
        item["platform"]
            .as_str()
            .map(|platform| format!("Needs {platform}.")),
        item["reason"].as_str().map(str::to_owned),
        is_disputed.then(|| "NVD and the assigner disagree.".to_owned()),
    ];
    let [id, verdict, priority, fixed_in] =
        ["id", "verdict", "priority", "fixedIn"].map(|key| text(&item[key]).to_owned());
    let score = item["score"]
        .as_f64()
        .map_or(String::new(), |score| format!("{score:.1}"));
    [
        id,
        verdict,
        priority,
        score,
        fixed_in,
        range,
        notes.into_iter().flatten().collect::<Vec<_>>().join(" "),
    ]
}
