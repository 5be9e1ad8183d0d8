//! OpenVEX and CycloneDX VEX: statements on whether a vulnerability affects something.
//!
//! Reading breaks each statement into *claims*, each about one component in one *scope*. `placing`
//! works out which scanned files a scope holds in, and [`Judge`] which claim decides a finding.
//! When in doubt, nothing is suppressed. `docs/scan.md` has the rules.

mod cyclonedx;
mod judge;
mod openvex;
mod placing;
mod product;
mod recorder;
mod selector;
#[cfg(test)]
mod tests;

use std::path::Path;

use foldhash::HashMap;
use hashlink::LinkedHashMap;
pub use judge::{FindingKey, Judge, JudgedFinding};
use nvd_mcp_arguments::Moment;
pub use product::{ProductIdentity, ScannedProduct};
use recorder::Recorder;
use selector::{Selector, Versions};

use super::{
    error::{FormatError, ReadError},
    extractors::cyclonedx::xml,
    tree,
    wrappers::{Unwrapped, unwrap_documents},
};
use crate::model::generated::records::Suppression;

/// The name of this tool in the documents that it writes. Those name exactly the products that were
/// scanned.
pub const OWN_TOOL: &str = "nvd-mcp";

/// The position of a scope in [`Vex::scopes`].
type ScopeId = usize;

/// The statements of all the VEX documents of a scan.
#[derive(Default)]
pub struct Vex {
    statements: Vec<Statement>,
    claims: Vec<Claim>,
    /// The distinct scopes, in the order of their ids.
    scopes: LinkedHashMap<Scope, ScopeId>,
    /// For each scope, the name of its product, or an empty string if it has none.
    product_names: Vec<String>,
    /// The scopes that are links, by what they point to.
    links: HashMap<LinkTarget, Vec<(Versions, ScopeId)>>,
    /// How many pairs of a vulnerability's id and a claim there are.
    pair_count: usize,
}

struct Statement {
    /// The ids of the vulnerability, in upper case.
    ids: Vec<String>,
    /// The earliest moment that the statement's date can mean.
    earliest: Moment,
    /// The latest moment that the statement's date can mean.
    latest: Moment,
    /// What a report shows for a finding that the statement suppresses.
    suppression: Suppression,
}

/// What one statement says about one thing.
struct Claim {
    /// The position of the statement in [`Vex::statements`].
    statement: usize,
    effect: Effect,
    scope: ScopeId,
    /// The component that the claim is about, or `None` for everything in the scope.
    component: Option<Selector>,
}

/// What a claim does to a finding. Of two claims of the same age, the greater one decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Suppresses,
    KeepsOpen,
}

/// Where a claim holds.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Scope {
    Anywhere,
    Product {
        product: Box<Selector>,
        /// Whether a file that names no product may be taken for this one.
        may_be_unnamed: bool,
    },
    /// The Go module that govulncheck was run on, which its documents do not name.
    ScannedModule,
    Link {
        target: LinkTarget,
        versions: Versions,
    },
}

/// A place in an SBOM that a CycloneDX VEX points to.
#[derive(Clone, PartialEq, Eq, Hash)]
struct LinkTarget {
    /// The serial number of the SBOM, if the link gives one.
    serial_number: Option<String>,
    /// A `bom-ref`, or an empty string for the whole document.
    reference: String,
}

#[derive(Debug, thiserror::Error)]
#[error("it is neither OpenVEX nor CycloneDX with vulnerabilities")]
struct NotVex;

impl FormatError for NotVex {}

impl Vex {
    pub fn is_empty(&self) -> bool {
        self.claims.is_empty()
    }

    /// Adds the statements of a file on disk. It blocks on the disk.
    pub fn add(&mut self, file: &Path) -> Result<(), ReadError> {
        self.read(&file.display().to_string(), tree::read_bytes(file)?)
    }

    /// Adds the statements in the bytes of a file, which reports call `source`. After an error,
    /// some of them may have been added.
    pub fn read(&mut self, source: &str, bytes: Vec<u8>) -> Result<(), ReadError> {
        let text = tree::decode(bytes)?;
        let unwrapped = if xml::is_xml(&text) {
            Unwrapped {
                documents: xml::to_json(&text)?.into_iter().collect(),
                ..Unwrapped::default()
            }
        } else {
            unwrap_documents(&text)?
        };
        let mut recorder = Recorder {
            vex: self,
            source,
            attested_images: &unwrapped.subjects,
        };
        let mut has_vex = false;
        for document in &unwrapped.documents {
            if openvex::is_document(document) {
                openvex::read(&mut recorder, document)?;
                has_vex = true;
            } else if cyclonedx::is_document(document) {
                cyclonedx::read(&mut recorder, document)?;
                has_vex = true;
            }
        }
        if has_vex { Ok(()) } else { Err(NotVex.into()) }
    }

    /// Returns a key by which the greatest claim decides. A suppression wins only if it is
    /// certainly the newer one.
    fn precedence_of(&self, claim: &Claim) -> (Moment, Effect) {
        let statement = &self.statements[claim.statement];
        match claim.effect {
            Effect::Suppresses => (statement.earliest, claim.effect),
            Effect::KeepsOpen => (statement.latest, claim.effect),
        }
    }
}

impl Effect {
    /// Returns the effect of OpenVEX's `status` or CycloneDX's `state`.
    fn of_status(status: &str) -> Self {
        match status {
            "not_affected" | "fixed" | "false_positive" | "resolved" | "resolved_with_pedigree" => {
                Self::Suppresses
            }
            _ => Self::KeepsOpen,
        }
    }
}
