//! Checks an endpoint against NVD's schema of its replies.

use std::rc::Rc;

use indexmap::IndexMap;

use super::{Declared, settings};
use crate::{
    Mistake, Spec,
    mistake::Origin,
    model::{Endpoint, RecordCache},
    parse::{self, Name},
    schema::{Object, Reader, Shape},
};

pub(super) fn check(
    Declared {
        origin,
        name,
        written,
    }: Declared<parse::Endpoint>,
    spec: &Spec,
    reader: &mut Reader,
) -> Result<Endpoint, Mistake> {
    let reply = reader.reply(&written.schema)?;
    let keys: Vec<&str> = written.items.value.split('.').collect();
    let [list_key, item_key] = keys[..] else {
        return Err(origin.mistake(&written.items, "write `items` as LIST.ITEM"));
    };
    let record = object_at(origin, &written.items, &reply, &written.items.value)?;

    let mut record_cache = None;
    if let Some(keep) = &written.keep {
        let keys = keep.by.iter().map(|key| string_key(origin, key, &record));
        record_cache = Some(RecordCache {
            keys: keys.collect::<Result<_, _>>()?,
            ttl_setting: settings::find_numeric(origin, &keep.ttl, &keep.ttl.value, spec)?,
        });
    }
    Ok(Endpoint {
        name: name.value.clone(),
        path: written.path.clone(),
        schema_file: written.schema.clone(),
        list_key: list_key.to_owned(),
        item_key: item_key.to_owned(),
        id_key: string_key(origin, &written.id, &record)?,
        record_cache,
        reply,
        record,
        filters: IndexMap::new(),
    })
}

/// Checks that `key` names a string at the top of the record, and returns it.
fn string_key(origin: Origin, key: &Name, record: &Rc<Object>) -> Result<String, Mistake> {
    let shape = shape_at(origin, key, &Shape::Object(record.clone()), &key.value)?;
    let is_own_string = shape == Shape::Scalar("string") && !key.value.contains('.');
    origin.require(
        is_own_string,
        key,
        "this must be a string in the record itself",
    )?;
    Ok(key.value.clone())
}

/// Follows the dotted keys of `path` from `start`, stepping into lists on the way. A mistake points
/// at `place`.
pub(super) fn shape_at(
    origin: Origin,
    place: &Name,
    start: &Shape,
    path: &str,
) -> Result<Shape, Mistake> {
    let no_keys = IndexMap::new();
    let mut shape = start;
    for key in path.split('.').filter(|key| !key.is_empty()) {
        let keys = shape.object().map_or(&no_keys, |object| &object.keys);
        let known = keys.keys().map(String::as_str);
        shape = keys
            .get(key)
            .ok_or_else(|| origin.unknown(place, "key of NVD's schema", key, known))?;
    }
    Ok(shape.clone())
}

/// Like [`shape_at`], for a path that has to end at an object or a list of objects.
pub(super) fn object_at(
    origin: Origin,
    place: &Name,
    start: &Shape,
    path: &str,
) -> Result<Rc<Object>, Mistake> {
    let shape = shape_at(origin, place, start, path)?;
    let message = format!("NVD's schema has {} here, not an object", shape.label());
    shape
        .object()
        .cloned()
        .ok_or_else(|| origin.mistake(place, message))
}
