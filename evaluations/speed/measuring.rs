//! What the benchmarks measure with.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::PathBuf,
    process::{Child, ChildStdout, Command, Stdio},
    time::Instant,
};

use serde_json::{Value, json};

use crate::suite::support::*;

/// A client that does as little as it can: it writes a line and reads one.
pub struct Pipe {
    child: Child,
    output: BufReader<ChildStdout>,
    pub reply: String,
    calls: usize,
}

impl Pipe {
    pub fn open(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self {
            output: BufReader::with_capacity(1 << 17, child.stdout.take().unwrap()),
            child,
            reply: String::new(),
            calls: 0,
        }
    }

    fn send(&mut self, line: &str) {
        self.child
            .stdin
            .as_ref()
            .unwrap()
            .write_all(line.as_bytes())
            .unwrap();
    }

    fn ask(&mut self, method: &str, params: &str, expected: &str) {
        self.calls += 1;
        self.send(&format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":{},\"method\":\"{method}\",\"params\":{params}}}\n",
            self.calls
        ));
        self.reply.clear();
        self.output.read_line(&mut self.reply).unwrap();
        assert!(self.reply.contains(expected), "{}", self.reply);
    }

    /// Also gives the milliseconds from the start of the process to its list of tools.
    pub fn ready(command: &mut Command) -> (Self, f64) {
        let start = Instant::now();
        let mut pipe = Self::open(command);
        pipe.ask(
            "initialize",
            r#"{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}"#,
            "serverInfo",
        );
        pipe.send("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n");
        pipe.ask("tools/list", "{}", "inputSchema");
        (pipe, start.elapsed().as_secs_f64() * 1e3)
    }

    /// The mean microseconds of these calls. Each reply must have the text `expected`.
    pub fn calls(
        &mut self,
        tool: &str,
        arguments: impl IntoIterator<Item = Value>,
        expected: &str,
    ) -> f64 {
        let params: Vec<_> = arguments
            .into_iter()
            .map(|arguments| json!({"name": tool, "arguments": arguments}).to_string())
            .collect();
        let start = Instant::now();
        params
            .iter()
            .for_each(|params| self.ask("tools/call", params, expected));
        start.elapsed().as_secs_f64() * 1e6 / params.len() as f64
    }

    pub fn megabytes(&self) -> f64 {
        megabytes(&self.child, "VmRSS:").unwrap()
    }
}

/// A line of the process's status, while it runs.
pub fn megabytes(process: &Child, key: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
    let kilobytes = status.lines().find_map(|line| {
        line.strip_prefix(key)?
            .trim()
            .strip_suffix(" kB")?
            .parse::<f64>()
            .ok()
    });
    kilobytes.map(|kilobytes| kilobytes / 1024.0)
}

impl Drop for Pipe {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The median of each measure, taken in turns so that a busy moment hits all alike.
pub fn medians<const N: usize>(count: usize, mut round: impl FnMut() -> [f64; N]) -> [f64; N] {
    let rounds: Vec<_> = (0..count).map(|_| round()).collect();
    std::array::from_fn(|measure| {
        let mut values: Vec<_> = rounds.iter().map(|round| round[measure]).collect();
        values.sort_by(f64::total_cmp);
        values[count / 2]
    })
}

pub fn real_data() -> PathBuf {
    std::env::var_os("NVD_MCP_SHARED")
        .expect("set NVD_MCP_SHARED to the folder of real data")
        .into()
}

pub fn row(measure: &str, unit: &str, ours: f64, (name, theirs): (&str, f64)) {
    println!(
        "| {measure} | {ours:.1} {unit} | {name}: {theirs:.1} {unit} | {:.3} |",
        ours / theirs
    );
}

/// A whole, fresh mirror of these records, so that answers carry no warnings.
pub fn synced(records: &[Value]) -> (Mock, Setup) {
    let nvd = Mock::start(Vec::new());
    nvd.publish(records, hours_ago(1));
    nvd.publish_chunked("cpe", "cpe", &[cpe(1, false)]);
    nvd.serve("/kev.json", kev_catalog(hours_ago(2), &[id(1)]));
    nvd.serve(
        "/epss_scores-current.csv.gz",
        gzip(&epss_csv("2024-05-01", &[(id(1), 0.25)])),
    );
    let setup = Setup::new(&nvd.url);
    setup.run_to(0, &["sync"]);
    (nvd, setup)
}

/// About 3 kB, with a reply of about 2 kB.
pub fn record(number: usize) -> Value {
    let range = json!({"vulnerable": true, "criteria": WIDGET, "versionStartIncluding": "2.0", "versionEndExcluding": "2.4.1", "matchCriteriaId": uuid(number)});
    let links: Vec<_> = (0..16).map(|link| json!({"url": format!("https://example.org/advisories/{number}/{link}"), "source": "psirt@example.org", "tags": ["Third Party Advisory"]})).collect();
    with(
        &configured(number, vec![range]),
        json!({
            "vulnStatus": "Analyzed", "references": links,
            "descriptions": [{"lang": "en", "value": "A crafted request makes Widget read past the end of a buffer. ".repeat(4)}],
            "metrics": {"cvssMetricV31": [score("nvd@nist.gov", "Primary", "3.1", 7.5, Some("HIGH"))]},
            "weaknesses": [{"source": "nvd@nist.gov", "type": "Primary", "description": [{"lang": "en", "value": "CWE-125"}]}],
        }),
    )
}
