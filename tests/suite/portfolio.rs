//! Profiles, runs and the plan, over MCP and REST.

mod history;
mod runs;
mod size;
mod story;
mod team;

use serde_json::{Value, json};

use crate::support::*;

/// `exploited` is in KEV. `split` needs a major version for one of its two flaws.
fn advisories() -> Vec<Value> {
    vec![
        with(
            &rated(advisory("GHSA-kev", "npm", "exploited", "0..1.0.1"), "LOW"),
            json!({"aliases": [id(1)]}),
        ),
        rated(
            advisory("GHSA-minor", "npm", "split", "0..1.4.0"),
            "CRITICAL",
        ),
        rated(advisory("GHSA-major", "npm", "split", "0..2.0.0"), "HIGH"),
        rated(advisory("GHSA-unused", "npm", "unused", "0..2.0.0"), "HIGH"),
    ]
}

/// The profile `shop`, with the services `web` and `api`.
fn shop() -> Setup {
    let setup = Setup::offline().set("USER", "tester");
    import(&setup, 0, "kev.json", kev_catalog(hours_ago(1), &[id(1)]));
    setup.load(&advisories());
    setup.write(
        "web/package-lock.json",
        npm_lock(&["exploited@1.0.0", "split@1.0.0", "calm@1.0.0"]),
    );
    setup.write("api/package-lock.json", npm_lock(&["split@1.0.0"]));
    setup.run_to(
        0,
        &["profile", "add", "shop", "web=web/package-lock.json", "api"],
    );
    setup
}

impl Server {
    #[track_caller]
    fn ask(&mut self, tool: &str, arguments: Value) -> Value {
        self.call(tool, arguments).ok()
    }

    /// Starts a run, and gives it once it has ended.
    fn scan(&mut self) -> Value {
        let run = json!({"run_id": self.ask("start_run", json!({}))["run_id"]});
        wait_until("the run's end", || {
            self.ask("get_run", run.clone())["status"] != "running"
        });
        self.ask("get_run", run)
    }

    fn changes(&mut self) -> Vec<String> {
        rows(
            &self.ask("portfolio_changes", json!({}))["changes"],
            &["change", "cause", "id", "services"],
        )
    }
}
