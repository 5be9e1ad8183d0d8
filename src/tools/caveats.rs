//! Warnings about what a filter cannot see. They go with every page, because a list that has items
//! looks complete.

use crate::model::generated::queries::{CpesQuery, CvesQuery, HistoryQuery, MatchesQuery};

const CPE_DATA_ONLY: &str = "Not listed does not mean not affected: CPE filters skip CVEs that NVD \
    has not analysed and given CPE data, which is most new ones, and match only NVD's spelling of \
    the product. Search by keyword too, and check the name with nvd_search_cpes.";

const PRIMARY_SCORES_ONLY: &str = "CVSS filters skip CVEs that NVD has not analysed: those scored \
    only by their assigner, as most new CVEs and nearly all CVSS 4 scores are. Search without cvss \
    and read primaryCvss.";

const KNOWN_CWE_ONLY: &str = "cweId skips CVEs that NVD has not analysed, unless their assigner \
    gave a CWE. Search by keyword too.";

const WHOLE_NAMES_ONLY: &str = "Not listed does not mean not affected: vendor and product match \
    whole names, as NVD or the assigner has them, and some CVEs that NVD has not analysed name no \
    product. Search by keyword too.";

/// A query whose filters may miss records that the caller would expect.
pub trait Caveats {
    /// Returns a warning for each filter that is set and depends on NVD's analysis.
    fn caveats(&self) -> Vec<&'static str> {
        Vec::new()
    }
}

impl Caveats for CvesQuery {
    fn caveats(&self) -> Vec<&'static str> {
        let filters_by_cvss = self.cvss_v2_severity.is_some()
            || self.cvss_v3_severity.is_some()
            || self.cvss_v4_severity.is_some()
            || self.cvss_v2_metrics.is_some()
            || self.cvss_v3_metrics.is_some()
            || self.cvss_v4_metrics.is_some();
        let mut caveats = Vec::new();
        if self.cpe_name.is_some() || self.virtual_match_string.is_some() {
            caveats.push(CPE_DATA_ONLY);
        }
        if filters_by_cvss {
            caveats.push(PRIMARY_SCORES_ONLY);
        }
        if self.cwe_id.is_some() {
            caveats.push(KNOWN_CWE_ONLY);
        }
        if self.vendor.is_some() || self.product.is_some() {
            caveats.push(WHOLE_NAMES_ONLY);
        }
        caveats
    }
}

impl Caveats for MatchesQuery {
    fn caveats(&self) -> Vec<&'static str> {
        match self.match_string_search {
            Some(_) => vec![CPE_DATA_ONLY],
            None => Vec::new(),
        }
    }
}

impl Caveats for CpesQuery {}

impl Caveats for HistoryQuery {}
