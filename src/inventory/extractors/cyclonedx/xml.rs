//! Puts CycloneDX's XML into the shape of its JSON.

use quick_xml::{
    Reader,
    events::{BytesStart, Event},
};
use serde_json::{Map, Value};

use crate::inventory::{
    error::ReadError,
    limits::{Budget, is_unused_sbom_key},
    xml::{MAX_DEPTH, XmlError, attributes_of, resolve},
};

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
        let attributes = attributes_of(start)?.into_iter();
        Ok(Self {
            name: start.local_name().into_inner().to_owned(),
            attributes: attributes.map(|(key, value)| (key, value.into())).collect(),
            ..Self::default()
        })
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
