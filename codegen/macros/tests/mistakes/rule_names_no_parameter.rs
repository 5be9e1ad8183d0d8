nvd_mcp_macros::dispatch! {
    root: ".",
    spec: ["base.yaml", "rule_names_no_parameter.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [get],
}

fn main() {}
