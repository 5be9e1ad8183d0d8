//! A report for people. Both forms show the same parts, and escape every text in them.

use super::{
    report::{Category, Finding, Level, Report, Violation, name_of},
    settings::Format,
};
use crate::text::{markdown, one_line};

const HEAD: [&str; 4] = ["Category", "Score", "Warn", "Fail"];
const RED: u8 = 31;
const GREEN: u8 = 32;
const YELLOW: u8 = 33;

/// A label with its colour, and the text after it.
type Item = (String, u8, String);

struct Parts {
    facts: [(&'static str, String); 5],
    categories: Vec<[String; 4]>,
    sections: Vec<(&'static str, Vec<Item>)>,
    result: String,
}

fn violation(found: &Violation) -> Item {
    let colour = if found.level == Level::Failure {
        RED
    } else {
        YELLOW
    };
    let (label, why) = found
        .suppressed
        .as_ref()
        .map_or((name_of(&found.level), String::new()), |why| {
            ("suppressed".into(), format!(" Justification: {why}"))
        });
    (
        format!("{label} {}", found.check_id),
        colour,
        format!("{} ({}){why}", found.description, found.spec_version),
    )
}

fn finding(found: &Finding) -> Item {
    let Finding {
        id,
        check_id,
        title,
        component,
        cvss_score,
        confidence,
        description,
        remediation,
        ..
    } = found;
    let (state, last) = found
        .justification
        .as_ref()
        .map_or(("", format!("Fix: {remediation}")), |why| {
            ("suppressed ", format!("Justification: {why}"))
        });
    let label = format!("{state}{} {check_id}", found.severity.name());
    (
        label,
        if found.suppressed { YELLOW } else { RED },
        format!(
            "{title}: {component} ({id}, CVSS {cvss_score:.1}, {confidence}). {description} {last}"
        ),
    )
}

fn parts(report: &Report) -> Parts {
    let Report {
        meta,
        conformance,
        security,
        summary,
        ..
    } = report;
    let counts: Vec<_> = summary
        .blocker_count
        .iter()
        .map(|(severity, count)| format!("{count} {severity}"))
        .collect();
    let row = |category: Category| {
        let score = conformance
            .breakdown
            .get(&category.key())
            .map_or("-".to_owned(), ToString::to_string);
        let [warnings, failures] = [Level::Warning, Level::Failure]
            .map(|level| conformance.count(category, level).to_string());
        [category.title().to_owned(), score, warnings, failures]
    };
    let compared = report.comparison.iter().flat_map(|earlier| {
        let (label, colour) = if earlier.regression {
            ("Regression", RED)
        } else {
            ("Score", GREEN)
        };
        let scores = format!(
            "{} in the {} run, {} now ({:+}).",
            earlier.previous_score, earlier.against, earlier.current_score, earlier.delta
        );
        let new = earlier
            .new_findings
            .iter()
            .map(|text| ("New".to_owned(), RED, text.clone()));
        [(label.to_owned(), colour, scores)]
            .into_iter()
            .chain(new)
            .chain(
                earlier
                    .resolved_findings
                    .iter()
                    .map(|text| ("Resolved".to_owned(), GREEN, text.clone())),
            )
    });
    let mut sections = vec![
        (
            "Violations",
            conformance
                .violations
                .iter()
                .map(violation)
                .collect::<Vec<_>>(),
        ),
        (
            "Findings",
            security
                .findings
                .iter()
                .chain(&security.suppressed)
                .map(finding)
                .collect(),
        ),
        ("Comparison", compared.collect()),
        (
            "Warnings",
            report
                .warnings
                .iter()
                .map(|text| ("warning".to_owned(), YELLOW, text.clone()))
                .collect(),
        ),
    ];
    sections.retain(|(_, items)| !items.is_empty());
    Parts {
        facts: [
            ("Target", meta.target.clone()),
            (
                "Transport",
                format!(
                    "{}, checked in {} mode",
                    meta.transport,
                    name_of(&meta.check_mode)
                ),
            ),
            ("Protocol", meta.protocol_versions.join(", ")),
            ("Conformance Score", format!("{} / 100", conformance.score)),
            ("Security Findings", counts.join(", ")),
        ],
        categories: Category::ALL.map(row).into(),
        sections,
        result: format!(
            "Result: {} (exit code {}) {}",
            if summary.pass { "PASS" } else { "FAIL" },
            summary.exit_code,
            summary.reasons.join(" ")
        )
        .trim_end()
        .to_owned(),
    }
}

pub fn render(report: &Report, format: Format, has_colour: bool) -> String {
    match format {
        // JSON leaves some control characters as they are.
        Format::Json => serde_json::to_string_pretty(report)
            .unwrap_or_default()
            .replace('\u{9b}', "\\u009b"),
        Format::Markdown => as_markdown(parts(report)),
        Format::Terminal => for_terminal(parts(report), report.summary.pass, has_colour),
    }
}

fn for_terminal(
    Parts {
        facts,
        categories,
        sections,
        result,
    }: Parts,
    passes: bool,
    has_colour: bool,
) -> String {
    let painted = |text: &str, colour: u8| {
        if has_colour {
            format!("\u{1b}[{colour}m{}\u{1b}[0m", one_line(text))
        } else {
            one_line(text)
        }
    };
    let rule = |[left, middle, right]: [char; 3]| {
        format!(
            "{left}{:─<16}{}{right}",
            "",
            format!("{middle}{:─<7}", "").repeat(3)
        )
    };
    let row = |[title, score, warnings, failures]: &[String; 4]| {
        format!("│ {title:<14} │ {score:>5} │ {warnings:>5} │ {failures:>5} │")
    };
    let mut lines = vec![
        format!("mcp-verify {}", env!("CARGO_PKG_VERSION")),
        String::new(),
    ];
    lines.extend(
        facts
            .iter()
            .map(|(name, value)| format!("{name}: {}", one_line(value))),
    );
    lines.extend([
        String::new(),
        rule(['┌', '┬', '┐']),
        row(&HEAD.map(str::to_owned)),
        rule(['├', '┼', '┤']),
    ]);
    lines.extend(categories.iter().map(row).chain([rule(['└', '┴', '┘'])]));
    for (title, items) in sections {
        lines.push(format!("\n{title}:"));
        lines.extend(items.iter().map(|(label, colour, text)| {
            format!("  {}: {}", painted(label, *colour), one_line(text))
        }));
    }
    lines.push(format!(
        "\n{}",
        painted(&result, if passes { GREEN } else { RED })
    ));
    lines.join("\n")
}

fn as_markdown(
    Parts {
        facts,
        categories,
        sections,
        result,
    }: Parts,
) -> String {
    let mut lines = vec![format!("# MCP Verify Report\n\n**{result}**\n")];
    lines.extend(
        facts
            .iter()
            .map(|(name, value)| format!("- {name}: {}", markdown(value))),
    );
    lines.push(format!("\n| {} |\n|---|--:|--:|--:|", HEAD.join(" | ")));
    lines.extend(
        categories
            .iter()
            .map(|cells| format!("| {} |", cells.join(" | "))),
    );
    for (title, items) in sections {
        lines.push(format!("\n## {title}\n\n| What | Details |\n|---|---|"));
        lines.extend(
            items
                .iter()
                .map(|(label, _, text)| format!("| {} | {} |", markdown(label), markdown(text))),
        );
    }
    lines.join("\n")
}
