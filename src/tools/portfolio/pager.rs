//! Divides a list into pages that are small enough for clients to show inline.
//!
//! A run never changes, so a cursor is just the name of what it walks and a position in that, such
//! as `run-7:25`.

use serde::Serialize;
use serde_json::{Map, Value};

use super::fit::{self, OwnLists, json_bytes};
use crate::{
    model::{catalog::Tool, error::ToolError},
    tools::cursor,
};

/// The limit of a page that ends only when it is full.
pub const UNTIL_FULL: u64 = u64::MAX;

/// The size of an answer of the `portfolio_` tools, with room to spare under 8,000.
const SMALL_ANSWER_BYTES: usize = 7900;
/// The size of an answer of the other tools.
const LARGE_ANSWER_BYTES: usize = 31_000;
/// The room that is kept beside a page's items, for its counts and its cursor.
const BESIDE_ITEMS_BYTES: usize = 400;
const BRACES_BYTES: usize = "{}".len();
/// An item is measured as if each list inside it had at most this many names, as longer lists can
/// be cut to fit.
const NAMES_IN_ITEM: usize = 5;

/// Makes the page that one call asks for.
pub struct Pager {
    /// The most bytes that the whole answer may take.
    answer_bytes: usize,
    /// The bytes that are left for the page's items.
    item_bytes: usize,
    /// The name of what is walked: a run's id, or a word such as `events`.
    subject: String,
    start: usize,
    has_made_page: bool,
}

/// Some items of a list, and the cursor for the rest if there are more.
pub struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

impl Pager {
    /// Starts at the cursor, or at the beginning without one. It fails if the cursor was not given
    /// out for this `subject`.
    pub fn new(tool: &Tool, subject: &str, cursor: Option<&str>) -> Result<Self, ToolError> {
        let start = match cursor {
            Some(cursor) => position_in(cursor, subject).ok_or_else(foreign_cursor)?,
            None => 0,
        };
        let answer_bytes = if tool.name.starts_with("portfolio_") {
            SMALL_ANSWER_BYTES
        } else {
            LARGE_ANSWER_BYTES
        };
        Ok(Self {
            answer_bytes,
            item_bytes: answer_bytes - BESIDE_ITEMS_BYTES - BRACES_BYTES,
            subject: subject.to_owned(),
            start,
            has_made_page: false,
        })
    }

    /// Returns the id of the run that a cursor walks, if it walks one.
    pub fn run_of_cursor(cursor: &str) -> Option<&str> {
        let (subject, _position) = cursor.rsplit_once(':')?;
        subject.starts_with("run-").then_some(subject)
    }

    /// Returns the position at which the page starts.
    pub fn start(&self) -> usize {
        self.start
    }

    /// Returns the cursor of a page that starts at `position`.
    pub fn cursor_at(&self, position: usize) -> String {
        format!("{}:{position}", self.subject)
    }

    /// Leaves room for something else that the answer will hold.
    pub fn reserve(&mut self, other: &impl Serialize) {
        self.item_bytes = self.item_bytes.saturating_sub(json_bytes(other));
    }

    /// Leaves room for fields that will join the answer's own, and so share its braces.
    pub fn reserve_for_header(&mut self, header: &Map<String, Value>) {
        let field_bytes = json_bytes(header).saturating_sub(BRACES_BYTES);
        self.item_bytes = self.item_bytes.saturating_sub(field_bytes);
    }

    /// Returns the page of a whole list, with at most `limit` items.
    pub fn page<T: Serialize>(&mut self, list: Vec<T>, limit: u64) -> Page<T> {
        self.page_by_position(list.into_iter().enumerate(), limit)
    }

    /// Returns the page of some items of a list, with at most `limit` of them. Each comes with its
    /// position, which must be the same in every call.
    ///
    /// A page has at least one item, however large that is.
    pub fn page_by_position<T: Serialize>(
        &mut self,
        positioned: impl IntoIterator<Item = (usize, T)>,
        limit: u64,
    ) -> Page<T> {
        self.has_made_page = true;
        let mut items = Vec::new();
        let mut used_bytes = 0;
        let mut next_cursor = None;
        for (position, item) in positioned {
            if position < self.start {
                continue;
            }
            used_bytes += bytes_as_item(&item);
            let is_full = used_bytes > self.item_bytes && !items.is_empty();
            if is_full || items.len() as u64 == limit {
                next_cursor = Some(self.cursor_at(position));
                break;
            }
            items.push(item);
        }
        Page { items, next_cursor }
    }

    /// Cuts the whole answer to the tool's size limit.
    pub fn fit(&self, answer: Map<String, Value>) -> Result<Map<String, Value>, ToolError> {
        let own_lists = if self.has_made_page {
            OwnLists::Keep
        } else {
            OwnLists::MayShorten
        };
        fit::within(answer, self.answer_bytes, own_lists)
    }
}

fn position_in(cursor: &str, subject: &str) -> Option<usize> {
    let digits = cursor.strip_prefix(subject)?.strip_prefix(':')?;
    let position: u32 = digits.parse().ok()?;
    Some(position as usize)
}

fn foreign_cursor() -> ToolError {
    let problem = "is not one that this list gave. Send it unchanged";
    cursor::CursorFault::Format.error(problem)
}

/// Measures an item with its inner lists cut, and with the comma after it.
fn bytes_as_item(item: &impl Serialize) -> usize {
    let mut shown = serde_json::to_value(item).unwrap_or_default();
    fit::cut_inner_lists(&mut shown, NAMES_IN_ITEM);
    json_bytes(&shown) + ",".len()
}
