//! Builds the same tables that the server checks calls against.
//!
//! The tables are `'static` for the server's sake, so their few kilobytes are leaked here.

use heck::ToSnakeCase;
use nvd_mcp_arguments::{self as arguments, Bound, Choices, Format, Kind, Literal, OnMirror};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::{rules, settings, type_or_list};
use crate::{
    Mistake, Spec,
    mistake::Origin,
    model::{EnumForm, Held, Param, Params, Sends},
    parse::{self, Name, NvdNames},
};

/// Keeps request URLs well under what NVD's front end accepts.
const DEFAULT_TEXT_LENGTH: Bound = Bound {
    ceiling: 512,
    setting: None,
};

const FORMATS: [(&str, Format, &str); 8] = [
    ("CveId", Format::CveId, "CveId"),
    ("CweId", Format::CweId, "CweId"),
    ("Uuid", Format::Uuid, "Uuid"),
    ("Cpe", Format::Cpe, "Cpe"),
    ("VersionedCpe", Format::VersionedCpe, "Cpe"),
    ("CvssVector", Format::CvssVector, "CvssVector"),
    ("Date", Format::Date, "Date"),
    ("Day", Format::Day, "Window"),
];

pub(super) fn leak(text: &str) -> &'static str {
    text.to_owned().leak()
}

pub(super) struct Builder<'a> {
    pub origin: Origin<'a>,
    spec: &'a Spec,
    table: Vec<arguments::Param>,
    params: Vec<Param>,
}

impl<'a> Builder<'a> {
    pub fn new(origin: Origin<'a>, spec: &'a Spec) -> Self {
        Self {
            origin,
            spec,
            table: Vec::new(),
            params: Vec::new(),
        }
    }

