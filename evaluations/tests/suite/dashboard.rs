//! The dashboard.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use crate::support::*;

fn with_history() -> Home {
    let run = |(day, target, score, high): (u8, &str, f64, u8)| {
        let run = json!({
            "timestamp": format!("2026-12-0{day}T10:00:00.000Z"), "target": target, "conformanceScore": score,
            "securityFindingsCount": high + 1, "severities": {"high": high, "low": 1}, "findings": [MARKUP],
            "breakdown": {"tools": score - 20.0}, "toolVersion": "0.1.0", "specVersion": "2025-11-25",
        });
        format!("{run}\n")
    };
    let runs = [
        (1, MARKUP, 100.0, 0),
        (2, MARKUP, 95.0, 1),
        (3, MARKUP, 89.5, 3),
        (4, "stdio://other", 70.0, 0),
    ];
    let home = Home::clean();
    home.write(
        ".mcp-verify/history/runs.jsonl",
        String::from_iter(runs.map(run)),
    );
    home
}

#[test]
fn it_answers_only_under_its_own_name_and_forbids_other_sources() {
    let home = with_history();
    let (_dashboard, url) = home.dashboard();
    let get = |host: &str, path: &str| {
        let (mut stream, mut response) = (
            TcpStream::connect(url.replace("http://localhost", "127.0.0.1")).unwrap(),
            String::new(),
        );
        write!(
            stream,
            "GET {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n"
        )
        .unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    };
    ["default-src 'self'", "stdio://other", "&lt;img"]
        .iter()
        .for_each(|part| assert_mentions(get("localhost", "/"), part));
    assert_mentions(get("a.invalid", "/"), "403");
    assert_mentions(get("localhost", "/server?target=none"), "404");
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn in_chromium_it_sorts_draws_and_keeps_text_as_text() {
    let home = with_history();
    let (_dashboard, url) = home.dashboard();
    let mut browser = home.command("node");
    ran(
        0,
        browser
            .args([
                &in_checkout("tests/interop/dashboard.test.mjs"),
                &url,
                MARKUP,
            ])
            .envs(std::env::var("CHROMIUM").map(|path| ("CHROMIUM", path))),
    );
}
