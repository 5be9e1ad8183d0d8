//! `nvd-mcp backup`: copies the state file, also while a server is using it.

use std::{fs, io, path::PathBuf};

use clap::Args;

use super::{
    error::{CommandError, CommandResult},
    output::succeed_with,
};
use crate::host::{config::Config, secret_file::create_private, state::StateFile};

const AFTER_HELP: &str = "\
To restore it, stop any server, delete state.sqlite* in the data directory, and put the copy there \
as state.sqlite. Leave revoked-keys/ there: it keeps revoked keys revoked.

Example:
  nvd-mcp backup state-monday.sqlite";

/// Copy the state file, which has all that cannot be downloaded again. A server may be running
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub struct BackupCommand {
    /// It must not exist yet
    file: PathBuf,
}

#[derive(Debug, thiserror::Error)]
enum BackupError {
    #[error("There is no {place} to back up. Check DATA_DIRECTORY.")]
    NoStateFile { place: String },
    #[error("{file} cannot be written: {cause}. Name a new file in a folder that exists.")]
    Unwritable { file: PathBuf, cause: WriteError },
}

#[derive(Debug, thiserror::Error)]
enum WriteError {
    #[error("its name is not UTF-8")]
    NameNotUtf8,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
}

impl BackupCommand {
    /// Writes the copy, which only its owner can read. A failure leaves no partial copy behind.
    pub fn run(self, config: &Config) -> CommandResult {
        let mut state = StateFile::new(config);
        let place = state.place();
        // Without a file, `read` does not run its job and gives the default, which is false.
        let exists = state.read(|_| Ok(true))?;
        if !exists {
            return Err(BackupError::NoStateFile { place }.into());
        }
        let target = self
            .create_target()
            .map_err(|cause| self.unwritable(cause))?;
        if let Err(error) = self.copy(&mut state, &target) {
            let _ = fs::remove_file(&target);
            return Err(error);
        }
        succeed_with(&format!("Copied {place} to {}.", self.file.display()))
    }

    /// Creates the empty file, and returns its path. That is absolute, or SQLite would read a name
    /// that starts with `file:` as a URI.
    fn create_target(&self) -> Result<String, WriteError> {
        let path = std::path::absolute(&self.file)?;
        let name = path.to_str().ok_or(WriteError::NameNotUtf8)?;
        create_private(&path)?;
        Ok(name.to_owned())
    }

    fn copy(&self, state: &mut StateFile, target: &str) -> Result<(), CommandError> {
        // The statement's error is passed out as a value, so that it is not blamed on the state
        // file.
        let copied = state.write(|connection| Ok(connection.execute("VACUUM INTO ?", [target])))?;
        copied.map_err(|error| self.unwritable(error.into()))?;
        Ok(())
    }

    fn unwritable(&self, cause: WriteError) -> BackupError {
        BackupError::Unwritable {
            file: self.file.clone(),
            cause,
        }
    }
}
