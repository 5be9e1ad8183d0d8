//! CycloneDX's XML, put into the shape of its JSON.

use quick_xml::{
    Reader, XmlVersion,
    escape::resolve_predefined_entity,
    events::{BytesStart, Event},
};
use serde_json::{Map, Value};

use super::limits::{Budget, is_unread};

const MAX_DEPTH: usize = 120;
/// CycloneDX gives an element a few. The parser compares each with all the earlier ones.
const MAX_ATTRIBUTES: usize = 100;
/// Elements that hold a list.
const LISTS: [&str; 7] = [
    "components",
    "dependencies",
    "services",
    "vulnerabilities",
    "affects",
    "versions",
    "references",
];

#[derive(Default)]
struct Element {
    name: String,
    attributes: Map<String, Value>,
    children: Vec<(String, Value)>,
    text: String,
}

impl Element {
    fn open(start: &BytesStart) -> quick_xml::Result<Self> {
        let mut element = Self {
            name: start.local_name().into_inner().to_owned(),
            ..Self::default()
        };
        for attribute in start.attributes().take(MAX_ATTRIBUTES + 1) {
            let attribute = attribute?;
            let value = attribute
                .normalized_value(XmlVersion::Implicit1_0)?
                .into_owned();
            element.attributes.insert(
                attribute.key.local_name().into_inner().to_owned(),
                value.into(),
            );
        }
        Ok(element)
    }

    fn has_child(&self, name: &str) -> bool {
        self.children.iter().any(|(its, _)| its == name)
    }

    fn close(mut self) -> (String, Value) {
        let value = match self.name.as_str() {
            name if LISTS.contains(&name) => {
                self.children.into_iter().map(|(_, child)| child).collect()
            }
            "dependency" => {
                let needed = self
                    .children
                    .into_iter()
                    .map(|(_, child)| child["ref"].clone());
                self.attributes
                    .insert("dependsOn".to_owned(), needed.collect());
                self.attributes.into()
            }
            _ if self.children.is_empty() => self.text.into(),
            _ => self.attributes.into_iter().chain(self.children).collect(),
        };
        (self.name, value)
    }
}

/// `None` if it is other XML.
pub fn as_cyclonedx_json(text: &str) -> Result<Option<Value>, String> {
    let mut reader = Reader::from_str(text.trim_start());
    reader.config_mut().expand_empty_elements = true;
    let mut open: Vec<Element> = Vec::new();
    let budget = Budget::default();
    let invalid = |error: quick_xml::Error| format!("its XML is not valid ({error})");
    loop {
        let text = match reader.read_event().map_err(invalid)? {
            Event::Start(start) if open.is_empty() && start.local_name().into_inner() != "bom" => {
                return Ok(None);
            }
            Event::Start(_) if open.len() == MAX_DEPTH => {
                return Err("its XML is nested too deeply".to_owned());
            }
            Event::Start(start) if is_unread(start.local_name().into_inner()) => {
                reader.read_to_end(start.name()).map_err(invalid)?;
                continue;
            }
            Event::Start(start) => {
                let element = Element::open(&start).map_err(invalid)?;
                if element.attributes.len() > MAX_ATTRIBUTES {
                    return Err(format!(
                        "an element of its XML has over {MAX_ATTRIBUTES} attributes"
                    ));
                }
                (0..=element.attributes.len()).try_for_each(|_| budget.take_value())?;
                if !element.attributes.is_empty()
                    || open.last().is_some_and(|parent| parent.children.is_empty())
                {
                    budget.take_container()?;
                }
                open.push(element);
                continue;
            }
            Event::End(_) => {
                match (open.pop().map(Element::close), open.last_mut()) {
                    // The second would replace the first, with all that it lists.
                    (Some((name, _)), Some(parent))
                        if LISTS.contains(&&*name) && parent.has_child(&name) =>
                    {
                        return Err(format!("an element of its XML has <{name}> twice"));
                    }
                    (closed, Some(parent)) => parent.children.extend(closed),
                    (closed, None) => return Ok(closed.map(|(_, document)| document)),
                }
                continue;
            }
            Event::Eof => return Err("its XML is cut short".to_owned()),
            Event::Text(text) => text.into_inner().into_owned(),
            Event::CData(text) => text.into_inner().into_owned(),
            Event::GeneralRef(name) => match name.resolve_char_ref().map_err(invalid)? {
                Some(character) => character.to_string(),
                None => resolve_predefined_entity(&name)
                    .ok_or("its XML uses an entity of its own")?
                    .to_owned(),
            },
            _ => continue,
        };
        open.last_mut()
            .into_iter()
            .for_each(|element| element.text.push_str(&text));
    }
}
