//! Statements from the text of a VEX file.

use nvd_mcp_arguments::Moment;
use serde_json::Value;

use super::{SUPPRESSING, Statement, Target, Vex};
use crate::{
    generated::records::Suppression,
    inventory::{Component, Subject, component::Described, cyclonedx, items, json, text, xml},
    words::excerpt,
};

const REASON_CHARACTERS: usize = 200;

impl Vex {
    /// The error completes "it cannot be read:".
    pub fn read(&mut self, source: &str, text: &str) -> Result<(), String> {
        let document: Value = if text.trim_start().starts_with('<') {
            xml::as_cyclonedx_json(text)?.unwrap_or_default()
        } else {
            json(text)?
        };
        match (document.get("statements"), document.get("vulnerabilities")) {
            (Some(statements), _) => {
                items(statements).iter().for_each(|statement| self.add_openvex(statement, &document, source))
            }
            (_, Some(_)) if document.get("bomFormat").or(document.get("xmlns")).is_some() => {
                self.add_cyclonedx(&document, source)
            }
            _ => return Err("it is neither OpenVEX nor CycloneDX with vulnerabilities".to_owned()),
        }
        self.statements.sort_by_key(|statement| statement.at);
        Ok(())
    }

    fn push(&mut self, ids: &[&str], times: [&Value; 3], targets: Vec<Target>, said: Suppression) {
        let at = times.into_iter().find_map(|time| Moment::parse(text(time)?)).unwrap_or_default();
        let ids: Vec<String> = ids.iter().map(|id| (*id).to_owned()).collect();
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
                // Ranges of versions are not read, so they suppress nothing.
                let listed = items(&affected["versions"]);
                let suppresses = text(&analysis["state"]).is_some_and(|state| SUPPRESSING.contains(&state));
                let agrees = |version: &&Value| {
                    !suppresses || text(&version["status"]).is_none_or(|status| status == "unaffected")
                };
                let versions = listed.iter().filter(agrees).filter_map(|version| text(&version["version"]));
                let versions =
                    versions.map(|version| Some(version.to_owned())).chain(listed.is_empty().then_some(None));
                let Some(named) =
                    defined.cloned().or(reference.starts_with("pkg:").then(|| identified(&reference.clone().into())))
                else {
                    let serial = link
                        .and_then(|(document, _)| document.split('/').next())
                        .map(|serial| format!("urn:uuid:{serial}"));
                    targets.extend(versions.map(|version| Target::Link {
                        serial: serial.clone(),
                        reference: reference.to_string(),
                        version,
                    }));
                    continue;
                };
                let meant =
                    versions.map(|version| Component { version: version.or(named.version.clone()), ..named.clone() });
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
