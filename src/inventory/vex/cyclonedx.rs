//! Reads the analyses of vulnerabilities in a CycloneDX document.

use foldhash::HashMap;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{
    Effect, LinkTarget, Scope, Selector, Versions, openvex,
    recorder::{Recorder, StatementFields},
};
use crate::inventory::{
    Component,
    extractors::cyclonedx::{component_of, is_our_vex, reference_of},
    json::{items, string},
    limits::LimitError,
};

/// A longer range of versions counts as one that cannot be read.
const MAX_RANGE_BYTES: usize = 2000;

/// A component that the document itself describes.
#[derive(Clone)]
struct Definition {
    component: Component,
    /// The application that the component is in.
    product: Option<Component>,
}

/// What is needed to resolve the references in a document's statements.
struct Context<'a> {
    definitions: HashMap<&'a str, Definition>,
    /// The application that the whole document is about.
    subject: Option<Component>,
    serial_number: Option<String>,
    is_written_by_us: bool,
}

/// Returns whether a document, which may have been XML, is CycloneDX with vulnerabilities.
pub fn is_document(document: &Value) -> bool {
    let has = |key: &str| document.get(key).is_some();
    (has("bomFormat") || has("xmlns")) && has("vulnerabilities")
}

pub fn read(recorder: &mut Recorder, document: &Value) -> Result<(), LimitError> {
    let context = Context::of(document);
    for vulnerability in items(&document["vulnerabilities"]) {
        let analysis = &vulnerability["analysis"];
        let Some(state) = string(&analysis["state"]) else {
            continue;
        };
        let with_ids = std::iter::once(vulnerability).chain(items(&vulnerability["references"]));
        recorder.begin_statement(StatementFields {
            ids: with_ids.filter_map(|entry| string(&entry["id"])).collect(),
            status: state,
            reasons: [&analysis["justification"], &analysis["detail"]],
            dates: [
                &analysis["lastUpdated"],
                &analysis["firstIssued"],
                &document["metadata"]["timestamp"],
            ],
        });
        for affected in items(&vulnerability["affects"]) {
            context.add_claims(recorder, affected, Effect::of_status(state))?;
        }
    }
    Ok(())
}

impl<'a> Context<'a> {
    fn of(document: &'a Value) -> Self {
        let subject_entry = &document["metadata"]["component"];
        let subject = subject_entry
            .is_object()
            .then(|| component_of(subject_entry));
        let mut definitions = HashMap::default();
        define_all(&mut definitions, &document["components"], subject.as_ref());
        define_all(&mut definitions, subject_entry, None);
        Self {
            definitions,
            subject,
            serial_number: string(&document["serialNumber"]).map(str::to_lowercase),
            is_written_by_us: is_our_vex(document),
        }
    }

    /// Adds the claims for one entry of `affects`. `stated_effect` is that of the analysis.
    fn add_claims(
        &self,
        recorder: &mut Recorder,
        affected: &Value,
        stated_effect: Effect,
    ) -> Result<(), LimitError> {
        let target = parse_link(string(&affected["ref"]).unwrap_or_default());
        let definition = self.definition_of(&target);
        for (versions, effect) in versions_of(affected, stated_effect) {
            let Some(Definition { component, product }) = definition.clone() else {
                if target.serial_number.is_some() || !target.reference.is_empty() {
                    let target = target.clone();
                    recorder.add_claim(effect, Scope::Link { target, versions }, None)?;
                }
                continue;
            };
            let component = Selector::new(component, versions);
            match product {
                Some(product) => {
                    let scope = Scope::Product {
                        product: Box::new(Selector::new(product, Versions::Any)),
                        may_be_unnamed: !self.is_written_by_us,
                    };
                    recorder.add_claim(effect, scope, Some(component))?;
                }
                None => recorder.add_lone_claims(effect, component)?,
            }
        }
        Ok(())
    }

    /// Returns what a reference means, or `None` if only another document can tell.
    fn definition_of(&self, target: &LinkTarget) -> Option<Definition> {
        let is_plain = target.serial_number.is_none();
        if (is_plain || target.serial_number == self.serial_number)
            && let Some(definition) = self.definitions.get(target.reference.as_str())
        {
            return Some(definition.clone());
        }
        (is_plain && target.reference.starts_with("pkg:")).then(|| Definition {
            component: openvex::component_of(&Value::from(target.reference.as_str())),
            product: self.subject.clone(),
        })
    }
}

/// Adds the components in `list`, and those nested in them, by their references. `product` is what
/// they are in. Without one, each outermost component is the product of those inside it.
fn define_all<'a>(
    definitions: &mut HashMap<&'a str, Definition>,
    list: &'a Value,
    product: Option<&Component>,
) {
    for entry in items(list) {
        let component = component_of(entry);
        define_all(
            definitions,
            &entry["components"],
            product.or(Some(&component)),
        );
        if let Some(reference) = reference_of(entry) {
            let product = product.cloned();
            definitions.insert(reference, Definition { component, product });
        }
    }
}

/// Parses a BOM-Link, `urn:cdx:SERIAL/VERSION#REFERENCE`, or a plain reference.
fn parse_link(written: &str) -> LinkTarget {
    let Some(link) = written.strip_prefix("urn:cdx:") else {
        return LinkTarget {
            serial_number: None,
            reference: written.to_owned(),
        };
    };
    let (document, reference) = link.split_once('#').unwrap_or((link, ""));
    let uuid = document.split('/').next().unwrap_or(document);
    LinkTarget {
        serial_number: Some(format!("urn:uuid:{}", uuid.to_lowercase())),
        reference: percent_decode_str(reference)
            .decode_utf8_lossy()
            .into_owned(),
    }
}

/// Returns the versions that an entry of `affects` lists, each with the statement's effect there.
fn versions_of(affected: &Value, stated_effect: Effect) -> Vec<(Versions, Effect)> {
    let entries = items(&affected["versions"]);
    if entries.is_empty() {
        return vec![(Versions::Any, stated_effect)];
    }
    let mut listed = Vec::new();
    for entry in entries {
        let effect = match string(&entry["status"]) {
            None | Some("unaffected") => stated_effect,
            Some(_) => Effect::KeepsOpen,
        };
        let versions = match string(&entry["version"]) {
            Some(version) => Versions::One(version.to_owned()),
            None => {
                let range = string(&entry["range"]).filter(|range| range.len() <= MAX_RANGE_BYTES);
                Versions::Range {
                    written: range.unwrap_or_default().to_owned(),
                    includes_in_doubt: effect == Effect::KeepsOpen,
                }
            }
        };
        listed.push((versions, effect));
    }
    listed
}
