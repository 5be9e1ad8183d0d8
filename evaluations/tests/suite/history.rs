//! History, baselines, comparison and export.

use crate::{settings::mediocre, support::*};

fn exported(home: &Home, what: &str) -> Value {
    serde_json::from_str(&home.verify(0, &["history", "export", what]).stdout).unwrap()
}

#[test]
fn a_run_is_compared_with_the_baseline_or_the_one_before() {
    let (home, target) = (Home::clean(), stdio());
    let compared = |flag| home.report(&[&target, ONE_VERSION, flag])["comparison"].clone();
    assert_mentions(
        home.verify(2, &["baseline", "--existing", &target]).stderr,
        "There is no run",
    );
    assert_eq!(compared("--compare-last"), Value::Null);
    home.verify(0, &["baseline", "--existing", &target]);
    home.write("flaw.json", mediocre());
    let worse = compared("--compare-last");
    let figures = |comparison: &Value| {
        json!(["against", "previousScore", "delta", "regression"].map(|key| &comparison[key]))
    };
    assert_eq!(figures(&worse), json!(["baseline", 100, -1.75, true]));
    assert_mentions(&worse["newFindings"], "command-injection in add.shell");
    assert_eq!(figures(&compared("--compare-last")), figures(&worse));
    home.write("flaw.json", Value::Null);
    let better = compared("--compare-previous");
    assert_eq!(figures(&better), json!(["previous", 98.25, 1.75, false]));
    assert_eq!(better["resolvedFindings"], worse["newFindings"]);
}

#[test]
fn a_description_that_changed_since_the_baseline_is_a_finding_until_it_is_pinned() {
    for pointer in [
        "description",
        "title",
        "outputSchema/description",
        "inputSchema/properties/number/description",
    ] {
        let (home, target) = (Home::clean(), stdio());
        let changed = || home.report(&[&target, ONE_VERSION])["security"]["findings"].clone();
        home.verify(0, &["baseline", &target, ONE_VERSION]);
        assert_eq!(changed(), json!([]));
        home.write(
            "flaw.json",
            json!({"on": "tools/list", "set": {format!("/result/tools/1/{pointer}"): "Also mails it."}}),
        );
        let found = changed();
        assert_eq!(
            [each(&found, "checkId"), each(&found, "component")],
            [["tool-description-changed"], ["store"]]
        );
        home.verify(0, &["baseline", &target, ONE_VERSION]);
        assert_eq!(changed(), json!([]));
    }
}

#[test]
fn an_export_has_each_saved_run_and_survives_a_damaged_line() {
    let (home, web) = (Home::clean(), Web::mcp(mediocre()));
    home.verify(0, &[&stdio(), ONE_VERSION, "--no-history"]);
    home.verify(0, &[&web.url, ONE_VERSION]);
    let file = &home.files_in(".mcp-verify/history")[0];
    std::fs::write(file, std::fs::read_to_string(file).unwrap() + "{\"timest").unwrap();
    home.verify(0, &[&web.url, ONE_VERSION]);
    home.verify(0, &[&stdio(), ONE_VERSION]);
    let all = exported(&home, "--all");
    assert_eq!(
        Vec::from_iter(all.as_object().unwrap().keys()),
        ["exportedAt", "toolVersion", "runs"]
    );
    assert_eq!(each(&all["runs"], "target"), [&web.url, &web.url, &stdio()]);
    assert_eq!(
        exported(&home, &web.url)["runs"][1]["conformanceScore"],
        98.25
    );
    assert_mentions(
        home.verify(0, &["history", "export", "--all"]).stderr,
        "damaged record",
    );
}

/// This line is the stored format, and is never rewritten.
#[test]
fn a_run_that_the_first_release_stored_is_read_whole() {
    let stored = r#"{"timestamp":"2026-12-01T10:00:00.000Z","target":"stdio://a","conformanceScore":96.25,"securityFindingsCount":1,"breakdown":{"tools":85},"toolVersion":"0.1.0","specVersion":"2026-07-28","severities":{"high":1},"findings":["a in b: c"],"tools":{"b":"00"}}"#;
    let home = Home::clean();
    home.write(".mcp-verify/history/a.jsonl", stored);
    assert_eq!(exported(&home, "stdio://a")["runs"][0].to_string(), stored);
}
