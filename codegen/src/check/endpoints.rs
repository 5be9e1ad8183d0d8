use std::rc::Rc;

use indexmap::IndexMap;

use super::settings;
use crate::{
    Mistake, Spec,
    mistake::Origin,
    model::Endpoint,
    parse::{self, Name},
    schema::{Object, Reader, Shape},
};

pub(super) fn check(
    origin: Origin,
    name: &Name,
    written: &parse::Endpoint,
    spec: &Spec,
    reader: &mut Reader,
) -> Result<Endpoint, Mistake> {
    let reply = reader.reply(&written.schema)?;
    let items = written
        .items
        .value
        .split_once('.')
        .filter(|(_, item)| !item.contains('.'));
    let (list, item) =
        items.ok_or_else(|| origin.mistake(&written.items, "write `items` as LIST.ITEM"))?;
    let record = object_at(origin, &written.items, &reply, &written.items.value)?;
    let text_key = |key: &Name| {
        let shape = shape_at(origin, key, &Shape::Object(record.clone()), &key.value)?;
        origin.require(
            shape == Shape::Scalar("string") && !key.value.contains('.'),
            key,
            "this must be a string in the record itself",
        )?;
        Ok(key.value.clone())
    };
    let keep = match &written.keep {
        Some(keep) => Some((
            keep.by
                .iter()
                .map(text_key)
                .collect::<Result<_, Mistake>>()?,
            settings::number(origin, &keep.ttl, &keep.ttl.value, spec)?,
        )),
        None => None,
    };
    Ok(Endpoint {
        name: name.value.clone(),
        path: written.path.clone(),
        schema_file: written.schema.clone(),
        items: (list.to_owned(), item.to_owned()),
        id: text_key(&written.id)?,
        keep,
        reply,
        record,
        filters: IndexMap::new(),
    })
}

/// Follows dotted keys, stepping into lists on the way.
pub(super) fn shape_at(
    origin: Origin,
    place: &Name,
    start: &Shape,
    path: &str,
) -> Result<Shape, Mistake> {
    let found = path
        .split('.')
        .filter(|key| !key.is_empty())
        .try_fold(start, |shape, key| {
            let keys = shape.object().map(|object| &object.keys);
            let known = keys
                .into_iter()
                .flat_map(IndexMap::keys)
                .map(String::as_str);
            keys.and_then(|keys| keys.get(key))
                .ok_or_else(|| origin.unknown(place, "key of NVD's schema", key, known))
        });
    found.cloned()
}

pub(super) fn object_at(
    origin: Origin,
    place: &Name,
    start: &Shape,
    path: &str,
) -> Result<Rc<Object>, Mistake> {
    let shape = shape_at(origin, place, start, path)?;
    shape.object().cloned().ok_or_else(|| {
        origin.mistake(
            place,
            format!("NVD's schema has {} here, not an object", shape.label()),
        )
    })
}
