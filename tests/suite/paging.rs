//! Walks, cursors and the feeds' order.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

const SEARCH: &str = "nvd_search_cves";
const RECENT: &str = "nvd_get_recent_cves";
const MODIFIED: &str = "nvd_get_modified_cves";

fn march(page_size: usize) -> Value {
    json!({"start": "2024-03-01", "end": "2024-03-31", "pageSize": page_size, "fields": ["id"]})
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn every_walk_has_each_record_once_and_in_order(changes in prop::collection::vec(0..40i64, 0..260), size in 3..=50usize) {
        // Ids of four and five digits, whose order as text is not their order as numbers.
        let records: Vec<_> = changes.iter().enumerate().map(|(index, hour)| dated_cve(9900 + index, MARCH + index as i64, MARCH + hour * HOUR)).collect();
        let nvd = Mock::start(records.clone());
        let mut server = Setup::new(&nvd.url).start();
        prop_assert_eq!(column(&server.walk(SEARCH, &json!({"pageSize": size})), "id"), column(&records, "id"));
        prop_assert_eq!(column(&server.walk(RECENT, &march(size)), "id"), newest_first(&records, "published"));
        prop_assert_eq!(column(&server.walk(MODIFIED, &march(size)), "id"), newest_first(&records, "lastModified"));
    }

    #[test]
    fn hiding_deprecated_names_loses_no_other(deprecated in prop::collection::vec(prop::bool::weighted(0.7), 0..80), size in 1..=20usize) {
        let names: Vec<_> = deprecated.iter().enumerate().map(|(number, &is_deprecated)| cpe(number, is_deprecated)).collect();
        let nvd = Mock::start(Vec::new());
        nvd.set("cpes", names.clone());
        let walked = Setup::new(&nvd.url).start().walk("nvd_search_cpes", &json!({"keyword": "widget", "pageSize": size}));
        prop_assert_eq!(column(&walked, "cpeNameId"), column(names.iter().filter(|name| name["deprecated"] == false), "cpeNameId"));
    }
}

/// Changes all over March, in an order unrelated to publication.
fn busy_month(count: usize) -> Vec<Value> {
    (0..count)
        .map(|number| {
            dated_cve(
                number,
                number as i64,
                MARCH + number as i64 * 7_919_003_117 % (30 * 24 * HOUR),
            )
        })
        .collect()
}

#[test]
fn the_modified_feed_starts_a_busy_window_without_loading_it() {
    let records = busy_month(16_000);
    let nvd = Mock::start(records.clone());
    let page = Setup::new(&nvd.url).start().call(MODIFIED, march(50)).ok();
    assert_eq!(
        column(list(&page["items"]), "id"),
        newest_first(&records, "lastModified")[..50]
    );
    assert_eq!(
        (
            &page["pagination"]["totalResults"],
            &page["pagination"]["pageCount"]
        ),
        (&json!(16_000), &json!(320))
    );
    assert!(nvd.count() <= 3, "{} requests", nvd.count());
}

#[test]
fn the_modified_feed_is_in_order_across_slices_and_a_pile_at_one_instant() {
    let pile = (5000..6200).map(|number| dated_cve(number, number as i64, MARCH + 200 * HOUR));
    let records: Vec<_> = busy_month(1500).into_iter().chain(pile).collect();
    let nvd = Mock::start(records.clone());
    assert_eq!(
        column(
            &Setup::new(&nvd.url).start().walk(MODIFIED, &march(50)),
            "id"
        ),
        newest_first(&records, "lastModified")
    );
}

