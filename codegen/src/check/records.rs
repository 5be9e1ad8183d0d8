//! Checks records, and each field's source against NVD's schemas.

use heck::ToSnakeCase;
use indexmap::IndexMap;

use super::{
    Declared, WrittenType,
    endpoints::{object_at, shape_at},
};
use crate::{
    Mistake, Spec,
    mistake::Origin,
    model::{Field, FieldKind, Filling, Presence, Record, Source},
    parse::{self, Name},
    schema::Shape,
};

const PLAIN_TYPES: [&str; 5] = ["string", "integer", "number", "boolean", "object"];

/// Checks all the records together, because a field can have any record as its type.
pub(super) fn check(
    declared: &[Declared<parse::Record>],
    spec: &Spec,
) -> Result<IndexMap<String, Record>, Mistake> {
    let mut records = IndexMap::new();
    for Declared {
        origin,
        name,
        written,
    } in declared
    {
        let source = match &written.source {
            Some(path) => Some(source(*origin, path, spec)?),
            None => None,
        };
        let record = Record {
            source,
            is_stored: written.stored,
            fields: Vec::new(),
        };
        records.insert(name.value.clone(), record);
    }
    for record in declared {
        for (name, written) in &record.written.fields {
            let checker = FieldChecker {
                origin: record.origin,
                name,
                written,
                records: &records,
                spec,
            };
            let field = checker.check(records[&record.name.value].source.as_ref())?;
            records[&record.name.value].fields.push(field);
        }
    }
    Ok(records)
}

/// Resolves a `source`, which is an endpoint's name and then the keys down to an object.
fn source(origin: Origin, written: &Name, spec: &Spec) -> Result<Source, Mistake> {
    let (name, path) = written
        .value
        .split_once('.')
        .unwrap_or((&written.value, ""));
    let endpoint_names = spec.endpoints.iter().map(|endpoint| endpoint.name.as_str());
    let Some(endpoint) = endpoint_names.clone().position(|known| known == name) else {
        return Err(origin.unknown(written, "endpoint", name, endpoint_names));
    };
    let whole_record = Shape::Object(spec.endpoints[endpoint].record.clone());
    Ok(Source {
        endpoint,
        path: path.split_terminator('.').map(str::to_owned).collect(),
        object: object_at(origin, written, &whole_record, path)?,
    })
}

/// One field as it is written, with everything that its checks look at.
struct FieldChecker<'a> {
    origin: Origin<'a>,
    name: &'a Name,
    written: &'a parse::Field,
    /// Every record, with its source but perhaps not yet its fields.
    records: &'a IndexMap<String, Record>,
    spec: &'a Spec,
}

