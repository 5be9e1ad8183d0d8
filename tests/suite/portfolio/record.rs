//! The record of decisions, accepted risks, and the commands that show and add to them.

use super::*;

fn scanned_shop() -> Setup {
    let setup = shop();
    setup.say(0, "profile run");
    setup
}

#[test]
fn every_decision_stays_on_record_with_who_when_and_why() {
    let setup = scanned_shop();
    assert_mentions(
        setup.say(0, "profile decide 2 1 --note =HYPERLINK(1)"),
        "Upgrade split to 1.4.0",
    );
    setup.say(0, "profile decide split accept --until 2099-03-01");
    assert_mentions(
        setup.say(0, "profile decide split accept"),
        "on record already",
    );
    setup.say(0, "profile decide split withdraw --note Reachable");
    assert_mentions(
        setup.say(1, "profile decide split withdraw --note Again"),
        "nothing to withdraw",
    );
    setup.say(0, "profile mark 1 in_progress");
    assert_eq!(
        setup.csv(
            "decisions.csv",
            &["by", "package", "recorded", "outcome", "until", "note"]
        ),
        [
            "local:tester|split|stay_on_line|replaced||'=HYPERLINK(1)",
            "local:tester|split|accept|replaced|2099-03-01T23:59:59.999Z|",
            "local:tester|split|withdrawn|current||Reachable",
            "local:tester|exploited|in_progress|current||",
        ]
    );
    assert_eq!(setup.ask("list_decisions")["total"], 4);
    assert_eq!(
        column(list(&setup.ask("get_step --rank 2")["history"]), "value"),
        ["withdrawn", "accept", "stay_on_line"]
    );
}

#[test]
fn an_acceptance_has_an_end_and_one_of_a_finding_in_kev_a_reason() {
    let setup = scanned_shop();
    for (code, words, cause) in [
        (
            1,
            "exploited accept",
            "Attackers are known to use CVE-2024-0001",
        ),
        (1, "split accept --until 2020-01-01", "has passed already"),
        (2, "split accept --until never", "cannot be without an end"),
        (
            1,
            "split 1 --until 30d",
            "Only the acceptance of a risk has an end",
        ),
        (1, "spilt accept", "Did you mean split?"),
    ] {
        assert_mentions(setup.say(code, &format!("profile decide {words}")), cause);
    }
    assert_eq!(setup.ask("list_decisions")["total"], 0);
    let decision = &setup.ask("record_decision --run_id 1 --rank 1 --accept --note Sandboxed")["step"]
        ["decision"];
    assert_eq!(
        text(&decision["until"])[..10],
        day_after(&decision["at"], 90)
    );
}

#[test]
fn an_accepted_risk_is_in_every_artifact_at_once_and_stays_in_the_totals() {
    let setup = scanned_shop();
    setup.say(
        0,
        "profile decide exploited accept --until 2099-03-01 --note <Sandboxed>",
    );
    let artifact = |name: &str| setup.json(&["profile", "artifact", name]);
    let findings = artifact("findings.json");
    assert_eq!(
        (
            &findings["totals"]["findings"],
            &findings["plan"][0]["open"]
        ),
        (&json!(5), &json!(false))
    );
    assert_eq!(
        rows(
            &json!([findings["findings"][0]["accepted"]]),
            &["by", "reason"]
        ),
        ["local:tester <Sandboxed>"]
    );
    assert_eq!(findings["findings"][1]["accepted"], Value::Null);
    let sentence = "until 2099-03-02. Accepted by local:tester: <Sandboxed>";
    assert_mentions(
        &artifact("findings.sarif")["runs"][0]["results"][0]["suppressions"],
        sentence,
    );
    let statements = artifact("vex.cdx.json")["vulnerabilities"].take();
    let analysis = &list(&statements)
        .iter()
        .find(|each| each["id"] == id(1))
        .unwrap()["analysis"];
    assert_eq!(analysis["state"], "exploitable");
    assert_mentions(&analysis["detail"], sentence);
    assert_eq!(
        setup.csv(
            "findings.csv",
            &["status", "service", "overdue", "accepted_until"]
        )[..2],
        [
            "accepted|web|false|2099-03-01T23:59:59.999Z",
            "open|web|false|"
        ]
    );
    let page = setup.say(0, "profile artifact report.html");
    assert_mentions(
        page.split_once("Accepted risks").unwrap().1,
        "&lt;Sandboxed&gt;",
    );
}

