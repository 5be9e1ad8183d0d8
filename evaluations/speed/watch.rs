//! Measures the watch on 1,000 pushed services: the check after one new advisory, and the state file after a year.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Instant,
};

use serde_json::{Value, json};

use crate::{
    data::real_data,
    measuring::{medians, megabytes, resident_megabytes, run_millis},
    scan::{import_advisories, import_cves, lock_files, nvd_mcp},
    suite::support::*,
    table::row,
};

const SERVICES: usize = 1000;
const ROUNDS: usize = 7;
/// This package is in one of the six lock files, and so in a sixth of the services.
const COMMON_PACKAGE: &str = "acorn";
/// This package is made up, and only the first few services have it.
const RARE_PACKAGE: &str = "seldom";
const SERVICES_WITH_RARE_PACKAGE: usize = 10;
const DAYS: usize = 365;
const PUSHES_A_DAY: usize = 20;
const TARGET_MEGABYTES: f64 = 1000.0;

/// Runs this part's benchmarks and prints their rows.
pub fn measure() {
    let shared = real_data();
    let setup = Setup::offline();
    import_cves(&setup, &shared);
    import_advisories(&setup, &shared);
    let files = lock_files(&shared);
    push_all(&setup, &files);
    let setup = measure_checks(setup, &files);
    measure_year(setup, &files);
}

/// Returns a lock file in which every 50th version is another, so that no two services are alike and they have thousands
/// of distinct packages. Only the formats that refer to packages by name alone can be changed so.
fn varied(file: &Path, seed: usize) -> String {
    let text = fs::read_to_string(file).unwrap();
    if file.ends_with("Cargo.lock") {
        return text;
    }
    let mut count = seed / 6;
    let vary = |line: &str| {
        let is_version =
            line.starts_with("version = \"") || line.trim_start().starts_with("\"version\": \"");
        count += usize::from(is_version);
        match line.rsplit_once('"') {
            Some((start, end)) if is_version && count.is_multiple_of(50) => {
                format!("{start}{}\"{end}\n", seed + 1)
            }
            _ => format!("{line}\n"),
        }
    };
    text.lines().map(vary).collect()
}

/// Pushes the lock files in turn, over HTTP.
fn push_all(setup: &Setup, files: &[PathBuf]) {
    let team = setup.serve(&["--no-auth"]);
    let mut connection = team.connect();
    let start = Instant::now();
    for (number, file) in files.iter().cycle().take(SERVICES).enumerate() {
        let (name, contents) = if number < SERVICES_WITH_RARE_PACKAGE {
            let lock_file = npm_lock(&[&format!("{RARE_PACKAGE}@1.0.0")]);
            ("package-lock.json", lock_file)
        } else {
            (
                file.file_name().unwrap().to_str().unwrap(),
                varied(file, number),
            )
        };
        let line = format!(
            "PUT /v1/profiles/shop/services/service-{number}?filename={name}&owner=team-{}",
            number % 40
        );
        connection.send(&Ask::new(&line).body(contents)).json(200);
    }
    eprintln!(
        "Pushing {SERVICES} lock files: {} ms",
        start.elapsed().as_millis()
    );
}

/// Gives a service another lock file than it began with. `turn` says which.
fn push_again(setup: &Setup, files: &[PathBuf], service: usize, turn: usize) {
    let file = &files[(service + turn) % files.len()];
    let name = file.file_name().unwrap().to_str().unwrap();
    setup.write(name, varied(file, service + turn));
    setup.run_to(
        0,
        &[
            "push",
            name,
            "--profile=shop",
            &format!("--service=service-{service}"),
        ],
    );
}

fn publish(setup: &Setup, id: &str, package: &str) {
    import(
        setup,
        0,
        "one.json",
        rated(advisory(id, "npm", package, "0..99.0.0"), "HIGH").to_string(),
    );
}

/// Times the checks by the watch's own log, from the profile's lock to the commit. Each finds something new,
/// stores a run and queues a message.
fn measure_checks(setup: Setup, files: &[PathBuf]) -> Setup {
    let receiver = Receiver::start();
    setup.run_to(0, &["profile", "notify", "shop", &receiver.url]);
    let setup = setup.set("WATCH_INTERVAL_MS", "200");
    let team = setup.serve(&["--no-auth"]);
    let checks = || -> Vec<Value> {
        let log = team.process.log();
        log.lines()
            .filter(|line| line.contains("profile_checked"))
            .flat_map(str::parse)
            .collect()
    };
    let millis_after = |is_whole: bool, change: &dyn Fn()| {
        let count = checks().len();
        change();
        wait_until("a check", || checks().len() > count);
        assert_eq!(checks()[count]["whole"], is_whole);
        checks()[count]["millis"].as_f64().unwrap()
    };
    wait_until("the first check", || !checks().is_empty());
    let mut round = 0;
    let [whole, rare, common] = medians(ROUNDS, || {
        round += 1;
        let id = format!("GHSA-round-{round}");
        let times = [
            millis_after(true, &|| push_again(&setup, files, SERVICES - 1, round)),
            millis_after(false, &|| {
                publish(&setup, &format!("GHSA-rare-{round}"), RARE_PACKAGE)
            }),
            millis_after(false, &|| publish(&setup, &id, COMMON_PACKAGE)),
        ];
        wait_until("the message", || {
            receiver
                .taken()
                .iter()
                .any(|message| message.body.contains(&id))
        });
        times
    });
    for (measure, millis) in [
        (
            "A check after an advisory for a package in 10 services",
            rare,
        ),
        ("The same for a package in a sixth of them", common),
    ] {
        row(measure, "ms", millis, "a whole run", whole);
    }
    eprintln!(
        "The server's memory: {:.0} MB",
        resident_megabytes(&team.process.child)
    );
    let answer = team
        .rest("", "portfolio_advisory", &json!({"id": "GHSA-round-1"}))
        .json(200);
    eprintln!(
        "{} services have {COMMON_PACKAGE}, among {} components",
        answer["service_count"], answer["coverage"]["components"]
    );
    setup
}

/// Each day has pushes, an advisory, a run and a decision. The first service changes too, which moves every package in
/// the report, so that no run can share a part with another.
fn measure_year(mut setup: Setup, files: &[PathBuf]) {
    let start = hours_ago(0);
    let mut peak = 0;
    for day in 1..=DAYS {
        setup = with_clock_at(setup, start + day as i64 * 24 * HOUR);
        for number in 0..PUSHES_A_DAY {
            let service = if number == 0 {
                0
            } else {
                (day * PUSHES_A_DAY + number) % SERVICES
            };
            push_again(&setup, files, service, day);
        }
        publish(&setup, &format!("GHSA-day-{day}"), COMMON_PACKAGE);
        run_millis(&mut nvd_mcp(&setup, &["profile", "run"]), "succeeded");
        let step = (day % 20 + 1).to_string();
        run_millis(
            &mut nvd_mcp(
                &setup,
                &[
                    "profile",
                    "decide",
                    &step,
                    "accept",
                    "--note",
                    &format!("Day {day}"),
                ],
            ),
            "Recorded",
        );
        peak = peak.max(fs::metadata(setup.path("data/state.sqlite")).unwrap().len());
    }
    let decisions = setup.json(&["call", "list_decisions"]);
    assert_eq!(decisions["total"], DAYS);
    row(
        "The state file in a year of daily changes",
        "MB",
        megabytes(peak),
        "the target",
        TARGET_MEGABYTES,
    );
}
