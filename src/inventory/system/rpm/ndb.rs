//! Reads `Packages.db`, the format that SUSE's rpm uses: a table of slots, and then the blobs that they
//! point to. All numbers are little-endian.

use super::bytes_at;

const PAGE_BYTES: usize = 4096;
/// The size of a slot, of a blob's own header, and of the blocks in which offsets are counted.
const BLOCK_BYTES: usize = 16;
/// The file's header takes the place of the first two slots.
const HEADER_SLOTS: usize = 2;

fn number_at(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_le_bytes(bytes_at(bytes, offset)?) as usize)
}

/// Returns the header of each package, or `None` if the file is damaged.
pub(super) fn headers(file: &[u8]) -> Option<Vec<&[u8]>> {
    file.strip_prefix(b"RpmP")?;
    let slots = file.get(..number_at(file, 12)?.checked_mul(PAGE_BYTES)?)?;
    let mut headers = Vec::new();
    let mut unclaimed_bytes = file.len();
    for slot in slots.chunks_exact(BLOCK_BYTES).skip(HEADER_SLOTS) {
        slot.strip_prefix(b"Slot")?;
        let package_number = number_at(slot, 4)?;
        if package_number == 0 {
            continue;
        }
        let blob = file.get(number_at(slot, 8)?.checked_mul(BLOCK_BYTES)?..)?;
        if !blob.starts_with(b"BlbS") || number_at(blob, 4)? != package_number {
            return None;
        }
        let header = blob.get(BLOCK_BYTES..)?.get(..number_at(blob, 12)?)?;
        // Slots that share one blob would make a small file take any time.
        unclaimed_bytes = unclaimed_bytes.checked_sub(header.len())?;
        headers.push(header);
    }
    Some(headers)
}
