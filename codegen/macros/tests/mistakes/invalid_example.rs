nvd_mcp_macros::dispatch! {
    root: ".",
    spec: ["base.yaml", "invalid_example.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [get],
}

fn main() {}
