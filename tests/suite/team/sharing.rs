//! One key cannot use up NVD's allowance for the others.

use super::*;

/// The real allowance of 5.
fn two_keys(time_limit: &str) -> (Mock, Setup, Team, [String; 2]) {
    let (nvd, setup, team, greedy) = team_with(
        |setup| {
            setup
                .unset("NVD_MIN_INTERVAL_MS")
                .set("MCP_TOOL_TIMEOUT_MS", time_limit)
        },
        &[],
    );
    let other = setup.key("other", &[]);
    (nvd, setup, team, [greedy, other])
}

#[test]
fn a_key_gets_half_of_the_allowance_unless_it_is_the_only_one() {
    for (has_company, allowed) in [(true, 3), (false, 5)] {
        let (nvd, setup, team, [greedy, _]) = two_keys("10000");
        if !has_company {
            setup.run_to(0, &["keys", "revoke", "other"]);
        }
        let answers: Vec<_> = (0..8)
            .map(|word| team.send(search(word).key(&greedy)))
            .collect();
        assert_eq!(
            (
                answers.iter().filter(|answer| answer.status == 200).count(),
                nvd.count()
            ),
            (allowed, allowed)
        );
        assert_eq!(
            text(&answers[7].error(429, "UPSTREAM_RATE_LIMITED")["message"])
                .contains("This key's half"),
            has_company
        );
    }
}

#[test]
fn another_key_does_not_wait_behind_a_queue_even_for_the_same_question() {
    let (nvd, setup, team, [greedy, other]) = two_keys("100000");
    ["aa", "bb", "cc"]
        .into_iter()
        .for_each(|word| _ = team.send(search(word).key(&greedy)).json(200));
    let _queued = [summary(1), search("same"), search("more")]
        .map(|request| team.connect().begin(&request.key(&greedy)));
    team.send(search("aa").key(&greedy)).json(200);
    activity(&setup, "first", 4);
    assert_eq!(
        team.send(summary(1).key(&other)).json(200)["data"]["id"],
        id(1)
    );
    team.send(search("same").key(&other)).json(200);
    activity(&setup, "other", 2);
    assert_eq!(
        (nvd.count(), activity(&setup, "first", 4).len()),
        (5, 4),
        "the queued calls are still waiting"
    );
}

#[test]
fn keys_take_turns_in_the_queue() {
    let (nvd, setup, team, greedy) = team();
    let other = setup.key("other", &[]);
    nvd.fail_next([Fault::Hold]);
    let mut waiting: Vec<_> = (0..10)
        .map(|word| team.connect().begin(&search(word).key(&greedy)))
        .collect();
    nvd.wait_for(1);
    waiting.push(team.connect().begin(&search("other").key(&other)));
    team.rest(&other, "nvd_status", &json!({}));
    activity(&setup, "other", 1);
    nvd.release();
    waiting
        .iter_mut()
        .for_each(|connection| _ = connection.read().json(200));
    assert!(
        nvd.seen()
            .iter()
            .position(|seen| seen.target.contains("=other"))
            .unwrap()
            <= 2
    );
}
