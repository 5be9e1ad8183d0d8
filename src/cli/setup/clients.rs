//! Where and how each client lists its servers.

use std::path::PathBuf;

use directories::BaseDirs;

#[derive(PartialEq)]
pub enum Syntax {
    Json,
    JsonWithComments,
    Toml,
}

enum Base {
    Home,
    /// The system's folder for a user's configuration.
    Config,
    /// This variable, or else this folder in the home directory.
    Chosen(&'static str, &'static str),
}

pub struct Client {
    pub name: &'static str,
    base: Base,
    path: &'static str,
    pub syntax: Syntax,
    /// Of the table of servers.
    pub key: &'static str,
    pub needs_type: bool,
}

const fn client(name: &'static str, base: Base, path: &'static str) -> Client {
    Client {
        name,
        base,
        path,
        syntax: Syntax::Json,
        key: "mcpServers",
        needs_type: false,
    }
}

pub const CLIENTS: [Client; 7] = [
    client(
        "claude-desktop",
        Base::Config,
        "Claude/claude_desktop_config.json",
    ),
    client(
        "claude-code",
        Base::Chosen("CLAUDE_CONFIG_DIR", ""),
        ".claude.json",
    ),
    client("cursor", Base::Home, ".cursor/mcp.json"),
    Client {
        syntax: Syntax::JsonWithComments,
        key: "servers",
        needs_type: true,
        ..client("vscode", Base::Config, "Code/User/mcp.json")
    },
    Client {
        syntax: Syntax::Toml,
        key: "mcp_servers",
        ..client("codex", Base::Chosen("CODEX_HOME", ".codex"), "config.toml")
    },
    Client {
        syntax: Syntax::JsonWithComments,
        ..client("gemini", Base::Home, ".gemini/settings.json")
    },
    client("windsurf", Base::Home, ".codeium/windsurf/mcp_config.json"),
];

impl Client {
    /// The one for all of the user's projects.
    pub fn file(&self) -> Option<PathBuf> {
        let folders = BaseDirs::new()?;
        let base = match self.base {
            Base::Home => folders.home_dir().to_owned(),
            Base::Config => folders.config_dir().to_owned(),
            Base::Chosen(variable, usual) => std::env::var_os(variable)
                .filter(|chosen| !chosen.is_empty())
                .map_or(folders.home_dir().join(usual), PathBuf::from),
        };
        Some(
            self.path
                .split('/')
                .fold(base, |path, part| path.join(part)),
        )
    }
}
