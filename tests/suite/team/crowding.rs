//! More connections than the server has room for. No timeout frees any of them in these tests.

use super::*;

fn with_two_places() -> (Mock, Setup, Team, String) {
    team_with(
        |setup| {
            setup
                .set("HTTP_MAX_CONNECTIONS", "2")
                .set("HTTP_READ_TIMEOUT_MS", "600000")
        },
        &[],
    )
}

fn health() -> Ask {
    Ask::new("GET /healthz")
}

#[test]
fn connections_without_a_whole_request_keep_out_no_whole_request_and_end_no_running_one() {
    let (nvd, _setup, team, key) = with_two_places();
    nvd.fail_next([Fault::Hold]);
    let mut running = team.connect().begin(&summary(1).key(&key));
    nvd.wait_for(1);
    let status = Ask::rest("nvd_status", &json!({})).key(&key);
    let half_a_body = status
        .clone()
        .header("Content-Length", "500")
        .bytes("localhost");
    let answered_and_idle = health().bytes("localhost");
    for sent in [
        b"".as_slice(),
        b"POST /v1/mcp HTTP/1.1\r\nHost: local",
        &half_a_body,
        &answered_and_idle,
    ] {
        let mut crowd = Vec::new();
        for _ in 0..100 {
            let mut connection = team.connect();
            connection.write(sent);
            crowd.push(connection);
        }
        team.send(health()).json(200);
        team.send(status.clone()).json(200);
        crowd.swap_remove(0).wait_for_close();
    }
    nvd.release();
    running.read().json(200);
}

#[test]
fn a_request_over_the_limit_is_told_so_while_health_is_answered() {
    let (nvd, _setup, team, key) = with_two_places();
    nvd.fail_always(Fault::Hold);
    let mut running = Vec::new();
    for (count, word) in [(1, "one"), (2, "two")] {
        running.push(team.connect().begin(&search(word).key(&key)));
        nvd.wait_for(count);
    }
    assert_mentions(
        team.send(summary(1).key(&key))
            .error(503, "SERVER_UNAVAILABLE"),
        "HTTP_MAX_CONNECTIONS",
    );
    team.send(health()).json(200);
    nvd.release();
    for connection in &mut running {
        connection.read().json(200);
    }
    wait_until("a free place", || {
        team.send(summary(1).key(&key)).status == 200
    });
}
