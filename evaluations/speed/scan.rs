//! Measures `scan` beside osv-scanner, and the time of a profile's run as a portfolio grows.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use serde_json::{Value, json};

use crate::{
    data::real_data,
    measuring::{medians, run_millis},
    suite::support::*,
    table::row,
};

const ROUNDS: usize = 7;
const ECOSYSTEMS: [&str; 5] = ["crates.io", "Go", "Maven", "npm", "PyPI"];
/// The real files in the other formats that osv-scanner reads, each with its archive. It cannot match Haskell's.
const OTHER_FORMATS: [(&str, &str); 11] = [
    (
        "pom-zookeeper/zookeeper-server/pom.xml",
        "manifests/osv/Maven/extra.zip",
    ),
    (
        "gradle-verification-runelite/gradle/verification-metadata.xml",
        "manifests/osv/Maven/extra.zip",
    ),
    (
        "gemfile-huginn/Gemfile.lock",
        "manifests/osv/RubyGems/all.zip",
    ),
    (
        "composer-wallabag/composer.lock",
        "manifests/osv/Packagist/all.zip",
    ),
    (
        "nuget-lock-bitwarden/packages.lock.json",
        "manifests/osv/NuGet/all.zip",
    ),
    (
        "nuget-config-eshop/packages.config",
        "manifests/osv/NuGet/all.zip",
    ),
    ("pipfile-requests-html/Pipfile.lock", "osv/PyPI/all.zip"),
    ("bun-hono/bun.lock", "manifests/osv/npm/extra.zip"),
    (
        "pubspec-localsend/pubspec.lock",
        "manifests/osv/Pub/all.zip",
    ),
    ("mix-changelog/mix.lock", "manifests/osv/Hex/all.zip"),
    (
        "renv-shiny-template/renv.lock",
        "manifests/osv/CRAN/all.zip",
    ),
];
/// The numbers of services in the small and the large portfolio.
const PORTFOLIO_SIZES: [usize; 2] = [100, 1000];
/// The files of the real data with CVEs, EPSS scores and the KEV catalog start with these names.
const IMPORTED_PREFIXES: [&str; 3] = ["cves", "epss", "known_exploited"];
const MAX_ANSWER_BYTES: usize = 8000;

/// Runs this part's benchmarks and prints their rows.
pub fn measure() {
    let shared = real_data();
    let setup = Setup::offline();
    import_cves(&setup, &shared);
    let import_millis = import_advisories(&setup, &shared);
    let lock_files = lock_files(&shared);
    eprintln!("Importing the five archives, once: {import_millis:.0} ms");
    for file in &lock_files {
        measure_beside_osv_scanner(&setup, file);
    }
    measure_other_formats(&shared);
    measure_profile_runs(&setup, &lock_files);
    log_portfolio_tools(&setup);
}

/// Measures each of the other formats with only its own ecosystem's archive, and without NVD's scores.
fn measure_other_formats(shared: &Path) {
    for (file, archive) in OTHER_FORMATS {
        let setup = Setup::offline();
        let archive = shared.join(archive);
        let ecosystem = archive.parent().unwrap().file_name().unwrap().display();
        let copy = setup.path(&format!("osv-scanner/{ecosystem}/all.zip"));
        fs::copy(&archive, &copy).unwrap();
        import_millis(&setup, &copy);
        measure_beside_osv_scanner(&setup, &shared.join("manifests").join(file));
    }
}

fn measure_beside_osv_scanner(setup: &Setup, lock_file: &Path) {
    // Both scanners must report an advisory that osv-scanner finds with this archive, if there is any.
    let found = osv_scanner(setup, lock_file).output().unwrap().stdout;
    let found: Value = serde_json::from_slice(&found).unwrap();
    let last_package = found["results"][0]["packages"]
        .as_array()
        .and_then(|packages| packages.last());
    let last_id = last_package.map_or("[]", |package| text(&package["vulnerabilities"][0]["id"]));
    let [ours, theirs] = medians(ROUNDS, || {
        [
            run_millis(
                nvd_mcp(setup, &["scan", "--format=json"]).arg(lock_file),
                last_id,
            ),
            run_millis(&mut osv_scanner(setup, lock_file), last_id),
        ]
    });
    let title = format!("Scan of {}", lock_file.file_name().unwrap().display());
    row(&title, "ms", ours, "osv-scanner", theirs);
}

