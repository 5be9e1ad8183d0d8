//! The grounds on which a verdict goes beyond what a record states outright. Users see them in
//! `matches`.

use std::fmt;

/// Why a version was taken to be inside or outside a CVE's range.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum RangeInference {
    #[strum(to_string = "the words in the list of versions")]
    Words,
    #[strum(to_string = "the description")]
    Description,
    #[strum(to_string = "the end of the affected versions")]
    PastTheEnd,
    #[strum(to_string = "the fix on this version's own line")]
    Backport,
    #[strum(to_string = "GitHub's rule that an advisory lists all affected versions")]
    CompleteList,
    #[strum(to_string = "a list that has only the fixed versions")]
    OnlyFixesListed,
    #[strum(to_string = "the affected versions before and after this one")]
    BetweenListed,
    #[strum(to_string = "a list of only the latest release of each supported line")]
    LatestOfLine,
}

/// Why what a record names was taken to be the product that the user asked about.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NameInference {
    /// The assigner's name for it, which is given here, says the same in other words.
    Spelling(String),
    /// NVD has filed other CVEs with this assigner's name under the product.
    Analyses(String),
    Cpe,
    Repository,
    Description,
}

/// An assigner's name is shown up to this length.
const MAX_NAME_CHARACTERS: usize = 60;

impl fmt::Display for NameInference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Spelling(name) => write!(f, "the assigner's name {name:.MAX_NAME_CHARACTERS$}"),
            Self::Analyses(name) => write!(f, "NVD's other CVEs of {name:.MAX_NAME_CHARACTERS$}"),
            Self::Cpe => f.write_str("the assigner's CPE"),
            Self::Repository => f.write_str("the address of its code"),
            Self::Description => f.write_str("the description"),
        }
    }
}

/// Says what was inferred and from what, or returns `None` if nothing was.
pub fn describe(name: Option<&NameInference>, range: Option<RangeInference>) -> Option<String> {
    match (name, range) {
        (None, None) => None,
        (Some(NameInference::Description), Some(RangeInference::Description)) => {
            Some("name and range from the description".to_owned())
        }
        (Some(name), None) => Some(format!("name from {name}")),
        (None, Some(range)) => Some(format!("range from {range}")),
        (Some(name), Some(range)) => Some(format!("name from {name}; range from {range}")),
    }
}