#[test]
fn a_mass_re_timestamping_is_refused_after_what_is_newer_and_can_be_passed() {
    let mass = (10..10_011).map(|number| dated_cve(number, number as i64, MARCH + 100 * HOUR));
    let nvd = Mock::start(
        [dated_cve(1, 0, MARCH + 200 * HOUR), dated_cve(2, 0, MARCH)]
            .into_iter()
            .chain(mass)
            .collect(),
    );
    let mut server = Setup::new(&nvd.url).start();
    let page = server.call(MODIFIED, march(20)).ok();
    assert_eq!(column(list(&page["items"]), "id"), [id(1)]);
    let error = server
        .call(
            MODIFIED,
            with(
                &march(20),
                json!({"cursor": page["pagination"]["nextCursor"]}),
            ),
        )
        .error("INVALID_INPUT");
    assert_mentions(
        &error["message"],
        "re-timestamped 10001 CVEs at 2024-03-05T04:00:00.000Z",
    );
    assert_mentions(&error["message"], "end 2024-03-05T03:59:59.999Z");
    assert_eq!(
        column(
            &server.walk(
                MODIFIED,
                &with(&march(20), json!({"end": "2024-03-05T03:59:59.999Z"}))
            ),
            "id"
        ),
        [id(2)]
    );
}

#[test]
fn a_record_that_leaves_the_window_mid_walk_does_not_make_the_modified_feed_skip() {
    let mut records: Vec<_> = (1..=6)
        .map(|number| dated_cve(number, 0, MARCH + number as i64))
        .collect();
    let nvd = Mock::start(records.clone());
    let mut server = Setup::new(&nvd.url).expiring_at_once().start();
    let cursor = server.call(MODIFIED, march(3)).ok()["pagination"]["nextCursor"].clone();
    records.pop();
    nvd.set("cves", records);
    let_the_cache_expire();
    assert_eq!(
        column(
            list(
                &server
                    .call(MODIFIED, with(&march(3), json!({"cursor": cursor})))
                    .ok()["items"]
            ),
            "id"
        ),
        [3, 2, 1].map(id)
    );
}

#[test]
fn feeds_order_every_form_of_timestamp() {
    let stamps = [
        "2024-03-02T10:00:00",
        "2024-03-02T10:00:00.5Z",
        "2024-03-02T10:00:00.600000001+00:00",
        "2024-03-02T09:00:01-01:00",
    ];
    let nvd = Mock::start(
        stamps
            .iter()
            .enumerate()
            .map(|(number, stamp)| {
                with(
                    &cve(number),
                    json!({"published": stamp, "lastModified": stamp}),
                )
            })
            .collect(),
    );
    let setup = Setup::new(&nvd.url);
    for tool in [RECENT, MODIFIED] {
        assert_eq!(
            column(&setup.start().walk(tool, &march(9)), "id"),
            [3, 2, 1, 0].map(id)
        );
    }
}

#[test]
fn the_recent_feed_reads_from_the_end_and_only_its_last_page_is_short() {
    let nvd = Mock::start(cves(12));
    Setup::new(&nvd.url).start().walk(RECENT, &march(5));
    let asked: Vec<_> = nvd
        .seen()
        .iter()
        .map(Seen::parameters)
        .map(|sent| format!("{}+{}", sent["startIndex"], sent["resultsPerPage"]))
        .collect();
    assert_eq!(asked, ["0+5", "7+5", "2+5", "0+2"]);
}

#[test]
fn the_recent_feed_survives_a_count_that_moves_and_a_short_page() {
    let records = cves(12);
    let nvd = Mock::start(records.clone());
    nvd.fail_next([
        Fault::page(11, &records[..5]),
        Fault::None,
        Fault::page(12, &records[7..9]),
    ]);
    let page = Setup::new(&nvd.url).start().call(RECENT, march(5)).ok();
    assert_eq!(
        column(list(&page["items"]), "id"),
        [12, 11, 10, 9, 8].map(id)
    );
}

#[test]
fn a_total_that_moves_during_a_walk_is_reported() {
    let nvd = Mock::start(cves(5));
    let mut server = Setup::new(&nvd.url).start();
    let cursor =
        server.call(SEARCH, json!({"pageSize": 2})).ok()["pagination"]["nextCursor"].clone();
    nvd.set("cves", cves(5).split_off(1));
    assert_mentions(
        &server
            .call(SEARCH, json!({"pageSize": 2, "cursor": cursor}))
            .ok()["meta"]["warnings"],
        "from 5 to 4",
    );
}

