//! Writes a report's outline as Markdown.

use super::outline::{Outline, TABLE_HEADER};
use crate::text::escape_markdown;

/// Returns the outline as Markdown in which no text from outside acts as markup.
pub fn render(outline: &Outline) -> String {
    let mut lines = vec![format!("# MCP Verify Report\n\n**{}**\n", outline.result)];
    for fact in &outline.facts {
        lines.push(format!("- {}: {}", fact.name, escape_markdown(&fact.value)));
    }
    lines.push(format!(
        "\n| {} |\n|---|--:|--:|--:|",
        TABLE_HEADER.join(" | ")
    ));
    for cells in &outline.table {
        lines.push(format!("| {} |", cells.join(" | ")));
    }
    for section in &outline.sections {
        lines.push(format!(
            "\n## {}\n\n| What | Details |\n|---|---|",
            section.title
        ));
        for item in &section.items {
            let label = escape_markdown(&item.label);
            let text = escape_markdown(&item.text);
            lines.push(format!("| {label} | {text} |"));
        }
    }
    lines.join("\n")
}
