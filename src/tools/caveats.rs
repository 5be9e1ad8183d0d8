//! What a filter cannot see. These warnings go with every page, because a list that has items looks complete.

use crate::model::generated::queries::{CpesQuery, CvesQuery, HistoryQuery, MatchesQuery};

const CPE_DATA_ONLY: &str = "Not listed does not mean not affected: CPE filters skip CVEs that NVD has not analysed \
    and given CPE data, which is most new ones, and match only NVD's spelling of the product. Search by keyword too, \
    and check the name with nvd_search_cpes.";
const PRIMARY_SCORES_ONLY: &str = "CVSS filters skip CVEs that NVD has not analysed: those scored only by their \
    assigner, as most new CVEs and nearly all CVSS 4 scores are. Search without cvss and read primaryCvss.";
const CLASSED_ONLY: &str = "cweId skips CVEs that NVD has not analysed, unless their assigner gave a CWE. Search by keyword too.";
const WHOLE_NAMES_ONLY: &str = "Not listed does not mean not affected: vendor and product match whole names, as \
    NVD or the assigner has them, and some CVEs that NVD has not analysed name no product. Search by keyword too.";

pub trait Caveats {
    /// The warnings for the filters that are set and depend on NVD's analysis.
    fn caveats(&self) -> Vec<&'static str> {
        Vec::new()
    }
}

impl Caveats for CvesQuery {
    fn caveats(&self) -> Vec<&'static str> {
        let severities = [
            &self.cvss_v2_severity,
            &self.cvss_v3_severity,
            &self.cvss_v4_severity,
        ];
        let vectors = [
            &self.cvss_v2_metrics,
            &self.cvss_v3_metrics,
            &self.cvss_v4_metrics,
        ];
        let has_cvss = severities.iter().any(|band| band.is_some())
            || vectors.iter().any(|vector| vector.is_some());
        let caveats = [
            (self.cpe_name.is_some() || self.virtual_match_string.is_some())
                .then_some(CPE_DATA_ONLY),
            has_cvss.then_some(PRIMARY_SCORES_ONLY),
            self.cwe_id.is_some().then_some(CLASSED_ONLY),
            (self.vendor.is_some() || self.product.is_some()).then_some(WHOLE_NAMES_ONLY),
        ];
        caveats.into_iter().flatten().collect()
    }
}

impl Caveats for MatchesQuery {
    fn caveats(&self) -> Vec<&'static str> {
        self.match_string_search
            .iter()
            .map(|_| CPE_DATA_ONLY)
            .collect()
    }
}

impl Caveats for CpesQuery {}

impl Caveats for HistoryQuery {}
