//! Targets that cannot be checked.

use crate::support::{web::reply, *};

#[test]
fn a_server_that_hangs_floods_or_dies_gives_exit_2_and_leaves_no_process() {
    for (act, timeout, cause) in [
        ("hang", "1000", "did not answer within 1000 ms"),
        ("chatter", "60000", "floods"),
        ("ramble", "60000", "floods"),
        ("die", "60000", "out of coffee"),
    ] {
        for on in ["initialize", "tools/list", "malformed JSON"] {
            let home = Home::with(json!({"on": on, "act": act}));
            let ran = home.verify(2, &[&stdio(), "--timeout", timeout]);
            assert_mentions(ran.stderr, cause);
            assert_eq!(
                (
                    ran.stdout.as_str(),
                    home.files_in(".mcp-verify/history").len()
                ),
                ("", 0)
            );
            home.assert_no_process_is_left();
        }
    }
}

#[test]
#[cfg(unix)]
fn an_interrupted_run_leaves_no_process() {
    let home = Home::with(json!({"on": "initialize", "act": "hang"}));
    let mut run = Running(
        home.verifier(&[&stdio(), "--timeout=60000"])
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap(),
    );
    while !home.path("received.log").exists() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    nix::sys::signal::kill(
        nix::unistd::Pid::from_raw(run.0.id() as i32),
        nix::sys::signal::SIGTERM,
    )
    .unwrap();
    assert_eq!(run.0.wait().unwrap().code(), Some(2));
    home.assert_no_process_is_left();
}

#[test]
fn a_url_that_is_no_working_server_gives_exit_2_and_the_cause() {
    let mute = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for (url, timeout, cause) in [
        (
            format!("http://{}", mute.local_addr().unwrap()),
            "300",
            "did not answer",
        ),
        (
            "http://127.0.0.1:1".to_owned(),
            "60000",
            "cannot be reached",
        ),
        (
            Web::start(|_| reply(404, json!({"detail": "Not found"}))).url,
            "60000",
            "HTTP 404",
        ),
        (
            Web::start(|_| reply(200, "<html>")).url,
            "60000",
            "without a JSON-RPC reply",
        ),
        (
            Web::start(|_| reply(200, " ".repeat(17 << 20))).url,
            "60000",
            "floods",
        ),
        ("localhost".to_owned(), "1", "stdio://COMMAND"),
        (
            "stdio://no-such-program".to_owned(),
            "1",
            "cannot be started",
        ),
        ("stdio://./missing.js".to_owned(), "1", "There is no file"),
    ] {
        assert_mentions(
            Home::clean()
                .verify(2, &[&url, "--timeout", timeout])
                .stderr,
            cause,
        );
    }
}
