//! The order of version strings that follow no one standard.

/// Ordered as most projects mean it: `1.0` = `1.0.0`, and `1.0-rc1` < `1.0` < `1.0k` < `1.0.1`.
///
/// Held as bytes whose order is that of the versions: each part is a tag, then its content.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(Vec<u8>);

/// Then its rank among the stages.
const PRE_RELEASE: u8 = 0;
const END: u8 = 1;
/// A patch level, as in `1.0.2k` or `7.9p1`. Then its letters, which are all above the tags.
const WORD: u8 = 2;
/// Then the count of its digits, and those, without leading zeros. So no number is too long.
const NUMBER: u8 = 3;

/// Words that may stand between spaces in a version.
const SPACED_WORDS: [&str; 12] = [
    "build", "rel", "rev", "release", "update", "patch", "sp", "hotfix", "lts", "esr", "ga",
    "final",
];
const MAX_LENGTH: usize = 64;

#[derive(PartialEq)]
enum Class {
    Digit,
    Letter,
    Separator,
}

fn class(byte: u8) -> Class {
    match byte {
        b'0'..=b'9' => Class::Digit,
        b'a'..=b'z' | b'A'..=b'Z' => Class::Letter,
        _ => Class::Separator,
    }
}

/// `1.0b2` is a beta, but `1.0.2b` is OpenSSL's second patch.
pub(super) fn stage(word: &str, has_number: bool) -> Option<u8> {
    Some(match (word, has_number) {
        ("dev" | "snapshot", _) | ("test", true) => 0,
        ("alpha", _) | ("a", true) => 1,
        ("beta", _) | ("b", true) => 2,
        ("milestone", _) | ("m", true) => 3,
        ("pre" | "preview", _) => 4,
        ("rc" | "cr", _) => 5,
        _ => return None,
    })
}

pub(super) fn is_commit(text: &str) -> bool {
    let is_hex = text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hex && (text.len() >= 32 || text.len() >= 7 && text.contains(char::is_alphabetic))
}

/// Java 8's `8u471`, `8-update471` and `1.8.0_471-b10` are all `1.8.0_471`.
pub(super) fn long_java(text: &str) -> Option<String> {
    let (major, rest) = match text.as_bytes() {
        [b'1', b'.', major, b'.', b'0', b'_', ..] => (*major, &text[6..]),
        [major @ b'5'..=b'8', b'u' | b'-', ..] => (
            *major,
            text[1..]
                .strip_prefix('u')
                .or(text[1..].strip_prefix("-update"))?,
        ),
        _ => return None,
    };
    let update = rest
        .trim_start_matches('_')
        .split("-b")
        .next()?
        .parse::<u32>()
        .ok()?;
    major
        .is_ascii_digit()
        .then(|| format!("1.{}.0_{update}", char::from(major)))
}

impl Version {
    /// Orders any text; see [`Self::parse`] for whether that means anything.
    pub fn new(text: &str) -> Self {
        let java = long_java(text);
        let text = java.as_deref().unwrap_or(text);
        let (mut key, mut without_zeros, mut at) = (Vec::with_capacity(text.len() * 3 + 1), 0, 0);
        for run in text
            .as_bytes()
            .chunk_by(|one, other| class(*one) == class(*other))
        {
            let (before, after) = (&text[..at], &text[at + run.len()..]);
            at += run.len();
            match class(run[0]) {
                Class::Digit => {
                    let digits = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
                    key.extend([NUMBER, digits.len().min(255) as u8]);
                    key.extend(digits);
                    without_zeros = if digits.is_empty() {
                        without_zeros
                    } else {
                        key.len()
                    };
                }
                Class::Letter => {
                    let word = text[before.len()..at].to_ascii_lowercase();
                    // Cisco's 15.6(3)M2 is a release train.
                    let has_number =
                        after.starts_with(|c: char| c.is_ascii_digit()) && !before.ends_with(')');
                    match (word.as_str(), has_number) {
                        ("v" | "version", _) if key.is_empty() => continue,
                        // Java's 1.8.0_281 is CPE's 1.8.0:update281.
                        ("final" | "ga" | "release" | "stable" | "update", _) | ("u", true) => {
                            continue;
                        }
                        _ => key.truncate(without_zeros),
                    }
                    match stage(&word, has_number).filter(|_| !before.is_empty()) {
                        Some(rank) => key.extend([PRE_RELEASE, rank]),
                        None => key.extend([WORD].into_iter().chain(word.bytes())),
                    }
                    without_zeros = key.len();
                }
                Class::Separator => {}
            }
        }
        key.truncate(without_zeros);
        key.push(END);
        Self(key)
    }

