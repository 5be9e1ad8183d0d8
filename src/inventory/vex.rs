//! OpenVEX and CycloneDX VEX: statements that a vulnerability does not affect something.

use std::path::Path;

use nvd_mcp_arguments::Moment;
use serde_json::Value;

use super::{Component, Inventory, Subject, component::Described, cyclonedx, items, json, read_text, text, xml};
use crate::{generated::records::Suppression, records::cves::excerpt};

const SUPPRESSING: [&str; 5] = ["not_affected", "fixed", "false_positive", "resolved", "resolved_with_pedigree"];
const REASON_CHARACTERS: usize = 200;

#[derive(Default)]
pub struct Vex {
    /// Oldest first.
    statements: Vec<Statement>,
}

struct Statement {
    /// In upper case.
    ids: Vec<String>,
    at: Moment,
    target: Target,
    said: Suppression,
}

enum Target {
    /// A component, or everything in the inventory of that product.
    Whole(Subject),
    Within {
        product: Subject,
        component: Subject,
    },
    /// A `bom-ref` of the inventory itself, with the serial number of its document.
    Link(Option<String>, String),
}

/// The statements that are about one inventory. `None` stands for all its components.
pub struct Applicable<'a>(Vec<(&'a Statement, Option<Component>)>);

/// Whether `named` is `thing`. A version or an ecosystem counts only where it is given.
fn is(named: &Subject, thing: &Component) -> bool {
    let is_same_kind = named.kind.is_none() || thing.kind.is_none() || named.kind == thing.kind;
    let is_same_product =
        named.products.iter().any(|product| thing.products.iter().any(|its| its.product == product.product));
    let is_same =
        is_same_product || is_same_kind && (named.key() == thing.key() || named.name.eq_ignore_ascii_case(&thing.name));
    is_same && (named.version.is_none() || named.version == thing.version)
}

impl Vex {
    /// The error completes "it cannot be read:".
    pub fn add(&mut self, file: &Path) -> Result<(), String> {
        let text = read_text(file)?;
        let document = if text.trim_start().starts_with('<') {
            xml::as_cyclonedx_json(&text)?.unwrap_or_default()
        } else {
            json(&text)?
        };
        let source = file.display().to_string();
        match (document.get("statements"), document.get("vulnerabilities")) {
            (Some(statements), _) => {
                items(statements).iter().for_each(|statement| self.add_openvex(statement, &document, &source))
            }
            (_, Some(_)) if document.get("bomFormat").or(document.get("xmlns")).is_some() => {
                self.add_cyclonedx(&document, &source)
            }
            _ => return Err("it is neither OpenVEX nor CycloneDX with vulnerabilities".to_owned()),
        }
        self.statements.sort_by_key(|statement| statement.at);
        Ok(())
    }

    fn push(&mut self, ids: &[&str], times: [&Value; 3], targets: Vec<Target>, said: Suppression) {
        let at = times.into_iter().find_map(|time| Moment::parse(text(time)?)).unwrap_or_default();
        let ids: Vec<String> = ids.iter().map(|id| id.to_uppercase()).collect();
        self.statements.extend(targets.into_iter().map(|target| Statement {
            ids: ids.clone(),
            at,
            target,
            said: said.clone(),
        }));
    }

    fn add_openvex(&mut self, statement: &Value, document: &Value, source: &str) {
        let flaw = &statement["vulnerability"];
        let ids: Vec<&str> =
            [flaw, &flaw["name"]].into_iter().chain(items(&flaw["aliases"])).filter_map(text).collect();
        let mut targets = Vec::new();
        for product in items(&statement["products"]) {
            // Before version 0.2, the subcomponents were beside the products.
            let parts: Vec<_> =
                items(&product["subcomponents"]).iter().chain(items(&statement["subcomponents"])).collect();
            targets.extend(parts.is_empty().then(|| Target::Whole(identified(product))));
            targets.extend(
                parts.iter().map(|part| Target::Within { product: identified(product), component: identified(part) }),
            );
        }
        let said = said(source, &statement["status"], [&statement["justification"], &statement["impact_statement"]]);
        self.push(&ids, [&statement["last_updated"], &statement["timestamp"], &document["timestamp"]], targets, said);
    }

