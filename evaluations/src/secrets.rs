//! Keys that the user gave, and their removal from what is shown or saved.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

pub const HIDDEN: &str = "[redacted]";
/// Hiding a shorter value would garble ordinary words.
const SHORTEST: usize = 4;

static TELLING_NAME: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new("(?i)(auth|authorization|key|token|secret|passw(or)?d|cookie|credentials?)$").ok()
});

#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

pub fn is_telling(name: &str) -> bool {
    !name.starts_with("--no-")
        && TELLING_NAME
            .as_ref()
            .is_none_or(|pattern| pattern.is_match(name))
}

/// No word of the protocol does.
fn looks_like_a_key(value: &str) -> bool {
    value.len() >= 24 || value.len() >= 12 && value.contains(|c: char| c.is_ascii_digit())
}

impl Secrets {
    /// Also its last word, as a server may repeat a key without `Bearer`.
    pub fn add(&mut self, name: &str, value: &str) {
        let forms = [
            Some(value),
            value.rsplit([' ', '=']).find(|word| !word.is_empty()),
        ];
        let is_secret =
            |form: &&str| looks_like_a_key(form) || is_telling(name) && form.len() >= SHORTEST;
        self.0.extend(
            forms
                .into_iter()
                .flatten()
                .filter(is_secret)
                .map(str::to_owned),
        );
    }

    /// From a command's flags, and from the headers and URLs among its words.
    pub fn add_in_command(&mut self, words: &[String]) {
        for (index, word) in words.iter().enumerate() {
            let next = words
                .get(index + 1)
                .filter(|next| word.starts_with('-') && !next.starts_with('-'));
            let pairs = [
                word.split_once('='),
                word.split_once(':'),
                next.map(|next| (&**word, &**next)),
            ];
            pairs
                .into_iter()
                .flatten()
                .filter(|(name, _)| is_telling(name))
                .for_each(|(name, value)| self.add(name, value.trim()));
            let url = word
                .parse()
                .or_else(|_| word.split_once('=').unwrap_or_default().1.parse());
            url.iter().for_each(|url| self.add_in_url(url));
        }
    }

    /// As they are written, and as the server reads them.
    pub fn add_in_url(&mut self, url: &url::Url) {
        url.query()
            .unwrap_or_default()
            .split('&')
            .filter_map(|pair| pair.split_once('='))
            .for_each(|(name, value)| self.add(name, value));
        url.query_pairs()
            .for_each(|(name, value)| self.add(&name, &value));
        self.add("password", url.password().unwrap_or(url.username()));
    }

    /// Those that a child process inherits, and may print.
    pub fn add_in_environment(&mut self) {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        self.0.extend(
            variables
                .filter(|(name, value)| is_telling(name) && looks_like_a_key(value))
                .map(|(_, value)| value),
        );
    }

    pub fn hide(&self, text: &str) -> String {
        self.0
            .iter()
            .fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN))
    }

    /// Those that can be taken out of a message before it is judged, and so before any excerpt cuts them in two.
    pub fn unmistakable(&self) -> Self {
        Self(
            self.0
                .iter()
                .filter(|secret| looks_like_a_key(secret))
                .cloned()
                .collect(),
        )
    }

    pub fn hide_in(&self, value: Value) -> Value {
        match value {
            _ if self.0.is_empty() => value,
            Value::String(text) => self.hide(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.hide_in(item)).collect(),
            Value::Object(members) => members
                .into_iter()
                .map(|(key, member)| (self.hide(&key), self.hide_in(member)))
                .collect(),
            other => other,
        }
    }
}
