//! Answers stay small however large the portfolio is.

use std::collections::BTreeSet;

use super::*;

const SERVICES: usize = 60;
const PACKAGES: usize = 40;

fn package(number: usize) -> String {
    format!("@a-scope-with-a-rather-long-name/and-a-package-to-match-{number}")
}

/// Makes and scans a profile in which every service has every package, in one of twelve versions.
/// Each package has two flaws.
pub fn large() -> Setup {
    let setup = Setup::offline();
    let mut advisories = Vec::new();
    for number in 0..PACKAGES {
        for fix in ["1.20.0", "2.0.0"] {
            let id = format!("OSV-{number}-{fix}");
            let record = advisory(&id, "npm", &package(number), &format!("0..{fix}"));
            advisories.push(with(&record, json!({"summary": "é".repeat(300)})));
        }
    }
    setup.load(&advisories);

    let mut services = Vec::new();
    for service in 0..SERVICES {
        let name = format!("a-service-with-quite-a-long-name-{service}");
        let packages: Vec<String> = (0..PACKAGES)
            .map(|number| format!("{}@1.{}.0", package(number), service % 12))
            .collect();
        let packages: Vec<&str> = packages.iter().map(String::as_str).collect();
        setup.write(&format!("{name}/package-lock.json"), npm_lock(&packages));
        services.push(name);
    }
    let mut add_profile = vec!["profile", "add", "large"];
    add_profile.extend(services.iter().map(String::as_str));
    setup.run_to(0, &add_profile);
    setup.run_to(0, &["profile", "run"]);
    setup
}

#[test]
fn portfolio_answers_fit_8_kb_with_their_freshness_and_pages_lose_nothing() {
    let setup = large();
    let service = "a-service-with-quite-a-long-name-0";
    let mut server = setup.start();
    setup.run_to(
        0,
        &[
            "profile",
            "remove",
            "large",
            "a-service-with-quite-a-long-name-1",
        ],
    );
    server.scan();
    for (tool, arguments) in [
        ("summary", json!({})),
        ("start_here", json!({"limit": 10})),
        ("next", json!({"limit": 10})),
        ("service", json!({"service": service})),
        ("advisory", json!({"id": "OSV-0-2.0.0"})),
        ("package", json!({"package": package(0)})),
        ("advisories", json!({"limit": 50})),
        ("resolve", json!({"query": "a"})),
        ("changes", json!({})),
        ("trend", json!({})),
    ] {
        let answer = server.ask(&format!("portfolio_{tool}"), arguments);
        assert!(answer.to_string().len() < 8000, "{tool}");
        assert!(
            answer["data_as_of"].is_string()
                && answer["served_at"].is_string()
                && answer["cached"].is_boolean()
                && answer["run_id"] == "run-2"
        );
    }
    let start = server.ask("portfolio_start_here", json!({}));
    assert_eq!(
        (&start["truncated"], &start["steps"][0]["service_count"]),
        (&json!(true), &json!(SERVICES - 1))
    );

    for (tool, arguments, items, key, expected) in [
        (
            "portfolio_service",
            json!({"service": service}),
            "findings",
            "id",
            2 * PACKAGES,
        ),
        (
            "portfolio_changes",
            json!({}),
            "changes",
            "id",
            2 * PACKAGES,
        ),
        (
            "get_plan",
            json!({"limit": 100}),
            "steps",
            "package",
            PACKAGES,
        ),
        (
            "get_sketch",
            json!({"limit": 50}),
            "sketches",
            "title",
            PACKAGES,
        ),
    ] {
        let mut seen = Vec::new();
        let mut page = json!({"next_cursor": ""});
        while page["next_cursor"].is_string() {
            page = server.ask(
                tool,
                with(&arguments, json!({"cursor": page["next_cursor"]})),
            );
            assert!(page.to_string().len() < 32_000);
            seen.extend(column(list(&page[items]), key));
        }
        assert_eq!(
            (seen.len(), BTreeSet::from_iter(&seen).len()),
            (expected, expected),
            "{tool}"
        );
    }
    let artifact = server.ask(
        "download_artifact",
        json!({"run_id": "run-1", "path": "findings.json"}),
    );
    let file = url::Url::parse(text(&artifact["url"]))
        .unwrap()
        .to_file_path()
        .unwrap();
    let whole: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    assert_eq!(list(&whole["findings"]).len(), SERVICES * PACKAGES * 2);
}
