nvd_mcp_macros::dispatch! {
    root: ".",
    spec: ["base.yaml", "unknown_setting.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [get],
}

fn main() {}
