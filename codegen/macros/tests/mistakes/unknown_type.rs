nvd_mcp_macros::dispatch! {
    root: ".",
    spec: ["base.yaml", "unknown_type.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [get],
}

fn main() {}
