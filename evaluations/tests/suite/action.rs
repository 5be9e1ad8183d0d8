//! The GitHub Action, against a mock of GitHub's comments.

use std::sync::{Arc, Mutex};

use crate::{
    settings::mediocre,
    support::{web::reply, *},
};

fn github(comments: Arc<Mutex<Vec<Value>>>) -> Web {
    Web::start(move |request| {
        let (mut comments, body) = (
            comments.lock().unwrap(),
            serde_json::from_str::<Value>(request.body()).unwrap_or_default(),
        );
        let path = request
            .uri()
            .path()
            .strip_prefix("/repos/a/b/issues/")
            .unwrap_or_default();
        match (request.method().as_str(), path.split_once('/')) {
            _ if request.headers()["authorization"] != "Bearer good" => reply(403, "{}"),
            ("GET", Some(("7", "comments"))) => {
                let page: usize = request
                    .uri()
                    .query()
                    .unwrap()
                    .rsplit_once("&page=")
                    .unwrap()
                    .1
                    .parse()
                    .unwrap();
                reply(
                    200,
                    json!(comments.chunks(100).nth(page - 1).unwrap_or_default()),
                )
            }
            ("POST", Some(("7", "comments"))) => {
                let id = comments.len();
                comments.push(json!({"id": id, "body": body["body"], "user": {"type": "Bot"}}));
                reply(201, "{}")
            }
            ("PATCH", Some(("comments", id))) => {
                comments[id.parse::<usize>().unwrap()]["body"] = body["body"].clone();
                reply(200, "{}")
            }
            _ => reply(403, "{}"),
        }
    })
}

#[track_caller]
fn act(code: i32, home: &Home, github: &Web, token: &str) -> Ran {
    home.write("event.json", json!({"pull_request": {"number": 7}}));
    home.write("output", "");
    let variables = [
        ("INPUT_TARGET", &*flawed_server()),
        ("INPUT_FAIL_ON_SEVERITY", "high"),
        ("INPUT_TIMEOUT", "20000"),
        ("INPUT_CONFIG", ""),
        ("MCP_VERIFY_GITHUB_TOKEN", token),
        ("GITHUB_API_URL", &github.url),
        ("GITHUB_REPOSITORY", "a/b"),
        ("GITHUB_EVENT_PATH", "event.json"),
        ("GITHUB_OUTPUT", "output"),
    ];
    ran(code, home.verifier(&["github-action"]).envs(variables))
}

#[test]
fn one_comment_follows_the_result_even_on_a_later_page_and_beside_a_copy_of_it() {
    let chatter = (0..150).map(|id| json!({"id": id, "body": "Thanks", "user": {"type": "User"}}));
    let comments = Arc::new(Mutex::new(Vec::from_iter(chatter)));
    let (home, github) = (Home::clean(), github(comments.clone()));
    let body = |index: usize| comments.lock().unwrap()[index]["body"].clone();
    act(0, &home, &github, "good");
    assert_eq!(
        home.read("output"),
        "conformance-score=100\nsecurity-findings-count=0\npass=true\n"
    );
    let first = body(150);
    assert_mentions(&first, "PASS");
    comments.lock().unwrap()[3]["body"] = first.clone();
    home.write("flaw.json", mediocre());
    act(1, &home, &github, "good");
    assert_eq!(
        home.read("output"),
        "conformance-score=98.25\nsecurity-findings-count=1\npass=false\n"
    );
    assert_mentions(body(150), "FAIL");
    home.write("flaw.json", json!({"on": "initialize", "act": "die"}));
    act(2, &home, &github, "good");
    assert_mentions(body(150), "ERROR");
    assert_eq!(body(3), first);
    assert_eq!(comments.lock().unwrap().len(), 151);
}

#[test]
fn without_a_token_or_the_permission_the_result_stands() {
    let github = github(Arc::default());
    assert_mentions(
        act(0, &Home::clean(), &github, "").stderr,
        "there is no token",
    );
    assert_mentions(
        act(0, &Home::clean(), &github, "bad").stderr,
        "pull-requests: write",
    );
}
