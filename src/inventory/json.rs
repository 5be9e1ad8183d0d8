//! Parses JSON for the extractors, and picks values out of it.

use std::fmt;

use serde::{
    Deserialize,
    de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value, value::RawValue};

use super::{
    error::{FormatError, ReadError},
    limits::{Budget, is_unused_sbom_key},
};

/// The names of the properties in which Trivy gives a source package start with this.
pub const TRIVY_SOURCE_PROPERTY: &str = "aquasecurity:trivy:Src";
/// npm's tools say with this property that only development needs a package.
pub const DEVELOPMENT_PROPERTY: &str = "cdx:npm:package:development";
const KEPT_PROPERTIES: [&str; 2] = [TRIVY_SOURCE_PROPERTY, DEVELOPMENT_PROPERTY];
/// Trivy's properties of one package have less than a kilobyte.
const MAX_KEPT_PROPERTIES_BYTES: usize = 4 << 10;

/// Why a text is not JSON that can be read.
#[derive(Debug, thiserror::Error)]
pub enum JsonError {
    #[error("its JSON is nested over 128 levels deep, which no tool writes")]
    TooDeep,
    #[error("its JSON is cut short or not valid ({0})")]
    Invalid(serde_json::Error),
}

impl FormatError for JsonError {}

impl From<serde_json::Error> for JsonError {
    fn from(error: serde_json::Error) -> Self {
        if error.to_string().starts_with("recursion limit") {
            Self::TooDeep
        } else {
            Self::Invalid(error)
        }
    }
}

/// Parses one document. The caller has checked the text against the limits.
pub fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, JsonError> {
    Ok(serde_json::from_str(text)?)
}

/// Parses all the documents that follow one another in the text, at the cost of `budget`. The parts
/// of SBOMs that no extractor uses are left out.
pub fn parse_documents(text: &str, budget: &Budget) -> Result<Vec<Value>, ReadError> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let mut documents = Vec::new();
    while parser.end().is_err() {
        let seed = BudgetedValue { budget };
        match seed.deserialize(&mut parser) {
            Ok(document) => documents.push(document),
            Err(error) => {
                // The parser reports an exhausted budget as invalid JSON.
                budget.check()?;
                return Err(JsonError::from(error).into());
            }
        }
    }
    Ok(documents)
}

/// Returns the items of a list. Any other value but null counts as a list of one, because JSON-LD
/// and some tools write such a list as its item alone.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        item => std::slice::from_ref(item),
    }
}

/// Returns the members of an object, and nothing for any other value.
pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Returns a string without the spaces around it, or `None` if it is blank or not a string.
pub fn string(value: &Value) -> Option<&str> {
    non_blank(value.as_str()?)
}

/// Returns the text without the spaces around it, or `None` if nothing is left.
pub fn non_blank(text: &str) -> Option<&str> {
    let text = text.trim();
    (!text.is_empty()).then_some(text)
}

/// One of a CycloneDX component's properties.
#[derive(Deserialize)]
struct Property {
    name: String,
    value: String,
}

/// Builds a JSON value, and counts each of its parts against a budget. The few properties that are
/// read become members of their component.
#[derive(Clone, Copy)]
struct BudgetedValue<'a> {
    budget: &'a Budget,
}

impl<'de> DeserializeSeed<'de> for BudgetedValue<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        self.budget.take_value().map_err(de::Error::custom)?;
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for BudgetedValue<'_> {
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
        self.budget.take_container().map_err(de::Error::custom)?;
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(self)? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Value, A::Error> {
        self.budget.take_container().map_err(de::Error::custom)?;
        let mut members = Map::new();
        while let Some(key) = object.next_key::<String>()? {
            if key == "properties" {
                let json = object.next_value::<&RawValue>()?.get();
                if json.len() <= MAX_KEPT_PROPERTIES_BYTES
                    && KEPT_PROPERTIES.iter().any(|kept| json.contains(kept))
                {
                    let properties: Vec<Property> = serde_json::from_str(json).unwrap_or_default();
                    for Property { name, value } in properties {
                        if KEPT_PROPERTIES.iter().any(|kept| name.starts_with(kept)) {
                            self.budget.take_value().map_err(de::Error::custom)?;
                            members.insert(name, value.into());
                        }
                    }
                }
            } else if is_unused_sbom_key(&key) {
                object.next_value::<IgnoredAny>()?;
            } else if members.insert(key, object.next_value_seed(self)?).is_some() {
                // Tools differ on which of the two counts, so either may hide the other.
                return Err(de::Error::custom("an object has a key twice"));
            }
        }
        Ok(members.into())
    }
}
