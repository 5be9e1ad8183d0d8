//! Checks of distributions' packages, alone and as pasted listings.

use serde_json::{Value, json};

use crate::support::*;

const JAMMY: &str = "Ubuntu:22.04:LTS";
const TEN: &str = "1:8.9p1-3ubuntu0.10";

fn loaded() -> Setup {
    let setup = Setup::offline();
    let rated = json!({"severity": [{"type": "Ubuntu", "score": "high"}]});
    setup.load(&[
        bulletin("USN-1", &[id(1)], JAMMY, "openssh", "1:8.9p1-3ubuntu0.5"),
        with(&bulletin("USN-2", &[id(2)], JAMMY, "openssh", TEN), rated),
        bulletin(
            "USN-3",
            &[id(3)],
            "Ubuntu:Pro:22.04:LTS",
            "openssh",
            &format!("{TEN}+esm1"),
        ),
        bulletin("USN-4", &[id(4)], JAMMY, "openssl", "3.0.2-0ubuntu1.9"),
        bulletin("USN-5", &[id(5)], JAMMY, "libanvil", "2.1-1ubuntu0.2"),
    ]);
    setup
}

fn sorted_rows(items: &Value, keys: &[&str]) -> Vec<String> {
    let mut rows = rows(items, keys);
    rows.sort();
    rows
}

#[test]
fn a_platform_a_purl_or_a_banner_brings_the_distributions_verdicts() {
    let mut server = loaded().start();
    let version = "1:8.9p1-3ubuntu0.6";
    for arguments in [
        json!({"product": "openssh", "version": version, "platform": "ubuntu 22.04"}),
        json!({"product": "openssh-server", "version": "8.9p1-3ubuntu0.6", "platform": "jammy"}),
        json!({"product": "openssh", "version": version, "ecosystem": JAMMY}),
        json!({"product": format!("pkg:deb/ubuntu/ssh-tools@{version}?distro=ubuntu-22.04&upstream=openssh")}),
        json!({"product": format!("pkg:deb/ubuntu/openssh@{version}"), "platform": "Ubuntu 22.04.3 LTS"}),
        json!({"product": "SSH-2.0-OpenSSH_8.9p1 Ubuntu-3ubuntu0.6"}),
    ] {
        let answer = server.call("nvd_check_product", arguments.clone()).ok();
        assert_eq!(
            sorted_rows(
                &answer["items"],
                &["id", "fixedIn", "distributionRating", "fixNeeds"]
            ),
            [
                format!("{} {TEN} high null", id(2)),
                format!("{} {TEN}+esm1 null Ubuntu Pro", id(3))
            ],
            "{arguments}"
        );
        assert_eq!(answer["data"]["upgradeTo"], TEN);
        assert_eq!(
            answer["data"]["resolved"],
            json!([format!("{JAMMY}:openssh")])
        );
        assert_mentions(
            &answer["meta"]["warnings"],
            "Only Ubuntu Pro has the fix for 1 flaw",
        );
    }
}

#[test]
fn only_an_advisory_about_the_cve_and_the_package_clears_it() {
    let mut server = loaded().start();
    for (number, verdict) in [(1, "not_affected"), (2, "affected"), (4, "unknown")] {
        let arguments = json!({"product": "OpenSSH_8.9p1 Ubuntu-3ubuntu0.6", "cveId": id(number)});
        assert_eq!(
            server.call("nvd_check_product", arguments).ok()["items"][0]["verdict"],
            verdict
        );
    }
}

#[test]
fn without_the_distributions_word_nvds_is_given_and_stays_a_gap() {
    let setup = Setup::offline();
    for (version, platform, gap) in [
        (
            "1.18.0-6ubuntu14",
            "ubuntu 22.04",
            json!("distribution_package"),
        ),
        ("1.18.0-6ubuntu14", "ubuntu", json!("distribution_package")),
        // This is an upstream release, whatever it runs on.
        ("1.18.0", "ubuntu 22.04", json!("end_of_life")),
    ] {
        let answer = setup.json(&[
            "--demo",
            "check",
            "nginx",
            version,
            "--platform",
            platform,
            "--json",
        ]);
        assert_eq!(answer["data"]["unchecked"], gap, "{answer}");
        assert_ne!(answer["data"]["affected"], 0);
    }
    let purl = "pkg:deb/debian/anvil@1-1?distro=debian-12";
    assert_mentions(
        setup.run_to(1, &["check", purl]),
        "Debian archive is not loaded",
    );
}

const DPKG_LIST: &str = "\
me@host:~$ dpkg -l
Desired=Unknown/Install/Remove/Purge/Hold
| Status=Not/Inst/Conf-files/Unpacked/halF-conf/Half-inst/trig-aWait/Trig-pend
|/ Err?=(none)/Reinst-required (Status,Err: uppercase=bad)
||/ Name            Version             Architecture Description
+++-===============-===================-============-===========
ii  libanvil2:amd64 2.1-1ubuntu0.1      amd64        a library whose source has to be worked out
ii  libssl3:amd64   3.0.2-0ubuntu1.8    amd64        a well-known library
ii  openssl         3.0.2-0ubuntu1.8    amd64        its tool
rc  openssh-server  1:8.9p1-3           amd64        removed
ii  tongs           1-1                 all          a package that no advisory names
ii  calm            1-1                 all          Source: calm (1-1)
";

#[test]
fn a_pasted_listing_has_a_row_for_each_source_and_names_what_it_cannot_place() {
    let mut server = loaded().start();
    let answer = server
        .call(
            "nvd_check_stack",
            json!({"text": DPKG_LIST, "platform": "ubuntu 22.04"}),
        )
        .ok();
    let mut found = sorted_rows(&answer["items"], &["product", "affected", "upgradeTo"]);
    // From 2027 on, the release itself has a row.
    found.retain(|row| !row.starts_with("Ubuntu"));
    assert_eq!(
        found,
        [
            "calm 0 null",
            "libanvil 1 2.1-1ubuntu0.2",
            "openssl 1 3.0.2-0ubuntu1.9"
        ]
    );
    assert_eq!(
        rows(&answer["data"]["unchecked"], &["text", "reason"]),
        ["tongs 1-1 no_identifier"]
    );
    assert_mentions(&answer["data"]["unchecked"], "dpkg-query");

    let without_platform = server
        .call("nvd_check_stack", json!({"text": DPKG_LIST}))
        .ok();
    assert_eq!(without_platform["items"], json!([]));
    assert_eq!(
        column(list(&without_platform["data"]["unchecked"]), "reason"),
        ["distribution_package"; 5]
    );
}

#[test]
fn the_listings_of_rpm_and_apk_are_checked_at_a_terminal() {
    let setup = Setup::offline();
    setup.load(&[bulletin(
        "ALSA-1",
        &[id(1)],
        "AlmaLinux:9",
        "anvil-libs",
        "1:3-5.el9",
    )]);
    setup.load(&[bulletin("CGA-1", &[id(1)], "Wolfi", "anvil", "3-r5")]);
    for (listing, platform) in [
        (
            "anvil-libs-3-N.el9.x86_64\ngpg-pubkey-3abb34f8-5ffd890e\n",
            "AlmaLinux 9.3",
        ),
        ("liba-3-rN x86_64 {anvil} (MIT) [installed]\n", "wolfi"),
    ] {
        for (number, code) in [("4", 1), ("5", 0)] {
            setup.write("list.txt", listing.replace('N', number));
            setup.run_to(
                code,
                &[
                    "check",
                    "--file",
                    "list.txt",
                    "--platform",
                    platform,
                    "--fail-on",
                    "low",
                ],
            );
        }
    }
}
