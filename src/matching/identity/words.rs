//! How alike two names of products are, by their words.

use itertools::Itertools;

use crate::matching::{edition, name_key};

/// These words never tell one product from another.
const FILLERS: [&str; 14] = [
    "the",
    "version",
    "versions",
    "software",
    "firmware",
    "product",
    "products",
    "project",
    "series",
    "edition",
    "plugin",
    "extension",
    "theme",
    "module",
];
/// These words say what kind of thing a product is. One name has them and the next leaves them off.
pub const KINDS: [&str; 13] = [
    "tool",
    "utility",
    "server",
    "core",
    "os",
    "suite",
    "framework",
    "platform",
    "library",
    "cms",
    "engine",
    "js",
    "system",
];
/// These words are left off as well, but they may also name a second product beside the main one.
const FORMS: [&str; 6] = ["client", "desktop", "mobile", "app", "application", "agent"];
/// With these, or those of [`edition::named_by`], a name stands for one edition of the product.
const EDITIONS: [&str; 6] = [
    "prem",
    "premise",
    "premises",
    "standard",
    "professional",
    "subscription",
];
/// These words, and numbers, name a release at the end of a name.
const RELEASE_WORDS: [&str; 7] = [
    "service",
    "pack",
    "cumulative",
    "update",
    "release",
    "rtm",
    "x",
];
/// The code names of the releases of macOS, Ubuntu and Debian.
pub const CODE_NAMES: [&str; 22] = [
    "tahoe", "sequoia", "sonoma", "ventura", "monterey", "big", "sur", "catalina", "mojave",
    "high", "sierra", "noble", "jammy", "focal", "bionic", "xenial", "trusty", "trixie",
    "bookworm", "bullseye", "buster", "stretch",
];

/// How one name stands to another. The closest comes last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Different,
    /// They share much, as `Anvil` and `Anvil Cloud` do.
    Related,
    /// The other name is a part of this one, as that of a family such as `BIG-IP` is.
    Broader,
    /// They differ by such a word as "server", or one abbreviates the other.
    Variant,
    /// The other name is that of a release or an edition, as `.NET 8.0` is.
    Release,
    /// They differ only in spelling.
    Same,
}

/// The words of a name in lower case, without those that never matter.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Words(Vec<String>);

impl Words {
    pub fn of(name: &str) -> Self {
        let key = name_key(name)
            .replace('+', "_plus_")
            .replace("_on_prem", "_prem");
        let all = || key.split('_').filter(|word| !word.is_empty());
        let mut words: Vec<String> = all()
            .filter(|word| !FILLERS.contains(word))
            .map(str::to_owned)
            .collect();
        if words.is_empty() {
            words = all().map(str::to_owned).collect();
        }
        Self(words)
    }

    pub fn as_slice(&self) -> &[String] {
        &self.0
    }

    /// Returns the words run together, which is the same however they are separated.
    pub fn letters(&self) -> String {
        self.0.concat()
    }

    /// Returns the name without words such as "server". If it has no others, it stays as it is.
    pub fn core(&self) -> Self {
        let core = self.without(|word| KINDS.contains(&word) || FORMS.contains(&word));
        if core.0.is_empty() {
            self.clone()
        } else {
            core
        }
    }

    /// Returns the rest of a name that starts with its vendor's, or `None` if it does not start so
    /// or has no rest.
    pub fn after_vendor(&self, vendor: &str) -> Option<Self> {
        let vendor = Self::of(vendor);
        let in_one_word = vendor.letters();
        let is_of_vendor = |word: &&String| vendor.0.contains(word) || **word == in_one_word;
        let mut count = self.0.iter().take_while(is_of_vendor).count();
        if count == 0 {
            count = (2..self.0.len()).find(|&count| self.0[..count].concat() == in_one_word)?;
        }
        (count < self.0.len()).then(|| Self(self.0[count..].to_vec()))
    }

