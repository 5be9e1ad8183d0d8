//! Made-up exploit indexes and release lines in their publishers' forms.

use serde_json::{Map, Value, json};

use super::{Setup, hours_ago, id, stamp};

/// Each entry is Exploit-DB's `type` and the number of its CVE, which is its id too.
pub fn exploitdb_csv(entries: &[(&str, usize)]) -> Vec<u8> {
    let mut text =
        "id,file,description,author,type,date_updated,verified,codes,aliases\n".to_owned();
    for (kind, number) in entries {
        let cve = id(*number);
        text += &format!(
            "{number},x.txt,\"Widget - Flaw, again\",\"A. N. Other\",{kind},2024-05-01,1,OSVDB-1;{cve},\n"
        );
    }
    text.into()
}

/// Each module is its full name, the number of its CVE, and its nicknames.
pub fn metasploit_json(modules: &[(&str, usize, &[&str])]) -> Vec<u8> {
    let mut index = Map::new();
    for (name, number, nicknames) in modules {
        let module = json!({
            "name": "Widget Flaw", "fullname": name, "rank": 300, "rport": null, "session_types": false,
            "references": [id(*number), "URL-https://example.org"], "notes": {"AKA": nicknames},
            "mod_time": "2024-05-02 10:00:00 +0000",
        });
        index.insert(name.replacen('/', "_", 1), module);
    }
    serde_json::to_vec_pretty(&index).unwrap()
}

/// Each template is the number of its CVE and its title.
pub fn nuclei_lines(templates: &[(usize, &str)]) -> Vec<u8> {
    let line = |(number, title): &(usize, &str)| {
        let info = json!({"Name": title, "Classification": {"CVSSScore": "N/A"}});
        let path = format!("http/cves/2024/{}.yaml", id(*number));
        format!(
            "{}\n",
            json!({"ID": id(*number), "Info": info, "file_path": path})
        )
    };
    templates.iter().map(line).collect::<String>().into()
}

/// Each of `lines` is a name and the day of its end. `isEol` is false throughout, as in an old file.
pub fn lifecycle(name: &str, identifier: &str, lines: &[(&str, &str)]) -> Value {
    let releases = lines
        .iter()
        .map(|(name, end)| json!({"name": name, "isEol": false, "eolFrom": end}));
    let identifiers = [json!({"type": &identifier[..3], "id": identifier})];
    json!({"name": name, "label": name, "identifiers": identifiers, "releases": Vec::from_iter(releases)})
}

pub fn endoflife_json(products: &[Value]) -> Vec<u8> {
    let generated_at = stamp(hours_ago(1)) + "+00:00";
    let reply = json!({"schema_version": "1.2.0", "generated_at": generated_at, "total": products.len(), "result": products});
    reply.to_string().into()
}

impl Setup {
    /// Lets `sync` download the exploit indexes and the release lines, and answers miss them.
    pub fn with_catalogs(self) -> Self {
        self.unset("MIRROR_SKIP_SOURCES")
    }
}
