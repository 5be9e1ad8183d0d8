//! Each form that is pasted, as people really paste it.

use itertools::Itertools;

use super::*;
use crate::inventory::{Item, Origin};

/// Lists what was read: packages as `ecosystem:name@version`, then products as `name|version`, and
/// then what was not understood as `?line text`.
fn read(text: &str) -> Vec<String> {
    let mut pasted = Pasted::read(&nvd_mcp_arguments::tidy_document(text));
    let mut found = Vec::new();
    for item in pasted
        .take_inventories()
        .iter()
        .flat_map(|each| &each.items)
    {
        match item {
            Item::Component(component) if component.origin == Origin::Own => {}
            Item::Component(component) => found.push(format!(
                "{}:{}@{}",
                component.ecosystem().map_or("?", |each| each.name()),
                component.name,
                component.version.as_deref().unwrap_or_default()
            )),
            Item::Gap(gap) => found.push(format!("gap {}", gap.label())),
        }
    }
    for named in &pasted.products {
        let parts = [
            &named.vendor,
            &Some(named.product.clone()),
            &named.version,
            &named.platform,
        ];
        found.push(parts.into_iter().flatten().join("|"));
    }
    found.extend(
        pasted
            .unread
            .iter()
            .map(|unread| format!("?{} {}", unread.line, unread.text)),
    );
    found
}

#[track_caller]
fn check(text: &str, expected: &[&str]) {
    assert_eq!(read(text), expected, "{text}");
}

/// Checks the text as it is, and in each untidy form that a chat gives it.
#[track_caller]
fn check_untidy(text: &str, expected: &[&str]) {
    for untidy in [
        text.to_owned(),
        text.replace('\n', "\r\n"),
        format!("\u{feff}{}\n\n", text.replace(' ', "\u{a0}")),
        format!("Here is what we run:\n\n{text}\n\nWhat do I fix first?"),
        format!("Can you check this?\n```text\n{text}\n```\nThanks!"),
        format!("me@web1:~/app$ cat stack\n{text}\nme@web1:~/app$ "),
    ] {
        check(&untidy, expected);
    }
}

#[test]
fn sentences_and_lists_give_their_products() {
    let expected = ["nginx|1.18.0", "PostgreSQL|14.2", "lodash|4.17.15"];
    for text in [
        "nginx 1.18.0, PostgreSQL 14.2 and lodash@4.17.15",
        "We are running nginx 1.18.0 with PostgreSQL version 14.2, and we use lodash@4.17.15. What do I fix first?",
        "nginx 1.18.0\nPostgreSQL 14.2\nlodash@4.17.15",
        "## Backend\n- **nginx** 1.18.0 (load balancer)\n* `PostgreSQL`: 14.2 - main database\n• lodash@4.17.15",
        "1. Proxy: nginx/1.18.0\n2) PostgreSQL (14.2)\n3. lodash - 4.17.15",
        "nginx,1.18.0\nPostgreSQL\t14.2\n| lodash | 4.17.15 |",
        "nginx:1.18.0 PostgreSQL-14.2 lodash 4.17.15",
    ] {
        check_untidy(text, &expected);
    }
}

#[test]
fn a_name_and_a_version_may_each_have_several_words_or_numbers() {
    for (text, expected) in [
        (
            "Apache HTTP Server 2.4.49",
            &["Apache HTTP Server|2.4.49"][..],
        ),
        (
            "Windows Server 2019 and 7-Zip 19.00",
            &["Windows Server|2019", "7-Zip|19.00"],
        ),
        ("Windows 10 22H2", &["Windows 10|22H2"]),
        (
            "Windows Server 2012 R2 6.3.9600",
            &["Windows Server 2012 R2|6.3.9600"],
        ),
        (
            "vCenter 7.0 Update 3, Exchange 2019 CU12",
            &["vCenter|7.0 Update 3", "Exchange|2019 CU12"],
        ),
        ("Ruby on Rails 6.0.3", &["Ruby on Rails|6.0.3"]),
        ("we run 3 log4j 2.14.1", &["log4j|2.14.1"]),
        ("PHP 7.4 and 8.1", &["PHP|7.4", "PHP|8.1"]),
        ("Cisco IOS 15.2(4)M", &["Cisco IOS|15.2(4)M"]),
        ("go1.21.5; redis:7", &["go|1.21.5", "redis|7"]),
        (
            "nginx version: nginx/1.18.0 (Ubuntu)",
            &["nginx|1.18.0 (Ubuntu)"],
        ),
        (
            "OpenSSH_8.9p1 Ubuntu-3ubuntu0.6",
            &["OpenSSH|8.9p1 Ubuntu-3ubuntu0.6"],
        ),
        ("Tomcat 9.0.1 on Windows", &["Tomcat|9.0.1|Windows"]),
        (
            "WordPress 5.8 on PHP 7.4",
            &["WordPress|5.8|PHP 7.4", "PHP|7.4"],
        ),
        (
            "pkg:npm/anvil@1.0.0, org.acme:anvil:2.0",
            &["npm:anvil@1.0.0", "Maven:org.acme:anvil@2.0"],
        ),
        (
            "lodash@4.17.15\nflask==2.0.0",
            &["PyPI:flask@2.0.0", "lodash|4.17.15"],
        ),
    ] {
        check(text, expected);
    }
}

