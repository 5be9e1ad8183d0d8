//! The handshake, the lists and the results of calls.

use std::collections::HashSet;

use serde_json::Value;

use super::{Notes, shapes};
use crate::{
    client::{STATELESS, VERSIONS},
    text::{items, quoted, short, string},
    verify::{
        report::Category::{self, Initialization, Prompts, Resources, Tools},
        survey::Called,
    },
};

impl Notes<'_> {
    /// Each value comes with what to call it.
    fn conform<'v>(
        &mut self,
        category: Category,
        id: &str,
        shape: &str,
        values: impl IntoIterator<Item = (String, &'v Value)>,
    ) {
        let Ok(validator) = jsonschema::validator_for(&shapes::shape(shape, &self.session.version))
        else {
            return;
        };
        for (what, value) in values {
            shapes::faults(&validator, value)
                .iter()
                .for_each(|fault| self.fail(category, id, format!("{what}: {fault}.")));
        }
    }
}

pub fn label(noun: &str, item: &Value) -> String {
    format!(
        "{noun} {}",
        item["name"]
            .as_str()
            .or(item["uri"].as_str())
            .map_or("without a name".to_owned(), quoted)
    )
}

fn refusal(reply: &Value) -> String {
    format!(
        "{} {}",
        short(&reply["error"]["code"].to_string(), 20),
        quoted(string(&reply["error"]["message"]))
    )
}

pub fn check(notes: &mut Notes) {
    let session = notes.session;
    let result = &session.opening["result"];
    if !session.has_opened() {
        return notes.fail(
            Initialization,
            "handshake",
            format!(
                "The handshake gets no result, but {}.",
                refusal(&session.opening)
            ),
        );
    }
    let shape = if session.version == STATELESS {
        "DiscoverResult"
    } else {
        "InitializeResult"
    };
    notes.conform(
        Initialization,
        "handshake-result",
        shape,
        [("The handshake's result".to_owned(), result)],
    );
    if let Some(version) = result["protocolVersion"]
        .as_str()
        .filter(|version| !VERSIONS.contains(version))
    {
        notes.warn(
            Initialization,
            "protocol-version",
            format!("{} is no known protocol version.", quoted(version)),
        );
    }
    for (key, noun, category, identity) in [
        ("tools", "Tool", Tools, "name"),
        ("resources", "Resource", Resources, "uri"),
        ("prompts", "Prompt", Prompts, "name"),
    ] {
        let Some(listing) = session.lists.get(key) else {
            continue;
        };
        let (id, noun_id) = (format!("{key}-list"), noun.to_lowercase());
        for reply in &listing.replies {
            match reply.get("result") {
                Some(page) => notes.conform(
                    category,
                    &id,
                    &format!("List{noun}sResult"),
                    [(format!("The result of {key}/list"), page)],
                ),
                None => notes.fail(
                    category,
                    &id,
                    format!(
                        "The server declares {key}, but {key}/list gets {}.",
                        refusal(reply)
                    ),
                ),
            }
        }
        if listing.goes_in_a_circle {
            notes.fail(
                category,
                &id,
                format!("{key}/list gives a cursor again, so a client would never finish."),
            );
        }
        notes.conform(
            category,
            &format!("{noun_id}-definition"),
            noun,
            listing.items.iter().map(|item| (label(noun, item), item)),
        );
        let mut seen = HashSet::new();
        for repeated in listing.items.iter().filter(|item| {
            item[identity]
                .as_str()
                .is_some_and(|name| !seen.insert(name))
        }) {
            notes.warn(
                category,
                &format!("{noun_id}-duplicate"),
                format!("{} is listed twice.", label(noun, repeated)),
            );
        }
    }
    for resource in session.listed("resources").iter().filter(|item| {
        item["uri"]
            .as_str()
            .is_some_and(|uri| url::Url::parse(uri).is_err())
    }) {
        notes.fail(
            Resources,
            "resource-uri",
            format!("{} has no valid URI.", label("Resource", resource)),
        );
    }
    session
        .listed("tools")
        .iter()
        .for_each(|listed| tool(notes, listed));
    session.calls.iter().for_each(|called| call(notes, called));
}

