//! The `.meta` file that NVD publishes beside each feed.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use nvd_mcp_arguments::Moment;

use crate::encoding::decoding;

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
        decoding(input.take(Self::MAX_BYTES)).read_to_string(&mut text).ok()?;
        let pairs = || text.split(['\r', '\n']).filter_map(|line| line.split_once(':'));
        let value = |key: &str| pairs().find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim());
        let is_hash = |text: &&str| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        Some(Self {
            made_at: Moment::parse(value("lastModifiedDate")?)?,
            sha256: value("sha256").filter(is_hash)?.to_ascii_uppercase(),
            size: value("size").and_then(|size| size.parse().ok()),
        })
    }

    pub(super) fn beside(feed: &Path) -> Option<(PathBuf, Self)> {
        let name = feed.file_name()?.to_str()?;
        let endings = [".json.gz", ".json.zip", ".tar.gz", ".json", ".zip"];
        let path =
            feed.with_file_name(format!("{}.meta", endings.iter().find_map(|ending| name.strip_suffix(ending))?));
        Self::read(File::open(&path).ok()?).map(|meta| (path, meta))
    }
}
