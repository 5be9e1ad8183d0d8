//! Warns about large answers, and refuses oversized ones with arguments that would fit.

use hashlink::LinkedHashMap;
use nvd_mcp_arguments::Kind;
use serde_json::{Map, Value};

use super::{Answer, Payload, Projection, answer::Form};
use crate::model::{
    catalog::Tool,
    error::{Code, ToolError},
};

/// Clients cut larger answers, or move them to a file.
const LARGE_BYTES: usize = 32_000;
pub const IS_LARGE: &str =
    "which some clients cut short. Pass fields to get only the keys you need.";
/// The suggested call's `meta` and cursor will differ a little from this one's.
const HEADROOM_BYTES: usize = 128;

pub fn render(
    mut answer: Answer,
    projection: &Projection,
    tool: &Tool,
    max_bytes: usize,
) -> Result<Payload, ToolError> {
    let has_fields = tool
        .params
        .params
        .iter()
        .any(|param| matches!(param.kind, Kind::Fields(_)));
    let mut payload = answer.render(projection, answer.items.len());
    if payload.text.len() > LARGE_BYTES && has_fields {
        answer.meta.warnings.push(format!(
            "This answer has {} kB, {IS_LARGE}",
            payload.text.len() / 1000
        ));
        payload = answer.render(projection, answer.items.len());
    }
    let actual = payload.text.len();
    if actual <= max_bytes {
        return Ok(payload);
    }
    let options = if has_fields {
        smaller_calls(&answer, projection, max_bytes - HEADROOM_BYTES)
    } else {
        Vec::new()
    };
    let offers: String = options
        .iter()
        .map(|arguments| format!("send it again with {arguments}, or "))
        .collect();
    let message = format!(
        "The answer has {actual} bytes, over the limit of {max_bytes}. To fit, {offers}raise MCP_MAX_OUTPUT_BYTES."
    );
    let error = ToolError::new(Code::ResponseTooLarge, message)
        .with("actualBytes", actual)
        .with("maxBytes", max_bytes);
    Err(options
        .into_iter()
        .next()
        .into_iter()
        .fold(error, |error, best| error.with("suggestedArguments", best)))
}

/// Changes to the arguments that have been tried and fit: fewer fields, fewer items, or else both.
fn smaller_calls(answer: &Answer, projection: &Projection, room: usize) -> Vec<Value> {
    let all = answer.items.len();
    let fits = |projection: &Projection, count| answer.render(projection, count).text.len() <= room;
    let most_items = |projection: &Projection| {
        let counts: Vec<usize> = (1..all).collect();
        fewer_items(
            answer,
            counts.partition_point(|&count| fits(projection, count)),
        )
    };
    let with_fields = |fields: &Vec<String>| Projection {
        fields: Some(fields.clone()),
        meta_only: projection.meta_only,
    };
    let narrower = narrower_fields(answer, projection);
    let by_fields = narrower
        .iter()
        .find(|fields| fits(&with_fields(fields), all))
        .map(|fields| ("fields", fields.clone().into()));
    let mut options: Vec<Vec<(&str, Value)>> = by_fields
        .into_iter()
        .chain(most_items(projection))
        .map(|change| vec![change])
        .collect();
    if let (true, Some(fewest)) = (options.is_empty(), narrower.last()) {
        options.extend(
            most_items(&with_fields(fewest))
                .map(|change| vec![("fields", fewest.clone().into()), change]),
        );
    }
    options
        .into_iter()
        .map(|changes| {
            changes
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value))
                .collect::<Map<_, _>>()
                .into()
        })
        .collect()
}

/// Ever shorter lists of fields, each without the largest of the last. The first, which says which
/// record it is, stays to the end.
fn narrower_fields(answer: &Answer, projection: &Projection) -> Vec<Vec<String>> {
    let mut sizes: LinkedHashMap<&String, usize> = LinkedHashMap::new();
    for (name, value) in answer
        .items
        .iter()
        .flat_map(|view| &view.fields)
        .filter(|(name, _)| projection.shows(name))
    {
        let earlier = sizes.get(name).copied().unwrap_or(0);
        sizes.replace(name, earlier + name.len() + value.to_string().len());
    }
    let mut lists = Vec::new();
    while let Some((&largest, _)) = sizes.iter().skip(1).max_by_key(|(_, size)| **size) {
        sizes.remove(largest);
        lists.push(sizes.keys().map(|name| (*name).clone()).collect());
    }
    lists
}

fn fewer_items(answer: &Answer, count: usize) -> Option<(&'static str, Value)> {
    match &answer.form {
        _ if count == 0 => None,
        // A cursor is bound to its page size.
        Form::Page(pagination) | Form::Summed(_, pagination) if pagination.page == 1 => {
            Some(("pageSize", count.into()))
        }
        Form::Batch(batch) => Some(("cveIds", batch.found_ids[..count].into())),
        _ => None,
    }
}
