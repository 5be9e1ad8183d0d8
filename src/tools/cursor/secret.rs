//! The key that signs cursors, shared by the processes of one data directory.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

use crate::{
    host::{awaited::Awaited, config::Config, disk_queue::DiskQueue, secret_file},
    model::error::ToolError,
    source::Trace,
};

pub struct Secret {
    file: Option<PathBuf>,
    disk: DiskQueue,
    /// With the warning for answers, if the secret could not be kept.
    value: OnceLock<(String, Option<String>)>,
}

impl Secret {
    pub fn new(config: &Config) -> Self {
        Self {
            file: config.places.cursor_secret.clone(),
            disk: DiskQueue::new(1, config),
            value: config
                .cursor_secret
                .clone()
                .map_or_else(OnceLock::new, |secret| (secret, None).into()),
        }
    }

    pub async fn get(&self, trace: &mut Trace) -> Result<&[u8], ToolError> {
        let (secret, warning) = match self.value.get() {
            Some(value) => value,
            None => {
                let file = self.file.clone();
                let loaded = self
                    .disk
                    .run(trace.time_left(), move || load(file.as_deref()))
                    .await;
                let loaded =
                    loaded.map_err(|why| Awaited::CursorSecret.failed(why, trace.time_limit))?;
                let loaded = loaded.ok_or_else(ToolError::internal)?;
                self.value.get_or_init(|| loaded)
            }
        };
        trace.warnings.extend(warning.clone());
        Ok(secret.as_bytes())
    }
}

fn load(file: Option<&Path>) -> Option<(String, Option<String>)> {
    let warning = match file.map(secret_file::read_or_create) {
        Some(Ok(secret)) => return Some((secret, None)),
        Some(Err(error)) => Some(format!(
            "The cursor secret cannot be saved ({error}), so cursors last only as long as this process. Check \
             DATA_DIRECTORY, or set CURSOR_SECRET."
        )),
        None => None,
    };
    Some((secret_file::random().ok()?, warning))
}
