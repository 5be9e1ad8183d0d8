//! The key that signs cursors, which the processes of one data directory share.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

use crate::{
    host::{awaited::Awaited, config::Config, disk_queue::DiskQueue, secret_file},
    model::error::ToolError,
    source::Trace,
};

/// The signing key. It comes from `CURSOR_SECRET`, or else from a file on first use.
pub struct CursorSecret {
    file: Option<PathBuf>,
    disk: DiskQueue,
    loaded: OnceLock<LoadedSecret>,
}

struct LoadedSecret {
    key: String,
    /// The warning for each answer that uses the key, if the key could not be saved.
    warning: Option<String>,
}

impl CursorSecret {
    /// Prepares the secret without touching the disk.
    pub fn new(config: &Config) -> Self {
        let loaded = match config.cursor_secret.clone() {
            Some(key) => OnceLock::from(LoadedSecret { key, warning: None }),
            None => OnceLock::new(),
        };
        Self {
            file: config.paths.cursor_secret.clone(),
            disk: DiskQueue::new(1, config),
            loaded,
        }
    }

    /// Returns the key, and adds any warning about it to `trace`. Fails if the disk does not
    /// answer within the call's time.
    pub async fn get(&self, trace: &mut Trace) -> Result<&[u8], ToolError> {
        let secret = match self.loaded.get() {
            Some(secret) => secret,
            None => {
                let file = self.file.clone();
                let secret = self
                    .disk
                    .run(trace.time_left(), move || load(file.as_deref()))
                    .await
                    .map_err(|cause| Awaited::CursorSecret.failed(cause, trace.time_limit))?
                    .ok_or_else(ToolError::internal)?;
                self.loaded.get_or_init(|| secret)
            }
        };
        if let Some(warning) = &secret.warning {
            trace.warnings.push(warning.clone());
        }
        Ok(secret.key.as_bytes())
    }
}

/// Reads or creates the key's `file`. Without a usable file, it makes a key for this process
/// alone. Returns `None` if the system gives no random bytes.
fn load(file: Option<&Path>) -> Option<LoadedSecret> {
    let warning = match file.map(secret_file::read_or_create) {
        Some(Ok(key)) => return Some(LoadedSecret { key, warning: None }),
        Some(Err(error)) => Some(format!(
            "The cursor secret cannot be saved ({error}), so cursors last only as long as this \
             process. Check DATA_DIRECTORY, or set CURSOR_SECRET."
        )),
        None => None,
    };
    let key = secret_file::random().ok()?;
    Some(LoadedSecret { key, warning })
}
