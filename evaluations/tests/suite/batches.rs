//! JSON-RPC batches, which only protocol 2025-03-26 has.

use crate::support::*;

#[test]
fn a_server_may_send_a_batch_under_the_one_version_that_has_them() {
    let flaw = json!({"on": ["tools/list", "ping"], "batched": true});
    let web = Web::mcp(flaw.clone());
    for target in [&stdio(), &web.url] {
        let report =
            Home::with(flaw.clone()).report(&[target, "--strict", "--protocol-version=2025-03-26"]);
        assert_eq!(report["conformance"]["violations"], json!([]));
    }
    let notice = json!([{"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}]);
    let report =
        Home::with(json!({"on": "tools/list", "before": notice})).report(&[&stdio(), ONE_VERSION]);
    assert_eq!(
        each(&report["conformance"]["violations"], "checkId"),
        ["stdout-noise"]
    );
}

#[test]
fn no_batch_is_sent_so_neither_taking_nor_refusing_one_is_a_fault() {
    let home = Home::clean();
    assert_eq!(
        home.report(&[&stdio(), "--strict"])["conformance"]["score"],
        100
    );
    let received = home.read("received.log");
    assert_mentions(&received, "2025-03-26");
    assert!(
        received.lines().all(|line| line.starts_with('{')),
        "{received}"
    );
}
