nvd_mcp_macros::dispatch! {
    root: ".",
    spec: ["base.yaml", "type_that_the_schema_contradicts.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [get],
}

fn main() {}
