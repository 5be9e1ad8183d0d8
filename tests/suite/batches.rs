//! JSON-RPC batches on stdio.

use serde_json::{Value, json};

use crate::support::*;

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

pub fn ping(id: impl Into<Value>) -> Value {
    request(id, "ping", json!({}))
}

pub fn lookup(request_id: &str, number: usize) -> Value {
    request(
        request_id,
        "tools/call",
        json!({"name": "nvd_get_cve_summary", "arguments": {"cveId": id(number)}}),
    )
}

pub fn cancellation(id: &str) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
}

fn hello(version: &str) -> Value {
    let client = json!({"name": "suite", "version": "1"});
    request(
        "hello",
        "initialize",
        json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client}),
    )
}

/// Each reply as its id and its error's code, sorted, as a batch's replies may come in any order.
pub fn outcomes(replies: &Value) -> Vec<String> {
    let outcome = |reply: &Value| {
        assert_eq!(reply["jsonrpc"], "2.0");
        let code = reply
            .get("error")
            .map_or("ok".to_owned(), |error| error["code"].to_string());
        format!("{} {code}", reply["id"].to_string().trim_matches('"'))
    };
    let mut outcomes: Vec<_> = list(replies).iter().map(outcome).collect();
    outcomes.sort();
    outcomes
}

/// A batch with every kind of member, and the outcomes that JSON-RPC and MCP give them.
pub fn mixed_batch() -> (Value, [&'static str; 11]) {
    let newest = json!({"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}});
    let batch = json!([
        lookup("call", 1),
        request("list", "tools/list", json!({})),
        {"jsonrpc": "2.0", "method": "notifications/initialized"},
        {"jsonrpc": "2.0", "id": "response", "result": {}},
        1,
        [ping("nested")],
        request("method", "no/such", json!({})),
        request("params", "tools/call", json!({})),
        {"jsonrpc": "1.0", "id": "old", "method": "ping"},
        hello("2025-03-26"),
        request("newest", "tools/list", newest),
        ping("twice"),
        ping("twice"),
        lookup("cancelled", 2),
        cancellation("cancelled"),
    ]);
    let expected = [
        "call ok",
        "hello -32600",
        "list ok",
        "method -32601",
        "newest -32600",
        "null -32600",
        "null -32600",
        "old -32600",
        "params -32602",
        "twice -32600",
        "twice ok",
    ];
    (batch, expected)
}

fn started(nvd: &Mock) -> Server {
    let mut server = Setup::new(&nvd.url).spawn();
    server.initialize("2025-03-26");
    server
}

fn exchange(server: &mut Server, line: &Value) -> Value {
    server.write_line(line.to_string());
    server.read_line()
}

#[test]
fn a_batch_gets_one_array_with_a_reply_for_each_request_and_each_invalid_member() {
    let nvd = Mock::start(cves(2));
    let mut server = started(&nvd);
    let (batch, expected) = mixed_batch();
    // The second time, the ids are free again and the lookup is cached.
    for _ in 0..2 {
        let replies = exchange(&mut server, &batch);
        assert_eq!(outcomes(&replies), expected);
        let call = list(&replies)
            .iter()
            .find(|reply| reply["id"] == "call")
            .unwrap();
        assert_eq!(call["result"]["structuredContent"]["data"]["id"], id(1));
    }
    assert_eq!(nvd.seen()[0].parameters()["cveIds"], id(1));
    assert_eq!(server.stop(), [] as [String; 0]);
}

#[test]
fn an_empty_or_oversized_batch_gets_one_error_and_notifications_get_nothing() {
    let mut server = started(&Mock::start(Vec::new()));
    let pings = |count: u64| Value::from_iter((0..count).map(ping));
    assert_eq!(list(&exchange(&mut server, &pings(100))).len(), 100);
    for (count, cause) in [(0, "empty"), (101, "the limit is 100")] {
        let reply = exchange(&mut server, &pings(count));
        assert_eq!(
            (&reply["error"]["code"], &reply["id"]),
            (&json!(-32600), &Value::Null)
        );
        assert_mentions(&reply, cause);
    }
    server.write_line(
        json!([{"jsonrpc": "2.0", "method": "notifications/initialized"}, cancellation("x")])
            .to_string(),
    );
    assert_eq!(server.stop(), [] as [String; 0]);
}

#[test]
fn only_the_version_that_was_agreed_on_decides_even_if_the_client_does_not_wait_for_it() {
    let setup = Setup::new("http://127.0.0.1:1");
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let mut server = setup.spawn();
        assert_eq!(
            exchange(&mut server, &json!([hello(version)]))["error"]["code"],
            -32600
        );
        server.write_line(format!("{}\n{}", hello(version), json!([ping(1)])));
        server.close_input();
        assert_eq!(server.read()["result"]["protocolVersion"], version);
        let reply = server.read_line();
        match version {
            "2025-03-26" => assert_eq!(outcomes(&reply), ["1 ok"]),
            _ => assert_eq!(reply["error"]["code"], -32600),
        }
    }
}

#[test]
fn a_waiting_batch_holds_up_nothing_keeps_its_ids_and_is_answered_without_a_cancelled_member() {
    let nvd = Mock::start(cves(1));
    nvd.fail_next([Fault::Hold]);
    let mut server = started(&nvd);
    server.write_line(json!([lookup("slow", 1), ping("quick")]).to_string());
    nvd.wait_for(1);
    let second = json!([ping("slow"), ping("quick"), ping("other")]);
    assert_eq!(
        outcomes(&exchange(&mut server, &second)),
        ["other ok", "quick -32600", "slow -32600"]
    );
    assert_eq!(
        outcomes(&exchange(&mut server, &cancellation("slow"))),
        ["quick ok"]
    );
    nvd.release();
    assert_eq!(server.stop(), [] as [String; 0]);
}
