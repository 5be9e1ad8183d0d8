use heck::ToSnakeCase;
use indexmap::IndexMap;

use super::{
    Declared,
    endpoints::{object_at, shape_at},
    type_or_list,
};
use crate::{
    Mistake, Spec,
    mistake::Origin,
    model::{Field, FieldKind, Filled, Presence, Record, Source},
    parse::{self, Name},
    schema::Shape,
};

const PLAIN_TYPES: [&str; 5] = ["string", "integer", "number", "boolean", "object"];

/// Every record's source, known before any fields are checked because records nest.
type Sources = IndexMap<String, Option<Source>>;

pub(super) fn check(
    declared: &[Declared<parse::Record>],
    spec: &Spec,
) -> Result<IndexMap<String, Record>, Mistake> {
    let mut sources = Sources::new();
    for (origin, name, record) in declared {
        sources.insert(
            name.value.clone(),
            record
                .source
                .as_ref()
                .map(|path| source(*origin, path, spec))
                .transpose()?,
        );
    }
    let fields_of = |(origin, record_name, record): &Declared<parse::Record>| {
        let source = sources[&record_name.value].as_ref();
        record
            .fields
            .iter()
            .map(|(name, written)| field(*origin, name, written, source, &sources, spec))
            .collect()
    };
    let fields = declared
        .iter()
        .map(fields_of)
        .collect::<Result<Vec<Vec<Field>>, _>>()?;
    let records = sources.into_iter().zip(fields).zip(declared);
    Ok(records
        .map(|(((name, source), fields), (.., written))| {
            (
                name,
                Record {
                    source,
                    is_stored: written.stored,
                    fields,
                },
            )
        })
        .collect())
}

fn source(origin: Origin, written: &Name, spec: &Spec) -> Result<Source, Mistake> {
    let (name, path) = written
        .value
        .split_once('.')
        .unwrap_or((&written.value, ""));
    let names = || spec.endpoints.iter().map(|endpoint| endpoint.name.as_str());
    let endpoint = names()
        .position(|known| known == name)
        .ok_or_else(|| origin.unknown(written, "endpoint", name, names()))?;
    let object = object_at(
        origin,
        written,
        &Shape::Object(spec.endpoints[endpoint].record.clone()),
        path,
    )?;
    Ok(Source {
        endpoint,
        path: path.split_terminator('.').map(str::to_owned).collect(),
        object,
    })
}

fn field(
    origin: Origin,
    name: &Name,
    written: &parse::Field,
    source: Option<&Source>,
    sources: &Sources,
    spec: &Spec,
) -> Result<Field, Mistake> {
    origin.plain_name(name)?;
    let (type_name, is_list) = type_or_list(origin, name, &written.kind, &written.list)?;
    let declared_types = spec.enums.keys().chain(sources.keys()).map(String::as_str);
    let index = origin.find(
        type_name,
        "type",
        PLAIN_TYPES.into_iter().chain(declared_types),
    )?;
    let kind = match PLAIN_TYPES.get(index) {
        Some(plain) => FieldKind::Plain(plain),
        None if spec.enums.contains_key(&type_name.value) => {
            FieldKind::Enum(type_name.value.clone())
        }
        None => FieldKind::Record(type_name.value.clone()),
    };
    let presence = match (written.nullable, written.optional) {
        (false, false) => Presence::Always,
        (true, false) => Presence::Nullable,
        (false, true) => Presence::Optional,
        (true, true) => {
            return Err(origin.mistake(name, "give at most one of `nullable` and `optional`"));
        }
    };
    let mut field = Field {
        name: name.value.clone(),
        description: written.description.clone(),
        kind,
        is_list,
        presence,
        cut_at: written.cut_at,
        filled: Filled::ByHand,
    };
    let is_copy = written.from.is_some() || written.default.is_some() || written.upper;
    let ways = [
        is_copy,
        written.computed.is_some(),
        written.original,
        written.mirror,
    ]
    .into_iter()
    .filter(|&way| way)
    .count();
    origin.require(
        ways <= 1,
        name,
        "a field is copied, `computed`, `original` or `mirror`, not several of them",
    )?;
    origin.require(
        written.computed.is_some() || written.by.is_none() && written.cut_at.is_none(),
        name,
        "`by` and `cutAt` go with `computed`",
    )?;
    match source {
        Some(source) => field.filled = filling(origin, name, written, &field, source, sources)?,
        None => origin.require(ways == 0, name, "this needs the record to have a `source`")?,
    }
    Ok(field)
}

fn filling(
    origin: Origin,
    name: &Name,
    written: &parse::Field,
    field: &Field,
    source: &Source,
    sources: &Sources,
) -> Result<Filled, Mistake> {
    let object = Shape::Object(source.object.clone());
    if written.original || written.mirror {
        origin.require(
            field.presence == Presence::Optional,
            name,
            "an `original` or `mirror` field must be `optional`",
        )?;
        return Ok(if written.original {
            Filled::Original
        } else {
            Filled::ByHand
        });
    }
    if let Some(paths) = &written.computed {
        let function = written.by.as_ref().unwrap_or(name);
        origin.plain_name(function)?;
        let reads = paths
            .iter()
            .map(|path| shape_at(origin, path, &object, &path.value).map(|_| path.value.clone()));
        return Ok(Filled::Computed {
            function: function.value.to_snake_case(),
            reads: reads.collect::<Result<_, _>>()?,
        });
    }
    let key = written.from.as_ref().unwrap_or(name);
    let shape = shape_at(origin, key, &object, &key.value)?;
    origin.require(
        !key.value.contains('.'),
        key,
        "`from` takes one key; list deeper paths under `computed`",
    )?;
    let element_fits = match (&field.kind, shape.element()) {
        (FieldKind::Plain("object"), Shape::Object(_)) => field.is_list,
        (FieldKind::Plain(plain), Shape::Scalar(scalar)) => plain == scalar,
        (FieldKind::Record(record), Shape::Object(found)) => {
            field.is_list
                && sources[record]
                    .as_ref()
                    .is_some_and(|inner| inner.object == *found)
        }
        _ => false,
    };
    let fits = element_fits && field.is_list == matches!(shape, Shape::List(_));
    origin.require(
        fits,
        key,
        format!(
            "`{}` is {} in NVD's schema, which this field's type does not match",
            key.value,
            shape.label()
        ),
    )?;
    let is_one = |plain| !field.is_list && field.kind == FieldKind::Plain(plain);
    origin.require(
        !written.upper || is_one("string"),
        name,
        "`upper` is for a string",
    )?;
    if let Some(default) = &written.default {
        let fits = default.value.is_string() && is_one("string")
            || default.value.is_boolean() && is_one("boolean");
        origin.require(
            fits && field.presence == Presence::Always,
            default,
            "`default` is for a string or boolean that is always present",
        )?;
    }
    Ok(Filled::Copied {
        key: key.value.clone(),
        default: written
            .default
            .as_ref()
            .map(|default| default.value.clone()),
        upper: written.upper,
    })
}
