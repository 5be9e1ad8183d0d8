//! A check that was not made does not count as passed.

use crate::support::*;

#[test]
fn tools_that_could_not_be_listed_fail_the_run_unless_that_is_skipped() {
    let error = json!({"code": -32603, "message": "no"});
    let home = Home::with(json!({"on": "tools/list", "set": {"/result": null, "/error": error}}));
    assert_mentions(
        home.verify(1, &[&stdio(), ONE_VERSION]).stdout,
        "not all were checked",
    );
    home.write(
        "mcp-verify.json",
        json!({"skip": [{"checkId": "tools-list", "justification": "It needs a login"}]}),
    );
    home.verify(0, &[&stdio(), ONE_VERSION]);
}

#[test]
fn a_plugin_that_fails_or_is_not_run_fails_the_run() {
    let home = Home::clean();
    home.write(
        "mcp-verify.json",
        json!({"plugins": [{"command": ["./no-such-plugin"]}]}),
    );
    assert_mentions(
        home.verify(1, &[&stdio(), ONE_VERSION]).stderr,
        "were not run",
    );
    assert_mentions(
        home.verify(1, &[&stdio(), ONE_VERSION, "--config=mcp-verify.json"])
            .stderr,
        "checks are missing",
    );
    home.write("mcp-verify.json", json!({"plugins": []}));
    home.verify(0, &[&stdio(), ONE_VERSION]);
}
