//! Measures what Ubuntu's advisories cost, on a made-up archive with the real one's size and shape.

use std::io::{Cursor, Write};

use fastrand::Rng;
use itertools::Itertools;
use rayon::iter::{IntoParallelRefIterator, ParallelIterator};
use serde_json::{Value, json};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::{
    measuring::{folder_megabytes, megabytes, run_millis_and_peak},
    scan::nvd_mcp,
    suite::support::*,
    table::row,
    updates::npm::words,
};

/// The real archive has this many records.
const RECORDS: usize = 74_000;
/// One record in this many is of the kernel. It names each flavour in each release.
const KERNEL_EVERY: usize = 6;
const FLAVOURS: usize = 30;
const OTHER_SOURCES: usize = 4000;
const RELEASES: [&str; 5] = [
    "Pro:16.04:LTS",
    "Pro:18.04:LTS",
    "Pro:20.04:LTS",
    "22.04:LTS",
    "24.04:LTS",
];
const CHANGED_EACH_DAY: usize = 600;

/// Returns the record of one CVE. Like a real one, it lists each version and each binary package.
fn record(number: usize, modified: i64) -> Value {
    let mut random = Rng::with_seed(number as u64);
    let is_of_kernel = number.is_multiple_of(KERNEL_EVERY);
    let (sources, version_count) = if is_of_kernel {
        (
            Vec::from_iter((0..FLAVOURS).map(|flavour| format!("linux-flavour{flavour}"))),
            66,
        )
    } else {
        (vec![format!("source{}", number % OTHER_SOURCES)], 20)
    };
    let name = format!("UBUNTU-{}", id(number));
    let mut affected = Vec::new();
    for (release, source) in RELEASES.iter().cartesian_product(&sources) {
        let mut version = || format!("5.15.0-{}.{}", random.u32(1000..1100), random.u32(1..120));
        let fix = version();
        let binary =
            |kind| json!({"binary_name": format!("{source}-{kind}-{fix}"), "binary_version": fix});
        affected.push(json!({
            "package": {
                "ecosystem": format!("Ubuntu:{release}"),
                "name": source,
                "purl": format!("pkg:deb/ubuntu/{source}@{fix}?arch=source"),
            },
            "ranges": [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": fix}]}],
            "versions": Vec::from_iter((0..version_count).map(|_| version())),
            "ecosystem_specific": {"binaries": (["image", "headers", "modules", "tools", "doc"].map(binary))},
            "database_specific": {"source": format!("https://notices.example/{name}.json")},
        }));
    }
    json!({
        "id": name,
        "modified": format!("{}Z", stamp(modified)),
        "upstream": [id(number)],
        "details": words(&mut random, 120),
        "severity": [{"type": "Ubuntu", "score": "medium"}],
        "affected": affected,
    })
}

/// Returns the archive, and the id and the time of each record.
fn archive() -> (Vec<u8>, Vec<Value>) {
    let newest = hours_ago(24);
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let mut listed = Vec::new();
    for numbers in Vec::from_iter(0..RECORDS).chunks(1000) {
        let made = numbers.par_iter().map(|&number| {
            let record = record(number, newest - number as i64 * HOUR / 4);
            (
                json!({"id": record["id"], "modified": record["modified"]}),
                record.to_string(),
            )
        });
        for (line, json) in made.collect::<Vec<_>>() {
            let options = SimpleFileOptions::default().compression_level(Some(2));
            archive
                .start_file(format!("{}.json", text(&line["id"])), options)
                .unwrap();
            archive.write_all(json.as_bytes()).unwrap();
            listed.push(line);
        }
    }
    (archive.finish().unwrap().into_inner(), listed)
}

/// Runs this part's benchmarks and prints their rows.
pub fn measure() {
    let (archive, mut listed) = archive();
    let size = megabytes(archive.len() as u64);
    let osv = Mock::start(Vec::new());
    osv.serve("/osv/Ubuntu/all.zip", archive);
    osv.serve("/osv/Ubuntu/modified_id.csv", change_list(&listed));

    let setup = Setup::new(&osv.url);
    let write_system = |folder: &str, kernel: &[&str]| {
        let packages =
            Vec::from_iter((1..300).map(|number| format!("source{number} 5.15.0-1090.1")));
        let packages = Vec::from_iter(
            packages
                .iter()
                .map(String::as_str)
                .chain(kernel.iter().copied()),
        );
        let os_release = ("etc/os-release", "ID=ubuntu\nVERSION_ID=24.04\n");
        setup.write_all(
            folder,
            &[os_release, (DPKG_STATUS, &dpkg_status(&packages))],
        );
    };
    write_system(
        "container",
        &["linux-libc-dev 5.15.0-1090.1 linux-flavour1"],
    );
    write_system("host", &["linux-image 5.15.0-1090.1 linux-flavour1"]);
    let scan = |setup: &Setup, folder| {
        run_millis_and_peak(
            &mut nvd_mcp(setup, &["scan", "--format=json", folder]),
            "UBUNTU-CVE",
        )
    };

    let [first, peak] = scan(&setup, "container");
    row(
        "Peak memory of the first scan",
        "MB",
        peak,
        "the archive",
        size,
    );
    row(
        "Kept afterwards",
        "MB",
        folder_megabytes(&setup.path("data")),
        "the archive",
        size,
    );
    let [later, _] = scan(&setup, "container");
    row(
        "A later scan of 300 packages",
        "ms",
        later,
        "the first",
        first,
    );
    let [of_host, peak] = scan(&setup, "host");
    row("The same with a kernel", "ms", of_host, "the first", first);
    row("Its peak memory", "MB", peak, "the archive", size);

    for (number, line) in listed
        .iter_mut()
        .enumerate()
        .skip(RECORDS - CHANGED_EACH_DAY)
    {
        let changed = record(number, hours_ago(0));
        osv.serve(
            &format!("/osv/Ubuntu/{}.json", text(&changed["id"])),
            changed.to_string().into(),
        );
        line["modified"] = changed["modified"].clone();
    }
    osv.serve("/osv/Ubuntu/modified_id.csv", change_list(&listed));
    osv.take_bytes_sent();
    let [updating, _] = scan(&setup.set("MIRROR_MAX_AGE_SECONDS", "1"), "container");
    row(
        "A scan that fetches 600 changed records",
        "ms",
        updating,
        "the first",
        first,
    );
    row(
        "Its download",
        "MB",
        megabytes(osv.take_bytes_sent() as u64),
        "the archive",
        size,
    );
}
