//! What receivers are told, and how they are set. Each run here delivers its own messages.

use super::*;

#[test]
fn each_run_sends_one_digest_of_what_is_news_at_the_receiver_s_priority() {
    let setup = shop();
    let [all, pressing] = [Receiver::start(), Receiver::start()];
    setup.notify(&all, &[]);
    setup.notify(&pressing, &["--min-priority=HIGH"]);
    let unrated = with(
        &advisory("GHSA-calm", "npm", "calm", "0.."),
        json!({"aliases": [id(2)]}),
    );
    let changed = |advisory: Value| {
        import(
            &setup,
            0,
            "one.json",
            modified_at(advisory, hours_ago(0)).to_string(),
        )
    };
    let run = || {
        let counts = [&all, &pressing].map(|receiver| receiver.taken().len());
        setup.say(0, "profile run");
        [(&all, counts[0]), (&pressing, counts[1])].map(|(receiver, count)| {
            Vec::from_iter(
                receiver.taken()[count..]
                    .iter()
                    .map(|message| message.notices().join(", ")),
            )
        })
    };
    let first = "new_finding CVE-2024-0001, new_finding GHSA-minor";
    assert_eq!(
        run(),
        [
            [format!("{first}, new_finding GHSA-major")],
            [first.to_owned()]
        ]
    );
    assert!(run().concat().is_empty());

    changed(unrated.clone());
    assert_eq!(run(), [vec!["new_finding CVE-2024-0002"], vec![]]);
    changed(rated(unrated.clone(), "CRITICAL"));
    assert_eq!(run(), [vec![], vec!["priority_raised CVE-2024-0002"]]);
    changed(with(
        &rated(unrated, "CRITICAL"),
        json!({"affected": advisory("", "npm", "calm", "0..1.0.1")["affected"]}),
    ));
    assert_eq!(run(), [["fix_available CVE-2024-0002"]; 2]);
    // CISA's date for it has passed long ago.
    import(
        &setup,
        0,
        "kev.json",
        kev_catalog(hours_ago(0), &[id(1), id(2)]),
    );
    assert_eq!(
        run(),
        [["entered_kev CVE-2024-0002, overdue CVE-2024-0002"]; 2]
    );
}

#[test]
fn messages_wait_for_a_dead_receiver_in_order_and_a_rejected_one_blocks_no_other() {
    let setup = shop();
    let receiver = Receiver::start();
    setup.notify(&receiver, &[]);
    let run_with = |status: u16, advisory_id: &str| {
        receiver.answer_with(status);
        import(
            &setup,
            0,
            "one.json",
            advisory(advisory_id, "npm", "calm", "0..").to_string(),
        );
        setup.say(0, "profile run")
    };
    let mut printed = run_with(400, "A-1") + &run_with(500, "A-2") + &run_with(302, "A-3");
    printed += &setup.say(0, "profile notify shop");
    assert_mentions(&printed, "3        answered with the status 302");
    assert!(!printed.contains("hush"), "{printed}");
    assert_eq!(
        setup.ask("portfolio_summary")["undelivered_notifications"],
        3
    );

    run_with(204, "A-4");
    let run_ids = Vec::from_iter(
        receiver
            .taken()
            .iter()
            .map(|message| message.json()["data"]["run_id"].clone()),
    );
    assert_eq!(run_ids, ["run-2", "run-3", "run-4", "run-1"]);
    assert_eq!(
        setup.ask("portfolio_summary")["undelivered_notifications"],
        0
    );
}

#[test]
fn a_test_is_sent_at_once_in_the_receiver_s_format_and_a_receiver_keeps_its_secret() {
    let setup = shop();
    let receiver = Receiver::start();
    let secret = setup.notify(&receiver, &["--test"]);
    assert_eq!(receiver.taken()[0].json()["type"], "portfolio.test");
    for (format, pointer) in [
        ("slack", "/blocks/1/text/text"),
        ("teams", "/attachments/0/content/body/1/inlines/0/text"),
    ] {
        assert_eq!(
            setup.notify(&receiver, &["--format", format, "--test"]),
            secret
        );
        let message = receiver.taken().pop().unwrap();
        assert!(message.is_signed_with(&secret));
        assert_mentions(message.json().pointer(pointer).unwrap(), "This is a test.");
    }
    receiver.answer_with(404);
    assert_mentions(
        setup.say(1, "profile notify shop --test"),
        "answered with the status 404",
    );

    assert!(
        !setup
            .say(2, "profile notify shop http://chat.example/hush")
            .contains("hush")
    );
    assert_mentions(
        setup.say(1, "profile notify shop https://chat.example/hush --test"),
        "not called offline",
    );
    setup.say(0, "profile notify shop https://chat.example --remove");
    setup.say(0, &format!("profile notify shop {} --remove", receiver.url));
    assert_mentions(
        setup.say(1, "profile notify shop --test"),
        "has no receivers",
    );
}
