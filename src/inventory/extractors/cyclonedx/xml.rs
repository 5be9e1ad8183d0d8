//! Puts CycloneDX's XML into the shape of its JSON.

use quick_xml::{
    Reader, XmlVersion,
    escape::resolve_predefined_entity,
    events::{BytesRef, BytesStart, Event},
};
use serde_json::{Map, Value};

use crate::inventory::{
    error::{FormatError, ReadError},
    limits::{Budget, is_unused_sbom_key},
};

const MAX_DEPTH: usize = 120;
/// CycloneDX gives an element only a few attributes. The parser compares each with all the earlier
/// ones, so many would be slow.
const MAX_ATTRIBUTES: usize = 100;
/// The elements that become a JSON list.
const LISTS: &[&str] = &[
    "components",
    "dependencies",
    "services",
    "vulnerabilities",
    "affects",
    "versions",
    "references",
];

#[derive(Debug, thiserror::Error)]
enum XmlError {
    #[error("its XML is not valid ({0})")]
    Invalid(#[from] quick_xml::Error),
    #[error("its XML is nested too deeply")]
    TooDeep,
    #[error("an element of its XML has over {MAX_ATTRIBUTES} attributes")]
    TooManyAttributes,
    #[error("an element of its XML has <{0}> twice")]
    RepeatedList(String),
    #[error("its XML is cut short")]
    CutShort,
    #[error("its XML uses an entity of its own")]
    CustomEntity,
}

impl FormatError for XmlError {}

/// An element whose end has not been reached.
#[derive(Default)]
struct Element {
    name: String,
    attributes: Map<String, Value>,
    /// The name and the JSON of each child that has ended.
    children: Vec<(String, Value)>,
    text: String,
}

impl Element {
    fn open(start: &BytesStart) -> Result<Self, XmlError> {
        let mut element = Self {
            name: start.local_name().into_inner().to_owned(),
            ..Self::default()
        };
        for attribute in start.attributes().take(MAX_ATTRIBUTES + 1) {
            let attribute = attribute.map_err(quick_xml::Error::from)?;
            let key = attribute.key.local_name().into_inner().to_owned();
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            element.attributes.insert(key, value.into_owned().into());
        }
        if element.attributes.len() > MAX_ATTRIBUTES {
            return Err(XmlError::TooManyAttributes);
        }
        Ok(element)
    }

    /// Returns the element's name, and its content as JSON.
    fn close(mut self) -> (String, Value) {
        let value = if LISTS.contains(&self.name.as_str()) {
            self.children.into_iter().map(|(_, child)| child).collect()
        } else if self.name == "dependency" {
            let references = self.children.iter().map(|(_, child)| child["ref"].clone());
            self.attributes
                .insert("dependsOn".to_owned(), references.collect());
            Value::Object(self.attributes)
        } else if self.children.is_empty() {
            Value::String(self.text)
        } else {
            self.attributes.into_iter().chain(self.children).collect()
        };
        (self.name, value)
    }

    fn add_child(&mut self, name: String, value: Value) -> Result<(), XmlError> {
        // A second list would replace the first, with all that it holds.
        if LISTS.contains(&name.as_str()) && self.children.iter().any(|(other, _)| *other == name) {
            return Err(XmlError::RepeatedList(name));
        }
        self.children.push((name, value));
        Ok(())
    }
}

pub fn is_xml(text: &str) -> bool {
    text.trim_start().starts_with('<')
}

/// Converts a CycloneDX document. Returns `None` if the text is some other XML.
pub fn to_json(text: &str) -> Result<Option<Value>, ReadError> {
    let mut reader = Reader::from_str(text.trim_start());
    reader.config_mut().expand_empty_elements = true;
    let budget = Budget::default();
    let mut open: Vec<Element> = Vec::new();
    loop {
        match reader.read_event().map_err(XmlError::Invalid)? {
            Event::Start(start) => {
                let name = start.local_name().into_inner();
                if open.is_empty() && name != "bom" {
                    return Ok(None);
                }
                if open.len() == MAX_DEPTH {
                    return Err(XmlError::TooDeep.into());
                }
                if is_unused_sbom_key(name) {
                    reader
                        .read_to_end(start.name())
                        .map_err(XmlError::Invalid)?;
                    continue;
                }
                let element = Element::open(&start)?;
                charge(&budget, &element, open.last())?;
                open.push(element);
            }
            Event::End(_) => {
                let Some(element) = open.pop() else {
                    return Ok(None);
                };
                let (name, value) = element.close();
                match open.last_mut() {
                    Some(parent) => parent.add_child(name, value)?,
                    None => return Ok(Some(value)),
                }
            }
            Event::Text(text) => append_text(&mut open, &text.into_inner()),
            Event::CData(text) => append_text(&mut open, &text.into_inner()),
            Event::GeneralRef(reference) => append_text(&mut open, &resolve(&reference)?),
            Event::Eof => return Err(XmlError::CutShort.into()),
            _ => {}
        }
    }
}

/// Counts what the JSON of a new element will hold against the budget.
fn charge(budget: &Budget, element: &Element, parent: Option<&Element>) -> Result<(), ReadError> {
    for _ in 0..=element.attributes.len() {
        budget.take_value()?;
    }
    let is_first_child = parent.is_some_and(|parent| parent.children.is_empty());
    if is_first_child || !element.attributes.is_empty() {
        budget.take_container()?;
    }
    Ok(())
}

fn append_text(open: &mut [Element], text: &str) {
    if let Some(element) = open.last_mut() {
        element.text.push_str(text);
    }
}

/// Returns the text that a reference such as `&amp;` or `&#38;` stands for.
fn resolve(reference: &BytesRef) -> Result<String, XmlError> {
    if let Some(character) = reference.resolve_char_ref()? {
        return Ok(character.to_string());
    }
    let text = resolve_predefined_entity(reference).ok_or(XmlError::CustomEntity)?;
    Ok(text.to_owned())
}
