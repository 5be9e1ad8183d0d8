//! Makes up an npm archive with the real one's size and mix: nearly all malware reports, of about
//! 1 kB each when packed.

use std::io::{Cursor, Write};

use fastrand::Rng;
use serde_json::{Value, json};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::suite::support::*;

/// One advisory in this many is an ordinary one, which the mirror keeps whole.
const ORDINARY_EVERY: usize = 44;
const HISTORY_MS: i64 = 4 * 365 * 24 * HOUR;

/// Returns the archive of so many advisories, and the id and the time of each.
pub fn archive_of(count: usize) -> (Vec<u8>, Vec<Value>) {
    let newest = hours_ago(24);
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let mut listed = Vec::new();
    // OSV sorts its archive by id, so the ordinary advisories come first.
    let (ordinary, malware): (Vec<_>, Vec<_>) =
        (0..count).partition(|number| number % ORDINARY_EVERY == 0);
    let mut times = Rng::with_seed(0);
    for number in ordinary.into_iter().chain(malware) {
        let modified = newest - times.i64(0..HISTORY_MS);
        let advisory = match number % ORDINARY_EVERY {
            0 => ordinary_advisory(number, modified),
            _ => malware_report(number, modified),
        };
        let name = format!("{}.json", text(&advisory["id"]));
        archive
            .start_file(name, SimpleFileOptions::default())
            .unwrap();
        archive.write_all(advisory.to_string().as_bytes()).unwrap();
        listed.push(json!({"id": advisory["id"], "modified": advisory["modified"]}));
    }
    (archive.finish().unwrap().into_inner(), listed)
}

/// Returns a report in the form of OpenSSF's. Its id and its package follow from `number`.
pub fn malware_report(number: usize, modified: i64) -> Value {
    let mut random = Rng::with_seed(number as u64);
    let id = format!("MAL-2025-{number:06}");
    let name = words(&mut random, 3).replace(' ', "-");
    let digest = String::from_iter((0..64).map(|_| random.digit(16)));
    let time = format!("{}Z", stamp(modified));
    let alias = github_id(&mut random);
    json!({
        "schema_version": "1.7.3",
        "id": id,
        "published": time,
        "modified": time,
        "aliases": [alias],
        "summary": format!("Malicious code in {name} (npm)"),
        "details": format!("## Source: scanner ({digest})\n{}", words(&mut random, 94)),
        "affected": [{
            "package": {"name": name, "ecosystem": "npm", "purl": format!("pkg:npm/{name}")},
            "ranges": [{"type": "SEMVER", "events": [{"introduced": "0"}]}],
            "database_specific": {"source": format!("https://reports.example/npm/{name}/{id}.json")},
        }],
        "references": [{"type": "ADVISORY", "url": format!("https://advisories.example/{alias}")}],
        "database_specific": {"malicious-packages-origins": [
            {"sha256": digest, "import_time": time, "modified_time": time, "source": "scanner"},
        ]},
    })
}

fn ordinary_advisory(number: usize, modified: i64) -> Value {
    let mut random = Rng::with_seed(number as u64);
    let name = words(&mut random, 2).replace(' ', "-");
    let flaw = advisory(&github_id(&mut random), "npm", &name, "0..1.2.3");
    let text = json!({"aliases": [id(number)], "details": words(&mut random, 250)});
    with(&rated(modified_at(flaw, modified), "HIGH"), text)
}

fn github_id(random: &mut Rng) -> String {
    let mut group = || String::from_iter((0..4).map(|_| random.digit(20)));
    format!("GHSA-{}-{}-{}", group(), group(), group())
}

/// Returns words of random letters, which pack worse than real ones.
pub fn words(random: &mut Rng, count: usize) -> String {
    let word = |_| String::from_iter((0..random.usize(3..9)).map(|_| random.lowercase()));
    Vec::from_iter((0..count).map(word)).join(" ")
}
