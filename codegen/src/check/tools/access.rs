//! Checks how a tool is reached on the team server: its scope and its REST route.

use crate::{
    Mistake, Spec,
    mistake::Origin,
    model::{Effect, Params, Route},
    parse::Name,
};

/// Reads from a scope's verb what its tools do, and so which of a key's limits they count against.
pub(super) fn effect(origin: Origin, scope: &Name) -> Result<Effect, Mistake> {
    let (noun, verb) = scope.value.split_once(':').unwrap_or_default();
    let has_noun = !noun.is_empty() && noun.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    match verb {
        "read" | "download" if has_noun => Ok(Effect::Read),
        "write" if has_noun => Ok(Effect::Write),
        "create" if has_noun => Ok(Effect::Run),
        _ => Err(origin.mistake(
            scope,
            "a scope is a noun, a colon, and one of read, download, write and create",
        )),
    }
}

/// Checks that the route's method suits the tool's effect, that each `{name}` in its path is one of
/// the tool's parameters, and that no earlier tool has it.
pub(super) fn route(
    origin: Origin,
    written: &Name,
    params: &Params,
    effect: Effect,
    spec: &Spec,
) -> Result<Route, Mistake> {
    let method = if effect == Effect::Read {
        "GET"
    } else {
        "POST"
    };
    let (written_method, path) = written.value.split_once(' ').unwrap_or_default();
    if written_method != method || !path.starts_with('/') {
        let message = format!("under this scope, a route is `{method} /path`");
        return Err(origin.mistake(written, message));
    }
    let placeholders = path
        .split('/')
        .filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    for name in placeholders {
        if !params.names().any(|known| known == name) {
            return Err(origin.unknown(written, "parameter", name, params.names()));
        }
    }
    let route = Route {
        method,
        path: path.to_owned(),
    };
    let is_taken = spec
        .tools
        .iter()
        .any(|tool| tool.route.as_ref() == Some(&route));
    origin.require(!is_taken, written, "duplicate route")?;
    Ok(route)
}
