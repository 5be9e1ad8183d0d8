nvd_mcp_macros::dispatch! {
    root: ".",
    spec: ["base.yaml", "instruction_with_a_parameter.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [],
}

fn main() {}
