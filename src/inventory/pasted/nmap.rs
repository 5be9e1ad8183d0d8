//! Reads the lines that `nmap -sV` prints.

use itertools::Itertools;

use super::{NamedProduct, Pasted, prose, words::starts_like_a_version};
use crate::model::Gap;

/// How the lines start that say nothing about one service.
const FRAME_STARTS: [&str; 11] = [
    "Starting Nmap",
    "# Nmap",
    "Nmap scan report",
    "Nmap done",
    "Host is up",
    "Not shown:",
    "Other addresses for",
    "rDNS record",
    "MAC Address:",
    "Service Info:",
    "Service detection performed",
];
/// nmap says after a product's name what kind of server it is.
const SERVER_KINDS: [&str; 10] = [
    "httpd",
    "smtpd",
    "sshd",
    "smbd",
    "imapd",
    "pop3d",
    "ftpd",
    "DB",
    "key-value",
    "store",
];
/// With these in its name, the version is that of a protocol or a connector, and not the product's.
const NOT_PRODUCTS: [&str; 2] = ["Coyote", "HTTPAPI"];

/// Reads a line if it is nmap's, and returns whether it is.
pub fn read(number: usize, line: &str, pasted: &mut Pasted) -> bool {
    let words: Vec<&str> = line.split_whitespace().collect();
    let [port, state, after_state @ ..] = &words[..] else {
        return false;
    };
    if FRAME_STARTS.iter().any(|start| line.starts_with(start))
        || [*port, *state] == ["PORT", "STATE"]
    {
        return true;
    }
    let is_port = |(number, protocol): (&str, &str)| {
        number.parse::<u16>().is_ok() && matches!(protocol, "tcp" | "udp" | "sctp")
    };
    if !port.split_once('/').is_some_and(is_port) {
        return false;
    }
    if *state == "closed" {
        return true;
    }
    match product_of(after_state.get(1..).unwrap_or_default()) {
        Some(product) => pasted.add_product(NamedProduct {
            line: Some(number),
            ..product
        }),
        None => {
            let detail = "nmap did not find this service's version. Look it up on the host.";
            pasted.add_unread(number, line, Gap::NoVersion, detail);
        }
    }
    // A web server's banner names what it is built with, as in `((Unix) OpenSSL/1.0.2k PHP/7.4.3)`.
    let remarks = after_state.iter().skip_while(|word| !word.starts_with('('));
    for word in remarks.filter(|word| word.contains('/')) {
        prose::read_names_alone(number, word.trim_matches(['(', ')', ';']), pasted);
    }
    true
}

/// Reads nmap's column `VERSION`, which may follow the column `REASON`.
fn product_of(words: &[&str]) -> Option<NamedProduct> {
    let words = match words {
        ["syn-ack", "ttl", _, rest @ ..] | ["syn-ack", rest @ ..] => rest,
        _ => words,
    };
    let remarks_at = words.iter().position(|word| word.starts_with('('));
    let (words, remarks) = words.split_at(remarks_at.unwrap_or(words.len()));
    // The year of "Microsoft SQL Server 2019 15.00.2000" belongs to the name.
    let is_dotted = |word: &&str| starts_like_a_version(word) && word.contains('.');
    let (name, version) = words.split_at(words.iter().position(is_dotted)?);
    if name.is_empty()
        || name
            .iter()
            .any(|word| NOT_PRODUCTS.iter().any(|part| word.contains(part)))
    {
        return None;
    }
    let product = match name {
        ["Apache", "httpd"] => "Apache HTTP Server".to_owned(),
        _ => name
            .iter()
            .filter(|word| !SERVER_KINDS.contains(word))
            .join(" "),
    };
    let mut version = version.join(" ").trim_end_matches(';').to_owned();
    // A distribution's name shows that its build may have fixes that the version does not.
    let remark = remarks
        .first()
        .map(|word| word.trim_matches(['(', ')', ';']));
    if let Some(name) = remark.filter(|name| super::words::is_distribution(name))
        && !version.contains(' ')
    {
        version += &format!(" ({name})");
    }
    Some(NamedProduct {
        product,
        version: Some(version),
        ..NamedProduct::default()
    })
}