#[test]
fn the_gate_passes_only_what_was_accepted_for_that_service() {
    let setup = scanned_shop();
    let gate = |code: i32, words: &str| {
        setup.say(code, &format!("scan --fail-on high --profile shop {words}"))
    };
    gate(1, "api");
    setup.say(0, "profile decide split accept");
    gate(0, "api");
    setup.say(1, "scan --fail-on high api");

    setup.write("job/package-lock.json", npm_lock(&["split@1.0.0"]));
    setup.say(0, "profile add shop job");
    gate(1, "job --service job");
    setup.say(0, "profile run");
    gate(1, "job --service job");
    gate(1, "job");
    gate(0, "api --service API");
    assert_mentions(gate(1, "api --service apy"), "Nothing was checked");

    // The pipeline's data may be newer than the profile's last run.
    let in_kev = with(
        &rated(advisory("GHSA-major", "npm", "split", "0..2.0.0"), "HIGH"),
        json!({"aliases": [id(1)]}),
    );
    setup.say(0, "profile decide split accept");
    import(
        &setup,
        0,
        "one.json",
        rated(advisory("GHSA-new", "npm", "split", "0..2.0.0"), "HIGH").to_string(),
    );
    assert_mentions(gate(1, "job"), "at or above high: 1");
    import(
        &setup,
        0,
        "one.json",
        modified_at(in_kev, hours_ago(0)).to_string(),
    );
    assert_mentions(gate(1, "job"), "at or above high: 2");
    assert_mentions(
        gate(1, "job --url http://127.0.0.1:1"),
        "the accepted risks of shop cannot be had",
    );
}

#[test]
fn a_merged_step_that_is_still_found_reads_as_merged_nowhere() {
    let setup = scanned_shop();
    assert_mentions(
        setup.say(0, "profile mark exploited merged"),
        "no run has confirmed",
    );
    setup.say(0, "profile run");
    assert_eq!(setup.ask("portfolio_summary")["plan"]["merged"], 0);
    for step in [
        setup.ask("portfolio_start_here")["steps"][0].take(),
        setup.ask("list_recorded_steps")["steps"][0].take(),
        setup.json(&["profile", "artifact", "findings.json"])["plan"][0].take(),
    ] {
        assert_eq!(step["status"]["value"], "still_found");
    }
    assert_eq!(
        setup.csv("decisions.csv", &["recorded", "outcome"]),
        ["merged|still_found"]
    );
    for command in ["profile artifact report.html", "profile plan"] {
        let printed = setup.say(0, command);
        assert!(
            printed.contains("Still found") && !printed.contains("merged"),
            "{printed}"
        );
    }
}

#[test]
fn the_plan_and_the_changes_are_tables_that_say_what_was_not_checked() {
    let setup = scanned_shop();
    setup.write(
        "api/package-lock.json",
        npm_lock(&["split@1.4.0", "loose@latest"]),
    );
    setup.say(0, "profile set shop api --owner payments");
    setup.say(0, "profile run");
    let words_of = |printed: &str| {
        Vec::from_iter(
            printed
                .lines()
                .map(|line| Vec::from_iter(line.split_whitespace()).join(" ")),
        )
    };
    let plan = setup.say(0, "profile plan shop");
    let first_seen = &setup.ask("portfolio_advisories")["findings"][1]["first_seen"];
    assert_eq!(
        words_of(&plan)[..5],
        [
            "run-2 of shop has 2 steps: 2 open, 1 overdue.",
            "",
            "Step Priority Due Owners What to do",
            "1 urgent 2024-04-22 overdue Upgrade exploited to 1.0.1",
            &format!(
                "2 high {} payments Upgrade split to 2.0.0",
                day_after(first_seen, 30)
            ),
        ]
    );
    assert_mentions(&plan, "2. Take the major version: 2.0.0.");
    let changes = setup.say(0, "profile changes");
    assert_eq!(
        words_of(&changes)[3],
        "gone inventory_changed GHSA-minor critical split 1.0.0 api"
    );
    for printed in [plan, changes] {
        assert_mentions(printed, "1 not checked");
    }
}

#[test]
fn a_number_that_the_watch_has_given_to_another_step_is_refused() {
    let setup = scanned_shop();
    setup.write("web/package-lock.json", npm_lock(&["calm@1.0.0"]));
    let setup = setup.set("WATCH_INTERVAL_MS", "20");
    let _team = setup.serve(&[]);
    wait_until("the watch's run", || {
        setup.ask("get_latest_run")["run_id"] == "run-2"
    });
    assert_mentions(
        setup.say(1, "profile decide 1 accept"),
        "is for split in run-2, but was for exploited in run-1",
    );
    setup.say(0, "profile decide 1 accept --run run-2");
}

#[cfg(unix)]
#[test]
fn without_a_variable_for_the_user_the_record_has_the_accounts_name() {
    let setup = scanned_shop().set("USER", "");
    setup.say(0, "profile mark 1 skipped");
    let account = std::process::Command::new("id").arg("-un").output();
    let account = String::from_utf8(account.unwrap().stdout).unwrap();
    // An account of a container may have no name.
    let account = match account.trim() {
        number if number.parse::<u32>().is_ok() => "unknown",
        name => name,
    };
    assert_eq!(
        setup.csv("decisions.csv", &["by"]),
        [format!("local:{account}")]
    );
}