#[test]
fn meta_gives_each_tools_ordering_and_window() {
    let nvd = Mock::start(Vec::new());
    let mut server = Setup::new(&nvd.url).start();
    let day = json!({"start": "2024-03-01", "end": "2024-03-01"});
    let window = json!({"start": "2024-03-01T00:00:00.000Z", "end": "2024-03-01T23:59:59.999Z"});
    let cases = [
        (SEARCH, json!({"published": day}), "nvd_default", true),
        (
            SEARCH,
            json!({"kev": {"addedOn": "2024-03-01"}}),
            "nvd_default",
            true,
        ),
        (
            SEARCH,
            json!({"published": day, "lastModified": day}),
            "nvd_default",
            false,
        ),
        (RECENT, day.clone(), "published_desc", true),
        (MODIFIED, day.clone(), "last_modified_desc", true),
        (
            "nvd_get_cve_history",
            json!({"cveId": id(1), "changeBetween": day}),
            "change_created_asc",
            true,
        ),
        (
            "nvd_search_cpes",
            json!({"lastModified": day}),
            "nvd_default",
            true,
        ),
        (
            "nvd_search_cpe_matches",
            json!({"lastModified": day}),
            "nvd_default",
            true,
        ),
    ];
    for (tool, arguments, ordering, has_window) in cases {
        let page = server.call(tool, arguments).ok();
        assert_eq!(
            (text(&page["meta"]["ordering"]), page["meta"].get("window")),
            (ordering, has_window.then_some(&window))
        );
        assert_eq!(
            page["pagination"],
            json!({"page": 1, "pageCount": 1, "pageSize": 20, "returned": 0, "totalResults": 0, "hasMore": false, "nextCursor": null})
        );
    }
}

#[test]
fn a_filtered_cpe_page_is_refilled_with_at_most_four_requests() {
    let nvd = Mock::start(Vec::new());
    nvd.set(
        "cpes",
        (0..30).map(|number| cpe(number, number != 1)).collect(),
    );
    let mut server = Setup::new(&nvd.url).start();
    let page = server
        .call(
            "nvd_search_cpes",
            json!({"keyword": "widget", "pageSize": 3}),
        )
        .ok();
    assert_eq!(
        (
            nvd.count(),
            &page["pagination"]["returned"],
            &page["pagination"]["hasMore"]
        ),
        (4, &json!(1), &json!(true))
    );
    assert_eq!(
        (
            &page["meta"]["filteredOut"],
            &page["meta"]["filtersAppliedClientSide"]
        ),
        (&json!(8), &json!(["includeDeprecated"]))
    );
    let all = server
        .call(
            "nvd_search_cpes",
            json!({"keyword": "widget", "includeDeprecated": true}),
        )
        .ok();
    assert_eq!(
        (
            &all["pagination"]["returned"],
            all["meta"].get("filtersAppliedClientSide")
        ),
        (&json!(20), None)
    );
}

#[test]
fn a_cursor_is_bound_to_its_query_but_not_to_the_presentation() {
    let nvd = Mock::start(
        (1..=9)
            .map(|number| dated_cve(number, hours_ago(20 - number as i64), MARCH))
            .collect(),
    );
    let mut server = Setup::new(&nvd.url).start();
    let first = server
        .call(RECENT, json!({"days": 3, "pageSize": 4, "metaOnly": true}))
        .ok();
    assert_eq!(
        (
            &first["items"],
            &first["pagination"]["returned"],
            &first["pagination"]["pageCount"]
        ),
        (&json!([]), &json!(0), &json!(3))
    );
    let token = text(&first["pagination"]["nextCursor"]);
    let next = json!({"pageSize": 4, "cursor": token});
    for allowed in [
        json!({"fields": ["id"]}),
        json!({"days": 3}),
        first["meta"]["window"].clone(),
    ] {
        let second = server.call(RECENT, with(&next, allowed)).ok();
        assert_eq!(
            (
                column(list(&second["items"]), "id"),
                &second["meta"]["window"]
            ),
            ([5, 4, 3, 2].map(id).to_vec(), &first["meta"]["window"])
        );
    }
    let refused = [
        (RECENT, json!({"pageSize": 3}), "filter_mismatch"),
        (RECENT, json!({"kevOnly": true}), "filter_mismatch"),
        (RECENT, json!({"days": 7}), "filter_mismatch"),
        (
            RECENT,
            json!({"start": "2024-03-01", "end": "2024-03-02"}),
            "filter_mismatch",
        ),
        (
            RECENT,
            json!({"cursor": token[..token.len() - 2]}),
            "signature",
        ),
        (RECENT, json!({"cursor": "not-a-cursor"}), "format"),
        (MODIFIED, json!({}), "resource"),
        (SEARCH, json!({}), "resource"),
    ];
    for (tool, change, reason) in refused {
        assert_eq!(
            server
                .call(tool, with(&next, change))
                .error("INVALID_CURSOR")["details"]["reason"],
            reason
        );
    }
}

