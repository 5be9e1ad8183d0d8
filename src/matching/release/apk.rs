//! apk's order of versions, such as `1.2.3a_rc1-r4`. Alpine's advisories also have versions that
//! break its rules, so any text is read as far as it goes.

use std::cmp::Ordering;

use super::number::{Number, compare_padded};

/// The suffixes in their order. The empty one stands for a version without a further suffix.
const SUFFIXES: [&str; 10] = [
    "alpha", "beta", "pre", "rc", "", "cvs", "svn", "git", "hg", "p",
];

#[derive(Debug, Clone)]
pub struct Version {
    components: Vec<Component>,
    /// Each letter after the numbers, with the number that follows it.
    letters: Vec<(char, Number)>,
    suffixes: Vec<Suffix>,
    revision: Number,
    /// Whether nothing was left over. What is malformed comes before what is not.
    is_well_formed: bool,
}

/// What stands between two dots. The variants stand in their order.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Component {
    Empty,
    Absent,
    /// After the first component, digits that start with a zero are a decimal fraction.
    Fraction(String),
    Whole(Number),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Suffix {
    /// The position in [`SUFFIXES`], or `None` for a word that apk does not know.
    rank: Option<usize>,
    number: Number,
}

impl Suffix {
    fn new(word: &str, number: Number) -> Self {
        let rank = SUFFIXES.iter().position(|known| *known == word);
        Self { rank, number }
    }
}

/// Cuts the leading characters for which `is_wanted` holds off `text`.
fn take<'a>(text: &mut &'a str, is_wanted: fn(&char) -> bool) -> &'a str {
    let end = text.find(|c: char| !is_wanted(&c));
    let (taken, rest) = text.split_at(end.unwrap_or(text.len()));
    *text = rest;
    taken
}

fn take_number(text: &mut &str) -> Number {
    Number::parse(take(text, char::is_ascii_digit)).unwrap_or_default()
}

impl Version {
    pub fn parse(mut text: &str) -> Self {
        let mut components = Vec::new();
        for digits in take(&mut text, |c| c.is_ascii_digit() || *c == '.').split('.') {
            components.push(match Number::parse(digits) {
                None => Component::Empty,
                Some(_) if digits.starts_with('0') && !components.is_empty() => {
                    Component::Fraction(digits.to_owned())
                }
                Some(number) => Component::Whole(number),
            });
        }
        let mut letters = Vec::new();
        while let Some(letter) = text.chars().next().filter(char::is_ascii_lowercase) {
            text = &text[1..];
            letters.push((letter, take_number(&mut text)));
        }
        let mut suffixes = Vec::new();
        while let Some(rest) = text.strip_prefix('_') {
            text = rest;
            let word = take(&mut text, char::is_ascii_lowercase);
            suffixes.push(Suffix::new(word, take_number(&mut text)));
        }
        // The hash of a commit has no order.
        if let Some(rest) = text.strip_prefix('~') {
            text = rest.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        }
        let mut revision = Number::default();
        if let Some(rest) = text.strip_prefix("-r") {
            text = rest;
            revision = take_number(&mut text);
        }
        Self {
            components,
            letters,
            suffixes,
            revision,
            is_well_formed: text.is_empty(),
        }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let no_suffix = Suffix::new("", Number::default());
        compare_with_filler(&self.components, &other.components, &Component::Absent)
            .then_with(|| self.letters.cmp(&other.letters))
            .then_with(|| compare_with_filler(&self.suffixes, &other.suffixes, &no_suffix))
            .then_with(|| self.revision.cmp(&other.revision))
            .then(self.is_well_formed.cmp(&other.is_well_formed))
    }
}

fn compare_with_filler<T: Ord>(left: &[T], right: &[T], filler: &T) -> Ordering {
    compare_padded(left, right, |left, right| {
        left.unwrap_or(filler).cmp(right.unwrap_or(filler))
    })
}
