//! Real NVD records, served by a second implementation of the API.
//!
//! `NVD_MCP_SHARED` names the folder that holds them; docs/development.md lists its files.

mod clients;
mod corpus;
mod everyday;
mod filters;
mod inventories;
mod load;
mod manifests;
mod mirror;
mod queries;
mod stacks;
mod systems;
mod triage;

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex, OnceLock, Weak},
};

use serde_json::Value;

use crate::support::*;

fn shared(path: &str) -> PathBuf {
    let file = PathBuf::from(
        std::env::var_os("NVD_MCP_SHARED").expect("set NVD_MCP_SHARED to the folder of real data"),
    )
    .join(path);
    assert!(file.exists(), "{} is missing", file.display());
    file
}

fn open(path: &str) -> Box<dyn BufRead> {
    let file = File::open(shared(path)).unwrap();
    if path.ends_with(".gz") {
        Box::new(BufReader::new(flate2::read::GzDecoder::new(file)))
    } else {
        Box::new(BufReader::new(file))
    }
}

fn table(name: &str) -> impl Iterator<Item = Value> + use<> {
    open(&format!("nvd/corpus/{name}.jsonl.gz"))
        .lines()
        .map(|line| line.unwrap().parse().unwrap())
}

struct StandIn {
    process: Child,
    address: String,
    mirror: OnceLock<Setup>,
}

impl StandIn {
    fn start(options: &[&str]) -> Self {
        let mut process = Command::new("python3")
            .arg("-B")
            .arg(shared("tools/nvd_standin.py"))
            .args(options)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let announced = BufReader::new(process.stdout.as_mut().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        Self {
            address: announced.split('/').nth(2).unwrap().to_owned(),
            process,
            mirror: OnceLock::new(),
        }
    }

    /// Returns a stand-in that the running tests share, because starting one and syncing from it
    /// takes longer than most tests. A test that counts requests or changes records starts its own.
    fn shared() -> Arc<Self> {
        // The last test to let go of it stops the process.
        static RUNNING: Mutex<Weak<StandIn>> = Mutex::new(Weak::new());
        let mut running = RUNNING.lock().unwrap();
        let stand_in = running
            .upgrade()
            .unwrap_or_else(|| Arc::new(Self::start(&[])));
        *running = Arc::downgrade(&stand_in);
        stand_in
    }

    fn setup(&self) -> Setup {
        Setup::new(&format!("http://{}/rest/json", self.address))
            .set("MCP_MAX_OUTPUT_BYTES", "16000000")
            .set("MCP_TOOL_TIMEOUT_MS", "110000")
    }

    /// Returns a new folder with a copy of the mirror, which is synced once, with the match criteria.
    fn mirrored(&self) -> Setup {
        const MIRROR: &str = "data/mirror.sqlite";
        let synced = self.mirror.get_or_init(|| {
            let setup = self.setup();
            setup.run_to(0, &["sync", "--matches"]);
            let mirror = rusqlite::Connection::open(setup.path(MIRROR)).unwrap();
            mirror
                .execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
                .unwrap();
            setup
        });
        let setup = self.setup().set("MIRROR_REFRESH_SECONDS", "0");
        fs::copy(synced.path(MIRROR), setup.path(MIRROR)).unwrap();
        setup
    }

    fn get(&self, target: &str) -> Value {
        let (mut stream, mut reply) = (TcpStream::connect(&self.address).unwrap(), String::new());
        write!(stream, "GET {target} HTTP/1.0\r\n\r\n").unwrap();
        stream.read_to_string(&mut reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        serde_json::from_str(body).unwrap_or_else(|_| panic!("{target}: {head}"))
    }

    fn post(&self, target: &str, body: &Value) {
        let (mut stream, body) = (TcpStream::connect(&self.address).unwrap(), body.to_string());
        write!(
            stream,
            "POST {target} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        stream.read_to_end(&mut Vec::new()).unwrap();
    }

    fn requests(&self) -> Vec<Value> {
        list(&self.get("/_requests")).to_vec()
    }

    /// Every record that a query matches, asked without the product.
    fn records(&self, query: &str) -> Vec<Value> {
        let mut records = Vec::new();
        loop {
            let reply = self.get(&format!("/rest/json/{query}&startIndex={}", records.len()));
            let items = reply
                .as_object()
                .unwrap()
                .values()
                .find_map(Value::as_array)
                .unwrap();
            records.extend(
                items
                    .iter()
                    .flat_map(|wrapper| wrapper.as_object().unwrap().values().cloned()),
            );
            if reply["totalResults"] == records.len() {
                return records;
            }
        }
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
