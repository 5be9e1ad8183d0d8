//! Rejects a parameter that a tool does not have, and suggests the one that was meant.

use super::field_path;
use crate::{
    Group, Kind, Rejection,
    text::{nearest, quoted},
};

/// Rejects `name`, which is none of the parameters of `group`, the object at `parent`.
pub(super) fn reject_parameter(group: &Group, parent: &str, name: &str) -> Rejection {
    // A key that belongs inside an object, such as `severity`, is nearer than any look-alike.
    let nested_paths = nested_paths_to(group, name);
    let (suggestion, placement) = match nearest(name, nested_paths.iter().map(String::as_str)) {
        Some(path) => (path, ", as a key of that object"),
        None => {
            let names = group.params.iter().map(|param| param.name);
            (nearest(name, names).unwrap_or_default(), "")
        }
    };
    let suggestion = field_path(parent, suggestion);
    let field = field_path(parent, name);
    let message = format!(
        "unknown parameter {}. Did you mean {suggestion}{placement}? The parameters here are {}.",
        quoted(&field),
        group.listed_names()
    );
    Rejection::against_schema(&field, message).with("suggestion", suggestion)
}

/// Returns the paths of the members of nested objects that are called like the last part of `name`.
fn nested_paths_to(group: &Group, name: &str) -> Vec<String> {
    let key = name.rsplit('.').next().unwrap_or(name);
    let mut paths = Vec::new();
    for param in group.params {
        if let Kind::Group(nested) = param.kind
            && nested.params.iter().any(|member| member.name == key)
        {
            paths.push(field_path(param.name, key));
        }
    }
    paths
}
