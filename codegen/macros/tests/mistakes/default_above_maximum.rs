nvd_mcp_macros::dispatch! {
    root: ".",
    spec: ["base.yaml", "default_above_maximum.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [get],
}

fn main() {}
