//! Strings and lists that are simply empty where JSON has `null` or nothing.

use std::{borrow::Cow, ops::Deref};

use serde::Deserialize;

/// Serde borrows a `Cow` only if it is a field by itself, and not inside an `Option`.
#[derive(Deserialize)]
pub struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

/// A string that is empty if it is absent or null. It borrows from the JSON unless it has escapes.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Text<'a>(#[serde(borrow)] Option<Borrowed<'a>>);

impl Text<'_> {
    /// Returns the string, or `None` if it was absent or null.
    pub fn given(&self) -> Option<&str> {
        self.0.as_ref().map(|text| &*text.0)
    }
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        self.given().unwrap_or_default()
    }
}

/// A list that is empty if it is absent or null.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct List<T>(Option<Vec<T>>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.0.as_deref().unwrap_or_default()
    }
}
