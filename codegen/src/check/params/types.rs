//! Resolves a parameter's type, with its bounds and its choices.

use nvd_mcp_arguments::{Bound, Choices, Format, Kind, Rule, TextForm};
use serde_saphyr::Spanned;

use super::leak;
use crate::{
    Mistake, Spec,
    check::{WrittenType, settings},
    mistake::Origin,
    model::{EnumForm, Params, RustType},
    parse::{self, Name},
};

/// This length keeps request URLs well under what NVD's front end accepts.
const DEFAULT_TEXT_LENGTH: Bound = Bound {
    ceiling: 512,
    setting: None,
};

const BASIC_TYPES: [&str; 7] = [
    "Boolean", "Text", "Keyword", "Document", "Choice", "Integer", "Number",
];

/// For each value type: its name in the spec, its format, and its type in the arguments crate.
const VALUE_TYPES: [(&str, Format, &str); 8] = [
    ("CveId", Format::CveId, "CveId"),
    ("CweId", Format::CweId, "CweId"),
    ("Uuid", Format::Uuid, "Uuid"),
    ("Cpe", Format::Cpe, "Cpe"),
    ("VersionedCpe", Format::VersionedCpe, "Cpe"),
    ("CvssVector", Format::CvssVector, "CvssVector"),
    ("Date", Format::Date, "Date"),
    ("Day", Format::Day, "Window"),
];

/// A parameter's type, as each of its readers needs it.
pub(super) struct ParamType {
    /// How the manual shows it.
    pub label: String,
    /// What the server checks a value against.
    pub kind: Kind,
    /// What the handler gets.
    pub rust_type: RustType,
}

/// Resolves the type, and checks that the parameter has only the keys that go with it.
pub(super) fn check<T>(
    origin: Origin,
    place: &Spanned<T>,
    written: &parse::Param,
    spec: &Spec,
) -> Result<ParamType, Mistake> {
    let WrittenType { name, is_list } =
        WrittenType::new(origin, place, &written.kind, &written.list)?;
    let max = match &written.max {
        Some(limit) => Some(settings::bound(origin, limit, spec)?),
        None => None,
    };
    // For a list, `max` is its length, and not a bound on its items.
    let max_of_value = if is_list { None } else { max };
    let single = single_type(origin, name, written, max_of_value, spec)?;

    if (name.value == "Choice") == written.values.is_empty() {
        return Err(origin.mistake(place, "`values` and the type `Choice` go together"));
    }
    let is_choice = matches!(single.kind, Kind::Choice(_));
    if !is_choice && (written.open || !written.aliases.is_empty()) {
        return Err(origin.mistake(place, "`aliases` and `open` are for a `Choice`"));
    }
    let takes_bounds = matches!(
        single.kind,
        Kind::Integer { .. } | Kind::Number { .. } | Kind::Text { .. }
    );
    if !takes_bounds && (written.min.is_some() || max_of_value.is_some()) {
        return Err(origin.mistake(place, "this type takes no `min` or `max`"));
    }
    if !is_list {
        return Ok(single);
    }

    let max = max.ok_or_else(|| origin.mistake(place, "a list needs `max`"))?;
    if single.rust_type == RustType::Flag || single.rust_type == RustType::WINDOW {
        return Err(origin.mistake(name, "a list cannot hold this type"));
    }
    Ok(ParamType {
        label: format!("list of {}", single.label),
        kind: Kind::List {
            item: Box::leak(Box::new(single.kind)),
            max,
        },
        rust_type: RustType::List(Box::new(single.rust_type)),
    })
}

