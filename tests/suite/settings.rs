//! The environment, `.env`, and where the API key goes.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::support::*;

const KEY: &str = "0badc0de-1111-2222-3333-444444444444";

fn everything_under(folder: &Path) -> String {
    let read = |path: &Path| {
        if path.is_dir() {
            everything_under(path)
        } else {
            String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()
        }
    };
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| read(&entry.unwrap().path()))
        .collect()
}

#[test]
fn a_bad_setting_stops_the_start_and_is_named_but_not_shown() {
    let cases = [
        ("NVD_MAX_RETRIES", "21"),
        ("NVD_MAX_RETRIES", "-1"),
        ("NVD_MIN_INTERVAL_MS", "soon"),
        ("MAX_CVE_PAGE_SIZE", "1.5"),
        ("CURSOR_SECRET", "too-short"),
        ("LOG_LEVEL", "loud"),
        ("NVD_API_KEY", "two\nlines"),
        ("NVD_BASE_URL", "ftp://127.0.0.1"),
        ("NVD_BASE_URL", "http://localhost.invalid"),
        ("NVD_BASE_URL", "https://user:hunter2@127.0.0.1"),
    ];
    for (name, value) in cases {
        let output = Setup::new("http://127.0.0.1:1").set(name, value).run(&[]);
        let entry: Value = serde_json::from_slice(&output.stderr).unwrap();
        assert_eq!(
            (output.status.code(), &entry["level"], &entry["event"]),
            (Some(1), &json!("error"), &json!("startup_failed"))
        );
        assert_mentions(
            &entry["message"],
            &format!("Invalid environment configuration: {name}"),
        );
        assert!(output.stdout.is_empty() && !text(&entry["message"]).contains(value));
    }
}

#[test]
fn blank_and_unexpanded_values_are_unset_and_the_node_servers_others_are_accepted() {
    let nvd = Mock::start(cves(1));
    let setup = Setup::new(&format!("{}/", nvd.url))
        .set("NVD_MAX_CONCURRENCY", " ")
        .set("NVD_API_KEY", "${NVD_API_KEY}")
        .set("LOG_LEVEL", "SILENT");
    let mut server = setup
        .set("CACHE_DIRECTORY", "/nowhere")
        .set("MIGRATIONS_DIRECTORY", "/nowhere")
        .set("NODE_ENV", "test")
        .start();
    assert_eq!(server.summary(&id(1)).ok()["meta"]["warnings"], json!([]));
    server.stop();
    assert_eq!(
        (nvd.seen()[0].headers.get("apikey"), server.log().as_str()),
        (None, "")
    );
}

#[test]
fn limits_can_be_lowered() {
    let nvd = Mock::start(cves(9));
    let mut server = Setup::new(&nvd.url)
        .set("MAX_CVE_PAGE_SIZE", "4")
        .set("MAX_DATE_RANGE_DAYS", "2")
        .set("MAX_CVE_IDS_PER_REQUEST", "1")
        .start();
    assert_eq!(
        server.call("nvd_search_cves", json!({})).ok()["pagination"]["returned"],
        4
    );
    server
        .call("nvd_search_cves", json!({"pageSize": 5}))
        .error("INVALID_INPUT");
    server
        .call("nvd_get_cves", json!({"cveIds": [id(1), id(2)]}))
        .error("INVALID_INPUT");
    server
        .call(
            "nvd_get_recent_cves",
            json!({"start": "2024-03-01", "end": "2024-03-03"}),
        )
        .error("DATE_RANGE_TOO_LARGE");
}

