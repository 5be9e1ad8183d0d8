nvd_mcp_macros::dispatch! {
    root: ".",
    spec: ["base.yaml", "no_handler.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [get],
}

fn main() {}
