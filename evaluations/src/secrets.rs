//! Collects the keys that the user gave, and removes them from what is shown or saved.

use std::{fmt, sync::LazyLock};

use regex::Regex;
use serde_json::Value;
use url::Url;

/// The text that stands in place of a secret.
pub const REDACTED: &str = "[redacted]";
/// Redacting a shorter value would garble ordinary words.
const MIN_SECRET_BYTES: usize = 4;

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i)(auth|authorization|key|token|secret|passw(or)?d|cookie|credentials?)$")
        .expect("a test uses this pattern")
});

/// Returns whether the name of a flag, header, variable or parameter says that it holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    !name.starts_with("--no-") && SECRET_NAME.is_match(name)
}

/// Returns whether a value is so long that it cannot be a word of the protocol.
fn looks_like_a_key(value: &str) -> bool {
    let has_digit = value.contains(|character: char| character.is_ascii_digit());
    value.len() >= 24 || (value.len() >= 12 && has_digit)
}

/// The values that must never be shown or saved.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(REDACTED)
    }
}

impl Secrets {
    /// Adds a value if it looks like a key, or if its name says that it is one.
    ///
    /// Its last word is added too, because a server may repeat a key without `Bearer`.
    pub fn add(&mut self, name: &str, value: &str) {
        let last_word = value.rsplit([' ', '=']).find(|word| !word.is_empty());
        for form in std::iter::once(value).chain(last_word) {
            let is_named_secret = is_secret_name(name) && form.len() >= MIN_SECRET_BYTES;
            if is_named_secret || looks_like_a_key(form) {
                self.0.push(form.to_owned());
            }
        }
    }

    /// Adds the secrets in a command's flags, and in the headers and URLs among its words.
    pub fn add_from_command(&mut self, words: &[String]) {
        for (index, word) in words.iter().enumerate() {
            for separator in ['=', ':'] {
                if let Some((name, value)) = word.split_once(separator) {
                    self.add_if_named_secret(name, value.trim());
                }
            }
            if let Some(next) = words.get(index + 1)
                && word.starts_with('-')
                && !next.starts_with('-')
            {
                self.add_if_named_secret(word, next.trim());
            }
            if let Some(url) = url_in_word(word) {
                self.add_from_url(&url);
            }
        }
    }

    /// Adds a value only if its name says that it is a secret, however much it looks like one.
    pub fn add_if_named_secret(&mut self, name: &str, value: &str) {
        if is_secret_name(name) {
            self.add(name, value);
        }
    }

    /// Adds a URL's password and the secrets in its query, both as written and as decoded.
    pub fn add_from_url(&mut self, url: &Url) {
        for pair in url.query().unwrap_or_default().split('&') {
            if let Some((name, value)) = pair.split_once('=') {
                self.add(name, value);
            }
        }
        for (name, value) in url.query_pairs() {
            self.add(&name, &value);
        }
        self.add("password", url.password().unwrap_or(url.username()));
    }

    /// Adds the keys in this process's variables, which a child process inherits and may print.
    pub fn add_from_environment(&mut self) {
        for (name, value) in std::env::vars_os() {
            if name.to_str().is_some_and(is_secret_name)
                && let Ok(value) = value.into_string()
                && looks_like_a_key(&value)
            {
                self.0.push(value);
            }
        }
    }

    /// Returns the secrets that cannot be mistaken for words of the protocol.
    ///
    /// These can be taken out of a message before it is judged, and so before an excerpt cuts one
    /// of them in two.
    pub fn unmistakable(&self) -> Self {
        let keys = self.0.iter().filter(|secret| looks_like_a_key(secret));
        Self(keys.cloned().collect())
    }

    /// Replaces every secret in the text with [`REDACTED`].
    ///
    /// All are found before any is replaced, because secrets can overlap, and replacing one would
    /// leave the rest of the other to be read.
    pub fn redact(&self, text: &str) -> String {
        let mut spans = Vec::new();
        for secret in &self.0 {
            spans.extend(
                text.match_indices(secret)
                    .map(|(start, _)| (start, start + secret.len())),
            );
        }
        spans.sort_unstable();
        let mut redacted = String::with_capacity(text.len());
        let mut done = 0;
        for (start, end) in spans {
            if start >= done {
                redacted.push_str(&text[done..start]);
                redacted.push_str(REDACTED);
            }
            done = done.max(end);
        }
        redacted + &text[done..]
    }

    /// Redacts every string and key in a JSON value.
    pub fn redact_json(&self, value: Value) -> Value {
        if self.0.is_empty() {
            return value;
        }
        match value {
            Value::String(text) => self.redact(&text).into(),
            Value::Array(items) => items
                .into_iter()
                .map(|item| self.redact_json(item))
                .collect(),
            Value::Object(members) => members
                .into_iter()
                .map(|(key, member)| (self.redact(&key), self.redact_json(member)))
                .collect(),
            other => other,
        }
    }
}

/// Returns the URL that a word is, or that follows its `=`.
fn url_in_word(word: &str) -> Option<Url> {
    if let Ok(url) = word.parse() {
        return Some(url);
    }
    let (_, value) = word.split_once('=')?;
    value.parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Checks how `text` is shown to someone who ran `command`.
    #[track_caller]
    fn check(command: &str, text: &str, expected: &str) {
        let mut secrets = Secrets::default();
        secrets.add_from_command(&shell_words::split(command).unwrap());
        assert_eq!(secrets.redact(text), expected);
    }

    #[test]
    fn a_value_under_a_telling_name_is_redacted() {
        check("run --token hunter2", "got hunter2", "got [redacted]");
        check("run --api-key=hunter2", "hunter2", "[redacted]");
        check(
            "run -H 'Authorization: Bearer hunter2'",
            "hunter2",
            "[redacted]",
        );
    }

    #[test]
    fn a_key_in_a_url_is_redacted_as_written_and_as_decoded() {
        check(
            "run http://localhost/?key=a%2Fbcd",
            "a%2Fbcd a/bcd",
            "[redacted] [redacted]",
        );
        check(
            "run --url=http://me:hunter2@localhost/",
            "hunter2",
            "[redacted]",
        );
    }

    #[test]
    fn secrets_that_overlap_are_both_redacted_whole() {
        let command = "run --token hunter2 --api-key hunter2-prod --secret prod-east";
        check(command, "a hunter2-prod b", "a [redacted] b");
        check(
            command,
            "hunter2-prod-east, hunter2",
            "[redacted], [redacted]",
        );
    }

    #[test]
    fn ordinary_words_are_left_alone() {
        check("run --no-auth serve", "serve", "serve");
        check("run --token --verbose", "--verbose", "--verbose");
        check("run --key abc", "abc", "abc");
        check("run --port 8080", "8080", "8080");
    }

    #[test]
    fn only_long_keys_are_taken_out_of_messages() {
        let mut secrets = Secrets::default();
        secrets.add("token", "tools");
        secrets.add("token", "abcdef123456");
        let message = json!({"tools": ["abcdef123456"], "abcdef123456": 1});
        assert_eq!(
            secrets.unmistakable().redact_json(message),
            json!({"tools": ["[redacted]"], "[redacted]": 1})
        );
    }
}
