//! Makes the JSON schemas that clients see.
//!
//! Input schemas keep to what every client accepts: one `type`, descriptions, string enums,
//! `items`, `required` and plain bounds. Neither kind of schema uses `$ref`.

use nvd_mcp_arguments::{Group, Kind, Literal, OnMirror, Param, Rule};
use serde_json::{Map, Value, json};

use crate::{
    Spec,
    model::{BATCH, Field, FieldKind, META, PAGINATION, Presence, Returns, Tool},
};

/// One key of an object's schema.
struct Property<'a> {
    name: &'a str,
    schema: Value,
    is_required: bool,
}

impl<'a> Property<'a> {
    fn required(name: &'a str, schema: Value) -> Self {
        Self {
            name,
            schema,
            is_required: true,
        }
    }
}

fn object_schema<'a>(properties: impl IntoIterator<Item = Property<'a>>) -> Value {
    let mut schemas = Map::new();
    let mut required = Vec::new();
    for property in properties {
        if property.is_required {
            required.push(property.name);
        }
        schemas.insert(property.name.to_owned(), property.schema);
    }
    let mut schema = json!({"type": "object", "properties": schemas});
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

/// Makes the schema of a tool's arguments, or of an object among them.
pub(crate) fn input_schema(group: &Group) -> Value {
    object_schema(group.params.iter().map(param_property))
}

fn param_property(param: &Param) -> Property<'_> {
    let mut schema = kind_schema(&param.kind);
    if let OnMirror::UpTo(max) = param.on_mirror {
        schema["maximum"] = max.into();
    }
    schema["description"] = description(param).into();
    Property {
        name: param.name,
        schema,
        is_required: param.required,
    }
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

/// Gives the spec's description of a parameter, followed by the facts that the keywords which every
/// client accepts cannot state.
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
        (_, Kind::Group(group)) if let [Rule::Window { max_days, .. }] = group.rules => {
            format!(" Over {} days needs the mirror.", max_days.ceiling)
        }
        _ => String::new(),
    };
    let mirror_note = match (param.on_mirror, param.kind) {
        (OnMirror::Only, _) => " Needs the mirror.".to_owned(),
        (OnMirror::UpTo(_), Kind::Integer { max, .. }) => {
            format!(" Over {} needs the mirror.", max.ceiling)
        }
        _ => String::new(),
    };
    format!("{}{fact}{mirror_note}", param.description)
}

/// Makes the schema of a tool's whole answer, with its envelope.
pub(super) fn output_schema(tool: &Tool, spec: &Spec) -> Value {
    let schema_of = |record: &str| record_schema(record, spec, &[]);
    let mut result = schema_of(&tool.record);
    // With `fields`, a caller can leave out any key.
    if tool.has_fields
        && let Some(result) = result.as_object_mut()
    {
        result.shift_remove("required");
    }
    let items = Property::required("items", json!({"type": "array", "items": result}));

    let mut properties = Vec::new();
    if let Some(data) = &tool.data {
        properties.push(Property::required("data", schema_of(data)));
    }
    match &tool.returns {
        Returns::Plain { header } => {
            let mut properties = record_properties(&tool.record, spec, &[]);
            if let Some(header) = header {
                properties.extend(record_properties(header, spec, &[]));
            }
            return object_schema(properties);
        }
        Returns::One => properties.push(Property::required("data", result)),
        Returns::Page { .. } => {
            properties.push(items);
            properties.push(Property::required("pagination", schema_of(PAGINATION)));
        }
        Returns::Batch => {
            properties.push(items);
            properties.extend(record_properties(BATCH, spec, &[]));
        }
    }
    properties.push(Property::required("meta", schema_of(META)));
    object_schema(properties)
}

/// Makes a record's schema. `enclosing` names the records that it stands in, because a record
/// inside itself can only be described as any object.
fn record_schema(name: &str, spec: &Spec, enclosing: &[&str]) -> Value {
    if enclosing.contains(&name) {
        return json!({"type": "object"});
    }
    let enclosing = [enclosing, &[name]].concat();
    object_schema(record_properties(name, spec, &enclosing))
}

fn record_properties<'a>(name: &str, spec: &'a Spec, enclosing: &[&str]) -> Vec<Property<'a>> {
    let fields = spec.records[name].fields.iter();
    fields
        .map(|field| field_property(field, spec, enclosing))
        .collect()
}

fn field_property<'a>(field: &'a Field, spec: &Spec, enclosing: &[&str]) -> Property<'a> {
    let mut schema = match &field.kind {
        FieldKind::Plain(plain) => json!({"type": plain}),
        FieldKind::Enum(name) => {
            json!({"type": "string", "enum": Vec::from_iter(spec.enums[name].values.keys())})
        }
        FieldKind::Record(record) => record_schema(record, spec, enclosing),
    };
    if field.is_list {
        schema = json!({"type": "array", "items": schema});
    }
    if field.presence == Presence::Nullable {
        schema["type"] = json!([schema["type"], "null"]);
        if let Some(Value::Array(values)) = schema.get_mut("enum") {
            values.push(Value::Null);
        }
    }
    Property {
        name: &field.name,
        schema,
        is_required: field.presence != Presence::Optional,
    }
}
