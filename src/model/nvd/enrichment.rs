//! What CISA and FIRST say about a CVE, kept beside NVD's record so that the record stays NVD's own.

use nvd_mcp_arguments::Moment;

use super::Cve;
use crate::model::generated::records::{Epss, KevEntry};

#[derive(Clone, Default)]
pub struct Enrichment {
    /// `None` without a KEV catalog.
    pub kev: Option<Listing>,
    pub epss: Option<Epss>,
}

/// The KEV catalog's word on one CVE.
#[derive(Clone)]
pub struct Listing {
    pub released: Moment,
    pub entry: Option<KevEntry>,
}

/// The newer of catalog and record decides. But NVD copies CISA's additions late, so a newer record
/// that is silent does not undo a listing.
pub fn kev_in_force<T>(
    record: Option<T>,
    modified: Moment,
    catalog: Option<T>,
    released: Moment,
) -> Option<T> {
    if released > modified {
        catalog
    } else {
        record.or(catalog)
    }
}

impl Enrichment {
    pub fn apply_kev(&self, cve: &mut Cve) {
        let own = crate::model::records::cves::kev(cve);
        let Some(listing) = self
            .kev
            .clone()
            .filter(|listing| listing.entry.is_some() || own.is_some())
        else {
            return;
        };
        let modified = cve
            .last_modified
            .as_deref()
            .and_then(Moment::parse)
            .unwrap_or_default();
        let entry = kev_in_force(own, modified, listing.entry, listing.released);
        cve.cisa_exploit_add = entry.as_ref().map(|entry| entry.date_added.clone());
        let KevEntry {
            due_date,
            required_action,
            vulnerability_name,
            ..
        } = entry.unwrap_or_default();
        (
            cve.cisa_action_due,
            cve.cisa_required_action,
            cve.cisa_vulnerability_name,
        ) = (due_date, required_action, vulnerability_name);
    }
}
