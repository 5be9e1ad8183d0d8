//! Writes a report as JSON, as Markdown or for a terminal.

mod markdown;
mod outline;
mod terminal;

use outline::Outline;
pub use terminal::Styling;

use super::{report::Report, settings::Format};

/// Returns the report in a format. `styling` matters only for the terminal.
pub fn render(report: &Report, format: Format, styling: Styling) -> String {
    match format {
        Format::Json => as_json(report),
        Format::Markdown => markdown::render(&Outline::of(report)),
        Format::Terminal => terminal::render(&Outline::of(report), styling),
    }
}

fn as_json(report: &Report) -> String {
    let json = serde_json::to_string_pretty(report).unwrap_or_default();
    // JSON leaves this control character as it is, and it starts a command to a terminal.
    json.replace('\u{9b}', "\\u009b")
}
