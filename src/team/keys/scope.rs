//! The scopes that a key can be given, and how a typed list of them is read.

use nvd_mcp_arguments::{nearest, quoted};

use crate::{
    model::catalog::{Effect, TOOLS},
    text::words::distinct,
};

/// The scope that shows the keys' names in `/metrics`.
pub const METRICS_SCOPE: &str = "metrics:read";
/// The scope that lets a key push inventories.
pub const INVENTORIES_SCOPE: &str = "inventories:write";

/// Why a list of scopes was refused.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ScopeListError {
    #[error("name some of {}", known_scopes().join(", "))]
    Empty,
    #[error(
        "{} is no scope. Did you mean {suggestion}? There are {}, or viewer or all",
        quoted(.typed),
        known_scopes().join(", ")
    )]
    Unknown {
        typed: String,
        suggestion: &'static str,
    },
}

/// Returns every scope that there is, in the spec's order.
pub fn known_scopes() -> Vec<&'static str> {
    distinct(
        TOOLS
            .iter()
            .map(|tool| tool.scope)
            .chain([INVENTORIES_SCOPE, METRICS_SCOPE]),
    )
}

/// Returns the scopes that change nothing.
fn viewer_scopes() -> impl Iterator<Item = &'static str> {
    let reading_tools = TOOLS.iter().filter(|tool| tool.effect == Effect::Read);
    reading_tools.map(|tool| tool.scope).chain([METRICS_SCOPE])
}

/// Reads scopes that are separated by commas or spaces, in any case.
///
/// The words `all` and `viewer` stand for scopes that exist today, so a key does not gain later ones.
pub fn parse_scopes(list: &str) -> Result<Vec<String>, ScopeListError> {
    let known = known_scopes();
    let words = list
        .split(|c: char| c == ',' || c.is_whitespace())
        .filter(|word| !word.is_empty());
    let mut chosen = Vec::new();
    for word in words {
        if let Some(scope) = known.iter().find(|scope| scope.eq_ignore_ascii_case(word)) {
            chosen.push(*scope);
        } else if word.eq_ignore_ascii_case("all") {
            chosen.extend_from_slice(&known);
        } else if word.eq_ignore_ascii_case("viewer") {
            chosen.extend(viewer_scopes());
        } else {
            return Err(ScopeListError::Unknown {
                typed: word.to_owned(),
                suggestion: nearest(word, known.iter().copied()).unwrap_or_default(),
            });
        }
    }
    if chosen.is_empty() {
        return Err(ScopeListError::Empty);
    }
    Ok(distinct(chosen).into_iter().map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_read_in_any_case_with_any_separator_and_without_repeats() {
        for list in [
            "nvd:read,metrics:read",
            " NVD:Read \t metrics:read, ",
            "nvd:read metrics:read nvd:read",
        ] {
            assert_eq!(
                parse_scopes(list).unwrap(),
                ["nvd:read", "metrics:read"],
                "{list}"
            );
        }
    }

    #[test]
    fn an_empty_list_and_a_mistyped_scope_are_refused() {
        assert_eq!(parse_scopes(" , "), Err(ScopeListError::Empty));
        let message = parse_scopes("all,nvd:raed").unwrap_err().to_string();
        assert!(
            message.starts_with(r#""nvd:raed" is no scope. Did you mean nvd:read? There are nvd"#),
            "{message}"
        );
    }
}
