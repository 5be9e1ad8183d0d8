//! Checks the pages and items of the lists of tools, resources and prompts.

use std::collections::HashSet;

use serde_json::Value;
use url::Url;

use super::{
    Recorder,
    recorder::{describe_error, describe_item},
    shapes::Shape,
};
use crate::{
    client::{ListKind, Listing},
    verify::{survey::Session, violation::Check},
};

/// What differs between the checks of the three lists.
struct ListRules {
    kind: ListKind,
    /// What one item is called in a description.
    noun: &'static str,
    /// The member whose value no two items may share.
    unique_member: &'static str,
    page_shape: Shape,
    item_shape: Shape,
    page_check: Check,
    item_check: Check,
    duplicate_check: Check,
}

const LISTS: [ListRules; 3] = [
    ListRules {
        kind: ListKind::Tools,
        noun: "Tool",
        unique_member: "name",
        page_shape: Shape::ListToolsResult,
        item_shape: Shape::Tool,
        page_check: Check::ToolsList,
        item_check: Check::ToolDefinition,
        duplicate_check: Check::ToolDuplicate,
    },
    ListRules {
        kind: ListKind::Resources,
        noun: "Resource",
        unique_member: "uri",
        page_shape: Shape::ListResourcesResult,
        item_shape: Shape::Resource,
        page_check: Check::ResourcesList,
        item_check: Check::ResourceDefinition,
        duplicate_check: Check::ResourceDuplicate,
    },
    ListRules {
        kind: ListKind::Prompts,
        noun: "Prompt",
        unique_member: "name",
        page_shape: Shape::ListPromptsResult,
        item_shape: Shape::Prompt,
        page_check: Check::PromptsList,
        item_check: Check::PromptDefinition,
        duplicate_check: Check::PromptDuplicate,
    },
];

/// Checks each list that the server declares.
pub fn check(recorder: &mut Recorder, session: &Session) {
    for rules in &LISTS {
        if let Some(listing) = session.lists.get(&rules.kind) {
            check_pages(recorder, rules, listing);
            check_items(recorder, rules, &listing.items);
        }
    }
    for resource in session.items(ListKind::Resources) {
        if resource["uri"]
            .as_str()
            .is_some_and(|uri| Url::parse(uri).is_err())
        {
            let subject = describe_item("Resource", resource);
            recorder.fail(Check::ResourceUri, format!("{subject} has no valid URI."));
        }
    }
}

fn check_pages(recorder: &mut Recorder, rules: &ListRules, listing: &Listing) {
    let kind = rules.kind;
    let method = kind.method();
    for reply in &listing.replies {
        if let Some(page) = reply.get("result") {
            let subject = format!("The result of {method}");
            recorder.require_shape(rules.page_check, rules.page_shape, [(subject, page)]);
        } else {
            let error = describe_error(reply);
            recorder.fail(
                rules.page_check,
                format!("The server declares {kind}, but {method} gets {error}."),
            );
        }
    }
    if listing.repeats_a_cursor {
        recorder.fail(
            rules.page_check,
            format!("{method} gives a cursor again, so a client would never finish."),
        );
    }
}

fn check_items(recorder: &mut Recorder, rules: &ListRules, items: &[Value]) {
    let named_items = items
        .iter()
        .map(|item| (describe_item(rules.noun, item), item));
    recorder.require_shape(rules.item_check, rules.item_shape, named_items);

    let mut seen = HashSet::new();
    for item in items {
        if let Some(identity) = item[rules.unique_member].as_str()
            && !seen.insert(identity)
        {
            let subject = describe_item(rules.noun, item);
            recorder.warn(rules.duplicate_check, format!("{subject} is listed twice."));
        }
    }
}
