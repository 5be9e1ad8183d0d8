//! The filters of a check, which shorten its list and leave its counts alone.

use super::*;

#[test]
fn each_filter_says_what_it_left_out() {
    let setup = loaded(&[
        scored_flaw(1, "example:widget", 5.0),
        scored_flaw(2, "example:widget", 9.8),
        with(
            &scored_flaw(3, "example:widget", 7.0),
            json!({"published": "2025-01-01T00:00:00.000"}),
        ),
        described(4, "Example Widget has a flaw."),
    ]);
    import(&setup, 0, "kev", kev_catalog(hours_ago(1), &[id(1)]));
    let mut server = setup.start_with("--offline");
    for (filter, listed, warning) in [
        (
            json!({"kevOnly": true}),
            &[1][..],
            "left out 2 affected, 1 unknown.",
        ),
        (
            json!({"minPriority": "medium"}),
            &[1, 2, 3],
            "1 of them have no score",
        ),
        (
            json!({"since": "2025-01-01"}),
            &[3],
            "left out 2 affected, 1 unknown.",
        ),
        (
            json!({"verdicts": ["unknown"]}),
            &[4],
            "left out 3 affected.",
        ),
        (
            json!({"kevOnly": true, "since": "2025-01-01"}),
            &[],
            "left out 3 affected, 1 unknown.",
        ),
    ] {
        let answer = server
            .call(
                CHECK,
                with(&filter, json!({"product": "widget", "version": "1.0"})),
            )
            .ok();
        assert_eq!(
            column(list(&answer["items"]), "id"),
            ids(listed.iter().copied()),
            "{filter}"
        );
        let counts = rows(
            &json!([answer["data"]]),
            &["affected", "unknown", "upgradeTo", "filteredOut"],
        );
        assert_eq!(counts, [format!("3 1 2.0 {}", 4 - listed.len())]);
        assert_mentions(&answer["meta"]["warnings"], warning);
    }
    let gated = [
        "--offline",
        "check",
        "widget",
        "1.0",
        "--kevOnly",
        "--fail-on=high",
    ];
    assert_mentions(setup.run_to(2, &gated), "cannot be used with");
}

#[test]
fn a_filter_does_not_hide_an_advisory_for_what_is_not_known_of_it() {
    let setup = Setup::offline();
    let old = json!({"published": "2020-01-01T00:00:00Z"});
    setup.load(&[
        advisory("GHSA-undated", "npm", "leaf", "0..2.0.0"),
        with(&advisory("GHSA-old", "npm", "leaf", "0..2.0.0"), old),
    ]);
    let mut server = setup.start();
    let product = json!({"product": "pkg:npm/leaf@1.0.0"});
    let recent = server
        .call(CHECK, with(&product, json!({"since": "2024-01-01"})))
        .ok();
    assert_eq!(column(list(&recent["items"]), "id"), ["GHSA-undated"]);
    let exploited = server.call(CHECK, with(&product, json!({"kevOnly": true})));
    assert_mentions(
        exploited.error("INVALID_INPUT"),
        "KEV catalog is not loaded",
    );
}
