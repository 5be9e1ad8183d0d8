//! The team server beside a minimal one on the TypeScript SDK, and under load during a sync.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use serde_json::json;

use crate::{
    measuring::{medians, megabytes, record, row, synced},
    suite::support::*,
};

const CACHED_CVES: usize = 1000;
const MIRRORED_CVES: usize = 30_000;
const ROUNDS: usize = 7;
const ROUND: Duration = Duration::from_secs(3);
const SOAK_STEP: Duration = Duration::from_secs(10);
const SOAK_STEPS: u32 = 6;

fn lookups(key: &str, count: usize, ask: fn(serde_json::Value) -> Ask) -> Vec<Vec<u8>> {
    (0..count)
        .map(|number| {
            ask(json!({"cveId": id(number)}))
                .key(key)
                .bytes("localhost")
        })
        .collect()
}

fn over_mcp(arguments: serde_json::Value) -> Ask {
    let call = Ask::mcp(
        "tools/call",
        json!({"name": "nvd_get_cve_summary", "arguments": arguments}),
    );
    call.header("MCP-Protocol-Version", "2025-11-25")
}

/// Requests a second. Any answer but a hit, and any broken connection, ends the benchmark.
fn load(address: &str, requests: &[Vec<u8>], connections: usize, length: Duration) -> f64 {
    let start = Instant::now();
    let client = |first: usize| {
        let mut connection = Connection::to(address);
        let asked = requests
            .iter()
            .cycle()
            .skip(first * requests.len() / connections)
            .take_while(|_| start.elapsed() < length);
        asked.fold(0, |count, request| {
            connection.write(request);
            let answer = connection.read();
            assert!(
                answer.status == 200 && answer.body.contains(r#""cacheStatus":"hit""#),
                "{answer:?}"
            );
            count + 1
        })
    };
    let count: u32 = thread::scope(|scope| {
        let clients: Vec<_> = (0..connections)
            .map(|first| scope.spawn(move || client(first)))
            .collect();
        clients
            .into_iter()
            .map(|client| client.join().unwrap())
            .sum()
    });
    f64::from(count) / start.elapsed().as_secs_f64()
}

fn team(setup: &Setup) -> (Team, String) {
    setup.key("another", &[]);
    (
        setup.serve(&[]),
        setup.key("bench", &["--reads-per-day", "1000000000"]),
    )
}

fn beside_node() {
    let nvd = Mock::start((0..CACHED_CVES).map(record).collect());
    let setup = Setup::new(&nvd.url);
    setup.start().walk(
        "nvd_search_cves",
        &json!({"pageSize": 50, "metaOnly": true}),
    );
    let (team, key) = team(&setup);
    let payload = team
        .rest(&key, "nvd_get_cve_summary", &json!({"cveId": id(1)}))
        .body;
    let script = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/interop/minimal-http-server.mjs"
    );
    let mut node = setup
        .command("node")
        .args([script, &payload])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let peer = BufReader::new(node.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let mcp = lookups(&key, CACHED_CVES, over_mcp);
    let rest = lookups(&key, CACHED_CVES, |arguments| {
        Ask::rest("nvd_get_cve_summary", &arguments)
    });
    let runs = [(&team.address, &mcp), (&team.address, &rest), (&peer, &mcp)];
    let [mcp, rest, in_node] = medians(ROUNDS, || {
        runs.map(|(address, requests)| load(address, requests, 32, ROUND))
    });
    row(
        "Cached summaries over MCP",
        "a second",
        mcp,
        ("Node", in_node),
    );
    row(
        "The same over REST",
        "a second",
        rest,
        ("Node, MCP", in_node),
    );
    let [ours, theirs] =
        [&team.process.child, &node].map(|process| megabytes(process, "VmRSS:").unwrap());
    row("Memory after these", "MB", ours, ("Node", theirs));
    node.kill().and_then(|()| node.wait()).unwrap();
}

fn during_syncs() {
    let records = Vec::from_iter((0..MIRRORED_CVES).map(record));
    let (nvd, setup) = synced(&records);
    let setup = setup.set("MIRROR_REFRESH_SECONDS", "1");
    let (team, key) = team(&setup);
    let requests = lookups(&key, MIRRORED_CVES, over_mcp);
    let (rate, syncs, sizes) = thread::scope(|scope| {
        let clients = scope.spawn(|| load(&team.address, &requests, 200, SOAK_STEP * SOAK_STEPS));
        let sizes = scope.spawn(|| {
            let size = |_| {
                (
                    thread::sleep(SOAK_STEP),
                    megabytes(&team.process.child, "VmRSS:").unwrap(),
                )
                    .1
            };
            Vec::from_iter((0..SOAK_STEPS).map(size))
        });
        let mut syncs = 0;
        while !clients.is_finished() {
            // Every record changes, so that each sync rewrites the whole mirror.
            syncs += 1;
            let changed = json!({"lastModified": stamp(hours_ago(2) + syncs)});
            nvd.publish(
                &Vec::from_iter(records.iter().map(|record| with(record, changed.clone()))),
                hours_ago(1),
            );
            setup.run_to(0, &["sync", "--full"]);
        }
        (clients.join().unwrap(), syncs, sizes.join().unwrap())
    });
    row(
        "Memory after 60 s of 200 connections",
        "MB",
        sizes[5],
        ("after 20 s", sizes[1]),
    );
    eprintln!(
        "No error in {rate:.0} requests a second, during {syncs} full syncs. MB every 10 s: {sizes:.1?}"
    );
}

pub fn measure() {
    beside_node();
    during_syncs();
}
