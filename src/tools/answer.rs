//! What a handler returns, and the envelope that it goes out in.

use std::sync::Arc;

use serde_json::{Map, Value};

use crate::{
    model::{
        generated::records::{Batch, Meta, Pagination, QueriedWindow},
        nvd::View,
        records::object,
    },
    text::words::distinct,
};

pub struct Answer {
    pub items: Vec<Arc<View>>,
    pub form: Form,
    pub meta: Meta,
}

pub enum Form {
    One,
    /// The whole answer, with no envelope.
    Plain(Map<String, Value>),
    Batch(Batch),
    Page(Pagination),
    /// With `data`, which sums up all the pages.
    Summed(Map<String, Value>, Pagination),
}

/// What the caller wants to see. It has no effect on the query, the cache or the cursor.
#[derive(Default)]
pub struct Projection {
    pub fields: Option<Vec<String>>,
    pub meta_only: bool,
}

/// The same answer as a value and as compact JSON.
pub struct Payload {
    pub value: Value,
    pub text: String,
}

impl Projection {
    pub fn shows(&self, field: &str) -> bool {
        self.fields
            .as_ref()
            .is_none_or(|fields| fields.iter().any(|name| name == field))
    }

    pub(super) fn apply(&self, view: &View) -> Value {
        let chosen = |fields: &Vec<String>| {
            fields
                .iter()
                .filter_map(|name| Some((name.clone(), view.fields.get(name)?.clone())))
                .collect()
        };
        Value::Object(
            self.fields
                .as_ref()
                .map_or_else(|| view.fields.clone(), chosen),
        )
    }
}

impl Answer {
    pub fn one(view: Arc<View>) -> Self {
        Self {
            items: vec![view],
            form: Form::One,
            meta: Meta::default(),
        }
    }

    pub fn plain(answer: Map<String, Value>) -> Self {
        Self {
            items: Vec::new(),
            form: Form::Plain(answer),
            meta: Meta::default(),
        }
    }

    pub fn over(mut self, window: Option<nvd_mcp_arguments::Window>) -> Self {
        self.meta.window = window.map(|window| QueriedWindow {
            start: window.start.to_string(),
            end: window.end.to_string(),
        });
        self
    }

    /// The payload with the first `count` items.
    pub fn render(&self, projection: &Projection, count: usize) -> Payload {
        let shown = &self.items[..if projection.meta_only { 0 } else { count }];
        let mut items = shown.iter().map(|view| projection.apply(view));
        let mut payload = Map::new();
        match &self.form {
            Form::Plain(answer) => return answer.clone().into(),
            Form::One => payload.extend(items.next().map(|data| ("data".to_owned(), data))),
            Form::Batch(batch) => payload.extend(
                [("items".to_owned(), items.collect())]
                    .into_iter()
                    .chain(object(batch)),
            ),
            Form::Page(pagination) | Form::Summed(_, pagination) => {
                if let Form::Summed(data, _) = &self.form {
                    payload.insert("data".to_owned(), data.clone().into());
                }
                let pagination = object(&Pagination {
                    returned: shown.len() as u64,
                    ..pagination.clone()
                });
                payload.extend([
                    ("items".to_owned(), items.collect()),
                    ("pagination".to_owned(), pagination.into()),
                ]);
            }
        }
        let mut meta = Meta {
            fields_applied: projection.fields.clone(),
            ..self.meta.clone()
        };
        let notes = shown.iter().flat_map(|view| &view.notes).filter(|note| {
            projection.shows(note.about)
                && !note.unless.is_some_and(|field| projection.shows(field))
        });
        meta.warnings
            .extend(distinct(notes.map(|note| &note.text)).into_iter().cloned());
        payload.insert("meta".to_owned(), object(&meta).into());
        payload.into()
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
