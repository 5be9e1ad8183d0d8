//! One page of a walk, from the mirror. A walk stays with the source that it began on.

use nvd_mcp_arguments::Window;

use super::{
    Call,
    paging::{Step, Walk},
};
use crate::{
    mirror::{Mirrored, Order, Slice},
    model::error::ToolError,
    tools::cursor::{Position, invalid},
};

pub struct Ask {
    pub order: Order,
    /// To freeze in the cursor.
    pub window: Option<Window>,
    pub skips_deprecated: bool,
}

impl Ask {
    pub fn by(order: Order) -> Self {
        Self {
            order,
            window: None,
            skips_deprecated: false,
        }
    }

    /// With the number of deprecated names that were skipped. `None` if NVD has to answer, and can.
    pub async fn step(
        &self,
        call: &mut Call<'_>,
        query: &impl Mirrored,
        walk: &Walk,
    ) -> Result<Option<(Step, u64)>, ToolError> {
        let earlier = match walk.cursor.as_ref().map(|cursor| cursor.position) {
            None => None,
            Some(Position::Past {
                last, generation, ..
            }) => Some((last, generation)),
            Some(_) => return call.trace.admit_live().map(|()| None),
        };
        let Self {
            order,
            window,
            skips_deprecated,
        } = *self;
        let slice = Slice {
            order,
            after: earlier.map(|(last, _)| last),
            size: walk.size as usize,
            skips_deprecated,
        };
        let Some(found) = call
            .service
            .source
            .mirrored_page(&mut call.trace, query, slice)
            .await?
        else {
            return match earlier {
                Some(_) => Err(invalid(
                    "expired",
                    "is from a mirror that cannot be used now. Check nvd_status",
                )),
                None => call.trace.admit_live().map(|()| None),
            };
        };
        call.trace.warnings.extend(found.warnings);
        if earlier.is_some_and(|(_, generation)| generation != found.generation)
            && !order.is_stable()
        {
            call.warn(
                "The mirror has changed during this walk, so an item may have been skipped or repeated. Start again \
                 to be sure, or walk in publication order.",
            );
        }
        let next = found.next.map(|last| Position::Past {
            window,
            last,
            generation: found.generation,
        });
        Ok(Some((
            Step {
                records: found.records,
                total: found.total,
                next,
            },
            found.skipped,
        )))
    }
}
