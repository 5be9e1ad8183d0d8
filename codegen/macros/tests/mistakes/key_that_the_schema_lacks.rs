nvd_mcp_macros::dispatch! {
    root: ".",
    spec: ["base.yaml", "key_that_the_schema_lacks.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [get],
}

fn main() {}