#[test]
fn a_product_is_found_in_a_note_a_banner_or_a_path() {
    for text in [
        "product,version,fixed,notes\nnginx,1.25.3,1.26.0,TLS via OpenSSL 1.0.1f",
        "443/tcp open ssl/http nginx 1.25.3 ((Unix) OpenSSL/1.0.1f)",
        "nginx 1.25.3\n/opt/lib/OpenSSL-1.0.1f.tar.gz",
    ] {
        let mut found = read(text);
        found.sort();
        assert_eq!(found, ["OpenSSL|1.0.1f", "nginx|1.25.3"], "{text}");
    }
    check(
        "[INFO] +- (a:b:jar:1:compile - omitted for duplicate)\n[INFO] \\- (a:b:jar:0:compile - omitted for conflict with 1)",
        &["Maven:a:b@1"],
    );
}

#[test]
fn the_words_that_are_taken_for_remarks_are_kept() {
    let pasted = Pasted::read("nginx 1.25.3 (also some old openssl)\n## Backend");
    assert_eq!(pasted.remarks, ["old openssl"]);
}

#[test]
fn a_name_with_debris_is_no_package() {
    check("└── <b>leaf@1.0.0", &["?:<b>leaf@1.0.0"]);
}

#[test]
fn a_range_is_passed_on_whole_and_never_as_one_of_its_ends() {
    check(
        "nginx before 1.20, PHP 7.4 or later, flask>=2.0, anvil@^1.2.0",
        &[
            "nginx|before 1.20",
            "PHP|7.4 or later",
            "flask|>=2.0",
            "anvil|^1.2.0",
        ],
    );
}

#[test]
fn what_is_not_understood_is_reported_with_its_line_and_without_passwords() {
    check(
        "nginx 1.18.0, Frobnicator and Redis\n\nthe usual stuff\nTomcat in front of curl 8.0.0\n-e git+https://me:secret@example.org/x",
        &[
            "nginx|1.18.0",
            "curl|8.0.0",
            "?1 Frobnicator",
            "?1 Redis",
            "?3 usual stuff",
            "?4 Tomcat front",
            "?5 e (URL)",
        ],
    );
}

#[test]
fn tables_are_read_by_their_headers() {
    for text in [
        "| Host | Product | Fixed Version | Version |\n|---|:--|--|--|\n| web1 | **nginx** | 1.20.1 | `1.18.0` |\n| db1 | Anvil, Pro | | 14.2 |",
        "Host,Product Name,Installed Version\nweb1,nginx,1.18.0\ndb1,\"Anvil, Pro\",14.2",
        "software;version\nnginx;1.18.0\nAnvil, Pro;14.2\n;",
        "Name\tVersion\nnginx\t1.18.0\nAnvil, Pro\t14.2",
    ] {
        check_untidy(text, &["nginx|1.18.0", "Anvil, Pro|14.2"]);
    }
    check(
        "vendor,product,version,os,ecosystem\nacme,anvil,1.0,linux,\n,leaf,2.0,,npm\n,Redis,,,\n,,3.0,,",
        &[
            "npm:leaf@2.0",
            "acme|anvil|1.0|linux",
            "?4 Redis",
            "?5 ,,3.0,,",
        ],
    );
}

#[test]
fn pip_lists_python_packages() {
    for text in [
        "Django==3.2.0\nrequests==2.25.1",
        "(venv) $ pip freeze\nDjango==3.2.0\nrequests==2.25.1",
        "- Django==3.2.0\n- requests[socks] == 2.25.1",
        "Package    Version\n---------- -------\nDjango     3.2.0\nrequests   2.25.1\n\n[notice] A new release of pip is available: 23.0 -> 24.0",
        "PS C:\\app> python -m pip list\nDjango 3.2.0\nrequests 2.25.1",
    ] {
        check_untidy(text, &["PyPI:Django@3.2.0", "PyPI:requests@2.25.1"]);
    }
}