    /// Compares this name, which is the product's own, with one that a record has.
    pub fn likeness(&self, listed: &Self) -> Likeness {
        if self.0.is_empty() || listed.0.is_empty() {
            return Likeness::Different;
        }
        if self.is_respelt_as(listed) {
            return Likeness::Same;
        }
        let whole = listed;
        let listed = listed.without_release(self);
        let listed = listed.without(|word| is_edition(word) && !self.has(word));
        if self.is_respelt_as(&listed) || self.is_numbered_in(&listed) {
            Likeness::Release
        } else if self.differs_in_kind_from(&listed)
            || self.ends_in_initials_of(&listed)
            || listed.ends_in_initials_of(self)
            || self.ends_branded_name(&listed)
        {
            Likeness::Variant
        } else if whole.is_telling_part_of(self) {
            Likeness::Broader
        } else if self.has_number_missing_from(whole) && whole.has_number_missing_from(self) {
            // These are two models, or two releases.
            Likeness::Different
        } else if self.shares_much_with(&listed) || self.has_initials_of(&listed) {
            Likeness::Related
        } else {
            Likeness::Different
        }
    }

    /// Returns whether this is the initials of a name of several words, or of its last few.
    pub fn abbreviates(&self, long: &Self) -> bool {
        const MIN_LETTERS: usize = 3;
        let [short] = self.0.as_slice() else {
            return false;
        };
        let initials: String = long
            .0
            .iter()
            .filter_map(|word| word.chars().next())
            .collect();
        short.len() >= MIN_LETTERS && initials.ends_with(short)
    }

    /// Returns whether this is another name with its last words, or all of them, cut to their
    /// initials, as "GoAnywhere MFT" is.
    fn ends_in_initials_of(&self, long: &Self) -> bool {
        let Some((last, start)) = self.0.split_last() else {
            return false;
        };
        let rest = long.0.strip_prefix(start);
        rest.is_some_and(|rest| Self(vec![last.clone()]).abbreviates(&Self(rest.to_vec())))
    }

    /// Returns whether another name has all of this one, in one piece.
    pub fn is_inside(&self, other: &Self) -> bool {
        !self.0.is_empty() && other.0.windows(self.0.len()).any(|piece| piece == self.0)
    }

    fn has(&self, word: &str) -> bool {
        self.0.iter().any(|own| stem(own) == stem(word))
    }

    fn without(&self, is_dropped: impl Fn(&str) -> bool) -> Self {
        Self(
            self.0
                .iter()
                .filter(|word| !is_dropped(word))
                .cloned()
                .collect(),
        )
    }

    /// Cuts the words of a release off the end, except those that `own` has too.
    fn without_release(&self, own: &Self) -> Self {
        let mut words = self.0.as_slice();
        while let [rest @ .., last] = words
            && !rest.is_empty()
            && is_release_word(last)
            && (!own.has(last) || rest.contains(last))
        {
            words = rest;
        }
        Self(words.to_vec())
    }

    fn is_respelt_as(&self, other: &Self) -> bool {
        let has_same_words = || {
            let mine = self.0.iter().map(|word| stem(word)).sorted();
            mine.eq(other.0.iter().map(|word| stem(word)).sorted())
        };
        // One word and its plural are often two products, as `request` and `requests` are.
        let are_phrases = self.0.len() > 1 && self.0.len() == other.0.len();
        self.letters() == other.letters() || (are_phrases && has_same_words())
    }

    /// Returns whether the other name is this one with a digit attached, as `struts2` is.
    fn is_numbered_in(&self, other: &Self) -> bool {
        const MIN_LETTERS: usize = 4;
        let own = self.letters();
        let is_word = own.len() >= MIN_LETTERS && own.ends_with(char::is_alphabetic);
        let other = other.letters();
        let number = other.strip_prefix(&own).unwrap_or_default();
        is_word && matches!(number.as_bytes(), [b'0'..=b'9'])
    }

    /// Returns whether one name only adds words such as "server" to the other. "Anvil Server" and
    /// "Anvil Desktop" each add one, and so are two products.
    fn differs_in_kind_from(&self, other: &Self) -> bool {
        let own_core = self.core();
        let other_core = other.core();
        let adds_nothing = |name: &Self, core: &Self, to: &Self| {
            name.0.iter().all(|word| core.has(word) || to.has(word))
        };
        own_core.is_respelt_as(&other_core)
            && (adds_nothing(self, &own_core, other) || adds_nothing(other, &other_core, self))
    }

