//! The mirror beside crowbar-cli, on the real corpus replicated to 430,000 records.

use std::{
    collections::BTreeMap,
    fs,
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde_json::{Value, json};

use crate::{
    measuring::{Pipe, medians, megabytes, real_data, row},
    suite::support::*,
};

const SIZES: [usize; 2] = [43_000, 430_000];
const LOOKUPS: usize = 500;
const KEYWORDS: [&str; 16] = [
    "log4j",
    "openssl",
    "jenkins",
    "fortinet",
    "deserialization",
    "kernel",
    "overflow",
    "privilege escalation",
    "sql injection",
    "path traversal",
    "use-after-free",
    "cross-site scripting",
    "remote code execution",
    "wordpress plugin",
    "race condition",
    "authentication bypass",
];

const PRODUCTS: [(&str, &str); 11] = [
    ("log4j", "2.14.1"),
    ("openssl", "1.0.1f"),
    ("nginx", "1.18.0"),
    ("openssh", "7.9p1"),
    ("tomcat", "9.0.30"),
    ("curl", "7.80.0"),
    ("django", "3.2"),
    ("spring_framework", "5.3.17"),
    ("busybox", "1.30.0"),
    ("php", "7.4.3"),
    ("firefox", "100.0"),
];

/// Yearly feeds, where crowbar-cli looks for them.
struct Feeds {
    setup: Setup,
    ids: Vec<String>,
    json_bytes: usize,
}

impl Feeds {
    /// Goes through the corpus again and again, giving each further copy of a record a new id.
    fn new(corpus: &[(String, String)], count: usize) -> Self {
        let (setup, mut years) = (
            Setup::new("http://127.0.0.1:1"),
            BTreeMap::<&str, Vec<(usize, String)>>::new(),
        );
        for number in 0..count {
            let (index, copy) = (number % corpus.len(), number / corpus.len());
            let id = &corpus[index].0;
            let new_id = if copy == 0 {
                id.clone()
            } else {
                format!("{}{copy}{:0>7}", &id[..9], &id[9..])
            };
            years
                .entry(Ord::max(&id[4..8], "2002"))
                .or_default()
                .push((index, new_id));
        }
        let (mut ids, mut json_bytes) = (Vec::new(), 0);
        for (year, mut records) in years {
            records.sort();
            let items = records.iter().map(|(index, id)| {
                format!(
                    "{{\"cve\":{}}}",
                    corpus[*index].1.replacen(&corpus[*index].0, id, 1)
                )
            });
            let (total, now, items) = (
                records.len(),
                stamp(hours_ago(0)),
                items.collect::<Vec<_>>().join(","),
            );
            let json = format!(
                r#"{{"totalResults":{total},"format":"NVD_CVE","timestamp":"{now}","vulnerabilities":[{items}]}}"#
            );
            let file = fs::File::create(
                setup.path(&format!("crowbar/data/nvd/nvdcve-2.0-{year}.json.gz")),
            )
            .unwrap();
            GzEncoder::new(file, Compression::new(4))
                .write_all(json.as_bytes())
                .unwrap();
            json_bytes += json.len();
            ids.extend(records.into_iter().map(|(_, id)| id));
        }
        fastrand::Rng::with_seed(1).shuffle(&mut ids);
        Self {
            setup,
            ids,
            json_bytes,
        }
    }

    fn ours(&self) -> Command {
        let mut command = self.setup.command(Setup::binary());
        command.arg("--offline");
        command
    }

    /// With no network.
    fn crowbar(&self, program: &str) -> Command {
        let mut command = self.setup.command("unshare");
        command.args(["--map-root-user", "--net"]).arg(program);
        command
            .env("CROWBAR_HOME", self.setup.path("crowbar"))
            .env("CROWBAR_NO_AUTO_UPDATE", "1");
        command.env("CROWBAR_MIRROR", "http://127.0.0.1:1");
        command
    }

    /// Seconds and peak megabytes, into an empty mirror.
    fn import(&self) -> [f64; 2] {
        let _ = fs::remove_dir_all(self.setup.path("data"));
        run(self.ours().args(["import", "crowbar/data/nvd"]))
    }
}

fn run(command: &mut Command) -> [f64; 2] {
    let (start, mut peak) = (Instant::now(), 0.0);
    let mut process = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while process.try_wait().unwrap().is_none() {
        peak = megabytes(&process, "VmHWM:").unwrap_or(peak);
        thread::sleep(Duration::from_millis(10));
    }
    assert!(process.wait().unwrap().success(), "{command:?} failed");
    [start.elapsed().as_secs_f64(), peak]
}

fn megabytes_in(folder: &Path) -> f64 {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().metadata().unwrap().len())
        .sum::<u64>() as f64
        / 1e6
}

fn lookups(pipe: &mut Pipe, [tool, key, expected]: [&str; 3], ids: &[String]) -> f64 {
    pipe.calls(tool, ids.iter().map(|id| json!({key: id})), expected)
}

