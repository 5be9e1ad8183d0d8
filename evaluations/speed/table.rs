//! Prints the results as a Markdown table, row by row as they are measured.

/// Prints the titles of the columns.
pub fn header() {
    println!("| Measure | nvd-mcp | Beside | Ratio |\n|---|---|---|---|");
}

/// Prints the title of the rows that follow.
pub fn section(title: &str) {
    println!("| **{title}** | | | |");
}

/// Prints our figure beside that of a peer, a floor or a smaller input, with their ratio.
pub fn row(measure: &str, unit: &str, ours: f64, other_name: &str, other: f64) {
    let ratio = ours / other;
    let digits = if ratio < 0.01 { 5 } else { 3 };
    println!(
        "| {measure} | {ours:.1} {unit} | {other_name}: {other:.1} {unit} | {ratio:.digits$} |"
    );
}
