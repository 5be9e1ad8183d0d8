//! Statements from the text of a VEX file.

use foldhash::HashMap;
use nvd_mcp_arguments::{DAY_MS, Date, Moment};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{Claim, Named, Scope, Statement, Versions, Vex};
use crate::{
    inventory::{
        Subject,
        component::Described,
        cyclonedx, items,
        limits::too_many,
        text,
        wrappers::{Unwrapped, unwrapped},
        xml,
    },
    model::generated::records::Suppression,
    text::words::excerpt,
};

const SUPPRESSING: [&str; 5] = [
    "not_affected",
    "fixed",
    "false_positive",
    "resolved",
    "resolved_with_pedigree",
];
const REASON_CHARACTERS: usize = 200;
const MAX_RANGE_BYTES: usize = 2000;
/// Of a product or component and an id, in all the files together. Lists of these multiply.
const MAX_PAIRS: usize = 2_000_000;
/// What govulncheck writes in place of a product.
const NO_PRODUCT: &str = "Unknown Product";

/// A component that a CycloneDX document describes, with the application that it is nested in.
type Defined<'a> = HashMap<&'a str, (Subject, Option<Subject>)>;

impl Vex {
    /// The error completes "it cannot be read:".
    pub fn read(&mut self, source: &str, text: &str) -> Result<(), String> {
        let Unwrapped {
            documents,
            subjects,
            ..
        } = match text.trim_start().starts_with('<') {
            true => Unwrapped {
                documents: Vec::from_iter(xml::as_cyclonedx_json(text)?),
                ..Unwrapped::default()
            },
            false => unwrapped(text)?,
        };
        self.attested = subjects;
        let mut outcome =
            Err("it is neither OpenVEX nor CycloneDX with vulnerabilities".to_owned());
        for document in &documents {
            let is_cyclonedx = document
                .get("bomFormat")
                .or(document.get("xmlns"))
                .is_some();
            outcome = match (document.get("statements"), document.get("vulnerabilities")) {
                (Some(statements), _) => items(statements)
                    .iter()
                    .try_for_each(|statement| self.add_openvex(statement, document, source)),
                (_, Some(_)) if is_cyclonedx => self.add_cyclonedx(document, source),
                _ => continue,
            };
            if outcome.is_err() {
                break;
            }
        }
        outcome
    }

