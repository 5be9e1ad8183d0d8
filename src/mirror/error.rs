//! The ways in which a load into the mirror can fail.

use crate::host::store::StoreError;

/// Why a load did not happen. Nothing of the load was kept.
///
/// Its text completes the sentence "it was not loaded:".
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The file or download was refused, for the reason that its reader gives.
    #[error("{0}")]
    Refused(String),
    /// The mirror's own file is damaged, or could not be read or written.
    #[error("{}", cause_and_remedy(.0))]
    Store(StoreError),
    /// The process is ending, or another part of the load has failed.
    #[error("it was interrupted")]
    Interrupted,
}

impl<E: Into<StoreError>> From<E> for LoadError {
    fn from(error: E) -> Self {
        Self::Store(error.into())
    }
}

fn cause_and_remedy(error: &StoreError) -> String {
    if error.is_corruption() {
        format!("the mirror is damaged ({error}). Repair it with `nvd-mcp sync --full`")
    } else {
        format!("the disk failed ({error}). Check its free space, and DATA_DIRECTORY")
    }
}
