//! One page of a walk: the cursor that came in, and the one that goes out.

use std::sync::Arc;

use nvd_mcp_arguments::{Moment, quoted};

use super::{Answer, Call, TOOLS, answer::Form};
use crate::{
    config::Setting,
    cursor::{Cursor, Position, QueryHash, invalid},
    error::ToolError,
    generated::{
        arguments::NvdSearchCvesArgs,
        records::{Meta, Pagination},
    },
    nvd::{Query, Record, View, distinct},
};

/// Until then, the same walk would come from the cache with the same flaw.
pub const START_AGAIN: &str = "To be sure, start again after meta.expiresAt.";

pub struct Paging<'a> {
    pub size: u64,
    pub cursor: Option<&'a str>,
}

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
    pub async fn begin<Q: Query>(
        call: &mut Call<'_>,
        query: &Q,
        local_filter: bool,
        paging: Paging<'_>,
    ) -> Result<Self, ToolError> {
        let mut walk = Self {
            size: paging.size,
            cursor: None,
            tool: TOOLS.iter().position(|tool| tool.name == call.tool.name).unwrap_or_default() as u8,
            query: QueryHash::of(&format!("{} {local_filter} {}", paging.size, query.parameters().as_str())),
            blind_spots: distinct(query.blind_spots().into_iter().flatten().map(str::to_owned)),
            id_key: Q::ENDPOINT.id,
        };
        if let Some(token) = paging.cursor {
            let secret = call.service.secret.get(&mut call.trace.warnings).await?;
            let cursor =
                Cursor::open(token, secret, call.service.config.seconds(Setting::CursorTtlSeconds), Moment::now())?;
            walk.admit(call, &cursor)?;
            walk.cursor = Some(cursor);
        }
        Ok(walk)
    }

    fn admit(&self, call: &Call, cursor: &Cursor) -> Result<(), ToolError> {
        if cursor.tool != self.tool {
            let issuer = TOOLS.get(usize::from(cursor.tool)).map_or("another tool", |tool| tool.name);
            return Err(invalid("resource", &format!("belongs to {issuer}. Send it there"))
                .with("expected", call.tool.name)
                .with("received", issuer));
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
        if words.iter().any(|word| matches!(*word, "OR" | "AND" | "NOT") || word.contains(['"', '*', '\u{201c}'])) {
            self.blind_spots
                .push("keyword is plain words: quotes, * and OR are not operators. Leave them out.".to_owned());
        }
        self
    }

    /// Where a walk in NVD's own order goes on.
    pub fn offset(&self) -> u64 {
        match self.cursor {
            Some(Cursor { position: Position::From(offset), .. }) => offset,
            _ => 0,
        }
    }

    pub async fn finish(
        self,
        call: &mut Call<'_>,
        step: Step,
        show: fn(&Record) -> Option<View>,
    ) -> Result<Answer, ToolError> {
        let Step { records, total, next } = step;
        let mut items = Vec::new();
        for record in &records {
            match record.listed(show) {
                Some(view) => items.push(view),
                None => {
                    let name = record.text(self.id_key).map_or("without an id".to_owned(), |id| quoted(&id));
                    call.warn(format!(
                        "NVD's record {name} matches but could not be read, so it is missing from this page."
                    ));
                }
            }
        }
        match &self.cursor {
            Some(Cursor { position: Position::Past { .. }, .. }) => {}
            Some(cursor) if cursor.total != total => {
                call.warn(format!(
                    "NVD's total went from {} to {total} during this walk, so an item may have been skipped or \
                     repeated. {START_AGAIN}",
                    cursor.total
                ));
            }
            None if total == 0 => self.blind_spots.iter().for_each(|warning| call.warn(warning)),
            _ => {}
        }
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
            next_cursor = Some(cursor.seal(call.service.secret.get(&mut call.trace.warnings).await?));
        }
        let pagination = Pagination {
            page,
            page_count: total.div_ceil(self.size).max(1),
            page_size: self.size,
            returned: items.len() as u64,
            total_results: total,
            has_more: next_cursor.is_some(),
            next_cursor,
        };
        Ok(Answer { items, form: Form::Page(pagination), meta: Meta::default() })
    }
}
