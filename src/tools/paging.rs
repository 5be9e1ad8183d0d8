//! One page of a walk: the cursor that came in, and the one that goes out.

use std::sync::Arc;

use nvd_mcp_arguments::{Moment, quoted};

use serde_json::{Map, Value};

use super::{Answer, Call, answer::Form, caveats::Caveats};
use crate::{
    host::config::Setting,
    model::{
        catalog::{Paging, TOOLS},
        error::ToolError,
        generated::{
            arguments::NvdSearchCvesArgs,
            records::{Meta, Pagination},
        },
        nvd::{Query, Record, View},
    },
    text::words::distinct,
    tools::cursor::{Cursor, Position, QueryHash, invalid},
};

/// Until then, the same walk would come from the cache with the same flaw.
pub const START_AGAIN: &str = "To be sure, start again after meta.expiresAt.";

/// VS Code moves a longer answer into a file.
const INLINE_BYTES: usize = 8000;
/// Room for `pagination`, and for `meta` without its warnings.
const ENVELOPE_BYTES: usize = 700;

pub struct Walk {
    pub size: u64,
    /// `None` on the first page.
    pub cursor: Option<Cursor>,
    tool: u8,
    query: QueryHash,
    /// Warnings for an empty result.
    blind_spots: Vec<String>,
    id_key: &'static str,
}

/// The records of a page, and where the next one starts.
pub struct Step {
    pub records: Vec<Arc<Record>>,
    pub total: u64,
    pub next: Option<Position>,
}

impl Walk {
    /// `local_filter` is whatever else the cursor must be bound to.
    pub async fn begin<Q: Query + Caveats>(
        call: &mut Call<'_>,
        query: &Q,
        local_filter: bool,
        paging: Paging<'_>,
    ) -> Result<Self, ToolError> {
        let walk = Self::over(
            call,
            &format!("{local_filter} {}", query.parameters().as_str()),
            paging,
        )
        .await?;
        query
            .caveats()
            .into_iter()
            .for_each(|caveat| call.warn(caveat));
        let blind_spots = distinct(query.blind_spots().into_iter().flatten().map(str::to_owned));
        Ok(Self {
            blind_spots,
            id_key: Q::ENDPOINT.id,
            ..walk
        })
    }

    /// `question` is what the cursor is bound to.
    pub async fn over(
        call: &mut Call<'_>,
        question: &str,
        paging: Paging<'_>,
    ) -> Result<Self, ToolError> {
        let mut walk = Self {
            size: paging.size,
            cursor: None,
            tool: TOOLS
                .iter()
                .position(|tool| tool.name == call.tool.name)
                .unwrap_or_default() as u8,
            query: QueryHash::of(&format!("{} {question}", paging.size)),
            blind_spots: Vec::new(),
            id_key: "",
        };
        if let Some(token) = paging.cursor {
            let secret = call.service.secret.get(&mut call.trace).await?;
            let cursor = Cursor::open(
                token,
                secret,
                call.service.config.seconds(Setting::CursorTtlSeconds),
                Moment::now(),
            )?;
            walk.admit(call, &cursor)?;
            walk.cursor = Some(cursor);
        }
        Ok(walk)
    }

    fn admit(&self, call: &Call, cursor: &Cursor) -> Result<(), ToolError> {
        if cursor.tool != self.tool {
            let issuer = TOOLS
                .get(usize::from(cursor.tool))
                .map_or("another tool", |tool| tool.name);
            return Err(
                invalid("resource", &format!("belongs to {issuer}. Send it there"))
                    .with("expected", call.tool.name)
                    .with("received", issuer),
            );
        }
        if cursor.query != self.query {
            return Err(invalid(
                "filter_mismatch",
                "was issued for other filters or another pageSize. Send the same ones as for the first page",
            ));
        }
        let max = call.service.config.number(Setting::MaxNvdStartIndex);
        match cursor.position {
            Position::From(offset) | Position::Before { offset, .. } if offset > max => Err(invalid(
                "out_of_range",
                &format!("is past MAX_NVD_START_INDEX ({max}). Narrow the filters, raise that setting"),
            )
            .with("max", max)),
            _ => Ok(()),
        }
    }

