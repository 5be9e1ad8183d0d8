//! Reads all the pages of a server's list of tools, resources or prompts.

use serde_json::{Value, json};
use strum::{Display, EnumIter, IntoStaticStr};
use tokio::time::Instant;

use super::{Client, ClientError};
use crate::json::items;

const MAX_PAGES: usize = 1000;
/// A whole list may take this many times as long as one reply.
const TIMEOUTS_PER_LIST: u32 = 3;

/// A kind of thing that a server lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum ListKind {
    Tools,
    Resources,
    Prompts,
}

impl ListKind {
    /// Returns the key of the capability that declares the list, and of the items in a page.
    pub fn key(self) -> &'static str {
        self.into()
    }

    /// Returns the method that requests a page.
    pub fn method(self) -> String {
        format!("{self}/list")
    }
}

/// All the pages of a list.
#[derive(Default)]
pub struct Listing {
    /// The reply to each request for a page, which may be an error.
    pub replies: Vec<Value>,
    /// The items of all the pages.
    pub items: Vec<Value>,
    /// Whether the last page gave the cursor of an earlier one. Its items are then left out.
    pub repeats_a_cursor: bool,
}

impl Client {
    /// Follows the cursors of a list to its end. A list that does not end is an error.
    pub async fn list(&mut self, kind: ListKind) -> Result<Listing, ClientError> {
        let mut listing = Listing::default();
        let mut cursors: Vec<String> = Vec::new();
        let deadline = Instant::now() + self.timeout * TIMEOUTS_PER_LIST;
        while listing.replies.len() < MAX_PAGES && Instant::now() < deadline {
            let params = match cursors.last() {
                Some(cursor) => json!({"cursor": cursor}),
                None => json!({}),
            };
            let reply = self.request(&kind.method(), params).await?;
            let next_cursor = reply["result"]["nextCursor"]
                .as_str()
                .filter(|cursor| !cursor.is_empty())
                .map(str::to_owned);
            listing.repeats_a_cursor = next_cursor
                .as_ref()
                .is_some_and(|next| cursors.contains(next));
            if !listing.repeats_a_cursor {
                listing
                    .items
                    .extend_from_slice(items(&reply["result"][kind.key()]));
            }
            listing.replies.push(reply);
            match next_cursor {
                Some(cursor) if !listing.repeats_a_cursor => cursors.push(cursor),
                _ => return Ok(listing),
            }
        }
        Err(ClientError::EndlessList(kind))
    }
}