    pub fn declared<'p>(
        mut self,
        params: impl IntoIterator<Item = (&'p Name, &'p parse::Param)>,
    ) -> Result<Self, Mistake> {
        for (name, written) in params {
            self.origin.plain_name(name)?;
            let is_new = self
                .table
                .iter()
                .all(|param| param.name.to_snake_case() != name.value.to_snake_case());
            self.origin.require(
                is_new,
                name,
                format!("duplicate parameter `{}`", name.value),
            )?;
            self.add(&name.value, name, written)?;
        }
        Ok(self)
    }

    /// A parameter that the tool has because of what it returns.
    pub fn add_common(
        &mut self,
        name: &'static str,
        description: &str,
        kind: Kind,
        default: Option<Literal>,
    ) {
        let (type_name, held_as) = match kind {
            Kind::Boolean => ("Boolean", Held::Flag),
            Kind::Fields(_) => ("list of keys", Held::List(Box::new(Held::Text))),
            _ => ("Integer", Held::Defaulted),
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
            held_as,
            sends: Sends::Nothing,
            if_empty: None,
        });
    }

    pub fn add<T>(
        &mut self,
        name: &str,
        place: &Spanned<T>,
        written: &parse::Param,
    ) -> Result<(), Mistake> {
        let origin = self.origin;
        let (type_name, is_list) = type_or_list(origin, place, &written.kind, &written.list)?;
        let max = written
            .max
            .as_ref()
            .map(|limit| settings::bound(origin, limit, self.spec))
            .transpose()?;
        let (mut kind, mut held_as) = self.single(type_name, written, max.filter(|_| !is_list))?;
        let is_choice = matches!(kind, Kind::Choice(_));
        let lists_own_values = type_name.value == "Choice";
        origin.require(
            lists_own_values != written.values.is_empty(),
            place,
            "`values` and the type `Choice` go together",
        )?;
        origin.require(
            is_choice || written.aliases.is_empty() && !written.open,
            place,
            "`aliases` and `open` are for a `Choice`",
        )?;
        let is_sized = matches!(
            kind,
            Kind::Integer { .. } | Kind::Number { .. } | Kind::Text { .. }
        );
        origin.require(
            is_sized || written.min.is_none() && (is_list || max.is_none()),
            place,
            "this type takes no `min` or `max`",
        )?;
        if is_list {
            let max = max.ok_or_else(|| origin.mistake(place, "a list needs `max`"))?;
            let is_plain =
                !matches!(held_as, Held::Flag | Held::Object(_)) && held_as != Held::WINDOW;
            origin.require(is_plain, type_name, "a list cannot hold this type")?;
            (kind, held_as) = (
                Kind::List {
                    item: Box::leak(Box::new(kind)),
                    max,
                },
                Held::List(Box::new(held_as)),
            );
        }
        let default = written
            .default
            .as_ref()
            .map(|default| literal(origin, default, kind))
            .transpose()?;
        origin.require(
            !written.required || default.is_none(),
            place,
            "a required parameter has no default",
        )?;
        let sends = self.sends(written, &held_as)?;
        let is_filter = matches!(sends, Sends::As(_) | Sends::Chosen { .. });
        origin.require(
            written.if_empty.is_none() || is_filter,
            place,
            "`ifEmpty` needs `nvd` or `mirror`",
        )?;
        self.table.push(arguments::Param {
            name: leak(name),
            description: leak(&written.description),
            kind,
            required: written.required,
            default,
            on_mirror: on_mirror(origin, written, kind)?,
        });
        let type_name = if is_list {
            format!("list of {}", type_name.value)
        } else {
            type_name.value.clone()
        };
        self.params.push(Param {
            type_name,
            held_as,
            sends,
            if_empty: written.if_empty.clone(),
        });
        Ok(())
    }

    fn single(
        &self,
        type_name: &Name,
        written: &parse::Param,
        max: Option<Bound>,
    ) -> Result<(Kind, Held), Mistake> {
        let name = type_name.value.as_str();
        if let Some((_, format, held)) = FORMATS.iter().find(|(known, ..)| *known == name) {
            return Ok((Kind::Format(*format), Held::Value(held)));
        }
        if let Some(declared) = self.spec.enums.get(name) {
            let has_words = matches!(declared.form, EnumForm::Words { .. });
            self.origin.require(
                has_words && !written.open,
                type_name,
                "a parameter's enum needs `values`, and is never `open`",
            )?;
            let values = declared.values.keys().map(|value| leak(value)).collect();
            return Ok((
                Kind::Choice(self.with_aliases(values, written)?),
                Held::Enum(name.to_owned()),
            ));
        }
        if let Some(object) = self.spec.objects.get(name) {
            let is_window = object.table.params.len() == 2
                && matches!(
                    object.table.rules,
                    [arguments::Rule::Window {
                        start: 0,
                        end: 1,
                        ..
                    }]
                );
            let is_window = is_window && object.table.params.iter().all(|end| end.required);
            return Ok((
                Kind::Group(object.table),
                if is_window {
                    Held::WINDOW
                } else {
                    Held::Object(name.to_owned())
                },
            ));
        }
        Ok(match name {
            "Boolean" => (Kind::Boolean, Held::Flag),
            "Text" | "Keyword" => {
                let (min, max) = (written.min.unwrap_or(1), max.unwrap_or(DEFAULT_TEXT_LENGTH));
                (
                    Kind::Text {
                        min,
                        max,
                        is_keyword: name == "Keyword",
                    },
                    Held::Text,
                )
            }
            "Number" => {
                let max =
                    max.ok_or_else(|| self.origin.mistake(type_name, "a `Number` needs `max`"))?;
                (
                    Kind::Number {
                        min: written.min.unwrap_or(0),
                        max: max.ceiling,
                    },
                    Held::Number,
                )
            }
            "Choice" => (Kind::Choice(self.choices(written)?), Held::Text),
            "Integer" => {
                let max =
                    max.ok_or_else(|| self.origin.mistake(type_name, "an `Integer` needs `max`"))?;
                (
                    Kind::Integer {
                        min: written.min.unwrap_or(0),
                        max,
                    },
                    if written.default.is_some() {
                        Held::Defaulted
                    } else {
                        Held::Integer
                    },
                )
            }
            _ => {
                let built_in = ["Boolean", "Text", "Keyword", "Choice", "Integer", "Number"]
                    .into_iter()
                    .chain(FORMATS.map(|(known, ..)| known));
                return Err(self.origin.unknown(
                    type_name,
                    "type",
                    name,
                    built_in.chain(
                        self.spec
                            .enums
                            .keys()
                            .chain(self.spec.objects.keys())
                            .map(String::as_str),
                    ),
                ));
            }
        })
    }

    fn choices(&self, written: &parse::Param) -> Result<Choices, Mistake> {
        let mut values = Vec::new();
        for value in &written.values {
            self.origin.require(
                !values.contains(&value.value.as_str()),
                value,
                format!("duplicate value `{}`", value.value),
            )?;
            values.push(leak(&value.value));
        }
        self.with_aliases(values, written)
    }

    fn with_aliases(
        &self,
        values: Vec<&'static str>,
        written: &parse::Param,
    ) -> Result<Choices, Mistake> {
        let alias = |(spelling, value): (&String, &Name)| {
            Ok((
                leak(spelling),
                values[self.origin.find(value, "value", values.iter().copied())?],
            ))
        };
        let aliases = written
            .aliases
            .iter()
            .map(alias)
            .collect::<Result<Vec<_>, Mistake>>()?;
        Ok(Choices {
            aliases: aliases.leak(),
            values: values.leak(),
            open: written.open,
        })
    }

    fn sends(&self, written: &parse::Param, held_as: &Held) -> Result<Sends, Mistake> {
        if let Some(
            mirror @ Spanned {
                value: parse::OnMirror::Filter(name),
                ..
            },
        ) = &written.mirror
        {
            self.origin.plain_name(&Spanned::new(
                name.clone(),
                mirror.referenced,
                mirror.defined,
            ))?;
            return Ok(Sends::As(vec![name.clone()]));
        }
        let Some(nvd) = &written.nvd else {
            return Ok(if let Held::Object(name) = held_as {
                Sends::Members(self.spec.objects[name].clone())
            } else {
                Sends::Nothing
            });
        };
        let origin = self.origin;
        let can_be_sent = !matches!(
            held_as,
            Held::Object(_) | Held::Defaulted | Held::Value("Date")
        );
        origin.require(can_be_sent, nvd, "this type cannot go to NVD as it is")?;
        let is_pair = matches!(nvd.value, NvdNames::Pair(..));
        origin.require(
            is_pair == (*held_as == Held::WINDOW),
            nvd,
            "a window or day takes two NVD names, and any other type one",
        )?;
        let sends = match &nvd.value {
            NvdNames::One(name) => Sends::As(vec![name.clone()]),
            NvdNames::Pair(start, end) => Sends::As(vec![start.clone(), end.clone()]),
            NvdNames::Chosen { by, names } => {
                let chooser = self
                    .table
                    .iter()
                    .find(|param| param.name == by && param.required);
                let is_covered = chooser.is_some_and(|param| matches!(param.kind, Kind::Choice(choices) if !choices.open && names.keys().eq(choices.values)));
                origin.require(
                    is_covered,
                    nvd,
                    "`by` must name an earlier, required `Choice`, and `names` list its values in order",
                )?;
                Sends::Chosen {
                    by: by.clone(),
                    names: names.clone(),
                }
            }
        };
        for name in super::filters::name_sets(&sends).into_iter().flatten() {
            origin.plain_name(&Spanned::new(name, nvd.referenced, nvd.defined))?;
        }
        Ok(sends)
    }

    pub fn finish<'r>(
        self,
        written: impl IntoIterator<Item = &'r Spanned<parse::Rule>>,
    ) -> Result<Params, Mistake> {
        let rules = rules::check(self.origin, written, &self.table, self.spec)?;
        let table = Box::leak(Box::new(arguments::Group {
            params: self.table.leak(),
            rules: rules.leak(),
        }));
        Ok(Params {
            table,
            params: self.params,
        })
    }
}