    /// Adds what about the keyword may explain an empty result.
    pub fn searching(mut self, keyword: Option<&str>, is_phrase: bool) -> Self {
        let words: Vec<&str> = keyword.unwrap_or_default().split_whitespace().collect();
        if !is_phrase && words.len() as u64 >= NvdSearchCvesArgs::WORDY_KEYWORD {
            self.blind_spots.push(format!(
                "NVD needs all {} words of keyword in one record. Try one or two distinctive words.",
                words.len()
            ));
        }
        if words.iter().any(|word| {
            matches!(*word, "OR" | "AND" | "NOT") || word.contains(['"', '*', '\u{201c}'])
        }) {
            self.blind_spots.push(
                "keyword is plain words: quotes, * and OR are not operators. Leave them out."
                    .to_owned(),
            );
        }
        self
    }

    /// Where a walk in NVD's own order goes on.
    pub fn offset(&self) -> u64 {
        match self.cursor {
            Some(Cursor {
                position: Position::From(offset),
                ..
            }) => offset,
            _ => 0,
        }
    }

    pub async fn finish(
        self,
        call: &mut Call<'_>,
        step: Step,
        show: fn(&Record) -> Option<View>,
    ) -> Result<Answer, ToolError> {
        let Step {
            records,
            total,
            next,
        } = step;
        let mut items = Vec::new();
        for record in &records {
            match record.listed(show) {
                Some(view) => items.push(view),
                None => {
                    let name = record
                        .text(self.id_key)
                        .map_or("without an id".to_owned(), |id| quoted(&id));
                    call.warn(format!(
                        "NVD's record {name} matches but could not be read, so it is missing from this page."
                    ));
                }
            }
        }
        match &self.cursor {
            Some(Cursor {
                position: Position::Past { .. },
                ..
            }) => {}
            Some(cursor) if cursor.total != total => {
                call.warn(format!(
                    "NVD's total went from {} to {total} during this walk, so an item may have been skipped or \
                     repeated. {START_AGAIN}",
                    cursor.total
                ));
            }
            None if total == 0 => self
                .blind_spots
                .iter()
                .for_each(|warning| call.warn(warning)),
            _ => {}
        }
        Ok(Answer {
            form: Form::Page(self.pagination(call, total, next).await?),
            items,
            meta: Meta::default(),
        })
    }

    /// A page of a list that was worked out whole. Unless the caller chose its size, it ends early to
    /// stay within what every client shows inline.
    pub async fn cut<T: Sync>(
        self,
        call: &mut Call<'_>,
        data: Map<String, Value>,
        all: &[T],
        has_chosen_size: bool,
        show: impl Fn(&T) -> Map<String, Value>,
    ) -> Result<Answer, ToolError> {
        let (total, mut items) = (all.len() as u64, Vec::new());
        if self
            .cursor
            .as_ref()
            .is_some_and(|cursor| cursor.total != total)
        {
            call.warn("The data has changed during this walk, so an item may have been skipped or repeated. Start again to be sure.");
        }
        let bytes = |value: Value| value.to_string().len() + 1;
        let mut used =
            ENVELOPE_BYTES + bytes(data.clone().into()) + bytes(call.trace.gaps().into());
        for item in all
            .iter()
            .skip(self.offset() as usize)
            .take(self.size as usize)
        {
            let view = View {
                fields: show(item),
                notes: Vec::new(),
            };
            used += if has_chosen_size {
                0
            } else {
                bytes(call.view.apply(&view))
            };
            if used > INLINE_BYTES && !items.is_empty() && !has_chosen_size {
                break;
            }
            items.push(Arc::new(view));
        }
        let next = Some(self.offset() + items.len() as u64).filter(|&next| next < total);
        let mut pagination = self
            .pagination(call, total, next.map(Position::From))
            .await?;
        pagination.page_count = pagination.page
            + next.map_or(0, |next| (total - next).div_ceil(items.len().max(1) as u64));
        Ok(Answer {
            items,
            form: Form::Summed(data, pagination),
            meta: Meta::default(),
        })
    }

    async fn pagination(
        &self,
        call: &mut Call<'_>,
        total: u64,
        next: Option<Position>,
    ) -> Result<Pagination, ToolError> {
        let page = self.cursor.as_ref().map_or(1, |cursor| cursor.page);
        let mut next_cursor = None;
        if let Some(position) = next {
            let cursor = Cursor {
                tool: self.tool,
                query: self.query,
                issued_at: Moment::now(),
                page: page + 1,
                total,
                position,
            };
            next_cursor = Some(cursor.seal(call.service.secret.get(&mut call.trace).await?));
        }
        Ok(Pagination {
            page,
            page_count: total.div_ceil(self.size).max(1),
            page_size: self.size,
            // Set when the answer is rendered.
            returned: 0,
            total_results: total,
            has_more: next_cursor.is_some(),
            next_cursor,
        })
    }
}
