//! Checks settings, and the places where other parts of the spec name one.

use std::ops::RangeInclusive;

use nvd_mcp_arguments::Bound;
use serde_saphyr::Spanned;

use super::Declared;
use crate::{
    Mistake, Spec,
    mistake::Origin,
    model::Setting,
    parse::{self, Limit},
};

pub(super) fn check(
    Declared {
        origin,
        name,
        written,
    }: Declared<parse::Setting>,
) -> Result<Setting, Mistake> {
    let range = match (written.min, written.max) {
        (Some(min), Some(max)) => Some(min..=max),
        (None, None) if written.default.is_none() => None,
        _ => return Err(origin.mistake(name, "a number needs both `min` and `max`")),
    };
    let unset = match (&written.default, &written.unset) {
        (Some(default), None) => default.value.to_string(),
        (None, Some(words)) => words.clone(),
        _ => return Err(origin.mistake(name, "give exactly one of `default` and `unset`")),
    };
    if let (Some(default), Some(range)) = (&written.default, &range) {
        require_default_within(origin, default, default.value, range.clone())?;
    }
    Ok(Setting {
        name: name.value.clone(),
        description: written.description.clone(),
        default: written.default.as_ref().map(|default| default.value),
        unset,
        range,
        any_env_file: written.any_env_file,
    })
}

/// Fails if the default of a setting or a parameter lies outside its range.
pub(super) fn require_default_within<T>(
    origin: Origin,
    place: &Spanned<T>,
    default: u64,
    range: RangeInclusive<u64>,
) -> Result<(), Mistake> {
    let (min, max) = range.into_inner();
    let problem = if default > max {
        format!("the default {default} is above the maximum {max}")
    } else if default < min {
        format!("the default {default} is below the minimum {min}")
    } else {
        return Ok(());
    };
    Err(origin.mistake(place, problem))
}

/// Returns the index of the setting called `name`, which must have a default number.
pub(super) fn find_numeric<T>(
    origin: Origin,
    place: &Spanned<T>,
    name: &str,
    spec: &Spec,
) -> Result<usize, Mistake> {
    let mut other_names = Vec::new();
    for (index, setting) in spec.settings.iter().enumerate() {
        if setting.default.is_none() {
            continue;
        }
        if setting.name == name {
            return Ok(index);
        }
        other_names.push(setting.name.as_str());
    }
    Err(origin.unknown(place, "numeric setting", name, other_names))
}

/// Resolves an upper limit. One that names a setting has that setting's maximum as its ceiling,
/// which is what schemas show.
pub(super) fn bound(origin: Origin, limit: &Spanned<Limit>, spec: &Spec) -> Result<Bound, Mistake> {
    match &limit.value {
        Limit::Number(ceiling) => Ok(Bound {
            ceiling: *ceiling,
            setting: None,
        }),
        Limit::Setting(name) => {
            let index = find_numeric(origin, limit, name, spec)?;
            let range = spec.settings[index].range.as_ref();
            Ok(Bound {
                ceiling: range.map_or(0, |range| *range.end()),
                setting: Some(index),
            })
        }
    }
}
