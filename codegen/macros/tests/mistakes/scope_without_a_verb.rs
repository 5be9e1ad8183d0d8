nvd_mcp_macros::dispatch! {
    root: ".",
    spec: ["base.yaml", "scope_without_a_verb.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [get],
}

fn main() {}
