nvd_mcp_macros::dispatch! {
    root: ".",
    spec: ["base.yaml", "duplicate_nvd_name.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [get],
}

fn main() {}
