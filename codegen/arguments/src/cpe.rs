//! CPE names (NISTIR 7695), held as the 2.3 formatted strings that NVD takes.

use std::{error::Error, fmt, str::FromStr};

use percent_encoding::percent_decode_str;

use crate::text::tidy_with_plain_hyphens;

/// The number of attributes in a whole name, from `part` to `other`.
const ATTRIBUTES: usize = 11;
/// The number of components in a whole 2.2 URI, from `part` to `language`.
const URI_COMPONENTS: usize = 7;
const EDITION_INDEX: usize = 5;
const MAX_BYTES: usize = 2048;
const ANY: &str = "*";

/// A CPE name or the start of one, with its punctuation escaped.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cpe {
    attributes: Vec<String>,
}

/// Why text is not a CPE name.
///
/// It displays as the rest of a sentence that starts with the text, followed by the remedy.
#[derive(Debug, PartialEq, Eq)]
pub enum CpeError {
    NotCpe,
    HasSpace,
    TooLong,
    /// The name has this many colon-separated components, counting `cpe` and `2.3`.
    TooManyComponents(usize),
}

impl CpeError {
    pub(crate) const MAX_COMPONENTS: usize = ATTRIBUTES + 2;
}

impl fmt::Display for CpeError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotCpe => f.write_str(
                "is not a CPE name. Use the form cpe:2.3:a:vendor:product:version or \
                 cpe:/a:vendor:product:version.",
            ),
            Self::HasSpace => f.write_str(
                "has a space or a control character. CPE names write a space as an underscore.",
            ),
            Self::TooLong => write!(f, "is over {MAX_BYTES} bytes long. Send one CPE name."),
            Self::TooManyComponents(count) => write!(
                f,
                "has {count} colon-separated parts; a CPE name has at most {}. Write a colon \
                 inside a value as \\:.",
                Self::MAX_COMPONENTS
            ),
        }
    }
}

impl Error for CpeError {}

impl Cpe {
    /// Returns the name with all its attributes. Those that were left out become "any".
    pub fn completed(mut self) -> Self {
        self.attributes.resize(ATTRIBUTES, ANY.into());
        self
    }

    /// Returns the part, vendor, product and so on, as far as they were given.
    pub fn attributes(&self) -> &[String] {
        &self.attributes
    }

    /// Returns whether part, vendor, product and version are all given.
    pub(crate) fn names_a_version(&self) -> bool {
        self.attributes
            .get(..4)
            .is_some_and(|first| first.iter().all(|value| value != ANY))
    }
}

impl FromStr for Cpe {
    type Err = CpeError;

    /// Reads a formatted string (`cpe:2.3:a:...`) or a URI (`cpe:/a:...`), whole or in part.
    fn from_str(text: &str) -> Result<Self, CpeError> {
        if text.len() > MAX_BYTES {
            return Err(CpeError::TooLong);
        }
        let mut attributes = split_attributes(&tidy_with_plain_hyphens(text))?;
        // An empty attribute at the end was left out, and one in the middle means "any".
        while attributes.last().is_some_and(String::is_empty) {
            attributes.pop();
        }
        for attribute in &mut attributes {
            if attribute.is_empty() {
                attribute.push_str(ANY);
            }
        }
        let part = attributes.first_mut().ok_or(CpeError::NotCpe)?;
        part.make_ascii_lowercase();
        if !matches!(part.as_str(), "a" | "h" | "o" | "-" | ANY) {
            return Err(CpeError::NotCpe);
        }
        if attributes.len() > ATTRIBUTES {
            return Err(CpeError::TooManyComponents(attributes.len() + 2));
        }
        let is_space = |c: char| c.is_whitespace() || c.is_control();
        if attributes.iter().any(|value| value.contains(is_space)) {
            return Err(CpeError::HasSpace);
        }
        Ok(Self { attributes })
    }
}

/// Splits a name in either binding into its attributes, each escaped as in a formatted string.
fn split_attributes(name: &str) -> Result<Vec<String>, CpeError> {
    for prefix in ["cpe:2.3:", "cpe:2.2:"] {
        if let Some(formatted) = strip_prefix_in_any_case(name, prefix) {
            return Ok(split_formatted_string(formatted));
        }
    }
    let uri = strip_prefix_in_any_case(name, "cpe:/").ok_or(CpeError::NotCpe)?;
    split_uri(uri)
}

fn strip_prefix_in_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// Returns whether a formatted string writes this character with a backslash when it is literal.
fn needs_escape(c: char) -> bool {
    c.is_ascii_punctuation() && !matches!(c, '.' | '-' | '_')
}

/// Splits at unescaped colons, and escapes the punctuation that people leave bare, as in `g++`.
fn split_formatted_string(text: &str) -> Vec<String> {
    // Colons, wildcards and backslashes have a meaning of their own when they are not escaped.
    let is_literal_punctuation = |c: char| needs_escape(c) && !matches!(c, ':' | '*' | '?' | '\\');
    let mut attributes = Vec::new();
    let mut value = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            ':' => attributes.push(std::mem::take(&mut value)),
            '\\' => match chars.next() {
                // The name was copied from JSON text, where each backslash is doubled.
                Some('\\') if chars.peek().copied().is_some_and(is_literal_punctuation) => {}
                escaped => value.extend(['\\', escaped.unwrap_or('\\')]),
            },
            _ if is_literal_punctuation(c) => value.extend(['\\', c]),
            _ => value.push(c),
        }
    }
    attributes.push(value);
    attributes
}

/// Splits a URI, without its `cpe:/`, into the attributes of a formatted string.
fn split_uri(text: &str) -> Result<Vec<String>, CpeError> {
    let mut components: Vec<&str> = text.split(':').collect();
    // An edition that starts with a tilde packs five values: the edition itself, and the four
    // attributes that 2.3 added after the language.
    if let Some(edition) = components.get(EDITION_INDEX)
        && let Some(packed) = edition.strip_prefix('~')
    {
        let packed: Vec<&str> = packed.split('~').collect();
        if packed.len() != 5 || components.len() > URI_COMPONENTS {
            return Err(CpeError::NotCpe);
        }
        components.resize(URI_COMPONENTS, "");
        components[EDITION_INDEX] = packed[0];
        components.extend(&packed[1..]);
    }
    components.into_iter().map(decode_uri_component).collect()
}

/// Decodes one component of a URI, and escapes it as a formatted string does.
fn decode_uri_component(component: &str) -> Result<String, CpeError> {
    if component == ANY {
        return Ok(ANY.into());
    }
    let decoded = percent_decode_str(component)
        .decode_utf8()
        .map_err(|_| CpeError::NotCpe)?;
    let mut value = String::new();
    for c in tidy_with_plain_hyphens(&decoded).chars() {
        match c {
            // A URI writes the two wildcards as %01 and %02.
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
