//! The types and tables that are made from `spec/` at compile time.

nvd_mcp_macros::generate! {
    root: "../..",
    spec: ["spec/index.yaml"],
    schemas: "spec/nvd",

}
