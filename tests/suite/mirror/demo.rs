//! `--demo`.

use super::*;

#[test]
fn every_tool_answers_from_the_sample_says_so_and_touches_nothing() {
    let nvd = Mock::start(cves(1));
    let setup = Setup::new(&nvd.url);
    let mut server = setup.start_with("--demo");
    let log4shell = json!({"cveId": "CVE-2021-44228"});
    let calls = [
        ("nvd_get_cve", log4shell.clone(), "\"score\":10.0"),
        (
            "nvd_get_cve_summary",
            log4shell.clone(),
            "\"kevDueDate\":\"2021-12-24\"",
        ),
        (
            "nvd_get_cves",
            json!({"cveIds": ["CVE-2014-0160"]}),
            "Heartbleed",
        ),
        (
            "nvd_search_cves",
            json!({"cpeName": "cpe:2.3:a:openssl:openssl:1.0.1f"}),
            "CVE-2014-0160",
        ),
        (
            "nvd_get_cve_history",
            log4shell.clone(),
            "CVE CISA KEV Update",
        ),
        ("nvd_get_recent_cves", json!({}), "CVE-2026-76884"),
        ("nvd_get_modified_cves", json!({}), "CVE-2026-76884"),
        (
            "nvd_search_cpes",
            json!({"keyword": "log4j"}),
            "log4j:2.14.1",
        ),
        (
            "nvd_get_cpe",
            json!({"cpeName": "cpe:2.3:a:igor_sysoev:nginx:1.18.0"}),
            "f5:nginx",
        ),
        ("nvd_search_cpe_matches", log4shell, "log4j:2.14.1"),
        ("nvd_status", json!({}), "\"mode\":\"demo\""),
        (
            "nvd_check_product",
            json!({"product": "log4j", "version": "2.14.1"}),
            "\"upgradeTo\":\"2.17.1\"",
        ),
        (
            "nvd_triage_cves",
            json!({"text": "cve-2014-0160"}),
            "urgent",
        ),
        (
            "nvd_count_cves",
            json!({"groupBy": "vendor"}),
            "{\"key\":\"apache\",\"count\":5}",
        ),
        (
            "nvd_check_stack",
            json!({"text": "nginx 1.18.0 and log4j 2.14.1"}),
            "\"date\":\"2021-04-20\"",
        ),
        (
            "nvd_get_advisory",
            json!({"id": "GHSA-jfh8-c2jp-5v3q"}),
            "exploit-db.com/exploits/50592",
        ),
    ];
    let listed = column(
        list(&server.request("tools/list", json!({}))["result"]["tools"]),
        "name",
    );
    assert_eq!(listed, calls.each_ref().map(|(tool, ..)| *tool));
    for (tool, arguments, expected) in calls {
        let answer = server.call(tool, arguments).ok();
        assert_mentions(&answer, expected);
        assert_mentions(&answer["meta"]["warnings"], "sample data");
    }
    assert_mentions(
        &server.summary(&id(1)).error("NOT_AVAILABLE_OFFLINE")["message"],
        "sample data",
    );
    server.stop();
    setup.run_to(2, &["--demo", "sync"]);
    assert_eq!(
        (
            nvd.count(),
            fs::read_dir(setup.folder.path()).unwrap().count()
        ),
        (0, 0)
    );
}

#[test]
fn a_cursor_of_the_demo_passes_from_one_process_to_the_next() {
    let setup = Setup::new(NOWHERE);
    let call = |more: &[&str]| -> Value {
        let arguments = [
            &["call", "nvd_search_cves", "--demo", "--pageSize", "1"],
            more,
        ]
        .concat();
        serde_json::from_slice(&setup.run(&arguments).stdout).unwrap()
    };
    assert_eq!(
        call(&["--cursor", text(&call(&[])["pagination"]["nextCursor"])])["items"][0]["id"],
        "CVE-2014-6271"
    );
}
