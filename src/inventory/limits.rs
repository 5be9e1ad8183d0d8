//! How large an inventory may be. A parser's tree takes many times the memory of its text, so the size in bytes
//! is not enough. docs/scan.md states these limits.

use std::{cell::Cell, fmt};

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::invalid_json;

pub const MAX_FILE_BYTES: u64 = 512 << 20;
pub const MAX_LOCK_FILE_BYTES: usize = 64 << 20;
/// Of lines, list items and object members together.
pub const MAX_VALUES: usize = 5_000_000;
/// Of objects and lists. In TOML, every dot can open one.
const MAX_CONTAINERS: usize = 2_000_000;
pub const MAX_COMPONENTS: usize = 500_000;

/// The parts of SBOMs that no reader uses. They are most of a large one, so they are skipped and not counted.
const UNREAD_KEYS: [&str; 11] = [
    "annotations",
    "checksums",
    "evidence",
    "externalReferences",
    "files",
    "hasExtractedLicensingInfos",
    "hashes",
    "licenseInfoFromFiles",
    "licenses",
    "properties",
    "verifiedUsing",
];

pub fn too_many(limit: usize, what: &str) -> String {
    format!("it has over {limit} {what}, which is more than a scan takes. Split it")
}

pub fn is_unread(key: &str) -> bool {
    UNREAD_KEYS.contains(&key)
}

fn count(text: &str, marks: [u8; 3]) -> usize {
    memchr::memchr3_iter(marks[0], marks[1], marks[2], text.as_bytes()).count()
}

/// For a file whose parser cannot be given a limit. Marks inside strings count too, which only errs high.
pub fn check_lock_file(text: &str, is_toml: bool) -> Result<(), String> {
    if text.len() > MAX_LOCK_FILE_BYTES {
        return Err(format!(
            "it is over {} MB, which is more than a lock file may be. Split it",
            MAX_LOCK_FILE_BYTES >> 20
        ));
    }
    if count(text, *b"\n,[") > MAX_VALUES {
        return Err(too_many(MAX_VALUES, "lines and values"));
    }
    if count(text, if is_toml { *b"{[." } else { *b"{[[" }) > MAX_CONTAINERS {
        return Err(too_many(MAX_CONTAINERS, "objects and lists"));
    }
    Ok(())
}

/// Counts what a parser has kept of one file.
#[derive(Default)]
pub struct Budget {
    values: Cell<usize>,
    containers: Cell<usize>,
}

impl Budget {
    pub fn take_value(&self) -> Result<(), String> {
        self.values.set(self.values.get() + 1);
        self.check()
    }

    pub fn take_container(&self) -> Result<(), String> {
        self.containers.set(self.containers.get() + 1);
        self.check()
    }

    fn check(&self) -> Result<(), String> {
        if self.values.get() > MAX_VALUES {
            return Err(too_many(MAX_VALUES, "values"));
        }
        if self.containers.get() > MAX_CONTAINERS {
            return Err(too_many(MAX_CONTAINERS, "objects and lists"));
        }
        Ok(())
    }

    /// Each JSON document in the text, without the parts that are never read.
    pub fn json_documents(&self, text: &str) -> Result<Vec<Value>, String> {
        let mut parser = serde_json::Deserializer::from_str(text);
        let mut documents = Vec::new();
        while parser.end().is_err() {
            match Counted(self).deserialize(&mut parser) {
                Ok(document) => documents.push(document),
                Err(error) => return self.check().and(Err(invalid_json(error))),
            }
        }
        Ok(documents)
    }
}

/// Builds a JSON value at the cost of a budget.
#[derive(Clone, Copy)]
struct Counted<'a>(&'a Budget);

impl<'de> DeserializeSeed<'de> for Counted<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        self.0.take_value().map_err(de::Error::custom)?;
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Counted<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Value, E> {
        Ok(truth.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        self.0.take_container().map_err(de::Error::custom)?;
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(self)? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Value, A::Error> {
        self.0.take_container().map_err(de::Error::custom)?;
        let mut members = Map::new();
        while let Some(key) = object.next_key::<String>()? {
            if is_unread(&key) {
                object.next_value::<IgnoredAny>()?;
            } else if members.insert(key, object.next_value_seed(self)?).is_some() {
                // Tools differ on which of the two counts, so either may hide the other.
                return Err(de::Error::custom("an object has a key twice"));
            }
        }
        Ok(members.into())
    }
}
