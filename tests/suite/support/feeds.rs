//! Feeds, a KEV catalog and EPSS scores in their publishers' forms.

use std::{
    fs,
    io::{Cursor, Write},
};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Mock, Setup, hours_ago, stamp, text};

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes)
        .iter()
        .map(|byte| format!("{byte:02X}"))
        .collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(bytes).unwrap();
    packed.finish().unwrap()
}

impl Setup {
    /// Puts a gzipped file of `tests/formats` at that place.
    pub fn restore(&self, saved: &str, name: &str) {
        let packed = fs::File::open(format!(
            "{}/tests/formats/{saved}.sqlite.gz",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap();
        std::io::copy(
            &mut flate2::read::GzDecoder::new(packed),
            &mut fs::File::create(self.path(name)).unwrap(),
        )
        .unwrap();
    }
}

pub fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive
            .start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn tarred(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, *bytes).unwrap();
    }
    gzip(&archive.into_inner().unwrap())
}

/// `item` is `cve`, `cpe`, `matchString` or `change`. Indented, as the feeds are.
pub fn envelope(item: &str, records: &[Value], made_at: i64) -> Vec<u8> {
    let (format, list) = match item {
        "cve" => ("NVD_CVE", "vulnerabilities"),
        "cpe" => ("NVD_CPE", "products"),
        "change" => ("NVD_CVEHistory", "cveChanges"),
        _ => ("NVD_CPEMatchString", "matchStrings"),
    };
    let items: Vec<_> = records.iter().map(|record| json!({item: record})).collect();
    let whole = json!({"startIndex": 0, "totalResults": items.len(), "format": format, "timestamp": stamp(made_at), list: items});
    serde_json::to_vec_pretty(&whole).unwrap()
}

pub fn meta(json: &[u8], made_at: i64) -> Vec<u8> {
    format!(
        "lastModifiedDate:{}+00:00\r\nsize:{}\r\nsha256:{}\r\n",
        stamp(made_at),
        json.len(),
        sha256(json)
    )
    .into()
}

const FILLER_ENDING: &str = "-9999999";

/// No year of NVD's is empty, and an empty feed is refused, so a year for which a test has no CVE gets this one.
fn filler(year: u16) -> Value {
    let long_ago = "2002-01-01T00:00:00.000";
    json!({"id": format!("CVE-{year}{FILLER_ENDING}"), "published": long_ago, "lastModified": long_ago, "vulnStatus": "Rejected"})
}

pub fn without_fillers(mut items: Vec<Value>) -> Vec<Value> {
    items.retain(|item| !text(&item["id"]).ends_with(FILLER_ENDING));
    items
}

/// How many fillers today's feeds have, if a test's CVEs are all of one year.
pub fn fillers() -> usize {
    stamp(hours_ago(1))[..4].parse::<usize>().unwrap() - 2002
}

/// The stem and JSON of each year's feed.
pub fn yearly_feeds(cves: &[Value], made_at: i64) -> Vec<(String, Vec<u8>)> {
    let feed = |year: u16| {
        let mut its: Vec<_> = cves
            .iter()
            .filter(|cve| text(&cve["id"])[4..8].parse::<u16>().unwrap().max(2002) == year)
            .cloned()
            .collect();
        if its.is_empty() {
            its.push(filler(year));
        }
        (format!("nvdcve-2.0-{year}"), envelope("cve", &its, made_at))
    };
    (2002..=stamp(made_at)[..4].parse().unwrap())
        .map(feed)
        .collect()
}

pub fn kev_catalog(released: i64, ids: &[String]) -> Vec<u8> {
    let entry = |id| json!({"cveID": id, "dateAdded": "2024-04-01", "dueDate": "2024-04-22", "vulnerabilityName": "Widget flaw"});
    let entries: Vec<_> = ids.iter().map(entry).collect();
    json!({"dateReleased": stamp(released) + "Z", "count": ids.len(), "vulnerabilities": entries})
        .to_string()
        .into()
}

pub fn epss_csv(day: &str, scores: &[(String, f64)]) -> Vec<u8> {
    let rows: String = scores
        .iter()
        .map(|(id, score)| format!("{id},{score},0.5\n"))
        .collect();
    format!("#model_version:v1,score_date:{day}T00:00:00+0000\ncve,epss,percentile\n{rows}").into()
}

impl Mock {
    /// Feeds of these CVEs, made at that time.
    pub fn publish(&self, cves: &[Value], made_at: i64) {
        for (stem, json) in yearly_feeds(cves, made_at) {
            self.serve_feed(&stem, &json, made_at);
        }
    }

    /// One feed of CVEs with its `.meta` file. `name` is a year, or `modified`.
    pub fn publish_feed(&self, name: &str, cves: &[Value], made_at: i64) {
        let json = envelope("cve", cves, made_at);
        self.serve_feed(&format!("nvdcve-2.0-{name}"), &json, made_at);
    }

    fn serve_feed(&self, stem: &str, json: &[u8], made_at: i64) {
        let path = format!("/feeds/json/cve/2.0/{stem}");
        self.serve(&format!("{path}.meta"), meta(json, made_at));
        self.serve(&format!("{path}.json.gz"), gzip(json));
    }

    /// `kind` is `cpe` or `cpematch`.
    pub fn publish_chunked(&self, kind: &str, item: &str, records: &[Value]) {
        self.publish_chunked_at(kind, item, records, hours_ago(1));
    }

    pub fn publish_chunked_at(&self, kind: &str, item: &str, records: &[Value], made_at: i64) {
        let (stem, json) = (
            format!("/feeds/json/{kind}/2.0/nvd{kind}-2.0"),
            envelope(item, records, made_at),
        );
        self.serve(&format!("{stem}.meta"), meta(&json, made_at));
        self.serve(
            &format!("{stem}.tar.gz"),
            tarred(&[(&format!("chunks/nvd{kind}-2.0-chunk-00001.json"), &json)]),
        );
    }
}

/// What it wrote to stderr.
#[track_caller]
pub fn import(setup: &Setup, code: i32, name: &str, bytes: impl AsRef<[u8]>) -> String {
    fs::write(setup.path(name), bytes).unwrap();
    setup.run_to(code, &["import", name])
}

pub fn json_lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}
