//! The checked form of a URL setting.

use url::{Host, Url};

use super::InvalidValue;

/// An address that is safe to send requests to: it is HTTPS or stays on this machine, and holds no
/// credentials.
#[derive(Clone)]
pub struct BaseUrl {
    text: String,
    pub is_loopback: bool,
    pub is_https: bool,
}

impl BaseUrl {
    /// Checks a URL and normalises it.
    pub fn parse(text: &str) -> Result<Self, InvalidValue> {
        let url = Url::parse(text).map_err(|_| InvalidValue::NotAUrl)?;
        let is_loopback = match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        let is_https = url.scheme() == "https";
        let is_local_http = is_loopback && url.scheme() == "http";
        if !is_https && !is_local_http {
            return Err(InvalidValue::InsecureUrl);
        }
        let has_credentials = !url.username().is_empty() || url.password().is_some();
        if has_credentials || url.query().is_some() || url.fragment().is_some() {
            return Err(InvalidValue::UrlWithExtraParts);
        }
        Ok(Self {
            text: url.as_str().trim_end_matches('/').to_owned(),
            is_loopback,
            is_https,
        })
    }

    /// Returns the URL without a trailing slash, so that a path can be appended.
    pub fn as_str(&self) -> &str {
        &self.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(text: &str, expected: Result<&str, InvalidValue>) {
        let parsed = BaseUrl::parse(text).map(|url| url.text);
        assert_eq!(parsed, expected.map(str::to_owned), "{text}");
    }

    #[test]
    fn https_and_local_http_are_accepted_without_the_trailing_slash() {
        check("HTTPS://NVD.example/rest/", Ok("https://nvd.example/rest"));
        check("http://localhost:8080", Ok("http://localhost:8080"));
        check("http://127.0.0.1/", Ok("http://127.0.0.1"));
        check("http://[::1]:1/a", Ok("http://[::1]:1/a"));
    }

    #[test]
    fn unencrypted_requests_never_leave_the_machine() {
        check("http://nvd.example", Err(InvalidValue::InsecureUrl));
        check("http://localhost.example", Err(InvalidValue::InsecureUrl));
        check("ftp://localhost", Err(InvalidValue::InsecureUrl));
        check("nvd.example", Err(InvalidValue::NotAUrl));
    }

    #[test]
    fn credentials_queries_and_fragments_are_refused() {
        for text in [
            "https://me@nvd.example",
            "https://:secret@nvd.example",
            "https://nvd.example?key=1",
            "https://nvd.example#top",
        ] {
            check(text, Err(InvalidValue::UrlWithExtraParts));
        }
    }
}
