//! Mistakes in the spec or a schema, each with the place to look at.

use std::fmt::Display;

use nvd_mcp_arguments::nearest;
use serde_saphyr::{Location, Spanned};

/// Something that is wrong in the spec or a schema.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {message}")]
pub struct Mistake {
    /// The file, with the line and column where they are known.
    place: String,
    message: String,
}

impl Mistake {
    pub(crate) fn at(file: &str, location: Location, message: impl Display) -> Self {
        let place = format!("{file}:{}:{}", location.line(), location.column());
        Self::in_file(place, message)
    }

    /// Makes a mistake that concerns a file as a whole.
    pub fn in_file(file: impl Display, message: impl Display) -> Self {
        Self {
            place: file.to_string(),
            message: message.to_string(),
        }
    }
}

/// The label of the file that is being checked. Its methods make mistakes that point into it.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a>(pub &'a str);

impl Origin<'_> {
    pub fn mistake<T>(self, place: &Spanned<T>, message: impl Display) -> Mistake {
        Mistake::at(self.0, place.defined, message)
    }

    /// Fails with `message` unless `condition` is true.
    pub fn require<T>(
        self,
        condition: bool,
        place: &Spanned<T>,
        message: impl Display,
    ) -> Result<(), Mistake> {
        if condition {
            Ok(())
        } else {
            Err(self.mistake(place, message))
        }
    }

    /// Says that there is no `noun` called `name`, and suggests the nearest of the `known` names.
    pub fn unknown<'n, T>(
        self,
        place: &Spanned<T>,
        noun: &str,
        name: &str,
        known: impl IntoIterator<Item = &'n str>,
    ) -> Mistake {
        let hint = match nearest(name, known) {
            Some(near) => format!("; did you mean `{near}`?"),
            None => String::new(),
        };
        self.mistake(place, format!("unknown {noun} `{name}`{hint}"))
    }

    /// Returns the position of `name` among the `known` names, or says that it is an unknown `noun`.
    pub fn find<'n>(
        self,
        name: &Spanned<String>,
        noun: &str,
        known: impl Iterator<Item = &'n str> + Clone,
    ) -> Result<usize, Mistake> {
        let position = known.clone().position(|candidate| candidate == name.value);
        position.ok_or_else(|| self.unknown(name, noun, &name.value, known))
    }

    /// Fails unless the name can become a Rust identifier, a flag and a JSON key.
    pub fn require_identifier(self, name: &Spanned<String>) -> Result<(), Mistake> {
        let text = &name.value;
        let is_identifier = text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let message = format!("`{text}` cannot be a name; use letters, digits and underscores");
        self.require(is_identifier, name, message)
    }
}
