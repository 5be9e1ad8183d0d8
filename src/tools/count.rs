//! `nvd_count_cves`.

use super::{Answer, Call, caveats::Caveats, paging::Walk, search::mirror_has_named_cves};
use crate::{
    mirror::{Snapshot, Table},
    model::{
        error::{Code, ToolError},
        generated::{
            arguments::NvdCountCvesArgs,
            records::{CountTotals, CveCount},
        },
        nvd::Query,
        records::object,
    },
    text::words::distinct,
};

pub async fn nvd_count_cves(
    call: &mut Call<'_>,
    args: NvdCountCvesArgs,
) -> Result<Answer, ToolError> {
    let (query, by) = (args.query(), args.group_by.clone());
    let walk = Walk::over(
        call,
        &format!("{by} {}", query.parameters().as_str()),
        args.paging(),
    )
    .await?;
    let blind_spots = distinct(query.blind_spots().into_iter().flatten());
    query
        .caveats()
        .into_iter()
        .for_each(|caveat| call.warn(caveat));
    mirror_has_named_cves(call, &query, true).await?;
    let count = move |snapshot: &Snapshot| {
        let can_filter = query.min_epss.is_none() || snapshot.state.epss.is_some();
        can_filter.then(|| snapshot.count(&query, &by)).transpose()
    };
    let Some(counts) = call
        .service
        .source
        .mirrored(&mut call.trace, Table::Cves, count)
        .await
    else {
        let advice = call.trace.mirror_advice.clone().unwrap_or_default();
        let message = format!(
            "NVD's API cannot count by groups, so nothing was counted. {advice} For one total, read pagination.totalResults \
             from nvd_search_cves with metaOnly."
        );
        return Err(ToolError::new(Code::InvalidInput, message).with("field", "groupBy"));
    };
    let counts = counts.ok_or_else(crate::source::no_epss)?;
    call.trace.warnings.extend(counts.warnings);
    call.trace.warnings.extend(
        blind_spots
            .into_iter()
            .filter(|_| counts.total == 0)
            .map(str::to_owned),
    );
    let data = object(&CountTotals {
        total: counts.total,
    });
    walk.cut(
        call,
        data,
        &counts.groups,
        args.page_size.given,
        |(key, count)| {
            object(&CveCount {
                key: key.clone(),
                count: *count,
            })
        },
    )
    .await
}
