//! Turns a typed query into a request to the NVD's API.

use std::fmt::{Display, Write};

use itertools::Itertools;
use nvd_mcp_arguments::Window;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::Model;
use crate::{model::generated::settings::Setting, text::words::distinct};

/// The characters that are percent-encoded in a parameter's value.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b':')
    .remove(b'*')
    .remove(b',');

/// One of the API's endpoints, and the shape of its replies.
#[derive(Debug, Clone, Copy)]
pub struct Endpoint {
    pub path: &'static str,
    /// The key of a reply's array, such as `vulnerabilities`.
    pub list: &'static str,
    /// The key that wraps each record in that array, such as `cve`.
    pub item: &'static str,
    /// The key of a record's id.
    pub id: &'static str,
    /// The setting for how long a single record stays fresh, if single records are cached.
    pub kept_for: Option<Setting>,
}

/// The filters of one endpoint. Generated code implements this.
pub trait Query: Clone + Send + Sync + 'static {
    type Model: Model;
    const ENDPOINT: Endpoint;

    /// Appends each filter that is set.
    fn write(&self, parameters: &mut Parameters);

    /// Returns, for each filter that is set, why an empty result may not be the whole truth.
    fn blind_spots(&self) -> Vec<Option<&'static str>>;

    /// Returns the values under which a record can be looked up again, such as its id.
    fn kept_by(model: &Self::Model) -> Vec<Option<&str>>;

    /// Returns the filters as a query string.
    fn parameters(&self) -> Parameters {
        let mut parameters = Parameters::default();
        self.write(&mut parameters);
        parameters
    }
}

/// Which rows of a result to ask for.
#[derive(Debug, Clone, Copy)]
pub struct Rows {
    pub(super) start: u64,
    pub(super) count: u64,
    /// Whether an empty result is a fault. NVD has answered "no results" for windows that had some
    /// before and after.
    pub result_exists: bool,
}

impl Rows {
    /// Asks for `count` rows from the offset `start`.
    pub fn new(start: u64, count: u64) -> Self {
        // Nobody asks past the first row without having seen a total.
        let result_exists = start > 0;
        Self {
            start,
            count,
            result_exists,
        }
    }

    /// Makes an empty result a fault, if `is_known` says that there are rows.
    pub fn known_to_exist(self, is_known: bool) -> Self {
        Self {
            result_exists: self.result_exists || is_known,
            ..self
        }
    }
}

/// An encoded query string. Each method that appends to it does nothing for an absent value.
#[derive(Default)]
pub struct Parameters(String);

impl Parameters {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Appends a parameter that has no value, such as `hasKev`.
    pub fn flag(&mut self, name: &str, is_set: bool) {
        if is_set {
            self.push_name(name);
        }
    }

    /// Appends `name=value`.
    pub fn value(&mut self, name: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.push_name(name);
            let text = value.to_string();
            // Writing to a string cannot fail.
            let _ = write!(self.0, "={}", utf8_percent_encode(&text, ESCAPED));
        }
    }

    /// Appends the values as one, joined by commas and without repeats.
    pub fn list<T: Display + PartialEq>(&mut self, name: &str, values: Option<&[T]>) {
        let joined = values.map(|values| distinct(values).iter().join(","));
        self.value(name, joined);
    }

    /// Appends both ends of a span of time.
    pub fn window(&mut self, start_name: &str, end_name: &str, window: Option<Window>) {
        self.value(start_name, window.map(|window| window.start));
        self.value(end_name, window.map(|window| window.end));
    }

    fn push_name(&mut self, name: &str) {
        if !self.0.is_empty() {
            self.0.push('&');
        }
        self.0.push_str(name);
    }
}

/// One GET request, with what is needed to read its reply.
#[derive(Clone)]
pub struct Request {
    pub endpoint: Endpoint,
    /// The path and the query, which are also the reply's key in the cache.
    pub target: String,
    pub(super) expected: Expected,
    /// This is [`cache_keys`] for the request's type of query.
    pub(super) cache_keys: fn(&str) -> Option<Vec<String>>,
}

/// What a sound reply holds.
#[derive(Clone)]
pub(super) enum Expected {
    Rows(Rows),
    /// The reply has those of the records with these cache keys that exist.
    Records(Vec<String>),
}

impl Request {
    /// Asks for some rows of a search's result.
    pub fn new<Q: Query>(query: &Q, rows: Rows) -> Self {
        Self::build(query, rows, Expected::Rows(rows))
    }

    /// Asks for the records that a query names. `keys` are their keys in the cache.
    pub fn lookup<Q: Query>(query: &Q, keys: Vec<String>) -> Self {
        let rows = Rows::new(0, keys.len() as u64);
        Self::build(query, rows, Expected::Records(keys))
    }

    fn build<Q: Query>(query: &Q, rows: Rows, expected: Expected) -> Self {
        let mut parameters = query.parameters();
        parameters.value("resultsPerPage", Some(rows.count));
        parameters.value("startIndex", Some(rows.start));
        Self {
            endpoint: Q::ENDPOINT,
            target: format!("{}?{}", Q::ENDPOINT.path, parameters.as_str()),
            expected,
            cache_keys: cache_keys::<Q>,
        }
    }
}

/// Returns the keys under which a record is cached, or `None` if its JSON cannot be read.
fn cache_keys<Q: Query>(json: &str) -> Option<Vec<String>> {
    let model = Q::Model::read(json).ok()?;
    let values = Q::kept_by(&model).into_iter().flatten();
    Some(values.map(|value| record_key(Q::ENDPOINT, value)).collect())
}

/// Returns a single record's key in the cache. NVD's ids and CPE names ignore case.
pub fn record_key(endpoint: Endpoint, value: &str) -> String {
    [endpoint.path, "#", &value.to_ascii_uppercase()].concat()
}
