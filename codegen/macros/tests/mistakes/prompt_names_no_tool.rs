nvd_mcp_macros::generate! {
    root: ".",
    spec: ["base.yaml", "prompt_names_no_tool.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [],
}

fn main() {}
