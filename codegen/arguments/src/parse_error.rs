//! The errors of the parsers for identifiers, CVSS vectors and dates.

use std::{error::Error, fmt};

/// Why text is not a value of some format.
///
/// It displays as the rest of a sentence that starts with the text, followed by the remedy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ParseError {
    NotCveId,
    NotCweId,
    NotUuid,
    NotCvssVector,
    NotDate,
    YearOutOfRange,
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::NotCveId => "is not a CVE id. Use the form CVE-2021-44228.",
            Self::NotCweId => {
                "is not a CWE id. Use the form CWE-79, NVD-CWE-Other or NVD-CWE-noinfo."
            }
            Self::NotUuid => {
                "is not a UUID. Use 8-4-4-4-12 hex digits, as an earlier result gave them."
            }
            Self::NotCvssVector => {
                "is not a CVSS vector. Use metrics joined by slashes, such as AV:N/AC:L."
            }
            Self::NotDate => {
                "is not a possible date in year-month-day order. Use YYYY-MM-DD or \
                 YYYY-MM-DDTHH:MM:SSZ, such as 2024-03-04."
            }
            Self::YearOutOfRange => "is out of range. Use a year from 1900 to 9998.",
        })
    }
}

impl Error for ParseError {}
