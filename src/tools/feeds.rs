//! The two newest-first feeds, and the window that they cover.

mod modified;
mod recent;
mod slicer;

use std::sync::Arc;

use nvd_mcp_arguments::{DAY_MS, Date, Defaulted, Moment, Window};

use super::{
    Answer, Call,
    mirrored::Ask,
    paging::{Step, Walk},
};
use crate::{
    feeds::demo,
    host::config::Mode,
    mirror,
    model::{
        catalog::Paging,
        error::ToolError,
        generated::{
            arguments::{NvdGetModifiedCvesArgs, NvdGetRecentCvesArgs},
            queries::CvesQuery,
        },
        nvd::{Query, Record},
        records::cves::summary_view,
    },
    source::Fallback,
    tools::cursor::{Cursor, Position, invalid},
};

#[derive(Clone, Copy)]
enum Order {
    Published,
    Modified,
}

struct Feed {
    order: Order,
    /// Without the window.
    query: CvesQuery,
    days: Defaulted,
    dates: Option<(Date, Date)>,
}

pub async fn nvd_get_recent_cves(
    call: &mut Call<'_>,
    args: NvdGetRecentCvesArgs,
) -> Result<Answer, ToolError> {
    let feed = Feed {
        order: Order::Published,
        query: args.query(),
        days: args.days,
        dates: args.start.zip(args.end),
    };
    feed.answer(call, args.paging()).await
}

pub async fn nvd_get_modified_cves(
    call: &mut Call<'_>,
    args: NvdGetModifiedCvesArgs,
) -> Result<Answer, ToolError> {
    let feed = Feed {
        order: Order::Modified,
        query: args.query(),
        days: args.days,
        dates: args.start.zip(args.end),
    };
    feed.answer(call, args.paging()).await
}

impl Feed {
    async fn answer(&self, call: &mut Call<'_>, paging: Paging<'_>) -> Result<Answer, ToolError> {
        let walk = Walk::begin(call, &self.query, false, paging)
            .await?
            .searching(self.query.keyword_search.as_deref(), false);
        let fixed = self.fixed_window(walk.cursor.as_ref())?;
        let now = if call.service.config.mode == Mode::Demo {
            demo::today()
        } else {
            Moment::now()
        };
        let window = fixed.unwrap_or(self.ending(now));
        if let Some(step) = self.mirrored_step(call, &walk, window).await? {
            return Ok(walk
                .finish(call, step, summary_view)
                .await?
                .over(Some(window)));
        }
        let (window, step) = match fixed {
            Some(window) => (window, self.step(call, &walk, window).await?),
            None => self.first_step_back_from_now(call, &walk).await?,
        };
        Ok(walk
            .finish(call, step, summary_view)
            .await?
            .over(Some(window)))
    }

    fn span_ms(&self) -> i64 {
        self.days.value as i64 * DAY_MS
    }

    fn ending(&self, end: Moment) -> Window {
        Window {
            start: end.plus(-self.span_ms()),
            end,
        }
    }

    async fn mirrored_step(
        &self,
        call: &mut Call<'_>,
        walk: &Walk,
        window: Window,
    ) -> Result<Option<Step>, ToolError> {
        let mut query = self.query.clone();
        let (order, its_window) = match self.order {
            Order::Published => (mirror::Order::Published, &mut query.pub_window),
            Order::Modified => (mirror::Order::Modified, &mut query.last_mod_window),
        };
        *its_window = Some(window);
        let ask = Ask {
            window: Some(window),
            ..Ask::by(order)
        };
        Ok(ask.step(call, &query, walk).await?.map(|(step, _)| step))
    }

    /// The window frozen in the cursor, or else the caller's dates.
    fn fixed_window(&self, cursor: Option<&Cursor>) -> Result<Option<Window>, ToolError> {
        let asked = self.dates.map(|(start, end)| Window::between(start, end));
        let Some(
            Position::Before { window, .. }
            | Position::After { window, .. }
            | Position::Past {
                window: Some(window),
                ..
            },
        ) = cursor.map(|cursor| cursor.position)
        else {
            return Ok(asked);
        };
        if asked.is_some_and(|asked| asked != window)
            || self.days.given && self.ending(window.end) != window
        {
            let problem = format!(
                "was issued for the window {} to {}. Leave out days, start and end",
                window.start, window.end
            );
            return Err(invalid("filter_mismatch", &problem));
        }
        Ok(Some(window))
    }

    /// If NVD fails, the last window that was answered is served from the cache.
    async fn first_step_back_from_now(
        &self,
        call: &mut Call<'_>,
        walk: &Walk,
    ) -> Result<(Window, Step), ToolError> {
        let source = &call.service.source;

        let name = format!(
            "{} {} {}",
            call.tool.name,
            self.days.value,
            self.query.parameters().as_str()
        );
        let page_name = format!("{} {name}", walk.size);
        let answered = source.answered_anchor(&mut call.trace, &page_name).await;
        let anchor = source.anchor(&mut call.trace, &name).await;
        let is_answered = answered
            .as_ref()
            .is_some_and(|answered| answered.fetched_at == anchor.fetched_at);
        let earlier = answered.filter(|_| !is_answered);
        if earlier.is_some() {
            (call.trace.fallback, call.trace.replaced_a_copy) = (Fallback::Available, true);
        }
        let window = self.ending(anchor.fetched_at);
        match self.step(call, walk, window).await {
            Ok(step) => {
                if !is_answered {
                    source
                        .mark_answered(&mut call.trace, &page_name, &anchor)
                        .await;
                }
                Ok((window, step))
            }
            Err(error) => {
                call.trace.fallback = Fallback::InUse(error.clone());
                let window = self.ending(call.trace.fall_back(earlier, error)?.fetched_at);
                Ok((window, self.step(call, walk, window).await?))
            }
        }
    }

    async fn step(
        &self,
        call: &mut Call<'_>,
        walk: &Walk,
        window: Window,
    ) -> Result<Step, ToolError> {
        match self.order {
            Order::Published => recent::step(call, &self.query, walk, window).await,
            Order::Modified => modified::step(call, &self.query, walk, window).await,
        }
    }
}

/// A record with its place in a feed.
struct Dated {
    time: Moment,
    id: String,
    record: Arc<Record>,
}

/// Newest first, and ties by id, descending as text. A record without a usable date goes last.
fn newest_first(records: &[Arc<Record>], order: Order, window: Window) -> Vec<Dated> {
    let date_key = match order {
        Order::Published => "published",
        Order::Modified => "lastModified",
    };
    let dated = |record: &Arc<Record>| {
        let [id, time] = record.texts([CvesQuery::ENDPOINT.id, date_key]);
        let time = time
            .as_deref()
            .and_then(Moment::parse)
            .unwrap_or(window.start);
        Dated {
            time,
            id: id.unwrap_or_default().to_uppercase(),
            record: record.clone(),
        }
    };
    let mut records: Vec<Dated> = records.iter().map(dated).collect();
    records.sort_by(|one, other| (other.time, &other.id).cmp(&(one.time, &one.id)));
    records
}
