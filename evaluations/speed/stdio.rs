//! Start-up, memory and cached calls, each beside a peer or floor in the same run.

use std::{
    env,
    io::{BufRead, Write},
    process::Command,
};

use serde_json::json;

use crate::{
    measuring::{Pipe, medians, record, row, synced},
    suite::support::*,
};

const ROUNDS: usize = 15;
const CALLS_PER_ROUND: usize = 2000;
const DISTINCT_CVES: usize = 10_000;

impl Pipe {
    fn summaries(&mut self, numbers: impl Iterator<Item = usize>) -> f64 {
        self.calls(
            "nvd_get_cve_summary",
            numbers.map(|number| json!({"cveId": id(number)})),
            r#""cacheStatus":"hit""#,
        )
    }
}

/// Reads a line and writes a prepared reply.
pub fn be_the_floor(reply: &str) {
    let mut stdout = std::io::stdout().lock();
    for _ in std::io::stdin().lock().lines() {
        stdout.write_all(reply.as_bytes()).unwrap();
    }
}

pub fn measure() {
    let nvd = Mock::start((0..DISTINCT_CVES).map(record).collect());
    let setup = Setup::new(&nvd.url);
    let mut filler = setup.start();
    filler.walk(
        "nvd_search_cves",
        &json!({"pageSize": 50, "metaOnly": true}),
    );
    let payload = filler.summary(&id(1)).ok().to_string();
    filler.stop();
    let ours = || Pipe::ready(&mut setup.command(Setup::binary()));
    let node = || {
        Pipe::ready(setup.command("node").args([
            concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/tests/interop/minimal-server.mjs"
            ),
            &payload,
        ]))
    };
    let repeated = |pipe: &mut Pipe| pipe.summaries(std::iter::repeat_n(1, CALLS_PER_ROUND));

    let [our_start, node_start, our_idle, node_idle] = medians(ROUNDS, || {
        let ((ours, our_start), (node, node_start)) = (ours(), node());
        [our_start, node_start, ours.megabytes(), node.megabytes()]
    });
    row(
        "Start to `tools/list`",
        "ms",
        our_start,
        ("Node", node_start),
    );
    row(
        "Memory after `tools/list`",
        "MB",
        our_idle,
        ("Node", node_idle),
    );

    let (mut server, mut peer) = (ours().0, node().0);
    [&mut server, &mut peer]
        .into_iter()
        .for_each(|pipe| _ = repeated(pipe));
    row(
        &format!("Memory after {CALLS_PER_ROUND} cached summaries"),
        "MB",
        server.megabytes(),
        ("Node", peer.megabytes()),
    );
    let (size, mut floor) = (
        server.reply.len(),
        Pipe::open(Command::new(env::current_exe().unwrap()).env("FLOOR_REPLY", &server.reply)),
    );
    let (_feeds, with_mirror) = synced(&Vec::from_iter((0..DISTINCT_CVES).map(record)));
    let [in_memory, on_disk, mirrored, at_least, in_node] = medians(ROUNDS, || {
        let mirrored = Pipe::ready(&mut with_mirror.command(Setup::binary()))
            .0
            .summaries(0..CALLS_PER_ROUND);
        [
            repeated(&mut server),
            ours().0.summaries(0..CALLS_PER_ROUND),
            mirrored,
            repeated(&mut floor),
            repeated(&mut peer),
        ]
    });
    row(
        &format!("Cached summary of {size} bytes"),
        "µs",
        in_memory,
        ("floor", at_least),
    );
    row(
        "The same, first read from disk",
        "µs",
        on_disk,
        ("floor", at_least),
    );
    row(
        "The same, from the mirror",
        "µs",
        mirrored,
        ("floor", at_least),
    );
    row("Cached summary", "µs", in_memory, ("Node", in_node));

    let mut server = ours().0;
    let sizes: Vec<_> = (0..10)
        .map(|_| (server.summaries(0..DISTINCT_CVES), server.megabytes()).1)
        .collect();
    row(
        &format!("Memory after 100,000 calls on {DISTINCT_CVES} CVEs"),
        "MB",
        sizes[9],
        ("after 10,000", sizes[0]),
    );
    eprintln!("MB after each 10,000 calls: {sizes:.1?}");
}
