//! Finds what differs, by path and type, between the project's schemas and another edition.

use std::fmt;

use indexmap::IndexMap;

use crate::{
    Mistake, Spec,
    model::{Endpoint, FieldKind, Filling, Source, Tool},
    schema::{Reader, Schemas, Shape},
};

/// One key that the other edition adds, removes or retypes, with the tools that would notice.
pub struct Change {
    endpoint_path: String,
    difference: Difference,
    tools: Vec<String>,
}

struct Difference {
    /// The keys from the top of the reply.
    path: Vec<String>,
    /// The type in the project's schema, if that has the key.
    before: Option<String>,
    /// The type in the other edition, if that has the key.
    after: Option<String>,
}

/// Compares each endpoint's reply in the spec with its schema in the `other` edition.
pub fn compare(spec: &Spec, other: &mut dyn Schemas) -> Result<Vec<Change>, Mistake> {
    let mut reader = Reader::new(other);
    let mut changes = Vec::new();
    for (index, endpoint) in spec.endpoints.iter().enumerate() {
        let other_reply = reader.reply(&endpoint.schema_file)?;
        for difference in differences(Some(&endpoint.reply), Some(&other_reply), &[]) {
            let touched_tools = spec
                .tools
                .iter()
                .filter(|tool| tool.endpoint.is_some_and(|used| used.index == index))
                .filter(|tool| is_touched(tool, endpoint, &difference.path, spec));
            changes.push(Change {
                endpoint_path: endpoint.path.clone(),
                tools: touched_tools.map(|tool| tool.name.clone()).collect(),
                difference,
            });
        }
    }
    Ok(changes)
}

/// Lists the differences at `path` and below it. Of an added or removed branch, only the top is
/// listed.
fn differences(before: Option<&Shape>, after: Option<&Shape>, path: &[String]) -> Vec<Difference> {
    let here = Difference {
        path: path.to_vec(),
        before: before.map(Shape::label),
        after: after.map(Shape::label),
    };
    if here.before != here.after {
        return vec![here];
    }
    let no_keys = IndexMap::new();
    let keys_before = before
        .and_then(Shape::object)
        .map_or(&no_keys, |object| &object.keys);
    let keys_after = after
        .and_then(Shape::object)
        .map_or(&no_keys, |object| &object.keys);
    let added_keys = keys_after
        .keys()
        .filter(|key| !keys_before.contains_key(*key));

    let mut found = Vec::new();
    for key in keys_before.keys().chain(added_keys) {
        let mut inner_path = path.to_vec();
        inner_path.push(key.clone());
        found.extend(differences(
            keys_before.get(key),
            keys_after.get(key),
            &inner_path,
        ));
    }
    found
}

/// Whether a change at this path of the reply matters to the tool. One in the envelope around the
/// records matters to every tool of the endpoint.
fn is_touched(tool: &Tool, endpoint: &Endpoint, changed: &[String], spec: &Spec) -> bool {
    match changed {
        [list, item, in_record @ ..]
            if *list == endpoint.list_key && *item == endpoint.item_key =>
        {
            shows(&tool.record, in_record, spec, &[])
        }
        _ => true,
    }
}

/// Whether the record, or one inside it, shows something at, above or below the `changed` path.
///
/// `enclosing` names the records on the way here, so that a record which contains itself ends.
fn shows(record_name: &str, changed: &[String], spec: &Spec, enclosing: &[&str]) -> bool {
    let record = &spec.records[record_name];
    let Some(source) = &record.source else {
        return false;
    };
    if enclosing.contains(&record_name) {
        return false;
    }
    let enclosing = [enclosing, &[record_name]].concat();
    record
        .fields
        .iter()
        .any(|field| match (&field.filling, &field.kind) {
            (Filling::Copied { .. }, FieldKind::Record(inner)) => {
                shows(inner, changed, spec, &enclosing)
            }
            (Filling::Copied { key, .. }, _) => overlaps(source, key, changed),
            (Filling::Computed { reads, .. }, _) => {
                reads.iter().any(|path| overlaps(source, path, changed))
            }
            (Filling::Original, _) => overlaps(source, "", changed),
            (Filling::ByHand, _) => false,
        })
}

/// Whether the dotted path under `source` and the `changed` path agree as far as both go.
fn overlaps(source: &Source, dotted_path: &str, changed: &[String]) -> bool {
    let read_keys = source
        .path
        .iter()
        .map(String::as_str)
        .chain(dotted_path.split_terminator('.'));
    read_keys
        .zip(changed)
        .all(|(read, changed)| read == changed)
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Difference {
            path,
            before,
            after,
        } = &self.difference;
        let (verb, types) = match (before, after) {
            (Some(before), Some(after)) => ("retyped", format!("{before} -> {after}")),
            (Some(before), None) => ("removed", before.clone()),
            (None, after) => ("added", after.clone().unwrap_or_default()),
        };
        let tools = if self.tools.is_empty() {
            "no tool".to_owned()
        } else {
            self.tools.join(", ")
        };
        let path = path.join(".");
        writeln!(f, "{verb:7} {} {path} ({types})", self.endpoint_path)?;
        write!(f, "        touches {tools}")
    }
}
