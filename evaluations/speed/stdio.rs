//! Measures start-up, memory and cached calls, each beside a peer or floor in the same run.

use std::{
    env,
    io::{BufRead, Write},
    process::Command,
};

use serde_json::json;

use crate::{
    client::StdioClient,
    data::{SyncedMirror, fill_cache, typical_cves},
    measuring::medians,
    suite::support::*,
    table::row,
};

/// With this variable set, the program is the floor, and gives its value as every reply.
pub const FLOOR_REPLY_VARIABLE: &str = "FLOOR_REPLY";
const NODE_SERVER: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/interop/minimal-server.mjs"
);
const TOOL: &str = "nvd_get_cve_summary";
const CACHE_HIT: &str = r#""cacheStatus":"hit""#;
const ROUNDS: usize = 15;
const CALLS_PER_ROUND: usize = 2000;
const DISTINCT_CVES: usize = 10_000;

/// Does the least that any server must do: it reads a line and writes a prepared reply.
pub fn serve_as_floor(reply: &str) {
    let mut stdout = std::io::stdout().lock();
    for _ in std::io::stdin().lock().lines() {
        stdout.write_all(reply.as_bytes()).unwrap();
    }
}

/// Starts the servers that are compared.
struct Servers {
    /// Our server's folder, whose cache on disk has every CVE.
    setup: Setup,
    /// One of our summaries, which the Node server gives as its constant reply.
    payload: String,
}

impl Servers {
    fn prepare(nvd: &Mock) -> Self {
        let setup = Setup::new(&nvd.url);
        let mut server = setup.start();
        fill_cache(&mut server);
        let payload = server.summary(&id(1)).ok().to_string();
        server.stop();
        Self { setup, payload }
    }

    fn ours(&self) -> StdioClient {
        StdioClient::start(&mut self.setup.command(Setup::binary()))
    }

    fn node(&self) -> StdioClient {
        StdioClient::start(
            self.setup
                .command("node")
                .args([NODE_SERVER, &self.payload]),
        )
    }
}

/// Runs this part's benchmarks and prints their rows.
pub fn measure() {
    let nvd = Mock::start(typical_cves(DISTINCT_CVES));
    let servers = Servers::prepare(&nvd);
    measure_startup(&servers);
    measure_cached_calls(&servers);
    measure_shortcut(&servers);
    measure_memory_growth(&servers);
}

fn measure_startup(servers: &Servers) {
    let [our_millis, node_millis, our_memory, node_memory] = medians(ROUNDS, || {
        let ours = servers.ours();
        let node = servers.node();
        [
            ours.startup_millis,
            node.startup_millis,
            ours.server_megabytes(),
            node.server_megabytes(),
        ]
    });
    row(
        "Start to `tools/list`",
        "ms",
        our_millis,
        "Node",
        node_millis,
    );
    row(
        "Memory after `tools/list`",
        "MB",
        our_memory,
        "Node",
        node_memory,
    );
}

fn measure_cached_calls(servers: &Servers) {
    let mut ours = servers.ours();
    let mut node = servers.node();
    repeated_summary_micros(&mut ours);
    repeated_summary_micros(&mut node);
    let title = format!("Memory after {CALLS_PER_ROUND} cached summaries");
    row(
        &title,
        "MB",
        ours.server_megabytes(),
        "Node",
        node.server_megabytes(),
    );

    let reply_bytes = ours.last_reply.len();
    let mut floor = StdioClient::start_without_handshake(
        Command::new(env::current_exe().unwrap()).env(FLOOR_REPLY_VARIABLE, &ours.last_reply),
    );
    let mirror = SyncedMirror::of(&typical_cves(DISTINCT_CVES));
    let [from_memory, from_disk, from_mirror, from_floor, from_node] = medians(ROUNDS, || {
        let mut with_mirror = StdioClient::start(&mut mirror.setup.command(Setup::binary()));
        let from_mirror = summary_micros(&mut with_mirror, 0..CALLS_PER_ROUND);
        drop(with_mirror);
        let from_memory = repeated_summary_micros(&mut ours);
        // A new process has nothing in memory yet.
        let mut fresh = servers.ours();
        let from_disk = summary_micros(&mut fresh, 0..CALLS_PER_ROUND);
        let from_floor = repeated_summary_micros(&mut floor);
        let from_node = repeated_summary_micros(&mut node);
        [from_memory, from_disk, from_mirror, from_floor, from_node]
    });
    let title = format!("Cached summary of {reply_bytes} bytes");
    row(&title, "µs", from_memory, "floor", from_floor);
    row(
        "The same, first read from disk",
        "µs",
        from_disk,
        "floor",
        from_floor,
    );
    row(
        "The same, from the mirror",
        "µs",
        from_mirror,
        "floor",
        from_floor,
    );
    row("Cached summary", "µs", from_memory, "Node", from_node);
}

/// Shows what the shortcut saves. It takes only a call whose protocol fields are those of the call
/// before, so a client that renames itself each time always goes through rmcp's dispatch.
fn measure_shortcut(servers: &Servers) {
    let call_from = |client_version: usize| {
        let client = json!({"name": "bench", "version": client_version.to_string()});
        json!({
            "name": TOOL,
            "arguments": {"cveId": id(1)},
            "_meta": {"io.modelcontextprotocol/clientInfo": client},
        })
    };
    let mut ours = servers.ours();
    let [by_shortcut, by_rmcp] = medians(ROUNDS, || {
        let alike = std::iter::repeat_n(0, CALLS_PER_ROUND).map(call_from);
        let different = (0..CALLS_PER_ROUND).map(call_from);
        [
            ours.mean_micros_of_calls(alike, CACHE_HIT),
            ours.mean_micros_of_calls(different, CACHE_HIT),
        ]
    });
    row(
        "Cached summary by the shortcut",
        "µs",
        by_shortcut,
        "through rmcp",
        by_rmcp,
    );
}

fn measure_memory_growth(servers: &Servers) {
    let mut ours = servers.ours();
    let mut megabytes = Vec::new();
    for _ in 0..10 {
        summary_micros(&mut ours, 0..DISTINCT_CVES);
        megabytes.push(ours.server_megabytes());
    }
    let title = format!("Memory after 100,000 calls on {DISTINCT_CVES} CVEs");
    row(&title, "MB", megabytes[9], "after 10,000", megabytes[0]);
    eprintln!("MB after each 10,000 calls: {megabytes:.1?}");
}

/// Returns the mean time of asking for the same summary again and again.
fn repeated_summary_micros(client: &mut StdioClient) -> f64 {
    summary_micros(client, std::iter::repeat_n(1, CALLS_PER_ROUND))
}

/// Returns the mean time of a summary of the CVEs with these numbers. Each must be a hit.
fn summary_micros(client: &mut StdioClient, numbers: impl Iterator<Item = usize>) -> f64 {
    let arguments = numbers.map(|number| json!({"cveId": id(number)}));
    client.mean_call_micros(TOOL, arguments, CACHE_HIT)
}