#[test]
fn npm_lists_its_tree_without_the_project() {
    let expected = [
        "npm:@acme/web@4.17.1",
        "npm:leaf@6.7.0",
        "npm:real@1.0.0",
        "npm:gone@",
    ];
    for text in [
        "$ npm ls --all\nshop@1.0.0 /srv/shop\n├─┬ @acme/web@4.17.1\n│ └── leaf@6.7.0 deduped\n├── alias@npm:real@1.0.0\n├── own@0.1.0 -> ./packages/own\n├── UNMET OPTIONAL DEPENDENCY mac@^2.0.0\n└── UNMET DEPENDENCY gone@^1.0.0",
        "shop@1.0.0 C:\\shop\n+-- @acme/web@4.17.1\n| `-- leaf@6.7.0\n+-- real@1.0.0 extraneous\n`-- UNMET DEPENDENCY gone@1.0.0",
    ] {
        check_untidy(text, &expected);
    }
}

#[test]
fn maven_lists_its_dependencies_among_its_progress() {
    let text = "$ mvn dependency:list\n[INFO] Scanning for projects...\n[INFO] ---------< org.acme:shop >---------\n\
        [INFO] Building shop 1.0-SNAPSHOT\n[INFO] --- dependency:3.6.0:list (default-cli) @ shop ---\n\
        [INFO] The following files have been resolved:\n[INFO]    org.acme:anvil:jar:2.14.1:compile -- module anvil\n\
        [INFO] |  \\- org.acme:native:jar:linux-x86_64:4.1.0.Final:runtime\n[INFO] BUILD SUCCESS\n[INFO] Total time:  1.2 s";
    check_untidy(
        text,
        &[
            "Maven:org.acme:anvil@2.14.1",
            "Maven:org.acme:native@4.1.0.Final",
        ],
    );
    check(
        "[INFO] a:b:jar:1:test\n[ERROR] Failed",
        &["Maven:a:b@1", "?2 [ERROR] Failed"],
    );
}

#[test]
fn nmap_lists_the_services_that_it_has_versions_for() {
    let text = "$ sudo nmap -sV 192.0.2.7\nStarting Nmap 7.94 ( https://nmap.org ) at 2025-01-01 10:00 UTC\n\
        Nmap scan report for 192.0.2.7\nHost is up (0.0010s latency).\nNot shown: 994 closed tcp ports (reset)\n\
        PORT     STATE SERVICE VERSION\n22/tcp   open  ssh     OpenSSH 8.2p1 Ubuntu 4ubuntu0.5 (Ubuntu Linux; protocol 2.0)\n\
        80/tcp   open  http    Apache httpd 2.4.41 ((Debian))\n113/tcp closed ident\n\
        6379/tcp open  redis   Redis key-value store 5.0.7\nNmap done: 1 IP address (1 host up) scanned in 7.10 seconds";
    check_untidy(
        text,
        &[
            "OpenSSH|8.2p1 Ubuntu 4ubuntu0.5",
            "Apache HTTP Server|2.4.41 (Debian)",
            "Redis|5.0.7",
        ],
    );
    check(
        "25/tcp open smtp Postfix smtpd\n8080/tcp open http Apache Tomcat/Coyote JSP engine 1.1",
        &[
            "?1 25/tcp open smtp Postfix smtpd",
            "?2 8080/tcp open http Apache Tomcat/Coyote JSP engine 1.1",
        ],
    );
}

const NPM_LOCK: &str = "{\n  \"lockfileVersion\": 3,\n  \"packages\": {\n    \"\": {},\n    \"node_modules/leaf\": {\"version\": \"1.0.0\"}\n  }\n}";

#[test]
fn a_lock_file_goes_to_its_extractor() {
    check_untidy(NPM_LOCK, &["npm:leaf@1.0.0"]);
    check(
        &format!("nginx 1.18.0 and this: {NPM_LOCK}"),
        &["npm:leaf@1.0.0", "nginx|1.18.0"],
    );
    let yarn = "# yarn lockfile v1\n\nleaf@^1.0.0:\n  version \"1.0.0\"";
    check_untidy(yarn, &["npm:leaf@1.0.0"]);
}

#[test]
fn a_document_that_cannot_be_read_is_not_taken_for_prose() {
    check(&NPM_LOCK[..NPM_LOCK.len() - 6], &["?1 {"]);
    check("{\n\"dependencies\": {\"leaf\": \"^1.0.0\"}\n}", &["?1 {"]);
}

#[test]
fn the_lines_that_name_nothing_are_counted() {
    let pasted = Pasted::read("$ pip list\nPackage Version\n------- -------\n\nleaf 1.0\n");
    assert_eq!(pasted.skipped_lines, 3);
}

proptest::proptest! {
    #[test]
    fn any_mixture_of_the_marks_that_matter_is_read_without_a_panic(
        text in "([-0-9a-z.@:=/,;|()\\[\\]{}\"'$#>─é \t\n]|pkg:npm/| on | or |v1\\.|22/tcp open |```|version){0,60}"
    ) {
        let pasted = Pasted::read(&text);
        let line_count = text.lines().count();
        proptest::prop_assert!(pasted.unread.iter().all(|unread| (1..=line_count).contains(&unread.line)));
    }
}
