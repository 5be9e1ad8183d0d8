//! Reads the `.meta` file that NVD publishes beside each feed.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use nvd_mcp_arguments::Moment;

use crate::{feeds::import::ImportError, text::encoding::decoding};

/// The endings of feed files, each before any shorter one that it ends with.
const FEED_ENDINGS: [&str; 5] = [".json.gz", ".json.zip", ".tar.gz", ".json", ".zip"];

/// What NVD says about one edition of a feed.
pub struct Meta {
    pub made_at: Moment,
    /// The checksum of the unpacked JSON, in upper-case hex.
    pub sha256: String,
    /// The size of the unpacked JSON in bytes, which no packed form exceeds by much.
    pub size: Option<u64>,
}

impl Meta {
    pub const MAX_BYTES: u64 = 64 << 10;

    /// Parses the `key:value` lines of a `.meta` file. Returns `None` if they lack a valid date or
    /// checksum.
    pub fn read(input: impl Read) -> Option<Self> {
        let mut text = String::new();
        decoding(input.take(Self::MAX_BYTES))
            .read_to_string(&mut text)
            .ok()?;
        let sha256 = value_of(&text, "sha256")?;
        if sha256.len() != 64 || !sha256.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        Some(Self {
            made_at: Moment::parse(value_of(&text, "lastModifiedDate")?)?,
            sha256: sha256.to_ascii_uppercase(),
            size: value_of(&text, "size").and_then(|size| size.parse().ok()),
        })
    }
}

fn value_of<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.split(['\r', '\n'])
        .filter_map(|line| line.split_once(':'))
        .find(|(name, _)| name.trim() == key)
        .map(|(_, value)| value.trim())
}

/// A `.meta` file on disk.
pub struct MetaFile {
    pub path: PathBuf,
    pub meta: Meta,
}

impl MetaFile {
    /// Reads the `.meta` file beside a feed, if there is one. It is an error if that file cannot be
    /// read, because the feed would otherwise pass unchecked.
    pub fn beside(feed: &Path) -> Result<Option<Self>, ImportError> {
        let name = feed.file_name().unwrap_or_default().to_string_lossy();
        let Some(stem) = FEED_ENDINGS
            .iter()
            .find_map(|ending| name.strip_suffix(ending))
        else {
            return Ok(None);
        };
        let path = feed.with_file_name(format!("{stem}.meta"));
        if !path.exists() {
            return Ok(None);
        }
        // Opening a pipe would wait for a writer.
        if path.is_file()
            && let Ok(file) = File::open(&path)
            && let Some(meta) = Meta::read(file)
        {
            return Ok(Some(Self { path, meta }));
        }
        Err(ImportError::UnreadableChecksum(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DATE_LINE: &str = "lastModifiedDate:2024-03-01T03:00:01-05:00";

    #[test]
    fn a_meta_file_gives_its_date_size_and_checksum_in_upper_case() {
        let text = format!(
            "{DATE_LINE}\r\nzipSize:7\r\nsize:42\r\nsha256:{}\r\n",
            "ab".repeat(32)
        );
        let meta = Meta::read(text.as_bytes()).unwrap();
        assert_eq!(Some(meta.made_at), Moment::parse("2024-03-01T08:00:01Z"));
        assert_eq!(meta.size, Some(42));
        assert_eq!(meta.sha256, "AB".repeat(32));
    }

    #[test]
    fn a_text_without_a_date_or_a_full_checksum_is_no_meta_file() {
        for text in [
            format!("sha256:{}", "A".repeat(64)),
            format!("{DATE_LINE}\nsha256:{}", "A".repeat(63)),
            format!("{DATE_LINE}\nsha256:{}", "G".repeat(64)),
            "<html>Please log in</html>".to_owned(),
        ] {
            assert!(Meta::read(text.as_bytes()).is_none(), "{text}");
        }
    }
}