fn on_mirror(origin: Origin, written: &parse::Param, kind: Kind) -> Result<OnMirror, Mistake> {
    let Some(mirror) = &written.mirror else {
        return Ok(OnMirror::Same);
    };
    match (&mirror.value, kind) {
        (parse::OnMirror::UpTo { max: higher }, Kind::Integer { max, .. })
            if *higher > max.ceiling =>
        {
            Ok(OnMirror::UpTo(*higher))
        }
        (parse::OnMirror::UpTo { .. }, _) => {
            Err(origin.mistake(mirror, "this must raise the `max` of an `Integer`"))
        }
        (_, Kind::Group(_)) => {
            Err(origin.mistake(mirror, "put `mirror` on the members of an object"))
        }
        _ if written.nvd.is_some() => {
            Err(origin.mistake(mirror, "a filter with `nvd` is the mirror's too"))
        }
        _ => Ok(OnMirror::Only),
    }
}

fn literal(origin: Origin, default: &Spanned<Value>, kind: Kind) -> Result<Literal, Mistake> {
    match (kind, default.value.as_bool(), default.value.as_u64()) {
        (Kind::Boolean, Some(flag), _) => Ok(Literal::Boolean(flag)),
        (Kind::Integer { min, max }, _, Some(number)) => {
            settings::default_within(origin, default, number, min, max.ceiling)
                .map(|()| Literal::Integer(number))
        }
        _ => Err(origin.mistake(
            default,
            "a default is true or false for a `Boolean`, or a number for an `Integer`",
        )),
    }
}
