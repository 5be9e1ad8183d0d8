//! Finds the list of dependencies that Go, or `cargo auditable`, has built into a program.
//!
//! A program's table of sections is at its end, which a stream reaches last. So the lists are found
//! by how they start, which is also the same in ELF, PE and Mach-O files.

mod cargo;
mod go;

use std::io::{BufRead, Read};

use memchr::memmem;

use super::InstalledFile;
use crate::inventory::{InstalledDoubt, Item, error::ReadError};

/// The first bytes of ELF, PE and Mach-O files.
const MAGIC_NUMBERS: [&[u8]; 4] = [b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe"];
/// The longest real lists, of a thousand modules, have a quarter of this.
const MAX_LIST_BYTES: usize = 512 << 10;
/// Go's mark is aligned to 16 bytes, and this keeps it so within a window.
const STEP_BYTES: usize = 2 << 20;
/// UPX leaves its name this near the start of a program that it has packed.
const UPX_HEADER_BYTES: usize = 1024;

/// Returns whether a file that starts with these bytes is a program or a shared library.
pub fn is_program(start: &[u8]) -> bool {
    MAGIC_NUMBERS.iter().any(|magic| start.starts_with(magic))
}

/// Returns whether a file of this name is worth opening to see whether it is a program.
pub fn may_be_program(name: &str) -> bool {
    let Some((_, ending)) = name.rsplit_once('.') else {
        return true;
    };
    // Releases have names such as `tool-1.2.3` and `tool.linux-amd64`.
    matches!(ending, "exe" | "so" | "bin" | "node")
        || ending.starts_with(|c: char| c.is_ascii_digit())
        || ending.contains(['-', '_'])
}

/// Returns the dependencies that are built into the file, if it is a program that lists any.
pub(super) fn read(
    file: &InstalledFile,
    content: &mut dyn BufRead,
) -> Result<Vec<Item>, ReadError> {
    if !is_program(content.fill_buf()?) {
        return Ok(Vec::new());
    }
    let mut build_info = go::BuildInfo::default();
    let mut audit_data = cargo::AuditData::default();
    let mut window = Vec::new();
    let mut is_first = true;
    loop {
        let lacking = STEP_BYTES + MAX_LIST_BYTES - window.len();
        let is_last = content.take(lacking as u64).read_to_end(&mut window)? < lacking;
        let header = &window[..window.len().min(UPX_HEADER_BYTES)];
        if is_first && memmem::find(header, b"UPX!").is_some() {
            return Ok(vec![file.gap(InstalledDoubt::NotRead)]);
        }
        // A list that starts in the rest is whole in the next window.
        let searched = if is_last { window.len() } else { STEP_BYTES };
        build_info.search(&window, searched);
        audit_data.search(&window, searched)?;
        if is_last {
            let mut items = build_info.into_items(file);
            items.extend(audit_data.into_items());
            return Ok(items);
        }
        window.drain(..STEP_BYTES);
        is_first = false;
    }
}