/// Resolves the type of a parameter that is no list, or of a list's items.
fn single_type(
    origin: Origin,
    type_name: &Name,
    written: &parse::Param,
    max: Option<Bound>,
    spec: &Spec,
) -> Result<ParamType, Mistake> {
    let name = type_name.value.as_str();
    let resolved = |kind, rust_type| {
        Ok(ParamType {
            label: name.to_owned(),
            kind,
            rust_type,
        })
    };

    if let Some((_, format, rust_name)) = VALUE_TYPES.iter().find(|(known, ..)| *known == name) {
        return resolved(Kind::Format(*format), RustType::Value(rust_name));
    }
    if let Some(declared) = spec.enums.get(name) {
        if written.open || !matches!(declared.form, EnumForm::Words { .. }) {
            return Err(origin.mistake(
                type_name,
                "a parameter's enum needs `values`, and is never `open`",
            ));
        }
        let values = declared.values.keys().map(|value| leak(value)).collect();
        return resolved(
            choice(origin, values, written)?,
            RustType::Enum(name.to_owned()),
        );
    }
    if let Some(object) = spec.objects.get(name) {
        let rust_type = if is_window(object) {
            RustType::WINDOW
        } else {
            RustType::Object(name.to_owned())
        };
        return resolved(Kind::Group(object.table), rust_type);
    }
    match name {
        "Boolean" => resolved(Kind::Boolean, RustType::Flag),
        "Text" | "Keyword" | "Document" => {
            let kind = Kind::Text {
                min: written.min.unwrap_or(1),
                max: max.unwrap_or(DEFAULT_TEXT_LENGTH),
                form: match name {
                    "Keyword" => TextForm::Keyword,
                    "Document" => TextForm::Document,
                    _ => TextForm::Line,
                },
            };
            resolved(kind, RustType::Text)
        }
        "Number" => {
            let max = max.ok_or_else(|| origin.mistake(type_name, "a `Number` needs `max`"))?;
            let min = written.min.unwrap_or(0);
            resolved(
                Kind::Number {
                    min,
                    max: max.ceiling,
                },
                RustType::Number,
            )
        }
        "Integer" => {
            let max = max.ok_or_else(|| origin.mistake(type_name, "an `Integer` needs `max`"))?;
            let min = written.min.unwrap_or(0);
            let rust_type = if written.default.is_some() {
                RustType::Defaulted
            } else {
                RustType::Integer
            };
            resolved(Kind::Integer { min, max }, rust_type)
        }
        "Choice" => {
            let values = listed_values(origin, written)?;
            resolved(choice(origin, values, written)?, RustType::Text)
        }
        _ => {
            let mut known = Vec::from(BASIC_TYPES);
            known.extend(VALUE_TYPES.map(|(name, ..)| name));
            known.extend(
                spec.enums
                    .keys()
                    .chain(spec.objects.keys())
                    .map(String::as_str),
            );
            Err(origin.unknown(type_name, "type", name, known))
        }
    }
}

/// Whether the object is just the two required ends of a window, which handlers get as a `Window`.
fn is_window(object: &Params) -> bool {
    let ends = object.table.params;
    ends.len() == 2
        && ends.iter().all(|end| end.required)
        && matches!(
            object.table.rules,
            [Rule::Window {
                start: 0,
                end: 1,
                ..
            }]
        )
}

/// Returns the `values` of a `Choice`, each of which may be listed only once.
fn listed_values(origin: Origin, written: &parse::Param) -> Result<Vec<&'static str>, Mistake> {
    let mut values = Vec::new();
    for value in &written.values {
        if values.contains(&value.value.as_str()) {
            return Err(origin.mistake(value, format!("duplicate value `{}`", value.value)));
        }
        values.push(leak(&value.value));
    }
    Ok(values)
}

/// Makes a choice among `values`, with the parameter's aliases for them.
fn choice(
    origin: Origin,
    values: Vec<&'static str>,
    written: &parse::Param,
) -> Result<Kind, Mistake> {
    let mut aliases = Vec::new();
    for (spelling, value) in &written.aliases {
        let index = origin.find(value, "value", values.iter().copied())?;
        aliases.push((leak(spelling), values[index]));
    }
    Ok(Kind::Choice(Choices {
        aliases: aliases.leak(),
        values: values.leak(),
        open: written.open,
    }))
}
