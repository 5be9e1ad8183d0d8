//! Checks the closed sets of words that records and parameters can have as their type.

use indexmap::IndexMap;

use super::Declared;
use crate::{
    Mistake, Spec,
    mistake::Origin,
    model::{Enum, EnumForm},
    parse::{self, Name},
};

pub(super) fn check(
    Declared {
        origin,
        name,
        written,
    }: Declared<parse::Enum>,
    spec: &Spec,
) -> Result<Enum, Mistake> {
    let has_one_form = written.values.is_empty() != written.any_of.is_empty();
    origin.require(
        has_one_form,
        name,
        "give exactly one of `values` and `anyOf`",
    )?;
    if written.any_of.is_empty() {
        words(origin, name, written)
    } else {
        union(origin, name, written, spec)
    }
}

fn words(origin: Origin, name: &Name, written: &parse::Enum) -> Result<Enum, Mistake> {
    let mut values = IndexMap::new();
    for (value, meaning) in &written.values {
        origin.require_identifier(value)?;
        values.insert(value.value.clone(), meaning.clone());
    }
    // Records can be built with defaults, so an enum has to say which value claims the least.
    let default = written
        .default
        .as_ref()
        .ok_or_else(|| origin.mistake(name, "`values` needs a `default`"))?;
    origin.find(default, "value", values.keys().map(String::as_str))?;
    let form = EnumForm::Words {
        default: default.value.clone(),
    };
    Ok(Enum {
        description: written.description.clone(),
        values,
        form,
    })
}

fn union(origin: Origin, name: &Name, written: &parse::Enum, spec: &Spec) -> Result<Enum, Mistake> {
    origin.require(
        written.default.is_none(),
        name,
        "`anyOf` takes its default from its first enum",
    )?;
    let mut values = IndexMap::new();
    for member in &written.any_of {
        let index = origin.find(member, "enum", spec.enums.keys().map(String::as_str))?;
        for (value, meaning) in &spec.enums[index].values {
            let is_new = values.insert(value.clone(), meaning.clone()).is_none();
            origin.require(
                is_new,
                member,
                format!("`{value}` is in two of these enums"),
            )?;
        }
    }
    let members = written
        .any_of
        .iter()
        .map(|member| member.value.clone())
        .collect();
    Ok(Enum {
        description: written.description.clone(),
        values,
        form: EnumForm::Union { members },
    })
}
