nvd_mcp_macros::dispatch! {
    root: ".",
    spec: ["base.yaml", "field_that_the_record_lacks.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [get],
}

fn main() {}