pub fn measure() {
    let corpus = fs::File::open(real_data().join("nvd/corpus/cves.jsonl.gz")).unwrap();
    let with_id = |line: String| {
        (
            text(&serde_json::from_str::<Value>(&line).unwrap()["id"]).to_owned(),
            line,
        )
    };
    let corpus: Vec<_> = BufReader::new(GzDecoder::new(corpus))
        .lines()
        .map(|line| with_id(line.unwrap()))
        .collect();
    let [small, large] = SIZES.map(|count| Feeds::new(&corpus, count));

    let [their_time, their_peak] = run(large.crowbar("crowbar").args(["build", "--quick"]));
    let [small_time, time, peak] = medians(3, || {
        let ([small_time, _], [time, peak]) = (small.import(), large.import());
        [small_time, time, peak]
    });
    row("Import of 430,000 CVEs", "s", time, ("crowbar", their_time));
    row("The same", "s", time, ("43,000", small_time));
    row(
        "Peak memory of the import",
        "MB",
        peak,
        ("crowbar", their_peak),
    );
    row(
        "Size on disk",
        "MB",
        megabytes_in(&large.setup.path("data")),
        ("the JSON", large.json_bytes as f64 / 1e6),
    );

    let (ours, theirs) = (
        ["nvd_get_cve_summary", "cveId", r#""complete":true"#],
        ["cb_cve", "id", "published"],
    );
    let [small_start, start] = medians(15, || {
        [&small, &large].map(|feeds| {
            let (mut pipe, listed) = Pipe::ready(&mut feeds.ours());
            listed + lookups(&mut pipe, ours, &feeds.ids[..1]) / 1e3
        })
    });
    row(
        "Start to the first summary",
        "ms",
        start,
        ("43,000", small_start),
    );

    let [mut lesser, mut server] = [&small, &large].map(|feeds| Pipe::ready(&mut feeds.ours()).0);
    let (mut peer, mut batches) = (
        Pipe::ready(&mut large.crowbar("crowbar-mcp")).0,
        small.ids.chunks(LOOKUPS).zip(large.ids.chunks(LOOKUPS)),
    );
    let [small_lookup, lookup, their_lookup] = medians(15, || {
        let (few, many) = batches.next().unwrap();
        [
            lookups(&mut lesser, ours, few),
            lookups(&mut server, ours, many),
            lookups(&mut peer, theirs, many),
        ]
    });
    row("Lookup", "µs", lookup, ("crowbar", their_lookup));
    row("The same", "µs", lookup, ("43,000", small_lookup));

    let search = |pipe: &mut Pipe, sort: Option<&str>, keywords: &[&str]| {
        pipe.calls(
            "nvd_search_cves",
            keywords
                .iter()
                .map(|keyword| json!({"keyword": keyword, "sort": sort})),
            "\"returned\":20",
        ) / 1e3
    };
    let mut their_search = |sort: &str, keywords: &[&str]| {
        peer.calls(
            "cb_search",
            keywords
                .iter()
                .map(|keyword| json!({"query": keyword, "sort": sort, "limit": 20})),
            "CVE-",
        ) / 1e3
    };
    let cases = [
        (
            "Keyword search, oldest first",
            None,
            "oldest",
            &KEYWORDS[..],
        ),
        (
            "The same, by relevance",
            Some("relevance"),
            "relevance",
            &KEYWORDS,
        ),
        ("The rarest keyword alone", None, "oldest", &KEYWORDS[..1]),
    ];
    for (measure, sort, their_sort, keywords) in cases {
        let [ours, theirs] = medians(5, || {
            [
                search(&mut server, sort, keywords),
                their_search(their_sort, keywords),
            ]
        });
        row(measure, "ms", ours, ("crowbar", theirs));
    }
    let [first, theirs] = medians(5, || {
        [
            search(&mut Pipe::ready(&mut large.ours()).0, None, &["overflow"]),
            their_search("oldest", &["overflow"]),
        ]
    });
    row(
        "A process's first broad search",
        "ms",
        first,
        ("crowbar", theirs),
    );
    let mut check = |products: &[(&str, &str)]| {
        let asked = |key: &str| {
            products
                .iter()
                .map(|(name, version)| json!({key: name, "version": version}))
                .collect::<Vec<_>>()
        };
        medians(3, || {
            [
                server.calls("nvd_check_product", asked("product"), "upgradeTo") / 1e3,
                peer.calls("cb_product", asked("name"), "CVE-") / 1e3,
            ]
        })
    };
    let cases = [
        ("Product check", &PRODUCTS[..]),
        ("The smallest product alone", &PRODUCTS[..1]),
        ("The Linux kernel", &[("linux_kernel", "5.10")]),
    ];
    for (measure, products) in cases {
        let [ours, theirs] = check(products);
        row(measure, "ms", ours, ("crowbar", theirs));
    }
    row(
        "Memory after all of these",
        "MB",
        server.megabytes(),
        ("crowbar", peer.megabytes()),
    );
}