    /// `None` for a commit, a range or prose.
    pub fn parse(text: &str) -> Option<Self> {
        if text.starts_with(|c: char| c.is_ascii_digit())
            && text.len() < 32
            && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.'))
        {
            return Some(Self::new(text));
        }
        let is_part = |(index, piece): (usize, &str)| {
            let word = || piece.trim_end_matches('.').to_ascii_lowercase();
            match piece.contains(|c: char| c.is_ascii_digit()) {
                true => {
                    index == 0
                        || !piece.contains('.')
                        || !piece.starts_with(|c: char| c.is_ascii_digit())
                }
                false if index == 0 => matches!(word().as_str(), "v" | "version"),
                false => SPACED_WORDS.contains(&word().as_str()) || stage(&word(), false).is_some(),
            }
        };
        let is_plain = text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b".-_+~()\\ ".contains(&byte));
        let has_digit = text.contains(|c: char| c.is_ascii_digit());
        let is_version = is_plain
            && has_digit
            && text.len() <= MAX_LENGTH
            && !is_commit(text)
            && !text.contains(" - ");
        (is_version && text.split_ascii_whitespace().enumerate().all(is_part))
            .then(|| Self::new(text))
    }

    /// `r82`, `2019` and `5.1` come from different ways of numbering, whose order says nothing.
    pub fn is_comparable_to(&self, other: &Self) -> bool {
        self.scheme() == other.scheme()
    }

    /// Its leading word, and whether it starts with a year, a date or a build number.
    fn scheme(&self) -> (&[u8], bool) {
        match &self.0[..] {
            [WORD, rest @ ..] => (
                &rest[..rest.iter().take_while(|&&byte| byte > NUMBER).count()],
                false,
            ),
            key => (&[], matches!(key, [NUMBER, 4..=u8::MAX, ..])),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn versions_order_as_their_projects_mean_them() {
        let ascending = "0.9.8zh 1.0-alpha 1.0b2 1.0-beta10 1.0.0.M1 1.0.0-rc1 1.0 1.0.1 1.0.2 1.0.2b 1.0.2k 1.0.2z 1.0.2zb 1.0.10 \
            1.8.0-beta2 1.8.0-beta10 1.8.0 1.8.0_45 1.8.0_281 4.2.8 4.2.8p9 4.2.8p18 15.6(3) 15.6(3)M2 \
            99999999999999999999998 99999999999999999999999";
        let versions: Vec<_> = ascending.split(' ').map(Version::new).collect();
        assert!(
            versions.is_sorted_by(|lower, higher| lower < higher),
            "{versions:?}"
        );
        let same = [
            ("1.0", "1.0.0"),
            ("v2.01", "2.1"),
            ("2.0-RC1", "2.0.0.rc.1"),
            ("é1", "1"),
            ("5.3.0.RELEASE", "5.3"),
            ("8u281", "8-update_281"),
            ("8u281", "1.8.0-update281"),
            ("8u281", "1.8.0_281-b09"),
        ];
        for (one, same) in same {
            assert_eq!(Version::new(one), Version::new(same));
        }
    }

    #[test]
    fn commits_ranges_and_prose_are_no_versions() {
        for text in [
            "e27cca96cd68",
            "n/a",
            "before 1.2",
            "1.2 and earlier",
            "1.0 2.0",
            "1.0 - 2",
            "<1.2",
            "1.0, 1.1",
            "latest",
        ] {
            assert_eq!(Version::parse(text), None, "{text}");
        }
        assert!(
            [
                "20240101",
                "1.2.6 Build 20260723 Rel.41321",
                "2.0 beta 9",
                r"12.2\(14\)sx2"
            ]
            .into_iter()
            .all(|text| Version::parse(text).is_some())
        );
    }

    fn any_version() -> impl Strategy<Value = Version> {
        "([0-2]{1,2}|[._-]|rc|beta|a|p|zb|final|é){0,7}".prop_map(|text| Version::new(&text))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn comparison_is_a_consistent_order(a in any_version(), b in any_version(), c in any_version()) {
            prop_assert_eq!(a.cmp(&b), b.cmp(&a).reverse());
            prop_assert!(!(a <= b && b <= c) || a <= c);
            prop_assert!(!(a.is_comparable_to(&b) && b.is_comparable_to(&c)) || a.is_comparable_to(&c));
        }

        #[test]
        fn releases_order_as_their_numbers_and_keep_their_suffixes_beside_them(
            a in proptest::collection::vec(0u32..120, 3), b in proptest::collection::vec(0u32..120, 3), n in 1u32..30,
        ) {
            let version = |numbers: &[u32], suffix: &str| Version::new(&format!("{}.{}.{}{suffix}", numbers[0], numbers[1], numbers[2]));
            let around = [format!("-beta{n}"), format!("-rc{n}"), ".0".into(), "k".into(), format!("p{n}")];
            prop_assert!(around.each_ref().map(|suffix| version(&a, suffix)).is_sorted_by(|lower, higher| lower < higher));
            for suffix in around.iter().filter(|_| a != b) {
                prop_assert_eq!(version(&a, suffix).cmp(&version(&b, "")), a.cmp(&b));
            }
        }
    }
}
