//! The `.meta` file that NVD publishes beside each feed.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use nvd_mcp_arguments::Moment;

use crate::text::encoding::decoding;

#[derive(Clone)]
pub struct Meta {
    pub made_at: Moment,
    /// In upper case.
    pub sha256: String,
    /// Of the JSON, which no packed form exceeds by much.
    pub size: Option<u64>,
}

impl Meta {
    pub const MAX_BYTES: u64 = 64 << 10;

    pub fn read(input: impl Read) -> Option<Self> {
        let mut text = String::new();
        decoding(input.take(Self::MAX_BYTES))
            .read_to_string(&mut text)
            .ok()?;
        let pairs = || {
            text.split(['\r', '\n'])
                .filter_map(|line| line.split_once(':'))
        };
        let value = |key: &str| {
            pairs()
                .find(|(name, _)| name.trim() == key)
                .map(|(_, value)| value.trim())
        };
        let is_hash =
            |text: &&str| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        Some(Self {
            made_at: Moment::parse(value("lastModifiedDate")?)?,
            sha256: value("sha256").filter(is_hash)?.to_ascii_uppercase(),
            size: value("size").and_then(|size| size.parse().ok()),
        })
    }

    /// One that is there must be readable, or the feed would pass unchecked.
    pub(super) fn beside(feed: &Path) -> Result<Option<(PathBuf, Self)>, String> {
        let name = feed.file_name().unwrap_or_default().to_string_lossy();
        let stem = [".json.gz", ".json.zip", ".tar.gz", ".json", ".zip"]
            .iter()
            .find_map(|ending| name.strip_suffix(ending));
        let read = |path: PathBuf| match Some(&path)
            .filter(|path| path.is_file())
            .and_then(|path| Self::read(File::open(path).ok()?))
        {
            Some(meta) => Ok((path, meta)),
            None => Err(format!(
                "its checksum in {} cannot be read. Download that again, or remove it",
                path.display()
            )),
        };
        stem.map(|stem| feed.with_file_name(format!("{stem}.meta")))
            .filter(|path| path.exists())
            .map(read)
            .transpose()
    }
}
