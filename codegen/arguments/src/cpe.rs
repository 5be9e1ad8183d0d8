//! CPE names (NISTIR 7695), held as the 2.3 formatted strings that NVD takes.

use std::{fmt, str::FromStr};

use percent_encoding::percent_decode_str;

use crate::text::{plain_hyphen, tidy};

const ATTRIBUTES: usize = 11;
const MAX_LENGTH: usize = 2048;
const ANY: &str = "*";

/// A CPE name or the start of one, with its punctuation escaped.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cpe {
    attributes: Vec<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum CpeProblem {
    NotCpe,
    Space,
    TooLong,
    /// How many colon-separated components it has, with `cpe` and `2.3`.
    TooManyComponents(usize),
}

impl CpeProblem {
    pub(crate) const MAX_COMPONENTS: usize = ATTRIBUTES + 2;

    pub(crate) fn describe(&self) -> String {
        match self {
            Self::NotCpe => {
                "is not a CPE name. Use the form cpe:2.3:a:vendor:product:version or cpe:/a:vendor:product:version."
                    .into()
            }
            Self::Space => "has a space or a control character. CPE names write a space as an underscore.".into(),
            Self::TooLong => format!("is over {MAX_LENGTH} bytes long. Send one CPE name."),
            Self::TooManyComponents(count) => format!(
                "has {count} colon-separated parts; a CPE name has at most {}. Write a colon inside a value as \\:.",
                Self::MAX_COMPONENTS
            ),
        }
    }
}

impl Cpe {
    /// The name with all its attributes; those that were left out mean "any".
    pub fn completed(mut self) -> Self {
        self.attributes.resize(ATTRIBUTES, ANY.into());
        self
    }

    /// Part, vendor, product and so on, as far as they were given.
    pub fn attributes(&self) -> &[String] {
        &self.attributes
    }

    /// Whether part, vendor, product and version are all given.
    pub(crate) fn names_a_version(&self) -> bool {
        self.attributes
            .get(..4)
            .is_some_and(|first| first.iter().all(|value| value != ANY))
    }
}

impl FromStr for Cpe {
    type Err = CpeProblem;

    fn from_str(text: &str) -> Result<Self, CpeProblem> {
        if text.len() > MAX_LENGTH {
            return Err(CpeProblem::TooLong);
        }
        let text: String = tidy(text).chars().map(plain_hyphen).collect();
        let after = |prefix: &str| {
            text.split_at_checked(prefix.len())
                .filter(|(head, _)| head.eq_ignore_ascii_case(prefix))
                .map(|(_, rest)| rest)
        };
        let mut attributes = match (after("cpe:2.3:").or(after("cpe:2.2:")), after("cpe:/")) {
            (Some(formatted), _) => from_formatted(formatted),
            (_, Some(uri)) => from_uri(uri)?,
            _ => return Err(CpeProblem::NotCpe),
        };
        while attributes.last().is_some_and(String::is_empty) {
            attributes.pop();
        }
        attributes
            .iter_mut()
            .filter(|value| value.is_empty())
            .for_each(|value| value.push_str(ANY));
        let part = attributes.first_mut().ok_or(CpeProblem::NotCpe)?;
        part.make_ascii_lowercase();
        if !matches!(part.as_str(), "a" | "h" | "o" | "-" | ANY) {
            Err(CpeProblem::NotCpe)
        } else if attributes.len() > ATTRIBUTES {
            Err(CpeProblem::TooManyComponents(attributes.len() + 2))
        } else if attributes
            .iter()
            .any(|value| value.contains(|c: char| c.is_whitespace() || c.is_control()))
        {
            Err(CpeProblem::Space)
        } else {
            Ok(Self { attributes })
        }
    }
}

fn needs_escape(c: char) -> bool {
    c.is_ascii_punctuation() && !matches!(c, '.' | '-' | '_')
}

/// Splits at bare colons, and escapes the punctuation that people leave bare, as in `g++`.
fn from_formatted(text: &str) -> Vec<String> {
    let is_bare = |c: char| needs_escape(c) && !matches!(c, ':' | '*' | '?' | '\\');
    let mut attributes = Vec::new();
    let mut value = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            ':' => attributes.push(std::mem::take(&mut value)),
            '\\' => match chars.next() {
                // Copied from JSON text, where each backslash is doubled.
                Some('\\') if chars.peek().copied().is_some_and(is_bare) => {}
                escaped => value.extend(['\\', escaped.unwrap_or('\\')]),
            },
            _ if is_bare(c) => value.extend(['\\', c]),
            _ => value.push(c),
        }
    }
    attributes.push(value);
    attributes
}

fn from_uri(text: &str) -> Result<Vec<String>, CpeProblem> {
    let mut components: Vec<&str> = text.split(':').collect();
    // An edition that starts with a tilde packs the four attributes that 2.3 added after language.
    if let Some(packed) = components
        .get(5)
        .and_then(|edition| edition.strip_prefix('~'))
    {
        let packed: Vec<&str> = packed.split('~').collect();
        if packed.len() != 5 || components.len() > 7 {
            return Err(CpeProblem::NotCpe);
        }
        components.resize(7, "");
        components[5] = packed[0];
        components.extend(&packed[1..]);
    }
    components.into_iter().map(uri_attribute).collect()
}

fn uri_attribute(component: &str) -> Result<String, CpeProblem> {
    if component == ANY {
        return Ok(ANY.into());
    }
    let decoded = percent_decode_str(component)
        .decode_utf8()
        .map_err(|_| CpeProblem::NotCpe)?;
    let mut value = String::new();
    for c in tidy(&decoded).chars().map(plain_hyphen) {
        match c {
            '\u{1}' => value.push('?'),
            '\u{2}' => value.push('*'),
            _ if needs_escape(c) => value.extend(['\\', c]),
            _ => value.push(c),
        }
    }
    Ok(value)
}

impl fmt::Display for Cpe {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "cpe:2.3:{}", self.attributes.join(":"))
    }
}
