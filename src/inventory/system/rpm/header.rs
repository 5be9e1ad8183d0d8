//! Reads the header of one rpm package: a list of tags, and then their values. All numbers are
//! big-endian.

use super::{bytes_at, with_epoch};
use crate::{
    inventory::{
        Component,
        system::ownership::{FileKey, OwnedFiles},
    },
    model::ecosystem::PackageFormat,
};

const NAME: usize = 1000;
const VERSION: usize = 1001;
const RELEASE: usize = 1002;
const EPOCH: usize = 1003;
const VENDOR: usize = 1011;
const SOURCE_RPM: usize = 1044;
const FOLDER_OF_EACH_FILE: usize = 1116;
const FILE_NAMES: usize = 1117;
const FOLDERS: usize = 1118;
const MODULE_LABEL: usize = 5096;

/// A tag has its number, its type, the offset of its values, and their count.
const TAG_BYTES: usize = 16;
const MAX_PATH_BYTES: usize = 4096;

pub(super) struct Header<'a> {
    tags: &'a [u8],
    values: &'a [u8],
}

fn number_at(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_be_bytes(bytes_at(bytes, offset)?) as usize)
}

impl<'a> Header<'a> {
    pub fn parse(blob: &'a [u8]) -> Option<Self> {
        let tag_bytes = number_at(blob, 0)?.checked_mul(TAG_BYTES)?;
        let value_bytes = number_at(blob, 4)?;
        let (tags, rest) = blob[8..].split_at_checked(tag_bytes)?;
        let values = rest.get(..value_bytes)?;
        Some(Self { tags, values })
    }

    /// Returns the bytes from a tag's first value on, and the count of its values.
    fn values_of(&self, wanted: usize) -> Option<(&'a [u8], usize)> {
        let mut tags = self.tags.chunks_exact(TAG_BYTES);
        let tag = tags.find(|tag| number_at(tag, 0) == Some(wanted))?;
        Some((self.values.get(number_at(tag, 8)?..)?, number_at(tag, 12)?))
    }

    fn texts(&self, tag: usize) -> impl Iterator<Item = &'a str> {
        let (bytes, count) = self.values_of(tag).unwrap_or_default();
        let texts = bytes.split(|byte| *byte == 0).take(count);
        texts.map(|text| str::from_utf8(text).unwrap_or_default())
    }

    fn text(&self, tag: usize) -> Option<&'a str> {
        self.texts(tag).next().filter(|text| !text.is_empty())
    }

    fn numbers(&self, tag: usize) -> impl Iterator<Item = usize> {
        let (bytes, count) = self.values_of(tag).unwrap_or_default();
        (0..count).map_while(move |index| number_at(bytes, index * 4))
    }

    /// Returns the package and its files, or `None` if its name or version is missing.
    pub fn package(&self) -> Option<(Component, OwnedFiles)> {
        let name = self.text(NAME)?;
        let version = format!("{}-{}", self.text(VERSION)?, self.text(RELEASE)?);
        let epoch = self.numbers(EPOCH).next().unwrap_or_default();
        let version = with_epoch(epoch as u32, &version);
        let mut component = Component::installed(PackageFormat::Rpm, name, Some(&version))
            .built_from(self.text(SOURCE_RPM).unwrap_or(name))
            .with_system_package(|package| {
                package.vendor = self.text(VENDOR).map(str::to_lowercase)
            });
        if let Some(label) = self.text(MODULE_LABEL) {
            component = component.in_module(label);
        }

        let folders: Vec<&str> = self.texts(FOLDERS).collect();
        let files = self
            .texts(FILE_NAMES)
            .zip(self.numbers(FOLDER_OF_EACH_FILE));
        let files = files.filter_map(|(file, folder)| {
            let folder = folders
                .get(folder)
                .filter(|folder| folder.len() <= MAX_PATH_BYTES)?;
            Some(FileKey::of_owned(&format!("{folder}{file}")))
        });
        let owned = OwnedFiles {
            package: name.to_owned(),
            files: files.collect(),
        };
        Some((component, owned))
    }
}
