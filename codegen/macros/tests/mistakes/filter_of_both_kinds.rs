nvd_mcp_macros::generate! {
    root: ".",
    spec: ["base.yaml", "filter_of_both_kinds.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [get],
}

fn main() {}
