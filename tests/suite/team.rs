//! `nvd-mcp serve` and `nvd-mcp keys`.

mod activity;
mod batches;
mod crowding;
mod keys;
mod operating;
mod rest;
mod scopes;
mod sharing;
mod transport;

use serde_json::{Value, json};

use crate::support::*;

/// Three CVEs, a server, and one key.
fn team_with(adjust: impl FnOnce(Setup) -> Setup, flags: &[&str]) -> (Mock, Setup, Team, String) {
    let nvd = Mock::start(cves(3));
    let setup = adjust(Setup::new(&nvd.url));
    let (key, team) = (setup.key("first", &[]), setup.serve(flags));
    (nvd, setup, team, key)
}

fn team() -> (Mock, Setup, Team, String) {
    team_with(|setup| setup, &[])
}

fn summary(number: usize) -> Ask {
    Ask::rest("nvd_get_cve_summary", &json!({"cveId": id(number)}))
}

fn search(word: impl ToString) -> Ask {
    Ask::rest("nvd_search_cves", &json!({"keyword": word.to_string()}))
}

/// Oldest first, once there are this many.
fn activity(setup: &Setup, name: &str, count: usize) -> Vec<Value> {
    let read =
        || list(&setup.json(&["keys", "activity", name, "--json", "--limit", "1000"])).to_vec();
    wait_until("the activity", || read().len() >= count);
    read().into_iter().rev().collect()
}

#[cfg(unix)]
fn terminate(team: &Team) {
    let killed = std::process::Command::new("kill")
        .arg(team.process.child.id().to_string())
        .status();
    assert!(killed.unwrap().success());
}
