//! `scan` beside osv-scanner, and a run's time as a portfolio grows.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use serde_json::json;

use crate::{
    measuring::{medians, real_data, row},
    suite::support::*,
};

const ROUNDS: usize = 7;
const ECOSYSTEMS: [&str; 5] = ["crates.io", "Go", "Maven", "npm", "PyPI"];
const SIZES: [usize; 2] = [100, 1000];

/// Its milliseconds. The output must have the text `expected`.
pub fn timed(command: &mut Command, expected: &str) -> f64 {
    let start = Instant::now();
    let output = command.output().unwrap();
    let took = start.elapsed().as_secs_f64() * 1e3;
    assert!(
        String::from_utf8_lossy(&output.stdout).contains(expected),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    took
}

fn beside_osv_scanner(setup: &Setup, files: &[PathBuf]) {
    for file in files {
        let expected = fs::read_to_string(file.with_file_name("expected.tsv")).unwrap();
        let last_id = expected.split_whitespace().last().unwrap_or("[]");
        let [ours, theirs] = medians(ROUNDS, || {
            let mut scanner = setup.command("unshare");
            scanner
                .args(["--map-root-user", "--net", "osv-scanner"])
                .env("OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY", setup.folder.path());
            scanner.args([
                "scan",
                "source",
                "--offline",
                "--no-resolve",
                "--no-call-analysis=all",
                "--format",
                "json",
                "-L",
            ]);
            [
                timed(
                    setup
                        .command(Setup::binary())
                        .args(["scan", "--format=json"])
                        .arg(file),
                    last_id,
                ),
                timed(scanner.arg(file), last_id),
            ]
        });
        row(
            &format!("Scan of {}", file.file_name().unwrap().display()),
            "ms",
            ours,
            ("osv-scanner", theirs),
        );
    }
}

fn growing(setup: &Setup, files: &[PathBuf]) {
    for size in SIZES {
        let services = files
            .iter()
            .cycle()
            .take(size)
            .enumerate()
            .map(|(number, file)| format!("service-{number}={}", file.display()));
        timed(
            setup
                .command(Setup::binary())
                .args(["profile", "add", &format!("of{size}")])
                .args(services),
            "",
        );
    }
    let run = |size| {
        timed(
            setup
                .command(Setup::binary())
                .args(["profile", "run", &format!("of{size}")]),
            "succeeded",
        )
    };
    let [small, large] = medians(3, || SIZES.map(run));
    row(
        "A run of 1,000 services",
        "ms",
        large,
        ("100 services", small),
    );
    let mut server = setup.start();
    let questions = [
        ("summary", json!({})),
        ("start_here", json!({"limit": 10})),
        ("next", json!({"limit": 10})),
        ("service", json!({"service": "service-1"})),
        ("advisory", json!({"id": "CVE-2023-44487"})),
        ("package", json!({"package": "acorn"})),
        ("advisories", json!({"limit": 50})),
        ("resolve", json!({"query": "e"})),
        ("changes", json!({})),
        ("trend", json!({})),
    ];
    for (tool, arguments) in questions {
        let start = Instant::now();
        let bytes = server
            .call(
                &format!("portfolio_{tool}"),
                with(&arguments, json!({"profile": "of1000"})),
            )
            .ok()
            .to_string()
            .len();
        assert!(bytes < 8000);
        eprintln!(
            "portfolio_{tool}: {bytes} bytes in {} ms",
            start.elapsed().as_millis()
        );
    }
}

pub fn measure() {
    let shared = real_data();
    let (setup, inside) = (Setup::offline(), |folder: &Path| {
        fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect::<Vec<_>>()
    });
    let import = |file: &Path| {
        timed(
            setup.command(Setup::binary()).arg("import").arg(file),
            "Mode",
        )
    };
    let corpus = inside(&shared.join("nvd/corpus"))
        .into_iter()
        .chain(inside(&shared.join("enrichment")));
    let is_wanted = |file: &PathBuf| {
        ["cves", "epss", "known_exploited"].iter().any(|start| {
            file.file_name()
                .unwrap()
                .to_string_lossy()
                .starts_with(start)
        })
    };
    corpus.filter(is_wanted).for_each(|file| _ = import(&file));
    let mut loading = 0.0;
    for name in ECOSYSTEMS {
        let archive = setup.path(&format!("osv-scanner/{name}/all.zip"));
        fs::copy(shared.join(format!("osv/{name}/all.zip")), &archive).unwrap();
        loading += import(&archive);
    }
    let mut files: Vec<_> = inside(&shared.join("osv/lockfiles"))
        .iter()
        .flat_map(|folder| inside(folder))
        .filter(|file| !file.ends_with("expected.tsv"))
        .collect();
    files.sort();
    eprintln!("Importing the five archives, once: {loading:.0} ms");
    beside_osv_scanner(&setup, &files);
    growing(&setup, &files);
}
