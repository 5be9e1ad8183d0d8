//! What a handler returns, and the JSON envelope that it goes out in.

use std::sync::Arc;

use nvd_mcp_arguments::Window;
use serde_json::{Map, Value};

use crate::{
    model::{
        generated::records::{Batch, Meta, Pagination, QueriedWindow},
        nvd::View,
        records::object,
    },
    text::words::distinct,
};

/// A handler's result, before the caller's choice of fields and the size limit are applied.
pub struct Answer {
    pub items: Vec<Arc<View>>,
    pub envelope: Envelope,
    pub meta: Meta,
}

/// How an answer's items are wrapped. Every envelope but `Plain` ends with `meta`.
pub enum Envelope {
    /// The one item is `data`.
    One,
    /// This object is the whole answer.
    Plain(Map<String, Value>),
    /// `items`, followed by the lists of ids that were and were not found.
    Batch(Batch),
    /// `items` and `pagination`.
    Page {
        /// What sums up all the pages. It goes first, as `data`.
        summary: Option<Map<String, Value>>,
        pagination: Pagination,
    },
}

/// What the caller wants to see. It has no effect on the query, the cache or the cursor.
#[derive(Default)]
pub struct Projection {
    /// The keys to keep in each item, or `None` for all.
    pub fields: Option<Vec<String>>,
    /// Whether to leave out the items.
    pub meta_only: bool,
}

/// The same answer as a value and as compact JSON.
pub struct Payload {
    pub value: Value,
    pub text: String,
}

impl Projection {
    /// Whether items keep the key `field`.
    pub fn shows(&self, field: &str) -> bool {
        self.fields
            .as_ref()
            .is_none_or(|fields| fields.iter().any(|name| name == field))
    }

    /// Returns the item with only the chosen fields, in the order in which they were chosen.
    pub(super) fn apply(&self, item: &View) -> Value {
        let Some(names) = &self.fields else {
            return Value::Object(item.fields.clone());
        };
        let mut chosen = Map::new();
        for name in names {
            if let Some(value) = item.fields.get(name) {
                chosen.insert(name.clone(), value.clone());
            }
        }
        Value::Object(chosen)
    }

    fn apply_to_all(&self, items: &[Arc<View>]) -> Value {
        items.iter().map(|item| self.apply(item)).collect()
    }
}

impl Answer {
    /// Makes an answer that is a single record.
    pub fn one(item: Arc<View>) -> Self {
        Self {
            items: vec![item],
            envelope: Envelope::One,
            meta: Meta::default(),
        }
    }

    /// Makes an answer that goes out as it is, without `meta`.
    pub fn plain(answer: Map<String, Value>) -> Self {
        Self {
            items: Vec::new(),
            envelope: Envelope::Plain(answer),
            meta: Meta::default(),
        }
    }

    /// Records in `meta` which span of dates was searched.
    pub fn with_window(mut self, window: Option<Window>) -> Self {
        self.meta.window = window.map(|window| QueriedWindow {
            start: window.start.to_string(),
            end: window.end.to_string(),
        });
        self
    }

    /// Builds the payload from the first `count` items.
    pub fn render(&self, projection: &Projection, count: usize) -> Payload {
        let shown = if projection.meta_only {
            &[]
        } else {
            &self.items[..count]
        };
        let mut payload = Map::new();
        match &self.envelope {
            Envelope::Plain(answer) => return answer.clone().into(),
            Envelope::One => {
                if let Some(item) = shown.first() {
                    payload.insert("data".to_owned(), projection.apply(item));
                }
            }
            Envelope::Batch(batch) => {
                payload.insert("items".to_owned(), projection.apply_to_all(shown));
                payload.extend(object(batch));
            }
            Envelope::Page {
                summary,
                pagination,
            } => {
                if let Some(summary) = summary {
                    payload.insert("data".to_owned(), summary.clone().into());
                }
                let pagination = Pagination {
                    returned: shown.len() as u64,
                    ..pagination.clone()
                };
                payload.insert("items".to_owned(), projection.apply_to_all(shown));
                payload.insert("pagination".to_owned(), object(&pagination).into());
            }
        }
        let meta = self.meta_for(shown, projection);
        payload.insert("meta".to_owned(), object(&meta).into());
        payload.into()
    }

    /// Returns `meta` with a warning for each note that the `shown` items have on a shown field.
    fn meta_for(&self, shown: &[Arc<View>], projection: &Projection) -> Meta {
        let mut meta = Meta {
            fields_applied: projection.fields.clone(),
            ..self.meta.clone()
        };
        let notes = shown.iter().flat_map(|item| &item.notes).filter(|note| {
            let is_needless = note.unless.is_some_and(|field| projection.shows(field));
            projection.shows(note.about) && !is_needless
        });
        for text in distinct(notes.map(|note| &note.text)) {
            meta.warnings.push(text.clone());
        }
        meta
    }
}

impl From<Map<String, Value>> for Payload {
    fn from(payload: Map<String, Value>) -> Self {
        Self {
            text: serde_json::to_string(&payload).unwrap_or_default(),
            value: payload.into(),
        }
    }
}
