//! Writes a report's outline for a terminal.

use super::outline::{Outline, TABLE_HEADER, Tone};
use crate::text::escape_controls;

const TABLE_TOP: &str = "┌────────────────┬───────┬───────┬───────┐";
const TABLE_RULE: &str = "├────────────────┼───────┼───────┼───────┤";
const TABLE_BOTTOM: &str = "└────────────────┴───────┴───────┴───────┘";

/// Whether the output may have ANSI colours.
#[derive(Clone, Copy, PartialEq)]
pub enum Styling {
    Plain,
    Coloured,
}

/// Returns the outline as lines in which no text from outside can steer the terminal.
pub fn render(outline: &Outline, styling: Styling) -> String {
    let mut lines = vec![format!("mcp-verify {}\n", env!("CARGO_PKG_VERSION"))];
    for fact in &outline.facts {
        lines.push(format!("{}: {}", fact.name, escape_controls(&fact.value)));
    }

    lines.push(format!("\n{TABLE_TOP}"));
    lines.push(table_row(&TABLE_HEADER.map(str::to_owned)));
    lines.push(TABLE_RULE.to_owned());
    lines.extend(outline.table.iter().map(table_row));
    lines.push(TABLE_BOTTOM.to_owned());

    for section in &outline.sections {
        lines.push(format!("\n{}:", section.title));
        for item in &section.items {
            let label = paint(&item.label, item.tone, styling);
            lines.push(format!("  {label}: {}", escape_controls(&item.text)));
        }
    }
    let result = paint(&outline.result, outline.result_tone, styling);
    lines.push(format!("\n{result}"));
    lines.join("\n")
}

fn table_row([title, score, warnings, failures]: &[String; 4]) -> String {
    format!("│ {title:<14} │ {score:>5} │ {warnings:>5} │ {failures:>5} │")
}

/// Escapes a text, and colours it red, green or yellow if the styling allows that.
fn paint(text: &str, tone: Tone, styling: Styling) -> String {
    let text = escape_controls(text);
    if styling == Styling::Plain {
        return text;
    }
    let ansi_colour = match tone {
        Tone::Bad => 31,
        Tone::Good => 32,
        Tone::Caution => 33,
    };
    format!("\u{1b}[{ansi_colour}m{text}\u{1b}[0m")
}