#[test]
fn dotenv_is_read_as_people_write_it_and_the_environment_wins() {
    let clean = format!("NVD_API_KEY={KEY}\nMAX_CVE_PAGE_SIZE=3\nNVD_MAX_RETRIES=broken\n");
    let messy = format!(
        "# don't commit\nOTHER=it's $HOME C:\\Users\nnot an assignment\nLOG_LEVEL=trace\nexport NVD_API_KEY = \"{KEY}\"  # mine\n\
         MAX_CVE_PAGE_SIZE=9\n\tMAX_CVE_PAGE_SIZE='3'\nPEM=\"-----\nMAX_CVE_PAGE_SIZE=1\n-----\"\n# MAX_CVE_PAGE_SIZE=2\nCURSOR_SECRET=\nOPEN=\"never closed"
    );
    let utf16: Vec<u8> = format!("\u{feff}{}", clean.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let latin1 = [b"# cl\xe9\n", clean.as_bytes()].concat();
    let curly = clean.replace(KEY, &format!("\u{201c}{KEY}\u{201d}"));
    for file in [
        format!("\u{feff}{clean}").into(),
        clean.replace('\n', "\r").into(),
        messy.replace('\n', "\r\n").into(),
        messy.into_bytes(),
        utf16,
        latin1,
        curly.into(),
    ] {
        let nvd = Mock::start(cves(9));
        let setup = Setup::new(&nvd.url).set("NVD_MAX_RETRIES", "1");
        fs::write(setup.path(".env"), file).unwrap();
        assert_eq!(
            setup.start().call("nvd_search_cves", json!({})).ok()["pagination"]["returned"],
            3
        );
        assert_eq!(nvd.seen()[0].headers["apikey"], KEY);
    }
}

#[test]
fn the_example_file_is_valid_with_every_line_uncommented() {
    let nvd = Mock::start(cves(1));
    let setup = Setup::new(&nvd.url);
    fs::write(
        setup.path(".env"),
        include_str!("../../.env.example")
            .replace("\n#", "\n")
            .replace("\n ", "\n# "),
    )
    .unwrap();
    setup.start_with("--env-file=.env").summary(&id(1)).ok();
}

#[test]
fn the_key_goes_into_its_header_and_nowhere_else() {
    let (nvd, elsewhere) = (Mock::start(cves(1)), Mock::start(cves(9)));
    let setup = Setup::new(&nvd.url)
        .set("NVD_API_KEY", KEY)
        .set("LOG_LEVEL", "debug");
    let mut server = setup.start();
    let echo = Fault::Reply(
        404,
        vec![("message", format!("Invalid apiKey {KEY}"))],
        format!("{}{KEY}", " ".repeat(180)).into(),
    );
    nvd.fail_next([
        Fault::None,
        Fault::header(307, "Location", &format!("{}/cves/2.0", elsewhere.url)),
        echo,
    ]);
    nvd.fail_always(Fault::status(200, &format!("<html>apiKey: {KEY}")));
    let answers: String = (1..=4)
        .map(|number| format!("{:?}", server.summary(&id(number))))
        .collect();
    server.stop();
    assert!(
        nvd.seen()
            .iter()
            .all(|seen| seen.headers["apikey"] == KEY && !seen.target.contains(KEY))
    );
    assert_mentions(server.log(), "nvd_request_failed");
    assert!(
        ![answers, server.log(), everything_under(setup.folder.path())]
            .concat()
            .contains(&KEY[..8])
    );
    assert_eq!(elsewhere.count(), 0);
}

#[test]
fn loopback_is_never_proxied() {
    let (nvd, proxy) = (Mock::start(cves(1)), Mock::start(Vec::new()));
    let setup = ["HTTP_PROXY", "http_proxy", "ALL_PROXY"]
        .iter()
        .fold(Setup::new(&nvd.url), |setup, name| {
            setup.set(name, &proxy.url)
        });
    setup.start().summary(&id(1)).ok();
    assert_eq!(proxy.count(), 0);
}

/// The name can never resolve, and only the proxy is ever told it.
#[test]
fn the_environments_proxy_is_used_and_dotenvs_is_not() {
    let (proxy, planted) = (Mock::start(Vec::new()), Mock::start(Vec::new()));
    proxy.fail_always(Fault::status(502, ""));
    let setup = Setup::new("https://nvd.invalid")
        .set("ALL_PROXY", &proxy.url)
        .set("NVD_API_KEY", KEY)
        .set("NVD_MAX_RETRIES", "0");
    fs::write(
        setup.path(".env"),
        format!(
            "HTTPS_PROXY={}\nSSL_CERT_FILE=/nowhere\nSSL_CERT_DIR=/nowhere",
            planted.url
        ),
    )
    .unwrap();
    setup.start().summary(&id(1)).error("UPSTREAM_UNAVAILABLE");
    let seen = &proxy.seen()[0];
    assert_eq!(
        (
            seen.target.as_str(),
            seen.headers.get("apikey"),
            planted.count()
        ),
        ("nvd.invalid:443", None, 0)
    );
}

#[cfg(target_os = "linux")]
#[test]
fn data_goes_to_the_users_folder_and_never_the_working_directory() {
    let nvd = Mock::start(cves(1));
    for (setting, expected) in [
        ("", "home/.local/share/nvd-mcp/nvd.sqlite"),
        ("~/mine", "home/mine/nvd.sqlite"),
    ] {
        let setup = Setup::new(&nvd.url).set("DATA_DIRECTORY", setting);
        let home = setup.path("home").display().to_string();
        let setup = setup.set("HOME", &home);
        setup.start().summary(&id(1)).ok();
        assert!(
            setup.path(expected).is_file()
                && fs::read_dir(setup.folder.path()).unwrap().count() == 1
        );
    }
}

/// Any reply at all shows that the certificate was trusted.
#[test]
#[ignore = "needs the openssl program"]
fn a_ca_is_trusted_if_the_environment_names_it_and_not_if_dotenv_does() {
    use std::{
        io::{BufRead, BufReader},
        process::Stdio,
    };

    let host = Setup::new("");
    let openssl = |words: &str| {
        host.command("openssl")
            .args(words.split(' '))
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    assert!(
        openssl(&format!("req -x509 -newkey rsa:2048 -nodes -subj /CN=test {extensions} -keyout key.pem -out ca.pem"))
            .wait()
            .unwrap()
            .success()
    );
    let mut server = openssl("s_server -www -cert ca.pem -key key.pem -accept 127.0.0.1:0");
    let address = BufReader::new(server.stdout.as_mut().unwrap())
        .lines()
        .find_map(|line| Some(line.ok()?.strip_prefix("ACCEPT ")?.to_owned()));
    let (url, ca) = (
        format!("https://{}", address.unwrap()),
        host.path("ca.pem").display().to_string(),
    );
    let codes = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "UNRELATED"].map(|variable| {
        let setup = Setup::new(&url)
            .set("NVD_MAX_RETRIES", "0")
            .set(variable, &ca);
        fs::write(
            setup.path(".env"),
            format!("SSL_CERT_FILE={ca}\nNODE_EXTRA_CA_CERTS={ca}"),
        )
        .unwrap();
        setup.start().summary(&id(1)).0.unwrap_err()["code"].clone()
    });
    server.kill().and_then(|()| server.wait()).unwrap();
    assert_eq!(
        codes,
        [
            "UPSTREAM_BAD_RESPONSE",
            "UPSTREAM_BAD_RESPONSE",
            "UPSTREAM_UNAVAILABLE"
        ]
    );
}

/// The address is loopback, in a spelling that is proxied.
#[test]
fn a_socks_proxy_is_asked_for_the_connection() {
    use std::io::{Read, Write};

    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let setup = Setup::new("https://[::ffff:127.0.0.1]:1")
        .set(
            "ALL_PROXY",
            &format!("socks5h://{}", proxy.local_addr().unwrap()),
        )
        .set("NVD_MAX_RETRIES", "0");
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        // RFC 1928: the greeting, the choice of no authentication, and the start of a request.
        let (mut stream, _) = proxy.accept().unwrap();
        let (mut greeting, mut request) = ([0; 3], [0; 2]);
        stream.read_exact(&mut greeting).unwrap();
        stream.write_all(&[5, 0]).unwrap();
        stream.read_exact(&mut request).unwrap();
        sender.send((greeting, request)).unwrap();
    });
    setup.start().summary(&id(1)).error("UPSTREAM_UNAVAILABLE");
    assert_eq!(receiver.try_recv(), Ok(([5, 1, 0], [5, 1])));
}
