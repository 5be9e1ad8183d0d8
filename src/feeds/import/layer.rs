//! The layers of packing around a text, and how each kind is recognised.

use crate::{feeds::providers::nvd::feed_named, mirror::Feed};

/// A way in which files are packed.
#[derive(Debug, PartialEq)]
pub enum Packing {
    Gzip,
    Zip,
    Tar,
}

impl Packing {
    /// Recognises a packing by its magic bytes. Returns `None` for anything else.
    pub fn of(head: &[u8]) -> Option<Self> {
        if head.starts_with(b"\x1f\x8b") {
            Some(Self::Gzip)
        } else if head.starts_with(b"PK\x03\x04") {
            Some(Self::Zip)
        } else if head
            .get(257..)
            .is_some_and(|rest| rest.starts_with(b"ustar"))
        {
            Some(Self::Tar)
        } else {
            None
        }
    }
}

/// Where in a file some bytes are: the file itself, or something that is packed inside it.
#[derive(Clone, Copy)]
pub struct Layer<'a> {
    pub name: &'a str,
    /// The feed that this layer is named for, or else the nearest layer around it.
    pub feed: Option<Feed>,
    pub is_in_archive: bool,
    pub depth: usize,
}

impl<'a> Layer<'a> {
    /// Returns the layer that is the file of this name.
    pub fn outermost(name: &'a str) -> Self {
        Self {
            name,
            feed: feed_named(name),
            is_in_archive: false,
            depth: 0,
        }
    }

    /// Returns the layer that is packed inside this one under the name `path`.
    pub fn inner(self, path: &'a str) -> Self {
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
        Self {
            name,
            feed: feed_named(name).or(self.feed),
            is_in_archive: self.is_in_archive,
            depth: self.depth + 1,
        }
    }

    /// Returns the layer of this archive's member at `path`.
    pub fn member(self, path: &'a str) -> Self {
        Self {
            is_in_archive: true,
            ..self.inner(path)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_is_recognised_by_its_magic_bytes() {
        let tar_header = [&[0; 257][..], b"ustar\0"].concat();
        assert_eq!(Packing::of(&tar_header), Some(Packing::Tar));
        assert_eq!(Packing::of(b"\x1f\x8b\x08"), Some(Packing::Gzip));
        assert_eq!(Packing::of(b"PK\x03\x04\x14"), Some(Packing::Zip));
        assert_eq!(Packing::of(b"ustar"), None);
        assert_eq!(Packing::of(b""), None);
    }
}
