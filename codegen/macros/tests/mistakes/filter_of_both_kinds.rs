nvd_mcp_macros::dispatch! {
    root: ".",
    spec: ["base.yaml", "filter_of_both_kinds.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [get],
}

fn main() {}
