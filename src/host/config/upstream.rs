//! Where data comes from, and the key that goes only to the API.

use reqwest::header::HeaderValue;
use url::{Host, Url};

#[derive(Clone)]
pub struct BaseUrl {
    text: String,
    pub is_loopback: bool,
    pub is_https: bool,
}

impl BaseUrl {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let url = Url::parse(text).map_err(|_| "is not a URL")?;
        let is_loopback = match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        let is_https = url.scheme() == "https";
        if !(is_https || is_loopback && url.scheme() == "http") {
            return Err("must be https, or http to localhost, 127.0.0.1 or [::1]");
        }
        if url.query().or(url.fragment()).or(url.password()).is_some() || !url.username().is_empty()
        {
            return Err("must have no query, fragment, user name or password");
        }
        Ok(Self {
            text: url.as_str().trim_end_matches('/').to_owned(),
            is_loopback,
            is_https,
        })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

/// Has neither `Debug` nor `Display`, so that it cannot be logged.
#[derive(Clone)]
pub struct ApiKey(HeaderValue);

impl ApiKey {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let header = HeaderValue::from_str(text).ok().filter(|_| text.is_ascii());
        let mut header = header.ok_or("has characters that a key cannot have")?;
        header.set_sensitive(true);
        Ok(Self(header))
    }

    pub fn header(&self) -> HeaderValue {
        self.0.clone()
    }

    /// For text from a server or proxy, which may echo the request.
    pub fn redact(&self, text: &str) -> String {
        self.0
            .to_str()
            .map_or_else(|_| String::new(), |key| text.replace(key, "[API key]"))
    }
}
