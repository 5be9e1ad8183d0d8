//! Reads the values of a Berkeley DB hash file, in the byte order of the machine that wrote it.

use super::bytes_at;

const HASH_MAGIC: u32 = 0x06_1561;
// The offsets in the first page.
const MAGIC_AT: usize = 12;
const PAGE_SIZE_AT: usize = 20;
const LAST_PAGE_AT: usize = 32;
// The offsets in every other page.
const NEXT_PAGE_AT: usize = 16;
const ITEM_COUNT_AT: usize = 20;
const OVERFLOW_LENGTH_AT: usize = 22;
const PAGE_TYPE_AT: usize = 25;
const PAGE_HEADER_BYTES: usize = 26;

const HASH_PAGE_TYPES: [u8; 2] = [2, 13];
const OVERFLOW_PAGE_TYPE: u8 = 7;
// The first byte of an item.
const INLINE_ITEM: u8 = 1;
const OVERFLOW_ITEM: u8 = 3;

pub(super) struct HashFile<'a> {
    bytes: &'a [u8],
    is_big_endian: bool,
    page_size: usize,
}

/// Where one value lies.
pub(super) enum Value<'a> {
    Inline(&'a [u8]),
    Overflow { first_page: usize, length: usize },
}

impl<'a> HashFile<'a> {
    /// Returns `None` unless this is a hash file with all its pages.
    pub fn open(bytes: &'a [u8]) -> Option<Self> {
        let magic = bytes_at(bytes, MAGIC_AT)?;
        let mut file = Self {
            bytes,
            is_big_endian: magic == HASH_MAGIC.to_be_bytes(),
            page_size: 0,
        };
        file.page_size = file.long(bytes, PAGE_SIZE_AT)?;
        let page_count = file.long(bytes, LAST_PAGE_AT)? + 1;
        file.bytes = bytes.get(..file.page_size.checked_mul(page_count)?)?;
        let is_sound = file.long(bytes, MAGIC_AT)? == HASH_MAGIC as usize && file.page_size >= 512;
        is_sound.then_some(file)
    }

    fn long(&self, bytes: &[u8], offset: usize) -> Option<usize> {
        let number = u32::from_le_bytes(bytes_at(bytes, offset)?);
        Some(if self.is_big_endian {
            number.swap_bytes()
        } else {
            number
        } as usize)
    }

    fn short(&self, bytes: &[u8], offset: usize) -> Option<usize> {
        let number = u16::from_le_bytes(bytes_at(bytes, offset)?);
        Some(usize::from(if self.is_big_endian {
            number.swap_bytes()
        } else {
            number
        }))
    }

    /// Lists the values of all keys but zero, under which rpm counts its packages.
    pub fn values(&self) -> Option<Vec<Value<'a>>> {
        let mut values = Vec::new();
        let mut unclaimed_bytes = self.bytes.len();
        let pages = self.bytes.chunks_exact(self.page_size).skip(1);
        for page in pages.filter(|page| HASH_PAGE_TYPES.contains(&page[PAGE_TYPE_AT])) {
            // Keys and values take turns, and fill the page from its end.
            let offset = |index: usize| self.short(page, PAGE_HEADER_BYTES + 2 * index);
            for index in (0..self.short(page, ITEM_COUNT_AT)?).step_by(2) {
                let key_at = offset(index)?;
                if self.long(page, key_at + 1)? == 0 {
                    continue;
                }
                let item = page.get(offset(index + 1)?..key_at)?;
                let value = match *item.first()? {
                    INLINE_ITEM => Value::Inline(&item[1..]),
                    OVERFLOW_ITEM => Value::Overflow {
                        first_page: self.long(item, 4)?,
                        length: self.long(item, 8)?,
                    },
                    _ => return None,
                };
                // Values that share their pages would make a small file take any time.
                unclaimed_bytes = unclaimed_bytes.checked_sub(match value {
                    Value::Inline(bytes) => bytes.len(),
                    Value::Overflow { length, .. } => length,
                })?;
                values.push(value);
            }
        }
        Some(values)
    }

    pub fn content_of(&self, value: &Value) -> Option<Vec<u8>> {
        let (mut number, length) = match *value {
            Value::Inline(bytes) => return Some(bytes.to_vec()),
            Value::Overflow { first_page, length } => (first_page, length),
        };
        let mut content = Vec::with_capacity(length);
        while content.len() < length {
            let page = self.bytes.chunks_exact(self.page_size).nth(number)?;
            let part = page[PAGE_HEADER_BYTES..].get(..self.short(page, OVERFLOW_LENGTH_AT)?)?;
            if page[PAGE_TYPE_AT] != OVERFLOW_PAGE_TYPE || part.is_empty() {
                return None;
            }
            content.extend_from_slice(part);
            number = self.long(page, NEXT_PAGE_AT)?;
        }
        Some(content)
    }
}
