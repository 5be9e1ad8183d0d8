//! Builds, from written parameters, the same tables that the server checks calls against.
//!
//! The tables are `'static` for the server's sake, so their few kilobytes are leaked here.

mod destination;
mod types;

use heck::ToSnakeCase;
use nvd_mcp_arguments::{self as arguments, Kind, Literal, OnMirror};
use serde_json::Value;
use serde_saphyr::Spanned;
use types::ParamType;

use super::{rules, settings};
use crate::{
    Mistake, Spec,
    mistake::Origin,
    model::{Destination, Param, Params, RustType},
    parse::{self, Name},
};

pub(super) fn leak(text: &str) -> &'static str {
    text.to_owned().leak()
}

/// The parameters of one tool, prompt or object, while they are being added.
pub(super) struct Builder<'a> {
    spec: &'a Spec,
    table: Vec<arguments::Param>,
    params: Vec<Param>,
}

impl<'a> Builder<'a> {
    pub fn new(spec: &'a Spec) -> Self {
        Self {
            spec,
            table: Vec::new(),
            params: Vec::new(),
        }
    }

    /// Adds parameters whose names the spec's author chose, and so have to be checked.
    pub fn add_all<'p>(
        &mut self,
        origin: Origin,
        params: impl IntoIterator<Item = (&'p Name, &'p parse::Param)>,
    ) -> Result<(), Mistake> {
        for (name, written) in params {
            origin.require_identifier(name)?;
            // Names that differ only in their style would become the same Rust field.
            let field = name.value.to_snake_case();
            if self
                .table
                .iter()
                .any(|param| param.name.to_snake_case() == field)
            {
                return Err(origin.mistake(name, format!("duplicate parameter `{}`", name.value)));
            }
            self.add(origin, &name.value, name, written)?;
        }
        Ok(())
    }

    /// Adds `fields`, `metaOnly` or `pageSize`, of which the spec gives only the description.
    pub fn add_common(
        &mut self,
        name: &'static str,
        description: &str,
        kind: Kind,
        default: Option<Literal>,
    ) {
        let (type_name, rust_type) = match kind {
            Kind::Boolean => ("Boolean", RustType::Flag),
            Kind::Fields(_) => ("list of keys", RustType::List(Box::new(RustType::Text))),
            _ => ("Integer", RustType::Defaulted),
        };
        self.table.push(arguments::Param {
            name,
            description: leak(description),
            kind,
            required: false,
            default,
            on_mirror: OnMirror::Same,
        });
        self.params.push(Param {
            type_name: type_name.to_owned(),
            rust_type,
            destination: Destination::Handler,
            if_empty: None,
        });
    }

    /// Checks and adds one parameter. A mistake that has no better place points at `place`.
    pub fn add<T>(
        &mut self,
        origin: Origin,
        name: &str,
        place: &Spanned<T>,
        written: &parse::Param,
    ) -> Result<(), Mistake> {
        let ParamType {
            label,
            kind,
            rust_type,
        } = types::check(origin, place, written, self.spec)?;
        let default = match &written.default {
            Some(default) => Some(default_value(origin, default, kind)?),
            None => None,
        };
        if written.required && default.is_some() {
            return Err(origin.mistake(place, "a required parameter has no default"));
        }
        let destination = destination::check(origin, written, &rust_type, &self.table, self.spec)?;
        let is_filter = matches!(
            destination,
            Destination::Filter(_) | Destination::ChosenFilter { .. }
        );
        if written.if_empty.is_some() && !is_filter {
            return Err(origin.mistake(place, "`ifEmpty` needs `nvd` or `mirror`"));
        }
        self.table.push(arguments::Param {
            name: leak(name),
            description: leak(&written.description),
            kind,
            required: written.required,
            default,
            on_mirror: destination::on_mirror(origin, written, kind)?,
        });
        self.params.push(Param {
            type_name: label,
            rust_type,
            destination,
            if_empty: written.if_empty.clone(),
        });
        Ok(())
    }

    /// Checks the rules between the parameters, and closes the table.
    pub fn finish<'r>(
        self,
        origin: Origin,
        written_rules: impl IntoIterator<Item = &'r Spanned<parse::Rule>>,
    ) -> Result<Params, Mistake> {
        let mut checked_rules = Vec::new();
        for written in written_rules {
            checked_rules.extend(rules::check(origin, written, &self.table, self.spec)?);
        }
        let table = arguments::Group {
            params: self.table.leak(),
            rules: checked_rules.leak(),
        };
        Ok(Params {
            table: Box::leak(Box::new(table)),
            params: self.params,
        })
    }
}

/// Checks a parameter's default against its kind.
fn default_value(origin: Origin, default: &Spanned<Value>, kind: Kind) -> Result<Literal, Mistake> {
    match kind {
        Kind::Boolean if let Some(flag) = default.value.as_bool() => Ok(Literal::Boolean(flag)),
        Kind::Integer { min, max } if let Some(number) = default.value.as_u64() => {
            settings::require_default_within(origin, default, number, min..=max.ceiling)?;
            Ok(Literal::Integer(number))
        }
        _ => Err(origin.mistake(
            default,
            "a default is true or false for a `Boolean`, or a number for an `Integer`",
        )),
    }
}
