//! The order of version strings that follow no one standard.

/// Ordered as most projects mean it: `1.0` = `1.0.0`, and `1.0-rc1` < `1.0` < `1.0k` < `1.0.1`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(Vec<Part>);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    /// With its rank among the stages.
    PreRelease(u8),
    End,
    /// A patch level, as in `1.0.2k` or `7.9p1`.
    Word(String),
    /// Length and digits, without leading zeros, so that no number is too long.
    Number(usize, String),
}

const ZERO: Part = Part::Number(0, String::new());

impl Version {
    pub fn new(text: &str) -> Self {
        let text = text.to_ascii_lowercase();
        let runs = text.as_bytes().chunk_by(|one, other| class(*one) == class(*other));
        let (mut parts, mut rest) = (Vec::new(), text.as_str());
        for length in runs.map(<[u8]>::len) {
            let run;
            (run, rest) = rest.split_at(length);
            match class(run.as_bytes()[0]) {
                Class::Digit => {
                    let digits = run.trim_start_matches('0');
                    parts.push(Part::Number(digits.len(), digits.to_owned()));
                }
                Class::Letter if run == "v" && parts.is_empty() => {}
                Class::Letter => {
                    push_after_zeros(&mut parts, word(run, rest.starts_with(|c: char| c.is_ascii_digit())))
                }
                Class::Separator => {}
            }
        }
        push_after_zeros(&mut parts, Part::End);
        Self(parts)
    }
}

#[derive(PartialEq)]
enum Class {
    Digit,
    Letter,
    Separator,
}

fn class(byte: u8) -> Class {
    match byte {
        b'0'..=b'9' => Class::Digit,
        b'a'..=b'z' => Class::Letter,
        _ => Class::Separator,
    }
}

fn push_after_zeros(parts: &mut Vec<Part>, part: Part) {
    while parts.last() == Some(&ZERO) {
        parts.pop();
    }
    parts.push(part);
}

/// `1.0b2` is a beta, but `1.0.2b` is OpenSSL's second patch.
fn word(letters: &str, has_number: bool) -> Part {
    match (letters, has_number) {
        ("dev" | "snapshot", _) => Part::PreRelease(0),
        ("alpha", _) | ("a", true) => Part::PreRelease(1),
        ("beta", _) | ("b", true) => Part::PreRelease(2),
        ("milestone", _) => Part::PreRelease(3),
        ("pre" | "preview", _) => Part::PreRelease(4),
        ("rc" | "cr", _) => Part::PreRelease(5),
        _ => Part::Word(letters.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_order_as_their_projects_mean_them() {
        let ascending = "0.9.8zh 1.0-alpha 1.0b2 1.0-beta10 1.0.0-rc1 1.0 1.0.1 1.0.2 1.0.2b 1.0.2k 1.0.2zb 1.0.10 \
            4.2.8 4.2.8p9 4.2.8p18 99999999999999999999998 99999999999999999999999";
        let versions: Vec<_> = ascending.split(' ').map(Version::new).collect();
        assert!(versions.is_sorted_by(|lower, higher| lower < higher), "{versions:?}");
        for (one, same) in [("1.0", "1.0.0"), ("v2.01", "2.1"), ("2.0-RC1", "2.0.0.rc.1"), ("é1", "1")] {
            assert_eq!(Version::new(one), Version::new(same));
        }
    }
}
