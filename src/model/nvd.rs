//! The NVD's API: typed queries out, pages of records in.

mod enrichment;
pub mod lean;
mod model;
pub mod page;

use std::fmt::{Display, Write};

pub use enrichment::{Enrichment, Listing, kev_in_force};
pub use model::{Cve, Model};
use nvd_mcp_arguments::Window;
pub use page::{Note, Page, Record, Reply, View};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{model::generated::settings::Setting, text::words::distinct};

/// NVD's terms of use ask for it.
pub const NOTICE: &str =
    "This product uses the NVD API but is not endorsed or certified by the NVD.";

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b':')
    .remove(b'*')
    .remove(b',');

#[derive(Debug, Clone, Copy)]
pub struct Endpoint {
    pub path: &'static str,
    /// The reply's array, the key that wraps each record in it, and the record's id.
    pub list: &'static str,
    pub item: &'static str,
    pub id: &'static str,
    /// How long a single record stays fresh, if they are cached.
    pub kept_for: Option<Setting>,
}

/// The filters of one endpoint. Implemented by generated code.
pub trait Query: Clone + Send + Sync + 'static {
    type Model: Model;
    const ENDPOINT: Endpoint;

    fn write(&self, parameters: &mut Parameters);

    /// For each filter that is set, why an empty result may not be the whole truth.
    fn blind_spots(&self) -> Vec<Option<&'static str>>;

    /// The values under which a record can be looked up again.
    fn kept_by(model: &Self::Model) -> Vec<Option<&str>>;

    fn parameters(&self) -> Parameters {
        let mut parameters = Parameters::default();
        self.write(&mut parameters);
        parameters
    }
}

/// Which rows of a result to ask for.
#[derive(Debug, Clone, Copy)]
pub struct Rows {
    start: u64,
    count: u64,
    /// NVD has answered "no results" for windows that had some before and after.
    pub result_exists: bool,
}

impl Rows {
    /// Nobody asks past the first row without having seen a total.
    pub fn new(start: u64, count: u64) -> Self {
        Self {
            start,
            count,
            result_exists: start > 0,
        }
    }

    /// If `is_known`, an empty result is a fault.
    pub fn known_to_exist(self, is_known: bool) -> Self {
        Self {
            result_exists: self.result_exists || is_known,
            ..self
        }
    }
}

/// An encoded query string.
#[derive(Default)]
pub struct Parameters(String);

impl Parameters {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn flag(&mut self, name: &str, is_set: bool) {
        if is_set {
            self.0.extend((!self.0.is_empty()).then_some('&'));
            self.0.push_str(name);
        }
    }

    pub fn value(&mut self, name: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.flag(name, true);
            let _ = write!(
                self.0,
                "={}",
                utf8_percent_encode(&value.to_string(), ESCAPED)
            );
        }
    }

    /// Joined by commas, without repeats.
    pub fn list<T: Display + PartialEq>(&mut self, name: &str, values: Option<&[T]>) {
        let joined = |values| {
            distinct(values)
                .iter()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join(",")
        };
        self.value(name, values.map(joined));
    }

    pub fn window(&mut self, start_name: &str, end_name: &str, window: Option<Window>) {
        self.value(start_name, window.map(|window| window.start));
        self.value(end_name, window.map(|window| window.end));
    }
}

/// One GET, with the way to read its reply.
#[derive(Clone)]
pub struct Request {
    pub endpoint: Endpoint,
    /// Path and query, which is also the reply's key in the cache.
    pub target: String,
    expected: Expected,
    keys_of: fn(&str) -> Option<Vec<String>>,
}

#[derive(Clone)]
enum Expected {
    Rows(Rows),
    /// Whichever of the records with these keys exist.
    Records(Vec<String>),
}

impl Request {
    pub fn new<Q: Query>(query: &Q, rows: Rows) -> Self {
        Self::asking::<Q>(query, rows, Expected::Rows(rows))
    }

    /// For a query that names its records, here by their keys in the cache.
    pub fn lookup<Q: Query>(query: &Q, keys: Vec<String>) -> Self {
        Self::asking(
            query,
            Rows::new(0, keys.len() as u64),
            Expected::Records(keys),
        )
    }

    fn asking<Q: Query>(query: &Q, rows: Rows, expected: Expected) -> Self {
        let mut parameters = query.parameters();
        parameters.value("resultsPerPage", Some(rows.count));
        parameters.value("startIndex", Some(rows.start));
        let keys_of = |json: &str| {
            let model = Q::Model::read(json).ok()?;
            Some(
                Q::kept_by(&model)
                    .into_iter()
                    .flatten()
                    .map(|value| record_key(Q::ENDPOINT, value))
                    .collect(),
            )
        };
        Self {
            endpoint: Q::ENDPOINT,
            target: format!("{}?{}", Q::ENDPOINT.path, parameters.0),
            expected,
            keys_of,
        }
    }
}

/// A single record's key in the cache. NVD's ids and CPE names ignore case.
pub fn record_key(endpoint: Endpoint, value: &str) -> String {
    [endpoint.path, "#", &value.to_ascii_uppercase()].concat()
}
