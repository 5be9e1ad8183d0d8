//! The key that signs cursors, shared by the processes of one data directory.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use tokio::{sync::OnceCell, task::spawn_blocking};

use crate::{config::Config, error::ToolError, sync::locked_file};

const RANDOM_BYTES: usize = 32;
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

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
    let mut random = [0; RANDOM_BYTES];
    getrandom::fill(&mut random).ok()?;
    let new = BASE64.encode(random);
    Some(match file.map(|file| read_or_keep(file, &new)) {
        Some(Ok(secret)) => (secret, None),
        Some(Err(error)) => (
            new,
            Some(format!(
                "The cursor secret cannot be saved ({error}), so cursors last only as long as this process. Check DATA_DIRECTORY, or set CURSOR_SECRET."
            )),
        ),
        None => (new, None),
    })
}

fn read_or_keep(file: &Path, new: &str) -> io::Result<String> {
    let read = || {
        fs::read_to_string(file).ok().map(|text| text.trim().to_owned()).filter(|secret| secret.len() >= RANDOM_BYTES)
    };
    if let Some(secret) = read() {
        return Ok(secret);
    }
    let _lock = locked_file(&file.with_extension("lock"), LOCK_PATIENCE)?;
    if let Some(secret) = read() {
        return Ok(secret);
    }
    // A temporary file is readable by its owner alone from the start.
    let mut draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(Path::new(".")))?;
    draft.write_all(new.as_bytes())?;
    draft.persist(file)?;
    Ok(new.to_owned())
}
