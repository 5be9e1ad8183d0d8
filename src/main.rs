//! The `nvd-mcp` program.

fn main() -> std::process::ExitCode {
    nvd_mcp::run(std::env::args_os())
}
