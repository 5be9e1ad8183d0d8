//! Measures scans of container images, beside osv-scanner's scan and syft's mere listing.

use std::{
    fs,
    io::{Cursor, Write},
    path::Path,
    process::Command,
};

use walkdir::WalkDir;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use crate::{
    data::real_data,
    measuring::{medians, megabytes, run_millis_and_peak},
    scan::{import_millis, nvd_mcp},
    suite::support::*,
    table::row,
};

const ROUNDS: usize = 3;
/// The archives that both scanners get, by OSV's name for each.
const ARCHIVES: [(&str, &str); 4] = [
    ("Debian", "distros/osv/Debian/all.zip"),
    ("Maven", "osv/Maven/all.zip"),
    ("PyPI", "osv/PyPI/all.zip"),
    ("npm", "osv/npm/all.zip"),
];
/// The real Debian system has this flaw.
const FINDING: &str = "DEBIAN-CVE-";

type Members = Vec<(String, Vec<u8>)>;

/// Returns the files below `folder`, with their paths from `target` on.
fn files_of(folder: &Path, target: &str) -> Members {
    let files = WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let member = |file: walkdir::DirEntry| {
        let path = Path::new(target).join(file.path().strip_prefix(folder).unwrap());
        (
            path.to_str().unwrap().to_owned(),
            fs::read(file.path()).unwrap(),
        )
    };
    files.map(member).collect()
}

/// Returns the real Debian system's database, with this machine's files of the same packages.
fn base_layer(shared: &Path) -> Members {
    let system = shared.join("distros/systems/debian-12");
    let mut members = files_of(&system.join("rootfs"), "");
    // osv-scanner knows the release only by this link.
    let link = b"-> ../usr/lib/os-release".to_vec();
    members.push(("etc/os-release".to_owned(), link));
    let packages = fs::read_to_string(system.join("packages.tsv")).unwrap();
    for package in packages.lines().filter_map(|line| line.split('\t').nth(2)) {
        let list = Command::new("dpkg-query")
            .args(["--listfiles", package])
            .output()
            .unwrap()
            .stdout;
        for path in String::from_utf8_lossy(&list)
            .lines()
            .filter(|path| !path.ends_with("os-release"))
        {
            if fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_file()) {
                members.extend(
                    fs::read(path)
                        .ok()
                        .map(|bytes| (path[1..].to_owned(), bytes)),
                );
            }
        }
        members.push((format!("var/lib/dpkg/info/{package}.list"), list));
    }
    members
}

/// An application's image: Debian, then Python packages and jars, then this project's `node_modules`.
fn application_image(shared: &Path) -> Image {
    let node_modules = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/interop/node_modules");
    Image::of([
        tar_of(&base_layer(shared)),
        tar_of(&files_of(
            &shared.join("manifests/installed-python"),
            "usr/local/lib/python3.11",
        )),
        tar_of(&files_of(
            &shared.join("manifests/installed-jars"),
            "opt/app",
        )),
        tar_of(&files_of(&node_modules, "app/node_modules")),
    ])
}

/// Adds layers until the image has 2 GB: one jar and one program of 400 MB each, and small files.
fn enlarge(image: &mut Image) {
    let mut noise = vec![0; 400_000_000];
    fastrand::Rng::with_seed(0).fill(&mut noise);
    let mut jar = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (number, class) in noise.chunks(4000).enumerate() {
        jar.start_file(format!("org/shop/C{number}.class"), stored)
            .unwrap();
        jar.write_all(class).unwrap();
    }
    image.layers.push(tar_of(&[(
        "opt/app/shop-1.0.jar",
        jar.finish().unwrap().into_inner(),
    )]));
    noise[..4].copy_from_slice(b"\x7fELF");
    image.layers.push(tar_of(&[("opt/app/engine", &noise)]));
    while image.layers.iter().map(Vec::len).sum::<usize>() < 2_000_000_000 {
        let layer = image.layers.len();
        let chunks = noise.chunks(4000).take(50_000).enumerate();
        let files = chunks
            .map(|(number, bytes)| (format!("srv/{layer}/{}/{number}.dat", number / 100), bytes));
        image.layers.push(tar_of(&Vec::from_iter(files)));
    }
}

/// Returns the command that runs a peer in a namespace without a network.
fn peer(setup: &Setup, arguments: &[&str]) -> Command {
    let mut command = setup.command("unshare");
    command.args(["--map-root-user", "--net"]).args(arguments);
    command.env("OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY", setup.folder.path());
    command.env("SYFT_CHECK_FOR_APP_UPDATE", "false");
    command
}

/// Runs this part's benchmarks and prints their rows.
pub fn measure() {
    let shared = real_data();
    let setup = Setup::offline();
    for (name, archive) in ARCHIVES {
        import_millis(&setup, &shared.join(archive));
        fs::copy(
            shared.join(archive),
            setup.path(&format!("osv-scanner/{name}/all.zip")),
        )
        .unwrap();
    }
    let ours = || {
        run_millis_and_peak(
            &mut nvd_mcp(&setup, &["scan", "--format=json", "image.tar"]),
            FINDING,
        )
    };
    let osv_scanner = [
        "osv-scanner",
        "scan",
        "image",
        "--offline",
        "--format=json",
        "--archive",
        "image.tar",
    ];
    let syft = |source| {
        run_millis_and_peak(
            &mut peer(&setup, &["syft", source, "-o", "syft-json"]),
            "libssl3",
        )
    };

    let mut image = application_image(&shared);
    let archive = tar_of(&image.docker_files());
    let measure = format!(
        "An archive of `docker save` with {:.0} MB",
        megabytes(archive.len() as u64)
    );
    setup.write("image.tar", archive);
    let [millis, of_osv_scanner, of_syft] = medians(ROUNDS, || {
        let [of_osv_scanner, _] = run_millis_and_peak(&mut peer(&setup, &osv_scanner), FINDING);
        [
            ours()[0],
            of_osv_scanner,
            syft("docker-archive:image.tar")[0],
        ]
    });
    row(&measure, "ms", millis, "osv-scanner", of_osv_scanner);
    row("The same", "ms", millis, "syft", of_syft);

    setup.write("image.tar", tar_of(&image.layout(gzip)));
    let [packed, of_syft] = medians(ROUNDS, || [ours()[0], syft("oci-archive:image.tar")[0]]);
    row("The same as OCI, with gzip", "ms", packed, "syft", of_syft);

    enlarge(&mut image);
    setup.write("image.tar", tar_of(&image.docker_files()));
    let [large, peak] = medians(ROUNDS, ours);
    let [of_syft, their_peak] = syft("docker-archive:image.tar");
    row("An archive with 2 GB", "ms", large, "syft", of_syft);
    row("Its peak memory", "MB", peak, "syft", their_peak);
}
