//! The names that people use for well-known products, and NVD's names for them.

mod table;

use itertools::Itertools;

use super::{
    Name, cpe, edition,
    identity::{CODE_NAMES, is_edition},
    line::Numbers,
    name::{are_vendors_alike, has_same_letters},
};

/// How the edition of a product shows, if nobody names it.
#[derive(Clone, Copy)]
enum EditionRule {
    NotShown,
    /// Each release belongs to one edition, so that a range holds for whoever is in it.
    FollowFromVersion,
    /// Jenkins's long-term releases are such as 2.426.3, and its weekly ones such as 2.442.
    LtsHasThreeNumbers,
    /// Firefox's extended releases are such as 128.3, and its usual ones such as 130.0.1.
    EsrHasMinorNumber,
}

/// One row of the table.
pub struct Product {
    /// What people call it, with commas between the names.
    everyday_names: &'static str,
    /// Its `vendor:product` names as CPE spells them, with spaces between. The main one is first.
    cpe_names: &'static str,
    editions: EditionRule,
    /// How many of a version's numbers NVD has, if it leaves off those of point releases.
    release_numbers: Option<usize>,
}

const fn product(everyday_names: &'static str, cpe_names: &'static str) -> Product {
    Product {
        everyday_names,
        cpe_names,
        editions: EditionRule::NotShown,
        release_numbers: None,
    }
}

impl Product {
    const fn with_editions(self, editions: EditionRule) -> Self {
        Self { editions, ..self }
    }

    const fn with_release_numbers(self, count: usize) -> Self {
        Self {
            release_numbers: Some(count),
            ..self
        }
    }

    /// Returns the `22.04` of Ubuntu's `22.04.3`, or `None` if the whole version counts.
    pub fn release_of(&self, version: &str) -> Option<String> {
        Some(version.split('.').take(self.release_numbers?).join("."))
    }

    /// Finds the product that a name stands for. The name may have its vendor before it, and a
    /// release or an edition after it, as in "Oracle Java 17".
    pub fn called(name: &Name) -> Option<&'static Self> {
        let mut product = name.product.as_str();
        loop {
            let found = table::PRODUCTS
                .iter()
                .find(|row| row.is_called(&name.vendor, product));
            if found.is_some() {
                return found;
            }
            let (rest, last_word) = product.rsplit_once('_')?;
            if !names_release_or_edition(last_word) {
                return None;
            }
            product = rest;
        }
    }

    pub fn cpe_names(&self) -> impl Iterator<Item = &'static str> {
        self.cpe_names.split_whitespace()
    }

    /// Returns the edition that a version of this product shows by its shape.
    pub fn edition_of(&self, version: &str) -> Option<&'static str> {
        // The numbers in an image's tag such as `2.441-jdk17` are not the version's.
        let numbers = Numbers::of(version.split(['-', '+', ' ']).next().unwrap_or(version));
        match self.editions {
            EditionRule::NotShown => None,
            EditionRule::FollowFromVersion => Some(cpe::ANY),
            EditionRule::LtsHasThreeNumbers if numbers.len() >= 3 => Some("lts"),
            // Before version 10, usual releases had minor numbers too.
            EditionRule::EsrHasMinorNumber if numbers.at(0) >= 10 && numbers.at(1) > 0 => {
                Some("esr")
            }
            EditionRule::LtsHasThreeNumbers | EditionRule::EsrHasMinorNumber => {
                Some(edition::PLAIN)
            }
        }
    }

    fn is_called(&self, vendor: &str, product: &str) -> bool {
        let has_name = |key: &str| {
            let mut names = self.everyday_names.split(',');
            names.any(|name| has_same_letters(name, key))
        };
        let is_own_vendor = |vendor: &str| {
            let mut vendors = self.cpe_names().filter_map(|name| name.split(':').next());
            vendors.any(|own| are_vendors_alike(own, vendor))
        };
        if !vendor.is_empty() {
            return (has_name(product) && is_own_vendor(vendor))
                || has_name(&format!("{vendor}{product}"));
        }
        let after_vendor = product.split_once('_');
        has_name(product)
            || after_vendor.is_some_and(|(vendor, rest)| has_name(rest) && is_own_vendor(vendor))
    }
}

/// Returns whether the last word of a name is such as the `17` of "Java 17", a year, a code name or
/// `lts`.
pub fn names_release_or_edition(word: &str) -> bool {
    // These are such as `cu14`, `sp1`, `r2`, `19c` and `23ai`.
    let number = ["cu", "sp", "r", "v"]
        .iter()
        .find_map(|start| word.strip_prefix(start))
        .unwrap_or(word);
    let number = ["c", "g", "ai"]
        .iter()
        .find_map(|end| number.strip_suffix(end))
        .unwrap_or(number);
    let is_major = number.parse::<u8>().is_ok_and(|number| number < 100);
    is_major || is_year(word) || CODE_NAMES.contains(&word) || is_edition(word) || word == "edition"
}

pub fn is_year(word: &str) -> bool {
    word.parse::<u16>()
        .is_ok_and(|number| (1990..2100).contains(&number))
}

/// Spells out the usual short forms at the start of a name, as in "Win10" and "VS 2022".
pub fn spelt_out(product: &str) -> Option<String> {
    let (first, rest) = product.split_once('_').unwrap_or((product, ""));
    let long = match first {
        "win" if !rest.is_empty() => "windows",
        "win7" => "windows_7",
        "win10" => "windows_10",
        "win11" => "windows_11",
        "vs" if rest.starts_with("20") => "visual_studio",
        "ms" if !rest.is_empty() => "microsoft",
        _ => return None,
    };
    Some(format!("{long}{}", &product[first.len()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nickname_stands_for_its_product_unless_another_vendor_is_named() {
        for (vendor, name, expected) in [
            ("", "Apache", "apache:http_server"),
            ("", "Apache httpd", "apache:http_server"),
            ("", "Oracle Java 17", "oracle:jdk"),
            ("eclipse", "temurin", "oracle:jdk"),
            ("", "macOS Big Sur", "apple:macos"),
            ("", "Firefox ESR", "mozilla:firefox_esr"),
            ("acme", "httpd", ""),
            ("", "Cisco IOS", ""),
            ("", "Apache Tomcat", ""),
        ] {
            let found = Product::called(&Name::of_cpe(vendor, name));
            let main = found.and_then(|product| product.cpe_names().next());
            assert_eq!(main.unwrap_or_default(), expected, "{name}");
        }
    }
}
