nvd_mcp_macros::generate! {
    root: ".",
    spec: ["base.yaml", "page_default_above_maximum.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [get],
}

fn main() {}
