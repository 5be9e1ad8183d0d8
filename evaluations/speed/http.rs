//! Measures the team server beside a minimal one on the TypeScript SDK, and during syncs.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{
    data::{SyncedMirror, fill_cache, typical_cves},
    measuring::{medians, resident_megabytes},
    suite::support::*,
    table::row,
};

const NODE_SERVER: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/interop/minimal-http-server.mjs"
);
const TOOL: &str = "nvd_get_cve_summary";

const CACHED_CVES: usize = 1000;
const CONNECTIONS: usize = 32;
const ROUNDS: usize = 7;
const ROUND_LENGTH: Duration = Duration::from_secs(3);

const MIRRORED_CVES: usize = 30_000;
const SOAK_CONNECTIONS: usize = 200;
/// The server's memory is read after each step of the soak test.
const SOAK_STEP: Duration = Duration::from_secs(10);
const SOAK_STEPS: u32 = 6;

/// Runs this part's benchmarks and prints their rows.
pub fn measure() {
    measure_beside_node();
    measure_during_syncs();
}

fn measure_beside_node() {
    let nvd = Mock::start(typical_cves(CACHED_CVES));
    let setup = Setup::new(&nvd.url);
    fill_cache(&mut setup.start());
    let (team, key) = start_team_server(&setup);
    let payload = team.rest(&key, TOOL, &json!({"cveId": id(1)})).body;
    let mut node = setup
        .command("node")
        .args([NODE_SERVER, &payload])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let node_address = first_line(&mut node);

    let mcp_requests = summary_requests(&key, CACHED_CVES, over_mcp);
    let rest_requests = summary_requests(&key, CACHED_CVES, over_rest);
    let rmcp_requests = summary_requests(&key, CACHED_CVES, through_rmcp);
    let [mcp_rate, rmcp_rate, rest_rate, node_rate] = medians(ROUNDS, || {
        [
            requests_per_second(&team.address, &mcp_requests, CONNECTIONS, ROUND_LENGTH),
            requests_per_second(&team.address, &rmcp_requests, CONNECTIONS, ROUND_LENGTH),
            requests_per_second(&team.address, &rest_requests, CONNECTIONS, ROUND_LENGTH),
            requests_per_second(&node_address, &mcp_requests, CONNECTIONS, ROUND_LENGTH),
        ]
    });
    row(
        "Cached summaries over MCP",
        "a second",
        mcp_rate,
        "Node",
        node_rate,
    );
    row("The same", "a second", mcp_rate, "through rmcp", rmcp_rate);
    row(
        "The same over REST",
        "a second",
        rest_rate,
        "Node, MCP",
        node_rate,
    );
    let our_memory = resident_megabytes(&team.process.child);
    row(
        "Memory after these",
        "MB",
        our_memory,
        "Node",
        resident_megabytes(&node),
    );
    node.kill().unwrap();
    node.wait().unwrap();
}

fn measure_during_syncs() {
    let cves = typical_cves(MIRRORED_CVES);
    let SyncedMirror { nvd, setup } = SyncedMirror::of(&cves);
    let setup = setup.set("MIRROR_REFRESH_SECONDS", "1");
    let (team, key) = start_team_server(&setup);
    let requests = summary_requests(&key, MIRRORED_CVES, over_mcp);
    let length = SOAK_STEP * SOAK_STEPS;
    thread::scope(|scope| {
        let load =
            scope.spawn(|| requests_per_second(&team.address, &requests, SOAK_CONNECTIONS, length));
        let sampler = scope.spawn(|| megabytes_after_each_step(&team.process.child));
        let mut syncs = 0;
        while !load.is_finished() {
            syncs += 1;
            // Every record changes, so that each sync rewrites the whole mirror.
            let change = json!({"lastModified": stamp(hours_ago(2) + syncs)});
            let changed: Vec<Value> = cves.iter().map(|cve| with(cve, change.clone())).collect();
            nvd.publish(&changed, hours_ago(1));
            drop(changed);
            setup.run_to(0, &["sync", "--full"]);
        }
        let rate = load.join().unwrap();
        let megabytes = sampler.join().unwrap();
        row(
            "Memory after 60 s of 200 connections",
            "MB",
            megabytes[5],
            "after 20 s",
            megabytes[1],
        );
        eprintln!(
            "No error in {rate:.0} requests a second, during {syncs} full syncs. \
             MB every 10 s: {megabytes:.1?}"
        );
    });
}

/// Starts the team server, and returns it with a key that no daily limit will stop.
fn start_team_server(setup: &Setup) -> (Team, String) {
    setup.key("another", &[]);
    let team = setup.serve(&[]);
    let key = setup.key("bench", &["--reads-per-day", "1000000000"]);
    (team, key)
}

fn first_line(process: &mut Child) -> String {
    let stdout = BufReader::new(process.stdout.take().unwrap());
    stdout.lines().next().unwrap().unwrap()
}

fn megabytes_after_each_step(server: &Child) -> Vec<f64> {
    let mut megabytes = Vec::new();
    for _ in 0..SOAK_STEPS {
        thread::sleep(SOAK_STEP);
        megabytes.push(resident_megabytes(server));
    }
    megabytes
}

/// Returns the bytes of a request for the summary of each CVE up to `count`.
fn summary_requests(key: &str, count: usize, request: fn(&Value) -> Ask) -> Vec<Vec<u8>> {
    (0..count)
        .map(|number| {
            request(&json!({"cveId": id(number)}))
                .key(key)
                .bytes("localhost")
        })
        .collect()
}

fn over_mcp(arguments: &Value) -> Ask {
    Ask::mcp("tools/call", json!({"name": TOOL, "arguments": arguments}))
        .header("MCP-Protocol-Version", "2025-11-25")
}

/// The shortcut leaves a call with this header to rmcp's dispatch.
fn through_rmcp(arguments: &Value) -> Ask {
    over_mcp(arguments).header("Mcp-Method", "tools/call")
}

fn over_rest(arguments: &Value) -> Ask {
    Ask::rest(TOOL, arguments)
}

/// Keeps so many connections busy for `length`, each starting at another place in `requests`.
fn requests_per_second(
    address: &str,
    requests: &[Vec<u8>],
    connections: usize,
    length: Duration,
) -> f64 {
    let start = Instant::now();
    let deadline = start + length;
    let answered: u32 = thread::scope(|scope| {
        let mut clients = Vec::new();
        for index in 0..connections {
            let first = index * requests.len() / connections;
            clients.push(scope.spawn(move || send_until(deadline, address, requests, first)));
        }
        clients
            .into_iter()
            .map(|client| client.join().unwrap())
            .sum()
    });
    f64::from(answered) / start.elapsed().as_secs_f64()
}

/// Sends the requests in a circle from the index `first`, and returns how many were answered.
///
/// Any answer but a hit, and any broken connection, ends the benchmark.
fn send_until(deadline: Instant, address: &str, requests: &[Vec<u8>], first: usize) -> u32 {
    let mut connection = Connection::to(address);
    let mut answered = 0;
    for request in requests.iter().cycle().skip(first) {
        if Instant::now() >= deadline {
            break;
        }
        connection.write(request);
        let answer = connection.read();
        let is_hit = answer.status == 200 && answer.body.contains(r#""cacheStatus":"hit""#);
        assert!(is_hit, "{answer:?}");
        answered += 1;
    }
    answered
}
