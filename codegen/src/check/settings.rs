use nvd_mcp_arguments::Bound;
use serde_saphyr::Spanned;

use crate::{
    Mistake, Spec,
    mistake::Origin,
    model::Setting,
    parse::{self, Limit, Name},
};

pub(super) fn check(
    origin: Origin,
    name: &Name,
    written: &parse::Setting,
) -> Result<Setting, Mistake> {
    let range = written.min.zip(written.max);
    let is_text = written.min.or(written.max).is_none() && written.default.is_none();
    origin.require(
        is_text || range.is_some(),
        name,
        "a number needs both `min` and `max`",
    )?;
    origin.require(
        written.default.is_some() != written.unset.is_some(),
        name,
        "give exactly one of `default` and `unset`",
    )?;
    if let (Some(default), Some((min, max))) = (&written.default, range) {
        default_within(origin, default, default.value, min, max)?;
    }
    let default = written.default.as_ref().map(|default| default.value);
    let unset = written
        .unset
        .clone()
        .or(default.map(|number| number.to_string()))
        .unwrap_or_default();
    Ok(Setting {
        name: name.value.clone(),
        description: written.description.clone(),
        default,
        unset,
        range,
        any_env_file: written.any_env_file,
    })
}

pub(super) fn default_within<T>(
    origin: Origin,
    place: &Spanned<T>,
    default: u64,
    min: u64,
    max: u64,
) -> Result<(), Mistake> {
    origin.require(
        default <= max,
        place,
        format!("the default {default} is above the maximum {max}"),
    )?;
    origin.require(
        default >= min,
        place,
        format!("the default {default} is below the minimum {min}"),
    )
}

/// The index of a setting that always has a number.
pub(super) fn number<T>(
    origin: Origin,
    place: &Spanned<T>,
    name: &str,
    spec: &Spec,
) -> Result<usize, Mistake> {
    let numbers = || {
        spec.settings
            .iter()
            .enumerate()
            .filter(|(_, setting)| setting.default.is_some())
    };
    let found = numbers()
        .find(|(_, setting)| setting.name == name)
        .map(|(index, _)| index);
    found.ok_or_else(|| {
        origin.unknown(
            place,
            "numeric setting",
            name,
            numbers().map(|(_, setting)| setting.name.as_str()),
        )
    })
}

pub(super) fn bound(origin: Origin, limit: &Spanned<Limit>, spec: &Spec) -> Result<Bound, Mistake> {
    Ok(match &limit.value {
        Limit::Number(ceiling) => Bound {
            ceiling: *ceiling,
            setting: None,
        },
        Limit::Setting(name) => {
            let index = number(origin, limit, name, spec)?;
            Bound {
                ceiling: spec.settings[index].range.map_or(0, |(_, max)| max),
                setting: Some(index),
            }
        }
    })
}
