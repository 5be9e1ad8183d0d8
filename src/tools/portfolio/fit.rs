//! Keeps an answer within what clients show inline: by pages, and by cutting long lists short.
//!
//! A run never changes, so a cursor is just what it walks and a position in that.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::{
    model::{
        catalog::Tool,
        error::{Code, ToolError},
    },
    tools::cursor::invalid,
};

/// For the `portfolio_` tools, with room to spare under 8,000.
const SMALL_BYTES: usize = 7900;
const LARGE_BYTES: usize = 31_000;
/// Beside a page's items: its counts and its cursor.
const BESIDE_ITEMS_BYTES: usize = 400;
/// The most names in a list inside an item of a page.
const NAMES_IN_ITEM: usize = 5;
const EVER_SHORTER: [usize; 6] = [200, 50, 20, 10, 5, 3];
/// Cutting these would change what the answer says.
const NEVER_CUT: [&str; 7] = [
    "warnings",
    "options",
    "unchecked_reasons",
    "commands",
    "blocked_by",
    "reasons",
    "counts",
];

pub struct Pages {
    budget: usize,
    /// What is left for a page's items.
    room: usize,
    subject: String,
    pub start: usize,
    has_paged: bool,
}

fn bytes(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// Cuts every list inside `value`, and says whether any was too long.
fn cut_inside(value: &mut Value, most: usize) -> bool {
    let cut = |(key, member): (&String, &mut Value)| {
        let list = member
            .as_array_mut()
            .filter(|list| list.len() > most && !NEVER_CUT.contains(&key.as_str()));
        list.map(|list| list.truncate(most)).is_some() | cut_inside(member, most)
    };
    match value {
        Value::Object(members) => members
            .iter_mut()
            .map(cut)
            .fold(false, |any, one| any | one),
        Value::Array(items) => items
            .iter_mut()
            .fold(false, |any, item| any | cut_inside(item, most)),
        _ => false,
    }
}

impl Pages {
    pub fn subject_of(cursor: &str) -> Option<&str> {
        cursor
            .rsplit_once(':')
            .map(|(subject, _)| subject)
            .filter(|subject| subject.starts_with("run-"))
    }

    pub fn new(
        tool: &Tool,
        header: &Map<String, Value>,
        subject: &str,
        cursor: Option<&str>,
    ) -> Result<Self, ToolError> {
        let start = cursor.map_or(Some(0), |cursor| {
            cursor
                .strip_prefix(subject)?
                .strip_prefix(':')?
                .parse::<u32>()
                .ok()
        });
        let start = start.ok_or_else(|| {
            invalid(
                "format",
                "is not one that this list gave. Send it unchanged",
            )
        })? as usize;
        let budget = if tool.name.starts_with("portfolio_") {
            SMALL_BYTES
        } else {
            LARGE_BYTES
        };
        Ok(Self {
            budget,
            room: budget.saturating_sub(bytes(header) + BESIDE_ITEMS_BYTES),
            subject: subject.to_owned(),
            start,
            has_paged: false,
        })
    }

    pub fn cursor(&self, position: usize) -> String {
        format!("{}:{position}", self.subject)
    }

    /// For what else the page will hold.
    pub fn reserve(&mut self, other: &impl Serialize) {
        self.room = self.room.saturating_sub(bytes(other));
    }

    /// Items from the cursor on, and the next cursor. Each has its position in a list that never changes.
    pub fn take<T: Serialize>(
        &mut self,
        items: impl IntoIterator<Item = (usize, T)>,
        limit: u64,
    ) -> (Vec<T>, Option<String>) {
        let (mut page, mut used) = (Vec::new(), 0);
        self.has_paged = true;
        for (position, item) in items
            .into_iter()
            .filter(|(position, _)| *position >= self.start)
        {
            let mut shown = serde_json::to_value(&item).unwrap_or_default();
            cut_inside(&mut shown, NAMES_IN_ITEM);
            used += bytes(&shown) + 1;
            if page.len() as u64 == limit || used > self.room && !page.is_empty() {
                return (page, Some(self.cursor(position)));
            }
            page.push(item);
        }
        (page, None)
    }

    /// Lists inside items go first. A page keeps all its items, or its cursor would skip some.
    pub fn fit(&self, mut answer: Map<String, Value>) -> Result<Map<String, Value>, ToolError> {
        let mut is_cut = false;
        let mut cut_to = |answer: &mut Map<String, Value>, most| {
            while bytes(answer) > self.budget
                && answer
                    .values_mut()
                    .fold(false, |any, member| any | cut_inside(member, most))
            {
                is_cut = true;
            }
        };
        EVER_SHORTER
            .into_iter()
            .for_each(|most| cut_to(&mut answer, most));
        let mut has_dropped = false;
        while !self.has_paged && bytes(&answer) > self.budget {
            let lists = answer
                .iter_mut()
                .filter(|(key, _)| !NEVER_CUT.contains(&key.as_str()))
                .filter_map(|(_, member)| member.as_array_mut());
            let Some(longest) = lists.filter(|list| list.len() > 1).max_by_key(bytes) else {
                break;
            };
            longest.truncate(longest.len() - 1 - longest.len() / 10);
            has_dropped = true;
        }
        cut_to(&mut answer, 1);
        if let Some(truncated) = answer.get_mut("truncated") {
            *truncated = (is_cut || has_dropped).into();
        }
        let too_large = || {
            ToolError::new(
                Code::ResponseTooLarge,
                "The answer does not fit, because of very long names. Narrow it, or use download_artifact.",
            )
        };
        Some(answer)
            .filter(|answer| bytes(answer) <= self.budget)
            .ok_or_else(too_large)
    }
}
