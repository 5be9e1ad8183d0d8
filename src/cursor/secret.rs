//! The key that signs cursors, shared by the processes of one data directory.

use std::path::{Path, PathBuf};

use tokio::{sync::OnceCell, task::spawn_blocking};

use crate::{config::Config, error::ToolError, secret_file};

pub struct Secret {
    file: Option<PathBuf>,
    /// With the warning for answers, if the secret could not be kept.
    value: OnceCell<(String, Option<String>)>,
}

impl Secret {
    pub fn new(config: &Config) -> Self {
        Self {
            file: config.places.cursor_secret.clone(),
            value: OnceCell::new_with(config.cursor_secret.clone().map(|secret| (secret, None))),
        }
    }

    pub async fn get(&self, warnings: &mut Vec<String>) -> Result<&[u8], ToolError> {
        let load = || async {
            let file = self.file.clone();
            spawn_blocking(move || load(file.as_deref())).await.ok().flatten().ok_or_else(ToolError::internal)
        };
        let (secret, warning) = self.value.get_or_try_init(load).await?;
        warnings.extend(warning.clone());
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
