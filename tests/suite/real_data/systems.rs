//! Real systems and installed packages, against real advisories and the tools that users have.

use std::{
    collections::BTreeSet,
    fs,
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::{Child, Stdio},
};

use serde_json::{Value, json};
use walkdir::WalkDir;

use super::shared;
use crate::support::*;

pub fn with_archives(archives: &[&str]) -> Setup {
    let setup = Setup::offline().set("SYFT_CHECK_FOR_APP_UPDATE", "false");
    for archive in archives {
        setup.run_to(0, &["import", shared(archive).to_str().unwrap()]);
    }
    setup
}

/// Runs another program, which must succeed, and returns what it has printed.
#[track_caller]
pub fn output_of(setup: &Setup, program: &str, arguments: &[&str]) -> String {
    let output = setup.command(program).args(arguments).output();
    let output = output.unwrap_or_else(|error| panic!("install {program}: {error}"));
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

pub fn lines_in(file: &Path) -> BTreeSet<String> {
    fs::read_to_string(file)
        .unwrap()
        .lines()
        .map(str::to_owned)
        .collect()
}

/// Returns a line for each item, with tabs between its values under these keys.
pub fn table(items: &Value, keys: &[&str]) -> BTreeSet<String> {
    let line = |item: &Value| Vec::from_iter(keys.iter().map(|key| text(&item[key]))).join("\t");
    list(items).iter().map(line).collect()
}

/// Returns a line for each package, version and advisory, as `expected.tsv` has them.
pub fn findings_as_in_reference(report: &Value) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for finding in list(&report["findings"]) {
        let names = match text(&finding["ecosystem"]) {
            system if system.starts_with("AlmaLinux") => finding["binaries"].clone(),
            _ => json!([finding["package"]]),
        };
        for name in list(&names) {
            let line = |advisory| {
                format!(
                    "{}\t{}\t{}",
                    text(name),
                    text(&finding["version"]),
                    text(advisory)
                )
            };
            lines.extend(list(&finding["advisories"]).iter().map(line));
        }
    }
    lines
}

#[track_caller]
fn assert_equals_reference(report: &Value, folder: &Path) {
    let is_of_rpm = folder.to_str().unwrap().contains("almalinux");
    let version = if is_of_rpm {
        "version"
    } else {
        "source_version"
    };
    let installed = table(
        &report["installed"],
        &["ecosystem", "source", "package", version],
    );
    assert_eq!(
        installed,
        lines_in(&folder.join("packages.tsv")),
        "{}",
        report["inputs"]
    );
    let mut expected = lines_in(&folder.join("expected.tsv"));
    if folder.ends_with("ubuntu-20.04") {
        expected.extend(lines_in(&folder.join("pro-only.tsv")));
    }
    assert_eq!(
        findings_as_in_reference(report),
        expected,
        "{}",
        report["inputs"]
    );
}

/// Packs a root as three layers. The lowest has a database that a whiteout then removes.
fn as_image(root: &Path) -> Image {
    let files = WalkDir::new(root)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let members = files.map(|file| {
        let path = file
            .path()
            .strip_prefix(root)
            .unwrap()
            .to_str()
            .unwrap()
            .to_owned();
        (path, fs::read(file.path()).unwrap())
    });
    let (mut second, third): (Vec<_>, Vec<_>) =
        members.partition(|(path, _)| path.ends_with("os-release"));
    second.push(("var/lib/.wh.dpkg".to_owned(), Vec::new()));
    let first = tar_of(&[("var/lib/dpkg/status.d/old", dpkg_status(&["openssl 0.1-1"]))]);
    Image::of([first, tar_of(&second), tar_of(&third)])
}

