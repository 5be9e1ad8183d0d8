//! `nvd_status`, for a person.

use std::{process::ExitCode, time::Duration};

use indicatif::{DecimalBytes, HumanCount, HumanDuration};
use serde_json::{Map, Value};

use super::output::{items, print_lines, print_outcome, text};
use crate::{
    model::catalog::Tool,
    tools::{Caller, Service, status::TOOL},
};

pub async fn print(service: &Service) -> ExitCode {
    let Ok(tool) = Tool::named(TOOL) else {
        return ExitCode::FAILURE;
    };
    match service.call(tool, Map::new(), Caller::default()).await {
        Ok(payload) => print_lines(&lines(&payload.value, service)),
        failure => print_outcome(failure),
    }
}

fn lines(payload: &Value, service: &Service) -> Vec<String> {
    let (status, number) = (&payload["data"], |value: &Value| {
        value.as_u64().unwrap_or(0)
    });
    let row = |name: &str, records: &str, as_of: &str, note: &str| {
        format!("{name:<14}{records:>10}  {as_of:<26}{note}")
    };
    let mut lines = vec![row("Source", "Records", "As of", "Age")];
    for source in items(&status["sources"]) {
        let mut note = match source["ageSeconds"].as_u64() {
            Some(age) => HumanDuration(Duration::from_secs(age)).to_string(),
            None if source["asOf"].is_string() => "unknown".to_owned(),
            None => String::new(),
        };
        if !note.is_empty() && source["complete"] == false {
            note += "; incomplete";
        }
        let years: Vec<u64> = items(&source["missingYears"]).iter().map(number).collect();
        let spans = years
            .chunk_by(|year, next| year + 1 == *next)
            .map(|span| match span {
                [first, .., last] => format!(" {first}-{last}"),
                _ => format!(" {}", span[0]),
            });
        note.extend(
            spans
                .reduce(|all, span| all + "," + &span)
                .map(|spans| format!(", without the feeds of{spans}")),
        );
        let records = HumanCount(number(&source["records"])).to_string();
        lines.push(row(
            text(&source["name"]),
            &records,
            source["asOf"].as_str().unwrap_or("not loaded"),
            &note,
        ));
    }
    lines.extend([String::new(), format!("Mode: {}", text(&status["mode"]))]);
    if let (Some(path), size @ 1..) = (&service.config.places.mirror, number(&status["sizeBytes"]))
    {
        lines.push(format!(
            "Mirror: {} in {}",
            DecimalBytes(size),
            path.parent().unwrap_or(path).display()
        ));
    }
    if let Some(started_at) = status["lastSync"]["startedAt"].as_str() {
        let state = if status["lastSync"]["finished"] == true {
            ""
        } else {
            ", still running or interrupted"
        };
        lines.push(format!("Last sync: {started_at}{state}"));
        lines.extend(
            items(&status["lastSync"]["problems"])
                .iter()
                .map(|problem| format!("  {}", text(problem))),
        );
    }
    let quota = &status["quota"];
    let key = if quota["hasApiKey"] == true {
        "with"
    } else {
        "without"
    };
    let window = quota["windowSeconds"].as_f64().unwrap_or_default();
    lines.push(format!(
        "Quota: {} of {} requests in the last {window} s, {key} an API key",
        quota["used"], quota["limit"]
    ));
    lines.extend(
        items(&payload["meta"]["warnings"])
            .iter()
            .map(|warning| text(warning).to_owned()),
    );
    lines
}
