//! `nvd-mcp completions`: prints the script with which a shell completes commands and flags.

use std::process::ExitCode;

use clap::Args;
use clap_complete::Shell;

use super::{arguments::parser_with_tools, output::print_bytes};

const AFTER_HELP: &str = "Examples:
  nvd-mcp completions bash > ~/.local/share/bash-completion/completions/nvd-mcp
  nvd-mcp completions fish > ~/.config/fish/completions/nvd-mcp.fish
  source <(nvd-mcp completions zsh)";

/// Print a shell's completion script
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub struct CompletionsCommand {
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl CompletionsCommand {
    /// Prints the script on stdout.
    pub fn run(self) -> ExitCode {
        // The generator would panic on a closed pipe, so it does not write to stdout itself.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut parser_with_tools(), "nvd-mcp", &mut script);
        // The script for bash spells the hyphen of the program's name in two ways, and would then
        // match no subcommand.
        let script = String::from_utf8_lossy(&script).replace("nvd__subcmd__mcp", "nvd__mcp");
        print_bytes(script.as_bytes())
    }
}
