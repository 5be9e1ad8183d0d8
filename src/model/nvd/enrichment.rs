//! What CISA, FIRST and the exploit indexes say about a CVE. It is kept beside NVD's record, which stays NVD's own.

use nvd_mcp_arguments::Moment;

use super::Cve;
use crate::model::{
    generated::records::{Epss, Exploit, KevEntry},
    records::cves,
};

/// What the mirror knows about a CVE besides its record.
#[derive(Clone, Default)]
pub struct Enrichment {
    /// This is `None` if there is no KEV catalog to ask.
    pub kev: Option<KevListing>,
    pub epss: Option<Epss>,
    /// The most dangerous comes first. This is `None` if it is unknown whether there are any.
    pub exploits: Option<Vec<Exploit>>,
}

/// What the KEV catalog says about one CVE.
#[derive(Clone)]
pub struct KevListing {
    /// When this edition of the catalog was released.
    pub released: Moment,
    /// This is `None` if the catalog does not list the CVE.
    pub entry: Option<KevEntry>,
    /// Whether the entry knows of use by ransomware. This is `None` if it does not say.
    pub known_ransomware_use: Option<bool>,
}

/// Chooses between the KEV entry of a record that was last `modified` and that of a catalog that
/// was `released`. The newer of the two decides. But NVD copies CISA's additions late, so a newer
/// record that is silent does not undo a listing.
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
    /// Returns whether CISA knows of ransomware that uses the CVE, or `None` if it does not say.
    pub fn known_ransomware_use(&self) -> Option<bool> {
        self.kev.as_ref()?.known_ransomware_use
    }

    /// Returns the KEV entry that is in force for a record, given the record's own entry and its
    /// `lastModified`. `from_catalog` brings the catalog's entry into the same form.
    pub fn kev_entry<T>(
        &self,
        in_record: Option<T>,
        last_modified: Option<&str>,
        from_catalog: impl FnOnce(&KevEntry) -> T,
    ) -> Option<T> {
        let Some(listing) = &self.kev else {
            return in_record;
        };
        if in_record.is_none() && listing.entry.is_none() {
            return None;
        }
        let modified = last_modified.and_then(Moment::parse).unwrap_or_default();
        let in_catalog = listing.entry.as_ref().map(from_catalog);
        kev_in_force(in_record, modified, in_catalog, listing.released)
    }

    /// Overwrites the CISA fields of a record with the KEV entry that is in force.
    pub fn apply_kev(&self, cve: &mut Cve) {
        if self.kev.is_none() {
            return;
        }
        let entry = self.kev_entry(
            cves::kev(cve),
            cve.last_modified.as_deref(),
            KevEntry::clone,
        );
        if entry.is_none() && !cves::is_known_exploited(cve) {
            return;
        }
        cve.cisa_exploit_add = entry.as_ref().map(|entry| entry.date_added.clone());
        let entry = entry.unwrap_or_default();
        cve.cisa_action_due = entry.due_date;
        cve.cisa_required_action = entry.required_action;
        cve.cisa_vulnerability_name = entry.vulnerability_name;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newer_source_decides_but_a_silent_record_undoes_nothing() {
        let earlier = Moment::from_millis(1);
        let later = Moment::from_millis(2);
        let record = Some("record");
        let catalog = Some("catalog");
        assert_eq!(kev_in_force(record, later, catalog, earlier), record);
        assert_eq!(kev_in_force(record, earlier, catalog, later), catalog);
        assert_eq!(kev_in_force(record, earlier, None, later), None);
        assert_eq!(kev_in_force(None, later, catalog, earlier), catalog);
    }
}
