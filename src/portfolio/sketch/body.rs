//! The body of a pull request, in Markdown.

use crate::{
    model::generated::records::{Finding, Step, Upgrade},
    report::formats::advisory_url,
    text::{terminal::reorders_text, words::first_few},
};

/// The most upgrades, and the most findings, that a body lists.
const MAX_LISTED: usize = 25;
const MARKDOWN_SYNTAX: &str = r"\`*_[]<>|#&~!$:";
/// This invisible character after an `@` keeps it from mentioning anybody.
const WORD_JOINER: char = '\u{2060}';

/// Says why the step is taken and what it upgrades, and lists its findings in a table.
pub(super) fn write(step: &Step, upgrades: &[&Upgrade], findings: &[Finding]) -> String {
    let introduction = format!(
        "Step {} of the fix plan. Priority {}: {}.",
        step.rank,
        step.priority,
        escape(&step.reasons.join(", "))
    );
    let mut lines = vec![introduction, String::new()];
    for upgrade in upgrades.iter().take(MAX_LISTED) {
        lines.push(upgrade_item(
            upgrade.package.as_ref().unwrap_or(&step.package),
            upgrade,
        ));
    }
    if !step.held_by.is_empty() {
        let holders = escape(&first_few(&step.held_by));
        lines.push(format!(
            "- It comes with {holders}, which may need an upgrade too."
        ));
    }

    lines.push(String::new());
    lines.push("| Advisory | Version | Severity | Fixed in | Summary |".to_owned());
    lines.push("|---|---|---|---|---|".to_owned());
    lines.extend(findings.iter().take(MAX_LISTED).map(finding_row));
    if findings.len() > MAX_LISTED {
        lines.push(String::new());
        lines.push(format!("And {} more.", findings.len() - MAX_LISTED));
    }
    lines.join("\n")
}

fn upgrade_item(package: &str, upgrade: &Upgrade) -> String {
    let outcome = match &upgrade.to {
        Some(version) => format!("goes to {}", escape(version)),
        None => "is not upgraded".to_owned(),
    };
    let mut item = format!("- {} {} {outcome}.", escape(package), escape(&upgrade.from));
    if upgrade.major {
        item += " That leaves its release line, so check for breaking changes.";
    }
    if let Some(ids) = &upgrade.left_open {
        item += &format!(" It does not fix {}.", escape(&first_few(ids)));
    }
    item
}

fn finding_row(finding: &Finding) -> String {
    let id = escape(&finding.id);
    let url = advisory_url(finding);
    let version = escape(&finding.version);
    let severity = finding.severity;
    let exploited = if finding.kev { ", exploited" } else { "" };
    let fix = escape(finding.fixed_in.as_deref().unwrap_or("no fix"));
    let summary = escape(&finding.summary);
    format!("| [{id}]({url}) | {version} | {severity}{exploited} | {fix} | {summary} |")
}

/// Turns text from outside into Markdown that shows just that text and mentions nobody.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character == '@' {
            escaped.extend([character, WORD_JOINER]);
        } else if MARKDOWN_SYNTAX.contains(character) {
            escaped.extend(['\\', character]);
        } else if character.is_control() || reorders_text(character) {
            escaped.push(' ');
        } else {
            escaped.push(character);
        }
    }
    escaped
}