impl FieldChecker<'_> {
    /// `source` is that of the field's record.
    fn check(&self, source: Option<&Source>) -> Result<Field, Mistake> {
        let Self {
            origin,
            name,
            written,
            ..
        } = *self;
        origin.require_identifier(name)?;
        let written_type = WrittenType::new(origin, name, &written.kind, &written.list)?;
        let mut field = Field {
            name: name.value.clone(),
            description: written.description.clone(),
            kind: self.kind(written_type.name)?,
            is_list: written_type.is_list,
            presence: self.presence()?,
            cut_at: written.cut_at,
            filling: Filling::ByHand,
        };

        let is_copied = written.from.is_some() || written.default.is_some() || written.upper;
        let ways = [
            is_copied,
            written.computed.is_some(),
            written.original,
            written.mirror,
        ];
        let ways_given = ways.into_iter().filter(|is_given| *is_given).count();
        origin.require(
            ways_given <= 1,
            name,
            "a field is copied, `computed`, `original` or `mirror`, not several of them",
        )?;
        if written.computed.is_none() && (written.by.is_some() || written.cut_at.is_some()) {
            return Err(origin.mistake(name, "`by` and `cutAt` go with `computed`"));
        }
        match source {
            Some(source) => field.filling = self.filling(&field, source)?,
            None => origin.require(
                ways_given == 0,
                name,
                "this needs the record to have a `source`",
            )?,
        }
        Ok(field)
    }

    fn kind(&self, type_name: &Name) -> Result<FieldKind, Mistake> {
        let declared_types = self.spec.enums.keys().chain(self.records.keys());
        let known = PLAIN_TYPES
            .into_iter()
            .chain(declared_types.map(String::as_str));
        let index = self.origin.find(type_name, "type", known)?;
        let name = type_name.value.clone();
        Ok(match PLAIN_TYPES.get(index) {
            Some(plain) => FieldKind::Plain(plain),
            None if self.spec.enums.contains_key(&name) => FieldKind::Enum(name),
            None => FieldKind::Record(name),
        })
    }

    fn presence(&self) -> Result<Presence, Mistake> {
        match (self.written.nullable, self.written.optional) {
            (false, false) => Ok(Presence::Always),
            (true, false) => Ok(Presence::Nullable),
            (false, true) => Ok(Presence::Optional),
            (true, true) => Err(self
                .origin
                .mistake(self.name, "give at most one of `nullable` and `optional`")),
        }
    }

    /// Works out how a field of a record that has a source gets its value. It is copied unless it
    /// says otherwise.
    fn filling(&self, field: &Field, source: &Source) -> Result<Filling, Mistake> {
        let Self {
            origin,
            name,
            written,
            ..
        } = *self;
        if written.original || written.mirror {
            origin.require(
                field.presence == Presence::Optional,
                name,
                "an `original` or `mirror` field must be `optional`",
            )?;
            return Ok(if written.original {
                Filling::Original
            } else {
                Filling::ByHand
            });
        }
        let source_shape = Shape::Object(source.object.clone());
        let Some(paths) = &written.computed else {
            return self.copy(field, &source_shape);
        };
        let function = written.by.as_ref().unwrap_or(name);
        origin.require_identifier(function)?;
        let mut reads = Vec::new();
        for path in paths {
            shape_at(origin, path, &source_shape, &path.value)?;
            reads.push(path.value.clone());
        }
        Ok(Filling::Computed {
            function: function.value.to_snake_case(),
            reads,
        })
    }

    /// Checks that the key which the field is copied from exists, and has the field's type.
    fn copy(&self, field: &Field, source_shape: &Shape) -> Result<Filling, Mistake> {
        let Self {
            origin,
            name,
            written,
            ..
        } = *self;
        let key = written.from.as_ref().unwrap_or(name);
        let shape = shape_at(origin, key, source_shape, &key.value)?;
        if key.value.contains('.') {
            return Err(origin.mistake(
                key,
                "`from` takes one key; list deeper paths under `computed`",
            ));
        }
        if !self.can_hold(field, &shape) {
            let message = format!(
                "`{}` is {} in NVD's schema, which this field's type does not match",
                key.value,
                shape.label()
            );
            return Err(origin.mistake(key, message));
        }

        let is_string = !field.is_list && field.kind == FieldKind::Plain("string");
        let is_boolean = !field.is_list && field.kind == FieldKind::Plain("boolean");
        if written.upper && !is_string {
            return Err(origin.mistake(name, "`upper` is for a string"));
        }
        if let Some(default) = &written.default {
            let has_type =
                default.value.is_string() && is_string || default.value.is_boolean() && is_boolean;
            origin.require(
                has_type && field.presence == Presence::Always,
                default,
                "`default` is for a string or boolean that is always present",
            )?;
        }
        Ok(Filling::Copied {
            key: key.value.clone(),
            default: written
                .default
                .as_ref()
                .map(|default| default.value.clone()),
            is_upper_cased: written.upper,
        })
    }

    /// Whether a value of this shape can be copied into the field. Objects are copied only in lists.
    fn can_hold(&self, field: &Field, shape: &Shape) -> bool {
        if field.is_list != matches!(shape, Shape::List(_)) {
            return false;
        }
        match (&field.kind, shape.element()) {
            (FieldKind::Plain("object"), Shape::Object(_)) => field.is_list,
            (FieldKind::Plain(plain), Shape::Scalar(scalar)) => plain == scalar,
            (FieldKind::Record(record), Shape::Object(object)) => {
                let source = self.records[record].source.as_ref();
                field.is_list && source.is_some_and(|source| source.object == *object)
            }
            _ => false,
        }
    }
}
