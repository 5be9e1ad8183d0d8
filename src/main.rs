//! The `nvd-mcp` program.

/// Answers and imports are mostly small allocations, which glibc's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    nvd_mcp::run(std::env::args_os())
}
