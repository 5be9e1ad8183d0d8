//! The one download in which a team server sends its mirror, or what has changed in it.
//!
//! A bundle is a tar archive in one zstd frame with a checksum. Its first member is the [`Header`].
//! Then come NVD's records and OSV's advisories as JSON Lines, in members that are named for their
//! table, and the files that `export` writes of the other sources.

mod cursor;
mod read;
mod write;

pub(super) use read::load;
use serde::{Deserialize, Serialize};
pub use write::write;

use crate::mirror::Manifest;

/// Where a team server offers bundles.
pub const PATH: &str = "/v1/mirror";
/// This is raised when an earlier release would misread a bundle.
const FORMAT: u32 = 1;
const HEADER_MEMBER: &str = "bundle.json";
const ADVISORIES_MEMBER: &str = "advisories.jsonl";
const LINES_ENDING: &str = ".jsonl";

/// What a client asks for.
#[derive(Clone, Default, PartialEq)]
pub struct BundleRequest {
    /// The cursor of the last bundle that it has loaded from this server.
    pub since: Option<String>,
    pub with_matches: bool,
}

impl BundleRequest {
    /// Reads a URL's query. What it does not know is ignored, as it may come from a later release.
    pub fn from_query(query: &str) -> Self {
        let mut request = Self::default();
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            match &*name {
                "since" => request.since = Some(value.into_owned()),
                "matches" => request.with_matches = value == "true",
                _ => {}
            }
        }
        request
    }

    /// Returns the URL at which the team server at `base_url` answers this request.
    pub(super) fn url(&self, base_url: &str) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.since.iter().map(|cursor| ("since", cursor)));
        query.extend_pairs(self.with_matches.then_some(("matches", "true")));
        match query.finish() {
            query if query.is_empty() => format!("{base_url}{PATH}"),
            query => format!("{base_url}{PATH}?{query}"),
        }
    }
}

/// The first member of a bundle.
#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    format: u32,
    /// The cursor that the bundle follows on from, or `None` if it has everything.
    pub since: Option<String>,
    /// What the client asks with next time.
    pub cursor: String,
    pub manifest: Manifest,
}
