//! A product's release lines as endoflife.date writes them, as far as they are read.

use nvd_mcp_arguments::Moment;
use serde::{Deserialize, Serialize};

/// One product, with the dates at which its release lines lose support.
#[derive(Debug, Serialize, Deserialize)]
pub struct Lifecycle {
    /// The product's name in endoflife.date's URLs, such as `apache-http-server`.
    pub name: String,
    /// Its name for people, such as `Apache HTTP Server`.
    pub label: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    pub identifiers: Vec<Identifier>,
    /// The newest line comes first.
    pub releases: Vec<ReleaseLine>,
}

/// A purl, a CPE name or some other name of the product.
#[derive(Debug, Serialize, Deserialize)]
pub struct Identifier {
    pub r#type: String,
    pub id: String,
}

/// The releases that share a start, such as `1.24`, and lose support together.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReleaseLine {
    pub name: String,
    /// Whether support had ended when the file was made.
    pub is_eol: bool,
    /// The first day without support. The key must be there, so that a renamed one is noticed.
    #[serde(deserialize_with = "Option::deserialize")]
    pub eol_from: Option<String>,
    /// The first day without extended support, which usually has to be bought.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub eoes_from: Option<String>,
}

impl ReleaseLine {
    /// Returns whether support has ended by `now`. Some lines have ended without a date.
    pub fn has_ended(&self, now: Moment) -> bool {
        let date = self.eol_from.as_deref().and_then(Moment::parse);
        self.is_eol || date.is_some_and(|date| date <= now)
    }
}