#[test]
fn cursors_obey_their_settings() {
    let nvd = Mock::start(cves(9));
    let shared_secret = || Setup::new(&nvd.url).set("CURSOR_SECRET", "sixteen letters!");
    let cursor = shared_secret()
        .start()
        .call(SEARCH, json!({"pageSize": 4}))
        .ok()["pagination"]["nextCursor"]
        .clone();
    let follow = |setup: Setup| {
        setup
            .start()
            .call(SEARCH, json!({"pageSize": 4, "cursor": cursor}))
    };
    let reason = |setup| follow(setup).error("INVALID_CURSOR")["details"]["reason"].clone();
    assert_eq!(follow(shared_secret()).ok()["items"][0]["id"], id(5));
    assert_eq!(reason(Setup::new(&nvd.url)), "signature");
    assert_eq!(
        reason(shared_secret().set("MAX_NVD_START_INDEX", "3")),
        "out_of_range"
    );
    let_the_cache_expire();
    let_the_cache_expire();
    assert_eq!(
        reason(shared_secret().set("CURSOR_TTL_SECONDS", "1")),
        "expired"
    );
}

#[test]
fn a_window_that_comes_back_empty_mid_walk_is_a_fault_and_is_not_cached() {
    for (tool, count) in [
        (SEARCH, 300),
        (RECENT, 300),
        (MODIFIED, 300),
        (MODIFIED, 2500),
    ] {
        let nvd = Mock::start(
            busy_month(count)
                .iter()
                .map(|record| with(record, json!({"published": record["lastModified"]})))
                .collect(),
        );
        let arguments = if tool == SEARCH {
            json!({"pageSize": 50})
        } else {
            march(50)
        };
        nvd.fail_next([Fault::None, Fault::page(0, &[])]);
        assert_eq!(
            Setup::new(&nvd.url).start().walk(tool, &arguments).len(),
            count,
            "{tool}"
        );
    }
    let nvd = Mock::start(cves(300));
    for tool in [RECENT, MODIFIED] {
        let mut server = Setup::new(&nvd.url).set("NVD_MAX_RETRIES", "0").start();
        nvd.fail_next([Fault::None, Fault::page(0, &[])]);
        server.call(tool, march(50)).error("UPSTREAM_BAD_RESPONSE");
        assert_eq!(
            server.call(tool, march(50)).ok()["pagination"]["returned"],
            50
        );
    }
}

#[test]
fn a_walk_of_changes_that_ends_short_of_its_total_says_so() {
    let records = cves(201);
    let nvd = Mock::start(records.clone());
    nvd.fail_next([Fault::None, Fault::page(3, &records[..3])]);
    assert_mentions(
        &Setup::new(&nvd.url).start().call(MODIFIED, march(50)).ok()["meta"]["warnings"],
        "3 of the 201",
    );
}

#[test]
fn a_page_from_another_offset_is_reported_and_not_cached() {
    let nvd = Mock::start(cves(2));
    let mut server = Setup::new(&nvd.url).start();
    let cursor =
        server.call(SEARCH, json!({"pageSize": 1})).ok()["pagination"]["nextCursor"].clone();
    let first_again =
        json!({"startIndex": 0, "totalResults": 2, "vulnerabilities": [{"cve": cve(1)}]});
    nvd.fail_next([Fault::status(200, &first_again.to_string())]);
    let mut second = || {
        server
            .call(SEARCH, json!({"pageSize": 1, "cursor": cursor}))
            .ok()
    };
    assert_mentions(&second()["meta"]["warnings"], "another offset");
    assert_eq!(second()["items"][0]["id"], id(2));
}
