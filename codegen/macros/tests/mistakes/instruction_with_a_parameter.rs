nvd_mcp_macros::generate! {
    root: ".",
    spec: ["base.yaml", "instruction_with_a_parameter.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [],
}

fn main() {}
