//! Tells what one word of a pasted sentence is.

use super::NamedProduct;
use crate::{
    inventory::Component,
    matching::{Name, Platforms, ProductQuery},
    model::Ecosystem,
};

/// The words of sentences about what people run, which are no part of a product's name.
const FILLERS: &str = "a about affected after against all also am an any anything are as at be been \
    being but by can check could currently deployed do does either etc everything exploited first fix \
    following for from get got has have hello help here here's hi hosts how i i'm i've if in include \
    includes including installed is it it's its just know let list look machines me most much my need \
    needs now of on once one or our ours out output over patch please plus port priority prod \
    production ran risk risky run running runs safe see servers services should so some stack staging \
    still supported tell thank thanks that the their them then there these they this those through to \
    too up update upgrade urgent us use used uses using versions via vulnerabilities vulnerable want \
    was we we're we've were what what's when where which who why will worry would you your";
const DISTRIBUTIONS: [&str; 10] = [
    "ubuntu",
    "debian",
    "centos",
    "rhel",
    "red",
    "fedora",
    "alpine",
    "suse",
    "rocky",
    "almalinux",
];
/// These follow a version, and belong to it.
const VERSION_WORDS: [&str; 7] = ["lts", "esr", "ee", "ce", "update", "build", "patch"];
/// These belong to a version if a number ends them, as in `SP1`.
const NUMBERED_VERSION_WORDS: [&str; 7] = ["sp", "cu", "r", "u", "p", "rc", "hf"];
/// With these before it, a version stands for many.
const RANGE_WORDS: [&str; 11] = [
    "before", "below", "under", "above", "since", "<", ">", "<=", ">=", "~", "^",
];

/// No name with its version is longer, and splitting a word takes quadratic time.
const MAX_JOINED_BYTES: usize = 400;

/// A word that has both a name and a version, such as `nginx/1.18.0`.
pub enum Joined {
    Package(Component),
    Product(NamedProduct),
}

fn is_among(word: &str, list: &[&str]) -> bool {
    list.iter().any(|each| each.eq_ignore_ascii_case(word))
}

pub fn is_filler(word: &str) -> bool {
    let word = word.trim_end_matches(':').replace('’', "'");
    !word.contains(char::is_alphanumeric)
        || FILLERS
            .split(' ')
            .any(|each| each.eq_ignore_ascii_case(&word))
}

pub fn is_distribution(word: &str) -> bool {
    is_among(
        word.split(['-', ' ', ';']).next().unwrap_or_default(),
        &DISTRIBUTIONS,
    )
}

pub fn is_range_word(word: &str) -> bool {
    is_among(word, &RANGE_WORDS)
}

pub fn is_well_known(name: &str) -> bool {
    ProductQuery::new(Name::of_cpe("", name), None, Platforms::default()).is_well_known()
}

/// Returns whether the word starts with a digit, after a `v` or the sign of a range.
pub fn starts_like_a_version(word: &str) -> bool {
    let number = word.trim_start_matches(['v', 'V', '<', '>', '=', '~', '^']);
    number.starts_with(|c: char| c.is_ascii_digit())
}

/// Returns whether the word is a version, such as `14`, `1.1.1k` or `22H2`, and not a name such as
/// `7-Zip` or `1Password`.
pub fn is_version(word: &str) -> bool {
    let letters = word
        .trim_start_matches(['v', 'V'])
        .matches(char::is_alphabetic)
        .count();
    starts_like_a_version(word) && (word.contains('.') || letters <= 1)
}

/// Returns whether `word` goes on with the version that ends in `previous`.
pub fn continues_version(previous: &str, word: &str) -> bool {
    let without_number = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_numbered = without_number.len() < word.len();
    is_among(word, &VERSION_WORDS)
        || (is_numbered && is_among(without_number, &NUMBERED_VERSION_WORDS))
        || (is_among(previous, &["update", "build", "patch"]) && starts_like_a_version(word))
        || (is_distribution(word) && word.contains('-'))
        || (word.starts_with('(') && is_distribution(word.trim_matches(['(', ')'])))
}

/// Reads a word that has both a name and a version.
pub fn joined(word: &str) -> Option<Joined> {
    let product = |name: &str, version: Option<&str>| NamedProduct {
        product: name.to_owned(),
        version: version.map(str::to_owned),
        ..NamedProduct::default()
    };
    let package = |ecosystem, name: &str, version| {
        Some(Joined::Package(Component::package(
            ecosystem,
            name,
            Some(version),
        )))
    };
    if word.starts_with("pkg:") || word.starts_with("cpe:") {
        return Some(Joined::Product(product(word, None)));
    }
    if word.len() > MAX_JOINED_BYTES
        || word.contains("://")
        || (starts_like_a_version(word) && !word.contains('@'))
    {
        return None;
    }
    if let Some((name, version)) = word.split_once("==").filter(|(name, _)| !name.is_empty()) {
        // The extras of `requests[socks]` are no part of the name.
        return package(
            Ecosystem::PyPi,
            name.split('[').next()?,
            version.trim_start_matches('='),
        );
    }
    if let Some((name, version)) = word.rsplit_once('@')
        && !name.is_empty()
        && starts_like_a_version(version)
    {
        if name.starts_with('@') {
            return package(Ecosystem::Npm, name, version);
        }
        return Some(Joined::Product(NamedProduct {
            is_written_as_in_npm: true,
            ..product(name, Some(version))
        }));
    }
    // Of a file's path, only its name counts.
    let is_path = word.starts_with(['/', '.', '~']) || word.contains('\\');
    let word = word
        .rsplit(['/', '\\'])
        .next()
        .filter(|_| is_path)
        .unwrap_or(word);
    let word = word.trim_end_matches(".jar").trim_end_matches(".tar.gz");
    let (name, version) = split_at_version(word)?;
    if name
        .split_once(':')
        .is_some_and(|(group, _)| group.contains('.') && !group.contains('/'))
    {
        return package(Ecosystem::Maven, name, version);
    }
    Some(Joined::Product(product(name, Some(version))))
}

/// Splits `redis:7`, `nginx/1.18.0`, `OpenSSH_8.9p1`, `openssl-1.1.1k`, `flask>=2.0` or `go1.21.5`.
fn split_at_version(word: &str) -> Option<(&str, &str)> {
    let mut starts = word.match_indices(|c: char| c.is_ascii_digit());
    let (start, _) = starts.find(|&(start, _)| {
        let before = word[..start].trim_end_matches('v');
        let after_number = word[start..].trim_start_matches(|c: char| c.is_ascii_digit());
        let is_dotted = after_number
            .strip_prefix('.')
            .is_some_and(starts_like_a_version);
        before.ends_with(':') || (is_dotted && !before.ends_with(|c: char| c.is_ascii_digit()))
    })?;
    let name = match word[..start].strip_suffix('v') {
        Some(name) if name.ends_with([':', '/', '_', '-']) => name,
        _ => &word[..start],
    };
    let range_at = name.find(['<', '>', '~', '^']).unwrap_or(start);
    let name = word[..range_at.min(name.len())].trim_end_matches([':', '/', '_', '-', '=']);
    name.contains(char::is_alphabetic)
        .then_some((name, &word[range_at..]))
}
