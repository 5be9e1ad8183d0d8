//! Dates, CPE names and identifiers, as written by the book and by people.

use nvd_mcp_arguments::{Cpe, CveId, CvssVector, CweId, Date, Uuid};
use proptest::{prelude::*, test_runner::RngSeed};

fn spelt<T: std::str::FromStr + ToString>(text: &str) -> Option<String> {
    text.parse::<T>().ok().map(|value| value.to_string())
}

#[test]
fn cpe_names_become_formatted_strings() {
    // The URI cases follow the binding rules of NISTIR 7695, sections 6.1 and 6.2.
    let cases = [
        (
            "cpe:/a:acme:viewer:8.0.6001:beta",
            r"cpe:2.3:a:acme:viewer:8.0.6001:beta",
        ),
        (
            "cpe:/a:acme:viewer:8.%02:sp%01",
            r"cpe:2.3:a:acme:viewer:8.*:sp?",
        ),
        (
            "cpe:/a:acme:viewer:8.%2a:sp%3f",
            r"cpe:2.3:a:acme:viewer:8.\*:sp\?",
        ),
        (
            "cpe:/a:acme:probe:7.4::~~online~win2003~x64~",
            r"cpe:2.3:a:acme:probe:7.4:*:*:*:online:win2003:x64",
        ),
        (
            "cpe:/a:acme:probe:7.4:-:~pro~~linux~~:en-us",
            r"cpe:2.3:a:acme:probe:7.4:-:pro:en-us:*:linux",
        ),
        (
            "cpe:/a:foo%5cbar:big%24money%3a2010",
            r"cpe:2.3:a:foo\\bar:big\$money\:2010",
        ),
        ("CPE:2.2:A:gnu:g++:", r"cpe:2.3:a:gnu:g\+\+"),
        (r"cpe:2.3:a:gnu:g\\+\\+", r"cpe:2.3:a:gnu:g\+\+"),
        (" cpe:2.3:a::log4j\u{2011}core ", "cpe:2.3:a:*:log4j-core"),
    ];
    for (typed, expected) in cases {
        assert_eq!(spelt::<Cpe>(typed).as_deref(), Some(expected));
    }
    for typed in [
        "",
        "cpe:",
        "cpe:/",
        "cpe:2.3:",
        "cpe:2.3:apache:log4j",
        "cpe:2.3:a:two words",
        "cpe:/a:x:y:1::~too~few",
        "cpe:/a:%ff",
        "é",
    ] {
        assert_eq!(spelt::<Cpe>(typed), None, "{typed}");
    }
}

#[test]
fn identifiers_get_nvds_spelling() {
    assert_eq!(
        spelt::<CveId>("\u{feff} cve\u{2013}2021_44228\n").as_deref(),
        Some("CVE-2021-44228")
    );
    assert_eq!(
        ["79", "cwe79", "CWE 079", "nvd-cwe-NOINFO"].map(|typed| spelt::<CweId>(typed).unwrap()),
        ["CWE-79", "CWE-79", "CWE-79", "NVD-CWE-noinfo"]
    );
    assert_eq!(
        spelt::<Uuid>("{abcdef00-0000-4000-8000-00000000000a}").as_deref(),
        Some("ABCDEF00-0000-4000-8000-00000000000A")
    );
    assert_eq!(
        spelt::<CvssVector>("(cvss:4.0/av:n/u:amber)").as_deref(),
        Some("AV:N/U:Amber")
    );
    assert_eq!(
        [
            "CVE-2021-442",
            "CVE-21-44228",
            "2021-44228",
            "CVE-2021-44228x",
            "CVE-２０２１-44228"
        ]
        .map(spelt::<CveId>),
        [const { None }; 5]
    );
    assert_eq!(
        ["CWE-", "XSS", "CWE-79-80"].map(spelt::<CweId>),
        [const { None }; 3]
    );
    assert_eq!(
        ["CVSS:3.1", "CVSS:9.0/AV:N", "AV:N&x=y", "network"].map(spelt::<CvssVector>),
        [const { None }; 4]
    );
}

#[test]
fn impossible_and_ambiguous_dates_are_refused() {
    for typed in [
        "2024-02-31",
        "2023-02-29",
        "03/04/2024",
        "4.3.2024",
        "24-03-04",
        "2024-03",
        "2024-13-01",
        "2024-03-04T24:00",
        "2024-03-04T10:00[Europe/Paris]",
        "0001-01-01",
        "today",
    ] {
        assert!(typed.parse::<Date>().is_err(), "{typed}");
    }
}

/// Days since 1970, by counting.
fn days(year: i64, month: usize, day: i64) -> Option<i64> {
    let is_leap = |year: i64| year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let months = [
        31,
        28 + i64::from(is_leap(year)),
        31,
        30,
        31,
        30,
        31,
        31,
        30,
        31,
        30,
        31,
    ];
    let years: i64 = (1970..year)
        .map(|year| 365 + i64::from(is_leap(year)))
        .sum();
    (day <= months[month - 1]).then(|| years + months[..month - 1].iter().sum::<i64>() + day - 1)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_day_runs_from_its_first_millisecond_to_its_last(year in 1970..2200i64, month in 1..=12usize, day in 1..=31i64) {
        let parsed = format!("{year}-{month:02}-{day:02}").parse::<Date>().ok().map(|date| (date.first().millis(), date.last().millis()));
        prop_assert_eq!(parsed, days(year, month, day).map(|days| (days * 86_400_000, days * 86_400_000 + 86_399_999)));
    }

    #[test]
    fn every_spelling_of_an_instant_means_the_same(minute in 0..1440i64, second in 0..60i64, fraction in "[0-9]{0,9}", offset in -720..=840i64, separator in "[T ]", colon in ":?") {
        let zone = format!("{}{:02}{colon}{:02}", if offset < 0 { '-' } else { '+' }, offset.abs() / 60, offset.abs() % 60);
        let dot = if fraction.is_empty() { "" } else { "." };
        let local = format!("2024-02-29{separator}{:02}:{:02}:{second:02}{dot}{fraction}", minute / 60, minute % 60);
        let millis = days(2024, 2, 29).unwrap() * 86_400_000 + minute * 60_000 + second * 1000 + format!("{fraction:0<3}")[..3].parse::<i64>().unwrap();
        for (text, expected) in [(format!("{local}Z"), millis), (format!("{local}{zone}"), millis - offset * 60_000), (local, millis)] {
            let date: Date = text.parse().unwrap();
            prop_assert_eq!((date.first().millis(), date.last().millis()), (expected, expected));
            prop_assert_eq!(date.first().to_string().parse::<Date>(), Ok(date));
        }
    }

    #[test]
    fn both_bindings_of_a_cpe_name_agree_and_keep_their_punctuation(values in prop::collection::vec("[a-z0-9][a-z0-9._!&+:/@%*?()~'-]{0,8}", 1..=5)) {
        let bind = |escape: fn(char) -> String| {
            let value = |value: &String| value.chars().map(|c| if c.is_alphanumeric() || "._-".contains(c) { c.to_string() } else { escape(c) }).collect::<String>();
            values.iter().map(value).collect::<Vec<_>>().join(":")
        };
        let formatted = format!("cpe:2.3:a:{}", bind(|c| format!("\\{c}")));
        prop_assert_eq!(spelt::<Cpe>(&formatted), Some(formatted.clone()));
        prop_assert_eq!(spelt::<Cpe>(&format!("cpe:/a:{}", bind(|c| format!("%{:02x}", c as u8)))), Some(formatted));
    }
}
