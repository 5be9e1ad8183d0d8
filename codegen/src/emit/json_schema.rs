//! The schemas that clients see.
//!
//! Input schemas keep to what every client accepts: one `type`, descriptions, string enums, `items`,
//! `required` and plain bounds. Neither kind uses `$ref`.

use nvd_mcp_arguments::{Group, Kind, Literal, OnMirror, Param, Rule};
use serde_json::{Map, Value, json};

use crate::{
    Spec,
    model::{BATCH, Field, FieldKind, META, PAGINATION, Presence, Returns, Tool},
};

pub(crate) fn input_schema(group: &Group) -> Value {
    let properties = group.params.iter().map(|param| {
        let mut schema = kind_schema(&param.kind);
        if let OnMirror::UpTo(max) = param.on_mirror {
            schema["maximum"] = max.into();
        }
        schema["description"] = description(param).into();
        (param.name, schema, param.required)
    });
    object(properties)
}

fn object<'a>(members: impl Iterator<Item = (&'a str, Value, bool)>) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, schema, is_required) in members {
        properties.insert(name.to_owned(), schema);
        required.extend(is_required.then_some(name));
    }
    let mut schema = json!({"type": "object", "properties": properties});
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

fn kind_schema(kind: &Kind) -> Value {
    match kind {
        Kind::Boolean => json!({"type": "boolean"}),
        Kind::Integer { min, max } => {
            json!({"type": "integer", "minimum": min, "maximum": max.ceiling})
        }
        Kind::Number { min, max } => json!({"type": "number", "minimum": min, "maximum": max}),
        Kind::Choice(choices) if !choices.open => json!({"type": "string", "enum": choices.values}),
        Kind::Text { .. } | Kind::Choice(_) | Kind::Format(_) => json!({"type": "string"}),
        Kind::List { item, max } => {
            json!({"type": "array", "items": kind_schema(item), "maxItems": max.ceiling})
        }
        Kind::Fields(keys) => json!({"type": "array", "items": {"type": "string", "enum": keys}}),
        Kind::Group(group) => input_schema(group),
    }
}

/// The spec's text, then the facts that the safe subset has no keyword for.
pub(super) fn description(param: &Param) -> String {
    let fact = match (param.default, &param.kind) {
        (Some(Literal::Boolean(value)), _) => format!(" Default {value}."),
        (Some(Literal::Integer(value)), _) => format!(" Default {value}."),
        (
            _,
            Kind::Choice(choices)
            | Kind::List {
                item: Kind::Choice(choices),
                ..
            },
        ) if choices.open => {
            format!(" Known: {}.", choices.values.join(", "))
        }
        (
            _,
            Kind::Group(Group {
                rules: [Rule::Window { max_days, .. }],
                ..
            }),
        ) => {
            format!(" Over {} days needs the mirror.", max_days.ceiling)
        }
        _ => String::new(),
    };
    let mirror = match (param.on_mirror, param.kind) {
        (OnMirror::Only, _) => " Needs the mirror.".to_owned(),
        (OnMirror::UpTo(_), Kind::Integer { max, .. }) => {
            format!(" Over {} needs the mirror.", max.ceiling)
        }
        _ => String::new(),
    };
    format!("{}{fact}{mirror}", param.description)
}

pub(super) fn output_schema(tool: &Tool, spec: &Spec) -> Value {
    let mut record = record_schema(&tool.record, spec, &[]);
    if let (true, Some(record)) = (tool.has_fields, record.as_object_mut()) {
        record.shift_remove("required");
    }
    let items = ("items", json!({"type": "array", "items": record}), true);
    let mut members = match &tool.returns {
        Returns::Plain { header } => {
            let fields = [&tool.record]
                .into_iter()
                .chain(header)
                .flat_map(|name| &spec.records[name].fields);
            return object(fields.map(|field| member(field, spec, &[])));
        }
        Returns::One => vec![("data", record, true)],
        Returns::Page { .. } => vec![
            items,
            ("pagination", record_schema(PAGINATION, spec, &[]), true),
        ],
        Returns::Batch => [items]
            .into_iter()
            .chain(
                spec.records[BATCH]
                    .fields
                    .iter()
                    .map(|field| member(field, spec, &[])),
            )
            .collect(),
    };
    members.splice(
        ..0,
        tool.data
            .iter()
            .map(|data| ("data", record_schema(data, spec, &[]), true)),
    );
    members.push(("meta", record_schema(META, spec, &[]), true));
    object(members.into_iter())
}

/// A record inside itself is described as any object.
fn record_schema(name: &str, spec: &Spec, inside: &[&str]) -> Value {
    if inside.contains(&name) {
        return json!({"type": "object"});
    }
    object(
        spec.records[name]
            .fields
            .iter()
            .map(|field| member(field, spec, &[inside, &[name]].concat())),
    )
}

fn member<'a>(field: &'a Field, spec: &Spec, inside: &[&str]) -> (&'a str, Value, bool) {
    let element = match &field.kind {
        FieldKind::Plain(plain) => json!({"type": plain}),
        FieldKind::Enum(name) => {
            json!({"type": "string", "enum": Vec::from_iter(spec.enums[name].values.keys())})
        }
        FieldKind::Record(record) => record_schema(record, spec, inside),
    };
    let mut schema = if field.is_list {
        json!({"type": "array", "items": element})
    } else {
        element
    };
    if field.presence == Presence::Nullable {
        schema["type"] = json!([schema["type"], "null"]);
        if let Some(Value::Array(values)) = schema.get_mut("enum") {
            values.push(Value::Null);
        }
    }
    (&field.name, schema, field.presence != Presence::Optional)
}
