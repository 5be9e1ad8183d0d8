//! What differs between the project's schemas and another edition, by path and type.

use std::fmt;

use crate::{
    Mistake, Spec,
    model::{Endpoint, FieldKind, Filled, Tool},
    schema::{Reader, Schemas, Shape},
};

pub struct Change {
    endpoint: String,
    /// Keys from the top of the reply.
    path: Vec<String>,
    before: Option<String>,
    after: Option<String>,
    tools: Vec<String>,
}

pub fn compare(spec: &Spec, other: &mut dyn Schemas) -> Result<Vec<Change>, Mistake> {
    let mut reader = Reader::new(other);
    let mut changes = Vec::new();
    for (index, endpoint) in spec.endpoints.iter().enumerate() {
        let mut found = Vec::new();
        differences(
            Some(&endpoint.reply),
            Some(&reader.reply(&endpoint.schema_file)?),
            Vec::new(),
            &mut found,
        );
        changes.extend(found.into_iter().map(|(path, before, after)| {
            let touched = spec.tools.iter().filter(|tool| {
                tool.endpoint.is_some_and(|(its, _)| its == index)
                    && touches(tool, endpoint, &path, spec)
            });
            Change {
                endpoint: endpoint.path.clone(),
                tools: touched.map(|tool| tool.name.clone()).collect(),
                path,
                before,
                after,
            }
        }));
    }
    Ok(changes)
}

type Difference = (Vec<String>, Option<String>, Option<String>);

/// Only the top of an added or removed branch is listed.
fn differences(
    before: Option<&Shape>,
    after: Option<&Shape>,
    path: Vec<String>,
    found: &mut Vec<Difference>,
) {
    let labels = (before.map(Shape::label), after.map(Shape::label));
    if labels.0 != labels.1 {
        return found.push((path, labels.0, labels.1));
    }
    let [before, after] = [before, after].map(|shape| {
        shape
            .and_then(Shape::object)
            .map(|object| object.keys.clone())
            .unwrap_or_default()
    });
    for key in before
        .keys()
        .chain(after.keys().filter(|key| !before.contains_key(*key)))
    {
        differences(
            before.get(key),
            after.get(key),
            [&path[..], std::slice::from_ref(key)].concat(),
            found,
        );
    }
}

fn touches(tool: &Tool, endpoint: &Endpoint, changed: &[String], spec: &Spec) -> bool {
    let (list, item) = &endpoint.items;
    match changed {
        [first, second, inside @ ..] if first == list && second == item => {
            reads(&tool.record, inside, spec, &[])
        }
        _ => true,
    }
}

/// Whether the record, or one inside it, shows something at, above or below `changed`.
fn reads(name: &str, changed: &[String], spec: &Spec, inside: &[&str]) -> bool {
    let record = &spec.records[name];
    let Some(source) = record.source.as_ref().filter(|_| !inside.contains(&name)) else {
        return false;
    };
    let overlaps = |path: &str| {
        source
            .path
            .iter()
            .map(String::as_str)
            .chain(path.split_terminator('.'))
            .zip(changed)
            .all(|(read, changed)| read == changed)
    };
    record
        .fields
        .iter()
        .any(|field| match (&field.filled, &field.kind) {
            (Filled::Copied { .. }, FieldKind::Record(inner)) => {
                reads(inner, changed, spec, &[inside, &[name]].concat())
            }
            (Filled::Copied { key, .. }, _) => overlaps(key),
            (Filled::Computed { reads, .. }, _) => reads.iter().any(|path| overlaps(path)),
            (Filled::Original, _) => overlaps(""),
            (Filled::ByHand, _) => false,
        })
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (verb, types) = match (&self.before, &self.after) {
            (Some(before), Some(after)) => ("retyped", format!("{before} -> {after}")),
            (Some(before), None) => ("removed", before.clone()),
            (None, after) => ("added", after.clone().unwrap_or_default()),
        };
        let tools = if self.tools.is_empty() {
            "no tool".to_owned()
        } else {
            self.tools.join(", ")
        };
        write!(
            f,
            "{verb:7} {} {} ({types})\n        touches {tools}",
            self.endpoint,
            self.path.join(".")
        )
    }
}
