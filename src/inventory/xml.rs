//! Parses the XML of build tools into a tree. No entity is expanded but XML's own.

use quick_xml::{
    Reader, XmlVersion,
    escape::resolve_predefined_entity,
    events::{BytesRef, BytesStart, Event},
};

use super::error::FormatError;

pub const MAX_DEPTH: usize = 120;
/// Tools give an element only a few attributes. The parser compares each with all the earlier ones,
/// so many would be slow.
const MAX_ATTRIBUTES: usize = 100;

#[derive(Debug, thiserror::Error)]
pub enum XmlError {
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
    #[error("its XML does not start with <{0}>")]
    OtherRoot(&'static str),
}

impl FormatError for XmlError {}

/// An element with all that is in it. Names are without their prefixes, and their case does not count.
#[derive(Default, Clone)]
pub struct Element {
    pub name: String,
    attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
    text: String,
}

impl Element {
    pub fn is_called(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        let (_, value) = self
            .attributes
            .iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value.trim())
    }

    /// Returns its own text, without the spaces around it.
    pub fn text(&self) -> &str {
        self.text.trim()
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Element> {
        self.children
            .iter()
            .filter(move |child| child.is_called(name))
    }

    pub fn child(&self, name: &str) -> Option<&Element> {
        self.children.iter().find(|child| child.is_called(name))
    }

    /// Returns the text of the first child with this name.
    pub fn text_of(&self, name: &str) -> Option<&str> {
        self.child(name).map(Element::text)
    }

    /// Returns the elements inside the children with this name.
    pub fn items_of<'a>(&'a self, list: &'a str) -> impl Iterator<Item = &'a Element> {
        self.all(list).flat_map(|list| &list.children)
    }
}

/// Returns whether a text is XML whose first element has exactly this name.
pub fn has_root(text: &str, name: &str) -> bool {
    let mut reader = Reader::from_str(text.trim_start());
    while text.trim_start().starts_with('<') {
        match reader.read_event() {
            Ok(Event::Start(start) | Event::Empty(start)) => {
                return start.local_name().into_inner() == name;
            }
            Ok(Event::Eof) | Err(_) => break,
            Ok(_) => {}
        }
    }
    false
}

/// Parses a document whose first element must be called `root`. The caller has checked the text against
/// the limits.
pub fn parse(text: &str, root: &'static str) -> Result<Element, XmlError> {
    let mut reader = Reader::from_str(text.trim_start());
    reader.config_mut().expand_empty_elements = true;
    let mut open: Vec<Element> = Vec::new();
    loop {
        let event = reader.read_event()?;
        match (event, open.last_mut()) {
            (Event::Start(start), _) => {
                let element = Element {
                    name: start.local_name().into_inner().to_owned(),
                    attributes: attributes_of(&start)?,
                    ..Element::default()
                };
                if open.is_empty() && !element.is_called(root) {
                    return Err(XmlError::OtherRoot(root));
                }
                if open.len() == MAX_DEPTH {
                    return Err(XmlError::TooDeep);
                }
                open.push(element);
            }
            (Event::End(_), _) => {
                let element = open.pop().ok_or(XmlError::OtherRoot(root))?;
                match open.last_mut() {
                    Some(parent) => parent.children.push(element),
                    None => return Ok(element),
                }
            }
            (Event::Text(text), Some(element)) => element.text.push_str(&text.into_inner()),
            (Event::CData(text), Some(element)) => element.text.push_str(&text.into_inner()),
            // Maven allows HTML's entities, which POMs have in the names of people.
            (Event::GeneralRef(reference), Some(element)) => {
                element
                    .text
                    .push_str(&resolve(&reference).unwrap_or(char::REPLACEMENT_CHARACTER.into()));
            }
            (Event::Eof, _) => return Err(XmlError::CutShort),
            _ => {}
        }
    }
}

/// Returns the name and the value of each attribute.
pub fn attributes_of(start: &BytesStart) -> Result<Vec<(String, String)>, XmlError> {
    let mut attributes = Vec::new();
    for attribute in start.attributes() {
        if attributes.len() == MAX_ATTRIBUTES {
            return Err(XmlError::TooManyAttributes);
        }
        let attribute = attribute.map_err(quick_xml::Error::from)?;
        let key = attribute.key.local_name().into_inner().to_owned();
        let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
        attributes.push((key, value.into_owned()));
    }
    Ok(attributes)
}

/// Returns the text that a reference such as `&amp;` or `&#38;` stands for.
pub fn resolve(reference: &BytesRef) -> Result<String, XmlError> {
    if let Some(character) = reference.resolve_char_ref()? {
        return Ok(character.to_string());
    }
    let text = resolve_predefined_entity(reference).ok_or(XmlError::CustomEntity)?;
    Ok(text.to_owned())
}
