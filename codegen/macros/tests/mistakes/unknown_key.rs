nvd_mcp_macros::generate! {
    root: ".",
    spec: ["base.yaml", "unknown_key.yaml"],
    schemas: "../../../../spec/nvd",
}

fn main() {}
