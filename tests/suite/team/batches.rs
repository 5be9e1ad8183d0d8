//! JSON-RPC batches over HTTP.

use super::*;
use crate::batches::{cancellation, lookup, mixed_batch, outcomes, ping, request};

const VERSION: &str = "MCP-Protocol-Version";

fn posting(key: &str, batch: &Value) -> Ask {
    Ask::mcp("", Value::Null).key(key).body(batch.to_string())
}

#[test]
fn a_batch_is_answered_under_2025_03_26_which_a_request_without_the_header_is_taken_for() {
    let (_nvd, _setup, team, key) = team();
    let (batch, expected) = mixed_batch();
    let ask = posting(&key, &batch);
    for ask in [ask.clone(), ask.clone().header(VERSION, "2025-03-26")] {
        assert_eq!(outcomes(&team.send(ask).json(200)), expected);
    }
    for version in ["2024-11-05", "2025-06-18", "2025-11-25", "2026-07-28"] {
        assert_eq!(
            team.send(ask.clone().header(VERSION, version)).json(400)["error"]["code"],
            -32600
        );
    }
    let answer = team.send(posting(&key, &json!([cancellation("x")])));
    assert_eq!((answer.status, &*answer.body), (202, ""));
    for count in [0, 101] {
        let pings = Value::from_iter((0..count).map(ping));
        assert_eq!(
            team.send(posting(&key, &pings)).json(400)["error"]["code"],
            -32600
        );
    }
    team.send(posting("", &batch)).error(401, "UNAUTHORIZED");
}

#[test]
fn scopes_limits_and_activity_count_each_member() {
    let (_nvd, setup, team, _) = team();
    let key = setup.key("limited", &["--reads-per-day", "2"]);
    let run = request(
        "run",
        "tools/call",
        json!({"name": "start_run", "arguments": {}}),
    );
    let batch = json!([
        lookup("a", 1),
        lookup("b", 2),
        lookup("c", 3),
        run,
        ping("free")
    ]);
    let replies = team.send(posting(&key, &batch)).json(200);
    assert_eq!(
        outcomes(&replies),
        ["a ok", "b ok", "c ok", "free ok", "run -32602"]
    );
    assert_eq!(
        list(&replies)
            .iter()
            .filter(|reply| reply.to_string().contains("RATE_LIMITED"))
            .count(),
        1
    );
    let mut recorded = column(&activity(&setup, "limited", 4), "outcome");
    recorded.sort();
    assert_eq!(recorded, ["MISSING_SCOPE", "RATE_LIMITED", "ok", "ok"]);
}