    /// Returns whether the other name is this one after a brand, as "Secure Firewall Adaptive
    /// Security Appliance" is.
    fn ends_branded_name(&self, other: &Self) -> bool {
        const MIN_WORDS: usize = 3;
        self.0.len() >= MIN_WORDS && other.0.ends_with(&self.0)
    }

    /// Returns whether another name starts or ends with this one, which is more than a word such as
    /// "server".
    fn is_telling_part_of(&self, other: &Self) -> bool {
        let is_telling =
            |word: &String| !KINDS.contains(&word.as_str()) && !FORMS.contains(&word.as_str());
        self.0.iter().any(is_telling)
            && (other.0.starts_with(&self.0) || other.0.ends_with(&self.0))
    }

    fn has_number_missing_from(&self, other: &Self) -> bool {
        let mut with_digits = self
            .0
            .iter()
            .filter(|word| word.contains(|c: char| c.is_ascii_digit()));
        with_digits.any(|word| !other.has(word))
    }

    fn has_initials_of(&self, other: &Self) -> bool {
        self.0
            .iter()
            .any(|word| Self(vec![word.clone()]).abbreviates(other))
    }

    /// Returns whether the names share at least half of the words of the shorter one.
    fn shares_much_with(&self, other: &Self) -> bool {
        let is_telling = |word: &str| !is_release_word(word) && word != "for" && word != "and";
        let own = self.core().without(|word| !is_telling(word));
        let other = other.core().without(|word| !is_telling(word));
        let shared = own.0.iter().filter(|word| other.0.contains(word)).count();
        shared > 0 && 2 * shared >= own.0.len().min(other.0.len())
    }
}

/// Cuts off the endings in which spellings of one name differ, as "Privilege" and "Privileged" do.
fn stem(word: &str) -> &str {
    let without_d = || word.strip_suffix('d').filter(|stem| stem.ends_with('e'));
    let stem = word.strip_suffix('s').or_else(without_d);
    stem.filter(|stem| stem.len() > 3).unwrap_or(word)
}

pub fn is_edition(word: &str) -> bool {
    EDITIONS.contains(&word) || edition::named_by(word).is_some()
}

/// Returns whether a word is such as `2019`, `v6`, `r2` or `sp1`.
fn is_release_word(word: &str) -> bool {
    let number = ["sp", "v", "r"]
        .iter()
        .find_map(|prefix| word.strip_prefix(prefix))
        .unwrap_or(word);
    number.starts_with(|c: char| c.is_ascii_digit()) || RELEASE_WORDS.contains(&word)
}

#[cfg(test)]
mod tests {
    use super::{Likeness::*, *};

    #[test]
    fn names_are_alike_as_far_as_their_telling_words_are() {
        for (own, listed, expected) in [
            ("windows_10_1607", "Windows 10 Version 1607", Same),
            ("ac10_firmware", "AC10", Same),
            (r"notepad\+\+", "notepad-plus-plus", Same),
            ("connection_manager", "Connections Manager", Same),
            (".net", ".NET 8.0", Release),
            ("struts", "Struts2", Release),
            ("anvil_server", "Anvil Enterprise Server 2016", Release),
            ("anvil_server", "Anvil", Variant),
            ("anvil", "Anvil OS", Variant),
            ("jce", "Joomla Content Editor", Variant),
            ("anvil_managed_file_transfer", "Anvil MFT", Variant),
            ("anvil_server", "Anvil Desktop", Related),
            ("anvil", "Anvil Cloud", Related),
            ("anvil_cloud", "Anvil", Broader),
            ("windows_10_1607", "Windows 10 Version 1809", Different),
            ("archer_c7", "Archer C20", Different),
            ("ac1", "AC10", Different),
            ("log4j", "log4js", Different),
            ("anvil", "Forge", Different),
        ] {
            assert_eq!(
                Words::of(own).likeness(&Words::of(listed)),
                expected,
                "{listed}"
            );
        }
    }
}
