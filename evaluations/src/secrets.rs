//! Keys that the user gave. They are taken out of whatever a server sends, before anything else sees it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

pub const HIDDEN: &str = "[redacted]";
/// Hiding a shorter value would garble ordinary words, so that is done only under a telling name.
const LENGTH_OF_ANY_KEY: usize = 12;
const LENGTH_OF_NAMED_KEY: usize = 4;

static TELLING_NAME: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new("(?i)auth|key|token|secret|passw|cookie|credential").ok());

#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

pub fn is_telling(name: &str) -> bool {
    TELLING_NAME.as_ref().is_none_or(|pattern| pattern.is_match(name))
}

impl Secrets {
    /// Also its last word, as a server may repeat a key without `Bearer`.
    pub fn add(&mut self, name: &str, value: &str) {
        let shortest = if is_telling(name) { LENGTH_OF_NAMED_KEY } else { LENGTH_OF_ANY_KEY };
        let forms = [Some(value), value.rsplit([' ', '=']).find(|word| !word.is_empty())];
        self.0.extend(forms.into_iter().flatten().filter(|form| form.len() >= shortest).map(str::to_owned));
    }

    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
    }

    pub fn hide_in(&self, value: Value) -> Value {
        match value {
            _ if self.0.is_empty() => value,
            Value::String(text) => self.hide(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.hide_in(item)).collect(),
            Value::Object(members) => {
                members.into_iter().map(|(key, member)| (self.hide(&key), self.hide_in(member))).collect()
            }
            other => other,
        }
    }
}
