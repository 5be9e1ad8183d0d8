//! Writes the pages of the manual that follow from the spec.

mod params;
mod settings;
mod tools;

use crate::Spec;

const NOTICE: &str = "Generated from `spec/` by `cargo spec docs`; edit the spec, not this file.";

/// Returns each generated file's path in the project, and its text.
pub fn documents(spec: &Spec) -> [(&'static str, String); 3] {
    [
        ("docs/tools.md", tools::page(spec)),
        ("docs/settings.md", settings::page(spec)),
        (".env.example", settings::env_example(spec)),
    ]
}

/// Writes a Markdown table.
fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut text = format!("| {} |\n{}|\n", head.join(" | "), "|---".repeat(N));
    for row in rows {
        let cells = row.map(|cell| cell.replace('|', "\\|"));
        text += &format!("| {} |\n", cells.join(" | "));
    }
    text
}

/// Writes a link to the heading with this name on the same page.
fn link(name: &str) -> String {
    format!("[{name}](#{})", name.to_lowercase())
}
