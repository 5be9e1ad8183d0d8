//! OpenVEX and CycloneDX VEX: statements that a vulnerability does not affect something. When in doubt, nothing is
//! suppressed. docs/scan.md has the rules.

mod judge;
mod named;
mod placing;
mod product;
mod read;

use foldhash::HashMap;
use hashlink::LinkedHashMap;
pub use judge::Judge;
use named::{Named, Versions};
use nvd_mcp_arguments::Moment;
pub use product::{Product, ProductIdentity};

use super::Subject;
use crate::model::generated::records::Suppression;

/// The tool whose documents name exactly the products that were scanned.
pub const OWN_TOOL: &str = "nvd-mcp";

/// The serial number of an SBOM, and a reference in it.
type LinkTarget = (Option<String>, String);

#[derive(Default)]
pub struct Vex {
    statements: Vec<Statement>,
    claims: Vec<Claim>,
    /// Each once, with its number.
    scopes: LinkedHashMap<Scope, usize>,
    /// For each scope, the name of its product if it has one.
    scope_names: Vec<String>,
    /// The links among the scopes, by what they point to.
    links: HashMap<LinkTarget, Vec<(Versions, usize)>>,
    /// The images that the attestation which is being read is about. Its statements say nothing of any other.
    attested: Vec<Subject>,
    /// How many pairs of an id and a claim there are.
    size: usize,
}

struct Statement {
    /// In upper case.
    ids: Vec<String>,
    /// The earliest and the latest moment that its date can mean.
    span: (Moment, Moment),
    said: Suppression,
}

/// What one statement says of one thing.
struct Claim {
    statement: usize,
    suppresses: bool,
    scope: usize,
    /// `None` stands for everything in the scope.
    component: Option<Named>,
}

/// Where a claim holds.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Scope {
    Anywhere,
    Product {
        product: Named,
        /// Whether a file that names no product may be taken for it.
        may_be_unnamed: bool,
    },
    /// govulncheck names no product. It means the Go module that it was run on.
    ScannedModule,
    /// A `bom-ref` of an SBOM, with the serial number of that document if the link gives one. An empty reference
    /// is the whole document.
    Link {
        serial: Option<String>,
        reference: String,
        versions: Versions,
    },
}

impl Vex {
    pub fn is_empty(&self) -> bool {
        self.claims.is_empty()
    }
}

impl Claim {
    /// The greatest decides. A suppression wins only if it is certainly the newer one.
    fn precedence(&self, vex: &Vex) -> (Moment, bool) {
        let (earliest, latest) = vex.statements[self.statement].span;
        if self.suppresses {
            (earliest, false)
        } else {
            (latest, true)
        }
    }
}
