//! `nvd-mcp backup`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::{Arg, Command, value_parser};

use super::output::done;
use crate::host::{secret_file::create_private, state::StateFile};

pub fn command() -> Command {
    Command::new("backup")
        .about("Copy the state file, which has all that cannot be downloaded again. A server may be running")
        .after_help("To restore it, stop any server, delete state.sqlite* in the data directory, and put the copy there as state.sqlite. Leave revoked-keys/ there: it keeps revoked keys revoked.\n\nExample:\n  nvd-mcp backup state-monday.sqlite")
        .arg(Arg::new("file").value_name("FILE").required(true).value_parser(value_parser!(PathBuf)).help("It must not exist yet"))
}

pub fn run(state: &mut StateFile, file: &Path) -> Result<ExitCode, String> {
    if !state.read(|_| Ok(true))? {
        return Err(format!(
            "There is no {} to back up. Check DATA_DIRECTORY.",
            state.place()
        ));
    }
    let unwritable = |cause: String| {
        format!(
            "{} cannot be written: {cause}. Name a new file in a folder that exists.",
            file.display()
        )
    };
    // Absolute, or SQLite would read a name that starts with `file:` as a URI.
    let target = std::path::absolute(file).map_err(|error| unwritable(error.to_string()))?;
    let name = target
        .to_str()
        .ok_or_else(|| unwritable("its name is not UTF-8".into()))?;
    drop(create_private(&target).map_err(|error| unwritable(error.to_string()))?);
    let copied = state.write(|state| {
        Ok(state
            .execute("VACUUM INTO ?", [name])
            .map_err(|error| unwritable(error.to_string())))
    });
    copied
        .flatten()
        .inspect_err(|_| drop(fs::remove_file(&target)))?;
    done(&format!("Copied {} to {}.", state.place(), file.display()))
}
