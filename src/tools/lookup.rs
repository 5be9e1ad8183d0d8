//! CVEs by id.

use std::sync::Arc;

use nvd_mcp_arguments::CveId;

use super::{Answer, Call, answer::Form};
use crate::{
    model::{
        error::{Code, ToolError},
        generated::{
            arguments::{NvdGetCveArgs, NvdGetCveSummaryArgs, NvdGetCvesArgs},
            records::{Batch, Meta},
        },
        nvd::{Record, View},
        records::{cves, object},
    },
    source::Lookup,
    text::words::distinct,
};

pub(super) const OF_ONE_CVE: [&str; 2] = ["nvd_get_cve", "nvd_get_cve_summary"];

pub(super) async fn record(call: &mut Call<'_>, id: &CveId) -> Result<Arc<Record>, ToolError> {
    match call
        .service
        .source
        .cves(&mut call.trace, std::slice::from_ref(id))
        .await?
        .pop()
    {
        Some(Lookup::Found(record)) => Ok(record),
        Some(Lookup::Missing) => {
            let message = format!(
                "NVD has no {id}. Check the id; a reserved or very new one may not have reached NVD yet, so \
                 this does not show that it is harmless."
            );
            Err(ToolError::new(Code::CveNotFound, message).with("cveId", id.as_str()))
        }
        _ => Err(Lookup::unreadable(id)),
    }
}

pub async fn nvd_get_cve(call: &mut Call<'_>, args: NvdGetCveArgs) -> Result<Answer, ToolError> {
    let record = record(call, &args.cve_id).await?;
    let unreadable = || Lookup::unreadable(&args.cve_id);
    let (mut details, notes) = cves::details(&record).ok_or_else(unreadable)?;
    details
        .configurations
        .take_if(|_| !args.include_configurations);
    details.references.take_if(|_| !args.include_references);
    if args.include_raw {
        details.raw = Some(serde_json::from_str(record.json()).map_err(|_| unreadable())?);
    } else if call.view.fields.is_some() && call.view.shows("raw") {
        call.warn("fields names raw, which also needs includeRaw.");
    }
    Ok(Answer::one(Arc::new(View {
        fields: object(&details),
        notes,
    })))
}

pub async fn nvd_get_cve_summary(
    call: &mut Call<'_>,
    args: NvdGetCveSummaryArgs,
) -> Result<Answer, ToolError> {
    let summary = record(call, &args.cve_id).await?.listed(cves::summary_view);
    summary
        .map(Answer::one)
        .ok_or_else(|| Lookup::unreadable(&args.cve_id))
}

pub async fn nvd_get_cves(call: &mut Call<'_>, args: NvdGetCvesArgs) -> Result<Answer, ToolError> {
    let given = args.cve_ids.len();
    let ids = distinct(args.cve_ids);
    if ids.len() < given {
        call.warn(format!(
            "Duplicate ids were dropped: {} of {given}.",
            given - ids.len()
        ));
    }
    let (mut items, mut batch) = (Vec::new(), Batch::default());
    for (id, lookup) in ids
        .iter()
        .zip(call.service.source.cves(&mut call.trace, &ids).await?)
    {
        let summary = if let Lookup::Found(record) = &lookup {
            record.listed(cves::summary_view)
        } else {
            None
        };
        let list = match (&summary, lookup) {
            (Some(_), _) => &mut batch.found_ids,
            (_, Lookup::Missing) => &mut batch.missing_ids,
            (_, Lookup::Unchecked) => batch.unchecked_ids.get_or_insert_default(),
            _ => batch.unreadable_ids.get_or_insert_default(),
        };
        list.push(id.to_string());
        items.extend(summary);
    }
    if let Some(unreadable) = &batch.unreadable_ids {
        call.warn(format!(
            "NVD's records for {} could not be read, so they are neither found nor missing.",
            unreadable.join(", ")
        ));
    }
    let [requested, found, missing] =
        [ids.len(), batch.found_ids.len(), batch.missing_ids.len()].map(|count| Some(count as u64));
    Ok(Answer {
        items,
        form: Form::Batch(batch),
        meta: Meta {
            requested,
            found,
            missing,
            ..Meta::default()
        },
    })
}