    fn add_cyclonedx(&mut self, document: &Value, source: &str) {
        let own = cyclonedx::listed(document);
        for flaw in items(&document["vulnerabilities"]).iter().filter(|flaw| text(&flaw["analysis"]["state"]).is_some())
        {
            let ids: Vec<&str> =
                [flaw].into_iter().chain(items(&flaw["references"])).filter_map(|named| text(&named["id"])).collect();
            let (analysis, mut targets) = (&flaw["analysis"], Vec::new());
            for affected in items(&flaw["affects"]) {
                let written = text(&affected["ref"]).unwrap_or_default();
                let link = written.strip_prefix("urn:cdx:").and_then(|link| link.split_once('#'));
                let reference = link.map_or(written.into(), |(_, reference)| {
                    percent_encoding::percent_decode_str(reference).decode_utf8_lossy()
                });
                let defined =
                    own.referred_to(&reference).or(own.subjects.first().filter(|_| own.roots.contains(&*reference)));
                let Some(named) =
                    defined.cloned().or(reference.starts_with("pkg:").then(|| identified(&reference.clone().into())))
                else {
                    let serial = link
                        .and_then(|(document, _)| document.split('/').next())
                        .map(|serial| format!("urn:uuid:{serial}"));
                    targets.push(Target::Link(serial, reference.into_owned()));
                    continue;
                };
                // Ranges of versions are not read, so they suppress nothing.
                let versions = items(&affected["versions"]);
                let at = |version: &Value| {
                    Some(Component { version: Some(text(&version["version"])?.to_owned()), ..named.clone() })
                };
                let suppresses = text(&analysis["state"]).is_some_and(|state| SUPPRESSING.contains(&state));
                let agrees = |version: &&Value| {
                    !suppresses || text(&version["status"]).is_none_or(|status| status == "unaffected")
                };
                let meant =
                    versions.iter().filter(agrees).filter_map(at).chain(versions.is_empty().then(|| named.clone()));
                targets.extend(meant.map(|component| match own.subjects.first() {
                    Some(product) if !own.roots.contains(&*reference) => {
                        Target::Within { product: product.clone(), component }
                    }
                    _ => Target::Whole(component),
                }));
            }
            let said = said(source, &analysis["state"], [&analysis["justification"], &analysis["detail"]]);
            self.push(
                &ids,
                [&analysis["lastUpdated"], &analysis["firstIssued"], &document["metadata"]["timestamp"]],
                targets,
                said,
            );
        }
    }

    /// One product's statement says nothing of the same component in another. But a file that names no
    /// product is taken to be the one meant.
    pub fn about(&self, inventory: &Inventory, service: &str) -> Applicable<'_> {
        let is_this = |product: &Subject| {
            product.version.is_none() && product.name.eq_ignore_ascii_case(service)
                || inventory.subjects.iter().any(|own| is(product, own))
        };
        let applicable = self.statements.iter().filter_map(|statement| {
            let component = match &statement.target {
                Target::Whole(product) if is_this(product) => None,
                Target::Whole(component) => Some(component),
                Target::Within { product, component } => {
                    Some((inventory.subjects.is_empty() || is_this(product)).then_some(component)?)
                }
                Target::Link(serial, _) if serial.is_some() && *serial != inventory.serial => return None,
                Target::Link(_, reference) if inventory.roots.contains(reference) && inventory.serial.is_some() => None,
                Target::Link(_, reference) => Some(inventory.referred_to(reference)?),
            };
            Some((statement, component.cloned()))
        });
        Applicable(applicable.collect())
    }
}

impl Applicable<'_> {
    /// The newest statement decides.
    pub fn suppression(&self, component: &Component, ids: &[String]) -> Option<&Suppression> {
        let (statement, _) = self.0.iter().rfind(|(statement, named)| {
            ids.iter().any(|id| statement.ids.iter().any(|its| its.eq_ignore_ascii_case(id)))
                && named.as_ref().is_none_or(|named| is(named, component))
        })?;
        SUPPRESSING.contains(&statement.said.status.as_str()).then_some(&statement.said)
    }
}

fn said(source: &str, status: &Value, reasons: [&Value; 2]) -> Suppression {
    let reason = reasons.into_iter().filter_map(text).collect::<Vec<_>>().join(": ");
    Suppression {
        source: source.to_owned(),
        status: text(status).unwrap_or_default().to_owned(),
        reason: excerpt(&reason, REASON_CHARACTERS),
    }
}

/// An OpenVEX product, or its identifier alone.
fn identified(product: &Value) -> Subject {
    let identifiers = &product["identifiers"];
    let ids = [&identifiers["purl"], &identifiers["cpe23"], &identifiers["cpe22"], &product["@id"], product].map(text);
    let starting = |start: &'static str| ids.into_iter().flatten().filter(move |id| id.starts_with(start));
    Described {
        name: ids.into_iter().flatten().next(),
        purl: starting("pkg:").next(),
        cpes: starting("cpe:").collect(),
        ..Described::default()
    }
    .into()
}
