//! Everything that is made from `spec/` at compile time.

nvd_mcp_macros::generate! {
    root: "..",
    spec: ["spec/settings.yaml", "spec/tools.yaml", "spec/mirror.yaml", "spec/triage.yaml", "spec/team.yaml"],
    schemas: "spec/nvd",
    handlers: [
        crate::tools::lookup::nvd_get_cve,
        crate::tools::lookup::nvd_get_cve_summary,
        crate::tools::lookup::nvd_get_cves,
        crate::tools::search::nvd_search_cves,
        crate::tools::feeds::nvd_get_recent_cves,
        crate::tools::feeds::nvd_get_modified_cves,
        crate::tools::search::nvd_get_cve_history,
        crate::tools::cpe::nvd_search_cpes,
        crate::tools::cpe::nvd_get_cpe,
        crate::tools::search::nvd_search_cpe_matches,
        crate::tools::status::nvd_status,
        crate::tools::check::nvd_check_product,
        crate::tools::triage::nvd_triage_cves,
        crate::tools::count::nvd_count_cves,
    ],
}
