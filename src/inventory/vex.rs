//! OpenVEX and CycloneDX VEX: statements that a vulnerability does not affect something.

mod read;

use nvd_mcp_arguments::Moment;

use super::{Component, Inventory, Subject};
use crate::{generated::records::Suppression, matching::Name};

const SUPPRESSING: [&str; 5] = ["not_affected", "fixed", "false_positive", "resolved", "resolved_with_pedigree"];

#[derive(Default)]
pub struct Vex {
    /// Oldest first.
    statements: Vec<Statement>,
}

struct Statement {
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
    Link {
        serial: Option<String>,
        reference: String,
        version: Option<String>,
    },
}

/// The statements that are about one inventory. `None` stands for all its components.
pub struct Applicable<'a>(Vec<(&'a Statement, Option<Component>)>);

/// Whether `named` is `thing`. A version or an ecosystem counts only where it is given.
fn is(named: &Subject, thing: &Component) -> bool {
    let is_same_kind = named.kind.is_none() || thing.kind.is_none() || named.kind == thing.kind;
    let agree = |one: &Name, other: &Name| {
        one.product == other.product && (one.vendor == other.vendor || one.vendor.is_empty() || other.vendor.is_empty())
    };
    let is_same_product = named.products.iter().any(|product| thing.products.iter().any(|its| agree(product, its)));
    // Where both have CPEs, those decide.
    let is_same_kind = is_same_kind && (named.products.is_empty() || thing.products.is_empty());
    let is_same =
        is_same_product || is_same_kind && (named.key() == thing.key() || named.name.eq_ignore_ascii_case(&thing.name));
    is_same && (named.version.is_none() || named.version == thing.version)
}

impl Vex {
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
                Target::Link { serial, .. } if serial.is_some() && *serial != inventory.serial => return None,
                Target::Link { reference, version, .. } => {
                    let is_root = inventory.roots.contains(reference) && inventory.serial.is_some();
                    let linked =
                        if is_root { inventory.subjects.first() } else { Some(inventory.referred_to(reference)?) };
                    (version.is_none() || linked?.version == *version).then_some(linked.filter(|_| !is_root))?
                }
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
