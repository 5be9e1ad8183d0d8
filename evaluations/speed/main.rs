//! Every benchmark beside its peer or floor, as one table. `evaluations/speed/run` puts the peers on the PATH. Linux only.
//!
//! docs/performance.md has the method and the figures.

mod growth;
mod http;
mod measuring;
mod mirror;
mod scan;
mod stdio;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/suite"]
mod suite {
    pub mod support;
}

use std::env;

const PARTS: [(&str, &str, fn()); 5] = [
    ("stdio", "Start-up and lookups", stdio::measure),
    ("mirror", "The mirror", mirror::measure),
    ("scan", "Scans", scan::measure),
    ("growth", "Scans of ten times the input", growth::measure),
    ("http", "The team server", http::measure),
];

fn main() {
    if let Ok(reply) = env::var("FLOOR_REPLY") {
        return stdio::be_the_floor(&reply);
    }
    let chosen: Vec<String> = env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    let names = PARTS.map(|(name, ..)| name);
    assert!(
        chosen.iter().all(|name| names.contains(&name.as_str())),
        "choose among {names:?}"
    );
    println!("| Measure | nvd-mcp | Beside | Ratio |\n|---|---|---|---|");
    for (_, title, measure) in PARTS
        .iter()
        .filter(|(name, ..)| chosen.is_empty() || chosen.iter().any(|its| its == name))
    {
        println!("| **{title}** | | | |");
        measure();
    }
}
