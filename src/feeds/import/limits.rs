//! Limits how much one file may unpack to.
//!
//! The limits are far above NVD's largest feed, which is 4 GB of JSON and packs to a fifth of that,
//! and OSV's largest archive, which has some hundred thousand members.

use std::{
    cell::Cell,
    io::{self, Read},
    rc::Rc,
};

use super::error::ExceededLimit;

const MAX_UNPACKED_BYTES: u64 = 32 << 30;
const MAX_RATIO: u64 = 100;
/// This much is allowed beyond the ratio. A small file may pack better, and is soon read anyway.
const FREE_BYTES: u64 = 8 << 20;
const MAX_MEMBERS: u64 = 5_000_000;
/// The tar reader holds in memory what stands between two members, such as long names.
const MAX_TAR_HEADER_BYTES: u64 = 1 << 20;

/// What a file has used up. All its layers share one budget, so that packing twice gains nothing.
#[derive(Default)]
pub struct Budget {
    packed_bytes: Cell<u64>,
    unpacked_bytes: Cell<u64>,
    members: Cell<u64>,
    /// The error is also kept here, because each reader that passes it on words it in its own way.
    exceeded: Cell<Option<ExceededLimit>>,
}

fn is_too_large(unpacked_bytes: u64, packed_bytes: u64) -> bool {
    let allowed_by_ratio = packed_bytes
        .saturating_mul(MAX_RATIO)
        .saturating_add(FREE_BYTES);
    unpacked_bytes > allowed_by_ratio.min(MAX_UNPACKED_BYTES)
}

impl Budget {
    /// Returns the limit that the file has gone over, if any.
    pub fn exceeded(&self) -> Option<ExceededLimit> {
        self.exceeded.get()
    }

    fn fail_if(&self, is_over: bool, limit: ExceededLimit) -> io::Result<()> {
        if is_over {
            self.exceeded.set(Some(limit));
            return Err(io::Error::other(limit));
        }
        Ok(())
    }

    /// Wraps the file itself, whose size decides how much may be unpacked.
    pub fn count_packed<R: Read>(self: &Rc<Self>, input: R) -> impl Read + use<R> {
        let budget = self.clone();
        let on_read = move |bytes| {
            budget.add_packed(bytes);
            Ok(())
        };
        CountingReader { input, on_read }
    }

    /// Counts a file that is not read as a stream, and whose size is known.
    pub fn add_packed(&self, bytes: u64) {
        self.packed_bytes.set(self.packed_bytes.get() + bytes);
    }

    /// Wraps a decompressor, so that reading fails once it has given too much.
    pub fn count_unpacked<R: Read>(self: &Rc<Self>, input: R) -> impl Read + use<R> {
        let budget = self.clone();
        let on_read = move |bytes| {
            budget
                .unpacked_bytes
                .set(budget.unpacked_bytes.get() + bytes);
            budget.check_sizes(budget.unpacked_bytes.get(), budget.packed_bytes.get())
        };
        CountingReader { input, on_read }
    }

    /// Wraps a tar archive, so that reading fails in a header that is too large. The caller sets
    /// `header_bytes` to `Some(0)` before each header, and to `None` while it reads a member.
    pub fn count_tar_headers<'a, R: Read>(
        &'a self,
        input: R,
        header_bytes: &'a Cell<Option<u64>>,
    ) -> impl Read + use<'a, R> {
        let on_read = move |bytes| {
            let Some(earlier_bytes) = header_bytes.get() else {
                return Ok(());
            };
            let total: u64 = earlier_bytes + bytes;
            header_bytes.set(Some(total));
            self.fail_if(total > MAX_TAR_HEADER_BYTES, ExceededLimit::TarHeaderSize)
        };
        CountingReader { input, on_read }
    }

    /// Fails if so few packed bytes may not unpack to so many. A zip states both sizes, so a member
    /// can be refused before any of it is unpacked.
    pub fn check_sizes(&self, unpacked_bytes: u64, packed_bytes: u64) -> io::Result<()> {
        self.fail_if(
            is_too_large(unpacked_bytes, packed_bytes),
            ExceededLimit::UnpackedSize,
        )
    }

    /// Adds to the number of archive members, and fails once there are too many.
    pub fn count_members(&self, count: u64) -> io::Result<()> {
        self.members.set(self.members.get() + count);
        self.fail_if(self.members.get() > MAX_MEMBERS, ExceededLimit::Members)
    }
}

/// Tells `on_read` how many bytes each read gave. That function may fail the read.
struct CountingReader<R, F> {
    input: R,
    on_read: F,
}

impl<R: Read, F: FnMut(u64) -> io::Result<()>> Read for CountingReader<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        (self.on_read)(count as u64)?;
        Ok(count)
    }
}
