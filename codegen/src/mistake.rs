use std::fmt;

use nvd_mcp_arguments::nearest;
use serde_saphyr::{Location, Spanned};

/// Something wrong in the spec or a schema, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mistake(String);

impl Mistake {
    pub(crate) fn at(file: &str, location: Location, message: impl fmt::Display) -> Self {
        Self(format!(
            "{file}:{}:{}: {message}",
            location.line(),
            location.column()
        ))
    }

    pub fn in_file(file: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self(format!("{file}: {message}"))
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Mistake {}

/// The file that is being checked.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a>(pub &'a str);

impl Origin<'_> {
    pub fn mistake<T>(self, place: &Spanned<T>, message: impl fmt::Display) -> Mistake {
        Mistake::at(self.0, place.defined, message)
    }

    pub fn require<T>(
        self,
        holds: bool,
        place: &Spanned<T>,
        message: impl fmt::Display,
    ) -> Result<(), Mistake> {
        if holds {
            Ok(())
        } else {
            Err(self.mistake(place, message))
        }
    }

    pub fn unknown<'n, T>(
        self,
        place: &Spanned<T>,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'n str>,
    ) -> Mistake {
        let hint = nearest(name, known)
            .map(|near| format!("; did you mean `{near}`?"))
            .unwrap_or_default();
        self.mistake(place, format!("unknown {what} `{name}`{hint}"))
    }

    /// Where `name` stands among `known`.
    pub fn find<'n>(
        self,
        name: &Spanned<String>,
        what: &str,
        known: impl Iterator<Item = &'n str> + Clone,
    ) -> Result<usize, Mistake> {
        known
            .clone()
            .position(|candidate| candidate == name.value)
            .ok_or_else(|| self.unknown(name, what, &name.value, known))
    }

    /// Names become Rust identifiers, flags and JSON keys.
    pub fn plain_name(self, name: &Spanned<String>) -> Result<(), Mistake> {
        let text = &name.value;
        let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        self.require(
            is_plain,
            name,
            format!("`{text}` cannot be a name; use letters, digits and underscores"),
        )
    }
}