    /// The claims that follow are this statement's. Of `dates`, the first that is given counts.
    fn begin<'a>(
        &mut self,
        ids: impl Iterator<Item = &'a str>,
        dates: [&Value; 3],
        said: Suppression,
    ) {
        let date = dates
            .into_iter()
            .find(|date| !date.is_null())
            .and_then(|date| text(date)?.parse::<Date>().ok());
        let span = match date {
            // A date in the future is a mistake, which must not outlast every later statement.
            Some(date) if date.first() <= Moment::now().plus(DAY_MS) => (date.first(), date.last()),
            _ => (Moment::MIN, Moment::MAX),
        };
        self.statements.push(Statement {
            ids: ids.map(str::to_uppercase).collect(),
            span,
            said,
        });
    }

    fn claim(
        &mut self,
        suppresses: bool,
        scope: Scope,
        component: Option<Named>,
    ) -> Result<(), String> {
        let statement = self.statements.len() - 1;
        self.size += self.statements[statement].ids.len().max(1);
        if self.size > MAX_PAIRS {
            return Err(too_many(
                MAX_PAIRS,
                "pairs of a vulnerability's id and a product or component",
            ));
        }
        let scope = match self.scopes.get(&scope) {
            Some(number) => *number,
            None => {
                let number = self.scopes.len();
                if let Scope::Link {
                    serial,
                    reference,
                    versions,
                } = scope.clone()
                {
                    self.links
                        .entry((serial, reference))
                        .or_default()
                        .push((versions, number));
                }
                let product = if let Scope::Product { product, .. } = &scope {
                    &product.subject.name
                } else {
                    ""
                };
                self.scope_names.push(product.to_owned());
                self.scopes.insert(scope, number);
                number
            }
        };
        self.claims.push(Claim {
            statement,
            suppresses,
            scope,
            component,
        });
        Ok(())
    }

    /// Something that is named alone may be a component anywhere, or a product with all that is in it.
    fn claim_alone(&mut self, suppresses: bool, named: Named) -> Result<(), String> {
        self.claim(
            suppresses,
            Scope::Product {
                product: named.clone(),
                may_be_unnamed: !suppresses,
            },
            None,
        )?;
        if self.attested.is_empty() {
            return self.claim(suppresses, Scope::Anywhere, Some(named));
        }
        (0..self.attested.len()).try_for_each(|index| {
            let product = Named::new(self.attested[index].clone(), Versions::Any);
            self.claim(
                suppresses,
                Scope::Product {
                    product,
                    may_be_unnamed: !suppresses,
                },
                Some(named.clone()),
            )
        })
    }

    fn add_openvex(
        &mut self,
        statement: &Value,
        document: &Value,
        source: &str,
    ) -> Result<(), String> {
        let flaw = &statement["vulnerability"];
        let ids = [flaw, &flaw["name"]]
            .into_iter()
            .chain(items(&flaw["aliases"]))
            .filter_map(text);
        let said = said(
            source,
            &statement["status"],
            [&statement["justification"], &statement["impact_statement"]],
        );
        let suppresses = SUPPRESSING.contains(&said.status.as_str());
        self.begin(
            ids,
            [
                &statement["last_updated"],
                &statement["timestamp"],
                &document["timestamp"],
            ],
            said,
        );
        let products = items(&statement["products"]);
        if products.is_empty() && !suppresses {
            self.claim(false, Scope::Anywhere, None)?;
        }
        for product in products {
            let named = Named::new(identified(product), Versions::Any);
            // Before version 0.2, the subcomponents were beside the products.
            let parts = [product, statement].map(|holder| items(&holder["subcomponents"]));
            let scope = match named.subject.name.as_str() {
                NO_PRODUCT => Scope::ScannedModule,
                _ => Scope::Product {
                    product: named.clone(),
                    may_be_unnamed: true,
                },
            };
            match (parts, &scope) {
                ([[], []], Scope::ScannedModule) => self.claim(suppresses, scope, None)?,
                ([[], []], _) => self.claim_alone(suppresses, named)?,
                _ => parts.into_iter().flatten().try_for_each(|part| {
                    self.claim(
                        suppresses,
                        scope.clone(),
                        Some(Named::new(identified(part), Versions::Any)),
                    )
                })?,
            }
        }
        Ok(())
    }

    fn add_cyclonedx(&mut self, document: &Value, source: &str) -> Result<(), String> {
        let metadata = &document["metadata"];
        let subject = Some(&metadata["component"]).filter(|subject| subject.is_object());
        let product = subject.map(cyclonedx::component);
        let mut defined = Defined::default();
        define(&mut defined, &document["components"], product.as_ref());
        define(&mut defined, &metadata["component"], None);
        let is_own = cyclonedx::is_our_vex(document);
        let own_serial = text(&document["serialNumber"]).map(str::to_lowercase);
        for flaw in items(&document["vulnerabilities"]) {
            let analysis = &flaw["analysis"];
            let Some(state) = text(&analysis["state"]) else {
                continue;
            };
            let ids = [flaw]
                .into_iter()
                .chain(items(&flaw["references"]))
                .filter_map(|named| text(&named["id"]));
            let said = said(
                source,
                &analysis["state"],
                [&analysis["justification"], &analysis["detail"]],
            );
            self.begin(
                ids,
                [
                    &analysis["lastUpdated"],
                    &analysis["firstIssued"],
                    &metadata["timestamp"],
                ],
                said,
            );
            for affected in items(&flaw["affects"]) {
                let (serial, reference) = link(text(&affected["ref"]).unwrap_or_default());
                let is_local = serial.is_none() || serial == own_serial;
                let local = defined
                    .get(&*reference)
                    .cloned()
                    .filter(|_| is_local)
                    .or_else(|| {
                        let is_purl = serial.is_none() && reference.starts_with("pkg:");
                        is_purl.then(|| (identified(&reference.clone().into()), product.clone()))
                    });
                for (versions, suppresses) in versions(affected, SUPPRESSING.contains(&state)) {
                    match local.clone() {
                        Some((component, Some(product))) => {
                            let product = Named::new(product, Versions::Any);
                            let scope = Scope::Product {
                                product,
                                may_be_unnamed: !is_own,
                            };
                            self.claim(suppresses, scope, Some(Named::new(component, versions)))?;
                        }
                        Some((named, None)) => {
                            self.claim_alone(suppresses, Named::new(named, versions))?
                        }
                        None if serial.is_none() && reference.is_empty() => {}
                        None => {
                            let scope = Scope::Link {
                                serial: serial.clone(),
                                reference: reference.clone(),
                                versions,
                            };
                            self.claim(suppresses, scope, None)?;
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

/// `product` is what these components are in.
fn define<'a>(defined: &mut Defined<'a>, components: &'a Value, product: Option<&Subject>) {
    for listed in items(components) {
        let component = cyclonedx::component(listed);
        define(defined, &listed["components"], product.or(Some(&component)));
        defined.extend(
            cyclonedx::reference(listed)
                .map(|reference| (reference, (component, product.cloned()))),
        );
    }
}

/// The serial number and the reference of `urn:cdx:SERIAL/VERSION#REFERENCE`, or a plain reference alone.
fn link(written: &str) -> (Option<String>, String) {
    let Some(link) = written.strip_prefix("urn:cdx:") else {
        return (None, written.to_owned());
    };
    let (document, reference) = link.split_once('#').unwrap_or((link, ""));
    let serial = document
        .split('/')
        .next()
        .unwrap_or(document)
        .to_lowercase();
    (
        Some(format!("urn:uuid:{serial}")),
        percent_decode_str(reference)
            .decode_utf8_lossy()
            .into_owned(),
    )
}

/// Each entry of the list of versions, with whether the statement suppresses the finding there.
fn versions(affected: &Value, state_suppresses: bool) -> Vec<(Versions, bool)> {
    let entry = |entry: &Value| {
        let suppresses =
            state_suppresses && text(&entry["status"]).is_none_or(|status| status == "unaffected");
        let versions = match text(&entry["version"]) {
            Some(version) => Versions::One(version.to_owned()),
            None => {
                let written = text(&entry["range"]).filter(|range| range.len() <= MAX_RANGE_BYTES);
                let written = written.unwrap_or_default().to_owned();
                Versions::Range {
                    written,
                    has_any_in_doubt: !suppresses,
                }
            }
        };
        (versions, suppresses)
    };
    match items(&affected["versions"]) {
        [] => vec![(Versions::Any, state_suppresses)],
        listed => listed.iter().map(entry).collect(),
    }
}

fn said(source: &str, status: &Value, reasons: [&Value; 2]) -> Suppression {
    let reason = reasons
        .into_iter()
        .filter_map(text)
        .collect::<Vec<_>>()
        .join(": ");
    Suppression {
        source: source.to_owned(),
        status: text(status).unwrap_or_default().to_owned(),
        reason: excerpt(&reason, REASON_CHARACTERS),
    }
}

/// An OpenVEX product, or its identifier alone.
fn identified(product: &Value) -> Subject {
    let identifiers = &product["identifiers"];
    let ids = [
        &identifiers["purl"],
        &identifiers["cpe23"],
        &identifiers["cpe22"],
        &product["@id"],
        product,
    ]
    .map(text);
    let starting = |start: &'static str| {
        ids.into_iter()
            .flatten()
            .filter(move |id| id.starts_with(start))
    };
    let name = ids.into_iter().flatten().next();
    // Such as `registry.example/shop/api:2.0`. A purl, a CPE name and a URL have their colon before any slash.
    let is_image = name
        .and_then(|name| name.split_once('/'))
        .is_some_and(|(host, path)| {
            host.contains('.') && !host.contains(':') && path.contains(':')
        });
    Described {
        name,
        role: if is_image { "container" } else { "" },
        purl: starting("pkg:").next(),
        cpes: starting("cpe:").collect(),
        ..Described::default()
    }
    .into()
}
