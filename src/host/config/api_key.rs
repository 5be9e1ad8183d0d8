//! The user's key for NVD's API, which is sent to that API and nowhere else.

use reqwest::header::HeaderValue;

use super::InvalidValue;

/// An API key. It has neither `Debug` nor `Display`, so that it cannot be logged.
#[derive(Clone)]
pub struct ApiKey(HeaderValue);

impl ApiKey {
    /// Accepts any ASCII text that can be the value of an HTTP header.
    pub fn parse(text: &str) -> Result<Self, InvalidValue> {
        if !text.is_ascii() {
            return Err(InvalidValue::NotAKey);
        }
        let mut header = HeaderValue::from_str(text).map_err(|_| InvalidValue::NotAKey)?;
        header.set_sensitive(true);
        Ok(Self(header))
    }

    /// Returns the value for a request's `apiKey` header.
    pub fn header(&self) -> HeaderValue {
        self.0.clone()
    }

    /// Removes the key from text that a server or proxy sent, which may echo the request.
    pub fn redact(&self, text: &str) -> String {
        match self.0.to_str() {
            Ok(key) => text.replace(key, "[API key]"),
            Err(_) => String::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_cannot_be_a_header_is_refused() {
        for text in ["two\nlines", "\u{201c}quoted\u{201d}", "nul\0"] {
            assert!(ApiKey::parse(text).is_err(), "{text:?}");
        }
    }

    #[test]
    fn an_echoed_key_is_removed_wherever_it_stands() {
        let key = ApiKey::parse("abc-123").unwrap();
        assert_eq!(
            key.redact("apiKey: abc-123 (abc-123)"),
            "apiKey: [API key] ([API key])"
        );
    }
}
