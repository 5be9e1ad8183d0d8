//! The `mcp-verify` program.

fn main() -> std::process::ExitCode {
    nvd_mcp_evaluations::verify()
}