/// Makes a profile of each size, whose services take the lock files in turn, and times its runs.
fn measure_profile_runs(setup: &Setup, lock_files: &[PathBuf]) {
    for size in PORTFOLIO_SIZES {
        let mut add = nvd_mcp(setup, &["profile", "add", &profile_name(size)]);
        for (number, file) in lock_files.iter().cycle().take(size).enumerate() {
            add.arg(format!("service-{number}={}", file.display()));
        }
        run_millis(&mut add, "");
    }
    let profile_run_millis = |size| {
        let mut run = nvd_mcp(setup, &["profile", "run", &profile_name(size)]);
        run_millis(&mut run, "succeeded")
    };
    let [small, large] = medians(3, || PORTFOLIO_SIZES.map(profile_run_millis));
    row(
        "A run of 1,000 services",
        "ms",
        large,
        "100 services",
        small,
    );
}

/// Prints on stderr the size and time of each portfolio tool's answer about the large profile.
fn log_portfolio_tools(setup: &Setup) {
    let mut server = setup.start();
    let profile = profile_name(PORTFOLIO_SIZES[1]);
    let calls = [
        ("portfolio_summary", json!({})),
        ("portfolio_start_here", json!({"limit": 10})),
        ("portfolio_next", json!({"limit": 10})),
        ("portfolio_service", json!({"service": "service-1"})),
        ("portfolio_advisory", json!({"id": "CVE-2023-44487"})),
        ("portfolio_package", json!({"package": "acorn"})),
        ("portfolio_advisories", json!({"limit": 50})),
        ("portfolio_resolve", json!({"query": "e"})),
        ("portfolio_changes", json!({})),
        ("portfolio_trend", json!({})),
    ];
    for (tool, arguments) in calls {
        let start = Instant::now();
        let answer = server
            .call(tool, with(&arguments, json!({"profile": profile})))
            .ok();
        let bytes = answer.to_string().len();
        assert!(bytes < MAX_ANSWER_BYTES);
        eprintln!(
            "{tool}: {bytes} bytes in {} ms",
            start.elapsed().as_millis()
        );
    }
}

fn profile_name(size: usize) -> String {
    format!("of{size}")
}

/// Returns the command that runs the binary with these arguments.
pub fn nvd_mcp(setup: &Setup, arguments: &[&str]) -> Command {
    let mut command = setup.command(Setup::binary());
    command.args(arguments);
    command
}

/// Returns the command that has osv-scanner scan a file, in a namespace without a network.
pub fn osv_scanner(setup: &Setup, lock_file: &Path) -> Command {
    let mut command = setup.command("unshare");
    command
        .args(["--map-root-user", "--net", "osv-scanner"])
        .args(["scan", "source", "--offline", "--no-resolve"])
        .args(["--no-call-analysis=all", "--format", "json", "-L"])
        .arg(lock_file)
        .env("OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY", setup.folder.path());
    command
}

/// Imports the real CVEs, EPSS scores and KEV catalog.
pub fn import_cves(setup: &Setup, shared: &Path) {
    for folder in ["nvd/corpus", "enrichment"] {
        for file in entries(&shared.join(folder)) {
            let name = file.file_name().unwrap().to_string_lossy();
            if IMPORTED_PREFIXES
                .iter()
                .any(|prefix| name.starts_with(prefix))
            {
                import_millis(setup, &file);
            }
        }
    }
}

/// Puts OSV's archives where osv-scanner looks, imports them, and returns the imports' time.
pub fn import_advisories(setup: &Setup, shared: &Path) -> f64 {
    let mut millis = 0.0;
    for ecosystem in ECOSYSTEMS {
        let archive = setup.path(&format!("osv-scanner/{ecosystem}/all.zip"));
        fs::copy(shared.join(format!("osv/{ecosystem}/all.zip")), &archive).unwrap();
        millis += import_millis(setup, &archive);
    }
    millis
}

/// Imports a file, and returns the time that this takes.
pub fn import_millis(setup: &Setup, file: &Path) -> f64 {
    run_millis(nvd_mcp(setup, &["import"]).arg(file), "Mode")
}

/// Returns the real lock files, in the order of their paths.
pub fn lock_files(shared: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = entries(&shared.join("osv/lockfiles"))
        .iter()
        .flat_map(|folder| entries(folder))
        .filter(|file| !file.ends_with("expected.tsv"))
        .collect();
    files.sort();
    files
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}