#[test]
#[ignore = "needs real data and syft"]
fn each_system_gives_its_reference_as_a_folder_an_image_and_syfts_sbom() {
    let archives = ["AlmaLinux", "Alpine", "Debian", "Ubuntu"]
        .map(|name| format!("distros/osv/{name}/all.zip"));
    let setup = with_archives(&archives.each_ref().map(String::as_str));
    let folders = fs::read_dir(shared("distros/systems"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let folders: Vec<PathBuf> = folders.collect();
    assert_eq!(folders.len(), 8);
    for folder in folders {
        let root = folder.join("rootfs");
        setup.write("image.tar", tar_of(&as_image(&root).layout(gzip)));
        let formats = [
            "-o",
            "cyclonedx-json=bom.cdx.json",
            "-o",
            "spdx-json=bom.spdx.json",
        ];
        output_of(
            &setup,
            "syft",
            &[&[format!("dir:{}", root.display()).as_str()], &formats[..]].concat(),
        );
        for input in [
            root.to_str().unwrap(),
            "image.tar",
            "bom.cdx.json",
            "bom.spdx.json",
        ] {
            assert_equals_reference(&setup.scan(&[input]), &folder);
        }
    }
}

#[test]
#[ignore = "needs real data"]
fn installed_trees_give_their_references() {
    let setup = with_archives(&[
        "osv/PyPI/all.zip",
        "osv/npm/all.zip",
        "osv/Maven/all.zip",
        "manifests/osv/npm/extra.zip",
        "manifests/osv/Maven/extra.zip",
        "manifests/osv/RubyGems/all.zip",
    ]);
    for kind in ["python", "node", "gems", "jars"] {
        let folder = shared(&format!("manifests/installed-{kind}"));
        let report = setup.scan(&[folder.to_str().unwrap()]);
        // The reference has guessed three groups wrongly, and so lacks the findings of two jars.
        let corrected = |line: &String| {
            line.replace(".osgi.EmbeddedActivator:", ":")
                .replace("org.apache:ivy", "org.apache.ivy:ivy")
                .replace(
                    "tabula:tabula\t1.0.5-jar-with-dependencies",
                    "tabula\t1.0.5",
                )
        };
        let packages = lines_in(&folder.join("packages.tsv"))
            .iter()
            .map(corrected)
            .collect();
        assert_eq!(
            table(&report["installed"], &["ecosystem", "package", "version"]),
            packages
        );
        let mut found = findings_as_in_reference(&report);
        let is_missed = |line: &String| line.contains(":derby\t") || line.contains(":ivy\t");
        assert_eq!(found.extract_if(.., is_missed).count() > 0, kind == "jars");
        assert_eq!(found, lines_in(&folder.join("expected.tsv")));
        assert_eq!(report["unchecked"], json!([]));
    }
}

#[test]
#[ignore = "needs a Debian machine"]
fn this_machines_database_has_the_packages_that_dpkg_query_lists() {
    let setup = Setup::offline();
    for path in ["etc/os-release", DPKG_STATUS] {
        fs::copy(
            Path::new("/").join(path),
            setup.path(&format!("root/{path}")),
        )
        .unwrap();
    }
    let format =
        "${db:Status-Status}\t${Package}\t${Version}\t${source:Package}\t${source:Version}\n";
    let listed = output_of(&setup, "dpkg-query", &["--show", "--showformat", format]);
    let installed = listed
        .lines()
        .filter_map(|line| line.strip_prefix("installed\t"));
    // A signed kernel is listed under the source that advisories name.
    let is_compared = |line: &String| !line.starts_with("linux-");
    let mut found = table(
        &setup.scan(&["root"])["installed"],
        &["package", "version", "source", "source_version"],
    );
    found.retain(is_compared);
    assert_eq!(
        found,
        installed.map(str::to_owned).filter(is_compared).collect()
    );
}

#[test]
#[ignore = "needs real data, and an rpm that can write ndb"]
fn the_database_that_rpm_writes_in_suses_format_has_the_same_packages() {
    let setup = with_archives(&["distros/osv/AlmaLinux/all.zip"]);
    let folder = shared("distros/systems/almalinux-9.0");
    for path in ["usr/lib/os-release", "var/lib/rpm/rpmdb.sqlite"] {
        setup.write(
            &format!("root/{path}"),
            fs::read(folder.join("rootfs").join(path)).unwrap(),
        );
    }
    let database = setup.path("root/var/lib/rpm");
    let without_checks = ["--define", "_vsflags_rebuilddb 0xfffff"];
    let as_ndb = [
        "--rebuilddb",
        "--define",
        "_db_backend ndb",
        "--dbpath",
        database.to_str().unwrap(),
    ];
    output_of(&setup, "rpmdb", &[&as_ndb[..], &without_checks].concat());
    assert!(database.join("Packages.db").exists() && !database.join("rpmdb.sqlite").exists());
    assert_equals_reference(&setup.scan(&["root"]), &folder);
}

#[test]
#[ignore = "needs syft"]
fn a_real_go_program_has_the_modules_that_syft_finds_in_it() {
    let setup = with_archives(&[]);
    let program = output_of(&setup, "which", &["actionlint"]);
    fs::copy(program.trim(), setup.path("program")).unwrap();
    let theirs: Value = output_of(&setup, "syft", &["file:program", "-o", "syft-json"])
        .parse()
        .unwrap();
    let without_prefix = |line: &String| line.replace("\tv", "\t").replace("\tgo", "\t");
    let mut expected = BTreeSet::from_iter(
        table(&theirs["artifacts"], &["name", "version"])
            .iter()
            .map(without_prefix),
    );
    let mut found = table(
        &setup.scan(&["program"])["installed"],
        &["package", "version"],
    );
    // Syft guesses the version of the program's own module.
    for lines in [&mut expected, &mut found] {
        lines.retain(|line| !line.contains("/actionlint"));
    }
    assert!(found.len() > 5, "{found:?}");
    assert_eq!(found, expected);
}

/// Debian's `docker-registry` on a loopback port.
struct Registry {
    process: Child,
    host: String,
}

impl Registry {
    fn start(setup: &Setup, passwords: Option<PathBuf>) -> Self {
        let host = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .to_string();
        let storage = json!({"filesystem": {"rootdirectory": setup.path("registry")}});
        let mut settings = json!({"version": "0.1", "storage": storage, "http": {"addr": host}});
        if let Some(path) = passwords {
            settings["auth"] = json!({"htpasswd": {"realm": "shop", "path": path}});
        }
        setup.write("registry.yml", settings.to_string());
        let mut command = setup.command("docker-registry");
        command
            .args(["serve", "registry.yml"])
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let process = command.spawn().expect("install docker-registry");
        wait_until("the registry's start", || TcpStream::connect(&host).is_ok());
        Self { process, host }
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
#[ignore = "needs real data, docker-registry, skopeo and htpasswd"]
fn an_image_is_pulled_from_a_real_registry_with_and_without_a_password() {
    let folder = shared("distros/systems/debian-12");
    for has_password in [false, true] {
        let setup = with_archives(&["distros/osv/Debian/all.zip"]).unset("NVD_MCP_OFFLINE");
        setup.write(
            "passwords",
            output_of(&setup, "htpasswd", &["-nbB", "robot", "hunter2"]),
        );
        let registry = Registry::start(&setup, has_password.then(|| setup.path("passwords")));
        let reference = format!("{}/shop/api:2.0", registry.host);
        setup.write(
            "image.tar",
            tar_of(&as_image(&folder.join("rootfs")).docker_files()),
        );
        let skopeo = |arguments: &[&str]| {
            output_of(
                &setup,
                "skopeo",
                &[&["--insecure-policy"], arguments].concat(),
            )
        };
        let target = format!("docker://{reference}");
        skopeo(&[
            "copy",
            "--dest-tls-verify=false",
            "--dest-creds=robot:hunter2",
            "docker-archive:image.tar",
            &target,
        ]);

        if has_password {
            assert_mentions(
                setup.run_to(1, &["scan", "--image", &reference]),
                "docker login",
            );
            let login = [
                "login",
                "--tls-verify=false",
                "--authfile=.docker/config.json",
                "-u=robot",
                "-p=hunter2",
            ];
            skopeo(&[&login[..], &[&registry.host]].concat());
        }
        assert_equals_reference(&setup.scan(&["--image", &reference]), &folder);
        let unknown = reference.replace(":2.0", ":9");
        assert_mentions(
            setup.run_to(1, &["scan", "--image", &unknown]),
            "Check the name and the tag",
        );

        // These are the archives as another tool than this suite writes them.
        for (copy, input) in [
            ("docker-archive:saved.tar", "saved.tar"),
            ("oci:layout", "layout"),
        ] {
            skopeo(&[
                "copy",
                "--dest-compress-format=zstd",
                "docker-archive:image.tar",
                copy,
            ]);
            assert_equals_reference(&setup.scan(&[input]), &folder);
        }
    }
}
