nvd_mcp_macros::dispatch! {
    root: ".",
    spec: ["base.yaml", "prompt_names_no_tool.yaml"],
    schemas: "../../../../spec/nvd",
    handlers: [],
}

fn main() {}
