//! Identifiers, held in the one spelling that NVD accepts.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use crate::{ParseError, text::tidy_with_plain_hyphens};

/// Declares types that each wrap the text of a valid identifier.
macro_rules! identifiers {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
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

identifiers!(
    /// A CVE id, such as `CVE-2021-44228`.
    CveId,
    /// A weakness's id, such as `CWE-79` or `NVD-CWE-noinfo`.
    CweId,
    /// A UUID in upper case, by which NVD identifies CPE names and match criteria.
    Uuid
);

/// Splits text at hyphens, underscores and spaces, and returns the pieces in upper case.
fn pieces(text: &str) -> Vec<String> {
    tidy_with_plain_hyphens(text)
        .split(['-', '_', ' '])
        .filter(|piece| !piece.is_empty())
        .map(str::to_ascii_uppercase)
        .collect()
}

/// Returns whether the text is nothing but digits, and their number is within `count`.
fn is_digits(text: &str, count: RangeInclusive<usize>) -> bool {
    count.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

impl FromStr for CveId {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match pieces(text).as_slice() {
            [prefix, year, number]
                if prefix == "CVE" && is_digits(year, 4..=4) && is_digits(number, 4..=19) =>
            {
                Ok(Self(format!("CVE-{year}-{number}")))
            }
            _ => Err(ParseError::NotCveId),
        }
    }
}

impl FromStr for CweId {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let pieces = pieces(text);
        let pieces: Vec<&str> = pieces.iter().map(String::as_str).collect();
        let number = match pieces[..] {
            ["NVD", "CWE", "OTHER"] => return Ok(Self("NVD-CWE-Other".into())),
            ["NVD", "CWE", "NOINFO"] => return Ok(Self("NVD-CWE-noinfo".into())),
            ["CWE", number] => number,
            [joined] => joined.strip_prefix("CWE").unwrap_or(joined),
            _ => return Err(ParseError::NotCweId),
        };
        let number = number.trim_start_matches('0');
        if !is_digits(number, 1..=9) {
            return Err(ParseError::NotCweId);
        }
        Ok(Self(format!("CWE-{number}")))
    }
}

impl FromStr for Uuid {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let pieces = pieces(text.trim().trim_start_matches('{').trim_end_matches('}'));
        let is_hex = pieces
            .iter()
            .all(|piece| piece.bytes().all(|byte| byte.is_ascii_hexdigit()));
        if is_hex && pieces.iter().map(String::len).eq([8, 4, 4, 4, 12]) {
            Ok(Self(pieces.join("-")))
        } else {
            Err(ParseError::NotUuid)
        }
    }
}
