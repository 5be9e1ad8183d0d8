//! `cargo spec drift` and `adopt`, on a copy of the project's spec.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use tempfile::TempDir;

const CVES: &str = "cve_api_json_2.0.schema";

fn spec() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../spec")
}

fn project() -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for folder in ["", "nvd"] {
        fs::create_dir_all(root.path().join("spec").join(folder)).unwrap();
        for file in fs::read_dir(spec().join(folder))
            .unwrap()
            .flatten()
            .filter(|file| file.path().is_file())
        {
            fs::copy(
                file.path(),
                root.path().join("spec").join(folder).join(file.file_name()),
            )
            .unwrap();
        }
    }
    root
}

fn edition(edit: impl FnOnce(&mut Value)) -> TempDir {
    let mut schema: Value =
        serde_json::from_slice(&fs::read(spec().join("nvd").join(CVES)).unwrap()).unwrap();
    edit(&mut schema["definitions"]);
    let folder = tempfile::tempdir().unwrap();
    fs::write(
        folder.path().join(CVES),
        format!("\u{feff}{schema:#}").replace('\n', "\r\n"),
    )
    .unwrap();
    folder
}

fn run(root: &TempDir, command: &str, from: impl AsRef<Path>) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_nvd-mcp-spec"))
        .arg(command)
        .arg(from.as_ref())
        .arg("--root")
        .arg(root.path())
        .output()
        .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

/// The changes, each on one line.
fn changes(report: &str) -> Vec<String> {
    let lines = report.replace("\n        ", " ");
    lines
        .lines()
        .filter(|line| line.contains("touches"))
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

#[test]
fn wording_formats_and_layout_are_no_drift() {
    let reworded = edition(|definitions| {
        definitions["text"] =
            json!({"type": "string", "pattern": "^x", "description": "Other words."});
        definitions["cve_item"]["properties"]["id"] = json!({"$ref": "#/definitions/text"});
        definitions["node"]["properties"]["operator"] = json!({"enum": ["AND", "OR"]});
        definitions["node"]["required"] = json!(["cpeMatch"]);
    });
    let (code, report) = run(&project(), "drift", &reworded);
    assert_eq!((code, report.contains("No drift")), (0, true), "{report}");
}

#[test]
fn drift_lists_each_change_with_its_tools_and_what_breaks_the_spec_is_not_adopted() {
    let changed = edition(|definitions| {
        definitions["cve_item"]["properties"]
            .as_object_mut()
            .unwrap()
            .shift_remove("cisaExploitAdd");
        definitions["cve_item"]["properties"]["epss"] =
            json!({"properties": {"score": {"type": "number"}}});
        definitions["vendorComment"]["properties"]["comment"] =
            json!({"type": "array", "items": {"type": "string"}});
    });
    let root = project();
    let (code, report) = run(&root, "drift", &changed);
    let all = "nvd_get_cve, nvd_get_cve_summary, nvd_get_cves, nvd_search_cves, nvd_get_recent_cves, nvd_get_modified_cves";
    let expected = vec![
        "retyped /cves/2.0 vulnerabilities.cve.vendorComments.comment (string -> list of string) touches nvd_get_cve"
            .to_owned(),
        format!("removed /cves/2.0 vulnerabilities.cve.cisaExploitAdd (string) touches {all}"),
        "added /cves/2.0 vulnerabilities.cve.epss (object) touches nvd_get_cve".to_owned(),
    ];
    let mut found = changes(&report);
    found.sort_by(|one, other| other.cmp(one));
    assert_eq!((code, found), (1, expected));

    let (code, report) = run(&root, "adopt", &changed);
    assert!(
        code == 2 && report.contains("spec/tools.yaml:") && report.contains("cisaExploitAdd"),
        "{report}"
    );
    assert_eq!(
        fs::read(root.path().join("spec/nvd").join(CVES)).unwrap(),
        fs::read(spec().join("nvd").join(CVES)).unwrap()
    );
}

#[test]
fn a_downloaded_edition_is_adopted_byte_for_byte() {
    let newer = edition(|definitions| {
        definitions["reference"]["properties"]["title"] = json!({"type": "string"})
    });
    let (listener, folder) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        newer.path().to_owned(),
    );
    let url = format!("http://{}/schema", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<String> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let path = head[0].split(' ').nth(1).unwrap();
            let name = path
                .strip_prefix(if path.contains("cvss") {
                    "/schema/external/"
                } else {
                    "/schema/"
                })
                .unwrap();
            let body = fs::read(folder.join(name))
                .or_else(|_| fs::read(spec().join("nvd").join(name)))
                .unwrap();
            stream
                .write_all(
                    &[
                        format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len())
                            .as_bytes(),
                        &body,
                    ]
                    .concat(),
                )
                .unwrap();
        }
    });
    let root = project();
    assert_eq!(
        ["drift", "adopt", "drift"].map(|command| run(&root, command, &url).0),
        [1, 0, 0]
    );
    assert_eq!(
        fs::read(root.path().join("spec/nvd").join(CVES)).unwrap(),
        fs::read(newer.path().join(CVES)).unwrap()
    );
}

#[test]
fn a_folder_without_schemas_is_an_error_and_not_no_drift() {
    assert_eq!(run(&project(), "drift", tempfile::tempdir().unwrap()).0, 2);
}

#[test]
#[ignore = "needs real data"]
fn nists_current_files_show_no_drift_and_its_older_one_lacks_affected_and_ssvc() {
    let nist = PathBuf::from(std::env::var_os("NVD_MCP_SHARED").expect("set NVD_MCP_SHARED"))
        .join("nvd/schemas");
    let root = project();
    assert_eq!(
        run(&root, "drift", &nist),
        (0, "No drift in 10 files.\n".to_owned())
    );
    let older = changes(&run(&root, "drift", nist.join("older")).1);
    let paths: Vec<_> = older
        .iter()
        .map(|change| change.split(" (").next().unwrap())
        .collect();
    assert_eq!(
        paths,
        [
            "removed /cves/2.0 vulnerabilities.cve.affected",
            "removed /cves/2.0 vulnerabilities.cve.metrics.ssvcV203"
        ]
    );
    assert_eq!(run(&root, "adopt", &nist).0, 0);
}
