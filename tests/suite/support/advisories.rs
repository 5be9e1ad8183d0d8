//! Made-up OSV advisories and lock files.

use std::fs;

use serde_json::{Value, json};

use super::{Mock, Setup, hours_ago, import, stamp, text, with, zipped};

/// `ranges` is such as `0..1.2.0 2.0.0..2.1.0`, or `3.0.0..` without a fix.
pub fn advisory(id: &str, ecosystem: &str, package: &str, ranges: &str) -> Value {
    let events = ranges.split(' ').flat_map(|range| {
        let (introduced, fixed) = range.split_once("..").unwrap();
        [json!({"introduced": introduced})]
            .into_iter()
            .chain((!fixed.is_empty()).then(|| json!({"fixed": fixed})))
    });
    let affected = json!({"package": {"ecosystem": ecosystem, "name": package}, "ranges": [{"type": "ECOSYSTEM", "events": Vec::from_iter(events)}]});
    json!({"id": id, "modified": format!("{}Z", stamp(hours_ago(1))), "summary": format!("A flaw in {package}"), "affected": [affected]})
}

/// With one of GitHub's ratings.
pub fn rated(advisory: Value, rating: &str) -> Value {
    with(
        &advisory,
        json!({"database_specific": {"severity": rating}}),
    )
}

pub fn archive(advisories: &[Value]) -> Vec<u8> {
    let files: Vec<_> = advisories
        .iter()
        .map(|advisory| {
            (
                format!("{}.json", advisory["id"].as_str().unwrap()),
                advisory.to_string(),
            )
        })
        .collect();
    zipped(
        &files
            .iter()
            .map(|(name, json)| (name.as_str(), json.as_bytes()))
            .collect::<Vec<_>>(),
    )
}

/// The advisory as last changed at that time.
pub fn modified_at(advisory: Value, time: i64) -> Value {
    with(&advisory, json!({"modified": format!("{}Z", stamp(time))}))
}

/// OSV's `modified_id.csv` of these advisories.
pub fn change_list(advisories: &[Value]) -> Vec<u8> {
    let line = |one: &Value| format!("{},{}\n", text(&one["modified"]), text(&one["id"]));
    let mut lines: Vec<String> = advisories.iter().map(line).collect();
    lines.sort_by(|a, b| b.cmp(a));
    lines.concat().into()
}

/// OSV's folder for advisories that name no package, as it stands in a URL.
pub const EMPTIED: &str = "%5BEMPTY%5D";

impl Mock {
    /// Exports one of OSV's folders: the archive, the list of changes and a file for each advisory.
    /// As in OSV's bucket, the files of advisories that have left stay.
    pub fn export_osv(&self, folder: &str, advisories: &[Value]) {
        self.serve(&format!("/osv/{folder}/all.zip"), archive(advisories));
        let list = change_list(advisories);
        self.serve(&format!("/osv/{folder}/modified_id.csv"), list);
        for advisory in advisories {
            let path = format!("/osv/{folder}/{}.json", text(&advisory["id"]));
            self.serve(&path, advisory.to_string().into());
        }
    }
}

/// Each of `packages` is `name@version`, and is a direct dependency.
pub fn npm_lock(packages: &[&str]) -> String {
    let mut lock =
        json!({"name": "app", "lockfileVersion": 3, "packages": {"": {"dependencies": {}}}});
    for (name, version) in packages
        .iter()
        .map(|package| package.rsplit_once('@').unwrap())
    {
        lock["packages"][""]["dependencies"][name] = "*".into();
        lock["packages"][format!("node_modules/{name}")] = json!({"version": version});
    }
    format!("{lock:#}")
}

impl Setup {
    pub fn offline() -> Self {
        Self::new("http://127.0.0.1:1").set("NVD_MCP_OFFLINE", "1")
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    /// As one ecosystem's whole archive.
    pub fn load(&self, advisories: &[Value]) {
        import(self, 0, "all.zip", archive(advisories));
    }

    pub fn scan(&self, arguments: &[&str]) -> Value {
        self.json(&[&["scan", "--format=json"], arguments].concat())
    }
}