fn has_loose_reference(part: &Value, schema: &Value) -> bool {
    let pointer = string(&part["$ref"])
        .strip_prefix('#')
        .filter(|pointer| pointer.starts_with('/') && !pointer.contains('%'));
    let mut inner = part
        .as_object()
        .into_iter()
        .flat_map(|members| members.values())
        .chain(items(part));
    pointer.is_some_and(|pointer| schema.pointer(pointer).is_none())
        || inner.any(|inner| has_loose_reference(inner, schema))
}

fn tool(notes: &mut Notes, tool: &Value) {
    let what = label("Tool", tool);
    for key in ["inputSchema", "outputSchema"]
        .into_iter()
        .filter(|key| tool[key].is_object())
    {
        // The dialect was left open until 2025-11-25, and clients take either.
        let faults = [
            jsonschema::draft7::meta::validate(&tool[key]).err(),
            jsonschema::draft202012::meta::validate(&tool[key]).err(),
        ];
        if let [Some(fault), Some(_)] = faults {
            notes.fail(
                Tools,
                "tool-schema",
                format!(
                    "{what}: its {key} is no JSON Schema, at {}.",
                    quoted(fault.instance_path().as_str())
                ),
            );
        } else if has_loose_reference(&tool[key], &tool[key]) {
            notes.fail(
                Tools,
                "tool-schema",
                format!("{what}: its {key} refers to a part that it lacks."),
            );
        }
    }
    let input = &tool["inputSchema"];
    for name in items(&input["required"])
        .iter()
        .filter_map(Value::as_str)
        .filter(|name| input["properties"].is_object() && input["properties"].get(name).is_none())
    {
        notes.warn(
            Tools,
            "tool-required",
            format!(
                "{what} requires {}, which it does not declare.",
                quoted(name)
            ),
        );
    }
    if tool
        .get("description")
        .is_none_or(|text| text.as_str().is_some_and(|text| text.trim().is_empty()))
    {
        notes.warn(
            Tools,
            "tool-description",
            format!("{what} has no description."),
        );
    }
}

fn call(notes: &mut Notes, Called { name, reply }: &Called) {
    let what = format!("The call of {}", quoted(name));
    let result = match reply.as_ref().map(|reply| reply.get("result").ok_or(reply)) {
        Err(why) => {
            return notes.warn(
                Tools,
                "call-skipped",
                format!("{what} was not made, as {why}."),
            );
        }
        Ok(Err(reply)) => {
            return notes.warn(
                Tools,
                "call-failed",
                format!("{what} gets {}.", refusal(reply)),
            );
        }
        Ok(Ok(result)) => result,
    };
    notes.conform(
        Tools,
        "call-result",
        "CallToolResult",
        [(what.clone(), result)],
    );
    let schema = notes
        .session
        .listed("tools")
        .iter()
        .find(|tool| tool["name"] == **name)
        .and_then(|tool| tool.get("outputSchema"));
    // A reference to another document is never fetched.
    match (
        schema.map(jsonschema::validator_for),
        result.get("structuredContent"),
    ) {
        _ if result["isError"] == true => notes.warn(
            Tools,
            "call-failed",
            format!(
                "{what} fails: {}.",
                quoted(string(&result["content"][0]["text"]))
            ),
        ),
        (Some(_), None) => notes.fail(
            Tools,
            "call-output",
            format!("{what} has no structuredContent, though the tool has an outputSchema."),
        ),
        (Some(Err(_)), _) => notes.warn(
            Tools,
            "call-output",
            format!("{what} was not checked, as its outputSchema does not compile by itself."),
        ),
        (Some(Ok(validator)), Some(structured)) => {
            shapes::faults(&validator, structured)
                .iter()
                .for_each(|fault| {
                    notes.fail(
                        Tools,
                        "call-output",
                        format!("{what} breaks its outputSchema: {fault}."),
                    )
                });
        }
        (None, _) => {}
    }
}
