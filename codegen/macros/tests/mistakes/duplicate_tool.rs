nvd_mcp_macros::dispatch! {
    root: ".",
    spec: ["base.yaml", "duplicate_tool.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [get],
}

fn main() {}
