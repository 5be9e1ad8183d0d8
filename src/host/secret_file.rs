//! Random secrets in files that only their owner can read. All of it blocks.

use std::{
    fs,
    io::{self, Write},
    path::Path,
    time::Duration,
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};

use crate::host::locks::locked_file;

const RANDOM_BYTES: usize = 32;
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

pub fn random() -> io::Result<String> {
    let mut bytes = [0; RANDOM_BYTES];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(BASE64.encode(bytes))
}

/// Processes that race to create it all get the same secret.
pub fn read_or_create(file: &Path) -> io::Result<String> {
    let read = || {
        fs::read_to_string(file)
            .ok()
            .map(|text| text.trim().to_owned())
            .filter(|secret| secret.len() >= RANDOM_BYTES)
    };
    if let Some(secret) = read() {
        return Ok(secret);
    }
    let _lock = locked_file(&file.with_extension("nvd-mcp-lock"), LOCK_PATIENCE)?;
    if let Some(secret) = read() {
        return Ok(secret);
    }
    // A temporary file is readable by its owner alone from the start.
    let (secret, mut draft) = (
        random()?,
        tempfile::NamedTempFile::new_in(file.parent().unwrap_or(Path::new(".")))?,
    );
    draft.write_all(secret.as_bytes())?;
    draft.persist(file)?;
    Ok(secret)
}

/// Fails if there is one already.
pub fn create_private(file: &Path) -> io::Result<fs::File> {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(file)
}
