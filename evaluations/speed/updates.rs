//! Measures what OSV's npm advisories cost: the first scan, a day's update, and a team server's copy.

pub mod npm;

use std::{thread, time::Duration};

use serde_json::Value;

use crate::{
    measuring::{children_cpu_seconds, folder_megabytes, medians, megabytes, run_millis},
    scan::{nvd_mcp, osv_scanner},
    suite::support::*,
    table::row,
};

/// The real archive has this many advisories.
const ADVISORIES: usize = 220_000;
const NEW_EACH_DAY: usize = 100;
const ROUNDS: usize = 3;
const LOCK_FILE: &str = "package-lock.json";

/// OSV's npm folder on a mock.
struct Publisher {
    osv: Mock,
    /// The id and the time of each advisory.
    listed: Vec<Value>,
    archive: Vec<u8>,
}

impl Publisher {
    fn with_advisories(count: usize) -> Self {
        let osv = Mock::start(Vec::new());
        let (archive, listed) = npm::archive_of(count);
        osv.serve("/osv/npm/all.zip", archive.clone());
        osv.serve("/osv/npm/modified_id.csv", change_list(&listed));
        osv.serve("/kev.json", kev_catalog(hours_ago(1), &[id(1)]));
        let scores = epss_csv("2024-05-01", &[(id(1), 0.5)]);
        osv.serve("/epss_scores-current.csv.gz", gzip(&scores));
        Self {
            osv,
            listed,
            archive,
        }
    }

    /// Adds a day's advisories to the list, and returns the number of the last. The archive is taken
    /// away, so that an update which needs it fails.
    fn add_a_day(&mut self) -> usize {
        for _ in 0..NEW_EACH_DAY {
            let advisory = npm::malware_report(self.listed.len(), hours_ago(0));
            let path = format!("/osv/npm/{}.json", text(&advisory["id"]));
            self.osv.serve(&path, advisory.to_string().into());
            self.listed.push(advisory);
        }
        self.osv
            .serve("/osv/npm/modified_id.csv", change_list(&self.listed));
        self.osv.fail_always_for("all.zip", Fault::status(404, ""));
        self.listed.len() - 1
    }
}

/// Runs this part's benchmarks and prints their rows.
pub fn measure() {
    let mut publisher = Publisher::with_advisories(ADVISORIES);
    let tenth = Publisher::with_advisories(ADVISORIES / 10);
    let archive_megabytes = megabytes(publisher.archive.len() as u64);
    let peer = Setup::offline();
    peer.write("osv-scanner/npm/all.zip", &publisher.archive);
    let expected = write_project(&peer, 1);
    // The peer takes minutes, so it runs only once.
    let before = children_cpu_seconds();
    let theirs = run_millis(&mut osv_scanner(&peer, &peer.path(LOCK_FILE)), &expected) / 1e3;
    let their_cpu = children_cpu_seconds() - before;

    let [seconds, cpu, peak, of_tenth] = medians(ROUNDS, || {
        let [seconds, cpu, peak] = first_scan(&Setup::new(&publisher.osv.url));
        let [of_tenth, ..] = first_scan(&Setup::new(&tenth.osv.url));
        [seconds, cpu, peak, of_tenth]
    });
    row(
        "First scan, with the download from loopback",
        "s",
        seconds,
        "osv-scanner",
        theirs,
    );
    row("The same", "s", seconds, "a tenth", of_tenth);
    row("Its CPU time", "s", cpu, "osv-scanner", their_cpu);
    row(
        "Its disk space at the peak",
        "MB",
        peak,
        "the archive",
        archive_megabytes,
    );

    let setup = Setup::new(&publisher.osv.url);
    first_scan(&setup);
    let kept = folder_megabytes(&setup.path("data"));
    row(
        "Kept afterwards",
        "MB",
        kept,
        "the archive",
        archive_megabytes,
    );
    let [millis] = medians(ROUNDS, || [scan_millis(&setup, &expected)]);
    row("A later scan", "ms", millis, "osv-scanner", theirs * 1e3);
    measure_team_server(&setup, &expected, archive_megabytes, seconds);

    let setup = setup.set("MIRROR_MAX_AGE_SECONDS", "1");
    let [millis, fetched] = medians(ROUNDS, || {
        let expected = write_project(&setup, publisher.add_a_day());
        let_the_cache_expire();
        publisher.osv.take_bytes_sent();
        let millis = scan_millis(&setup, &expected);
        [millis, megabytes(publisher.osv.take_bytes_sent() as u64)]
    });
    row(
        "A scan that fetches a day's 100 advisories",
        "ms",
        millis,
        "osv-scanner",
        theirs * 1e3,
    );
    row(
        "Its download",
        "MB",
        fetched,
        "the archive",
        archive_megabytes,
    );
}

/// Measures `sync --from` into an empty folder, from a server with the mirror of `setup`.
fn measure_team_server(
    setup: &Setup,
    expected: &str,
    archive_megabytes: f64,
    first_scan_seconds: f64,
) {
    let team = setup.serve(&["--no-auth"]);
    let url = format!("http://{}", team.address);
    let [seconds] = medians(ROUNDS, || {
        let client = Setup::new("http://127.0.0.1:1");
        let millis = run_millis(&mut nvd_mcp(&client, &["sync", "--from", &url]), "osv:npm");
        write_project(&client, 1);
        scan_millis(&client, expected);
        [millis / 1e3]
    });
    let head = team
        .connect()
        .begin(&Ask::new("GET /v1/mirror"))
        .read_head();
    let bundle = megabytes(head.headers["content-length"].parse().unwrap());
    row(
        "The same data by `sync --from`",
        "s",
        seconds,
        "the first scan",
        first_scan_seconds,
    );
    row(
        "Its download",
        "MB",
        bundle,
        "the archive",
        archive_megabytes,
    );
}

/// Returns the seconds, the CPU seconds and the most megabytes on disk of a scan with no data.
fn first_scan(setup: &Setup) -> [f64; 3] {
    let expected = write_project(setup, 1);
    let folder = setup.path("data");
    let before = children_cpu_seconds();
    thread::scope(|scope| {
        let scan = scope.spawn(|| scan_millis(setup, &expected));
        let mut peak: f64 = 0.0;
        while !scan.is_finished() {
            peak = peak.max(folder_megabytes(&folder));
            thread::sleep(Duration::from_millis(10));
        }
        let seconds = scan.join().unwrap() / 1e3;
        [seconds, children_cpu_seconds() - before, peak]
    })
}

/// Writes a lock file of 500 packages, one of which is that of the malware report with this number.
/// Returns that report's id.
fn write_project(setup: &Setup, number: usize) -> String {
    let report = npm::malware_report(number, 0);
    let malware = text(&report["affected"][0]["package"]["name"]);
    let mut packages = Vec::from_iter((1..500).map(|number| format!("sound-{number}@1.0.0")));
    packages.push(format!("{malware}@1.0.0"));
    setup.write(
        LOCK_FILE,
        npm_lock(&Vec::from_iter(packages.iter().map(String::as_str))),
    );
    text(&report["id"]).to_owned()
}

fn scan_millis(setup: &Setup, expected: &str) -> f64 {
    run_millis(
        &mut nvd_mcp(setup, &["scan", "--format=json", LOCK_FILE]),
        expected,
    )
}
