//! The `mcp-eval` program.

fn main() -> std::process::ExitCode {
    nvd_mcp_evaluations::eval()
}
