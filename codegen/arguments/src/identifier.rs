//! Identifiers, held in the one spelling that NVD accepts.

use std::{fmt, str::FromStr};

use crate::text::{plain_hyphen, tidy};

macro_rules! identifier {
    ($($name:ident),*) => {$(
        #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

identifier!(CveId, CweId, Uuid);

/// The upper-cased pieces between hyphens, underscores and spaces.
fn pieces(text: &str) -> Vec<String> {
    let text: String = tidy(text).chars().map(plain_hyphen).collect();
    text.split(['-', '_', ' '])
        .filter(|piece| !piece.is_empty())
        .map(str::to_ascii_uppercase)
        .collect()
}

fn has_digits(text: &str, count: std::ops::RangeInclusive<usize>) -> bool {
    count.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

impl FromStr for CveId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match pieces(text).as_slice() {
            [prefix, year, number]
                if prefix == "CVE" && has_digits(year, 4..=4) && has_digits(number, 4..=19) =>
            {
                Ok(Self(format!("CVE-{year}-{number}")))
            }
            _ => Err("is not a CVE id. Use the form CVE-2021-44228."),
        }
    }
}

impl FromStr for CweId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let pieces = pieces(text);
        let number = match pieces.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["NVD", "CWE", "OTHER"] => return Ok(Self("NVD-CWE-Other".into())),
            ["NVD", "CWE", "NOINFO"] => return Ok(Self("NVD-CWE-noinfo".into())),
            ["CWE", number] => number,
            [joined] => joined.strip_prefix("CWE").unwrap_or(joined),
            _ => "",
        };
        match number.trim_start_matches('0') {
            number if has_digits(number, 1..=9) => Ok(Self(format!("CWE-{number}"))),
            _ => Err("is not a CWE id. Use the form CWE-79, NVD-CWE-Other or NVD-CWE-noinfo."),
        }
    }
}

impl FromStr for Uuid {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let pieces = pieces(text.trim().trim_start_matches('{').trim_end_matches('}'));
        let is_hex = pieces
            .iter()
            .all(|piece| piece.bytes().all(|byte| byte.is_ascii_hexdigit()));
        if is_hex && pieces.iter().map(String::len).eq([8, 4, 4, 4, 12]) {
            Ok(Self(pieces.join("-")))
        } else {
            Err("is not a UUID. Use 8-4-4-4-12 hex digits, as an earlier result gave them.")
        }
    }
}
