//! How much one file may unpack to. The limits are far above NVD's largest feed, which is 4 GB of JSON and packs to a
//! fifth of that, and OSV's largest archive, which has some hundred thousand members.

use std::{
    cell::Cell,
    io::{self, Read},
    rc::Rc,
};

const MAX_UNPACKED_BYTES: u64 = 32 << 30;
const MAX_RATIO: u64 = 100;
/// A small file may pack better than that, and is soon read anyway.
const FREE_BYTES: u64 = 8 << 20;
const MAX_MEMBERS: u64 = 5_000_000;
/// Of what stands between two members of a tar archive, such as long names, which its reader holds in memory.
const MAX_TAR_HEADER_BYTES: u64 = 1 << 20;

const TOO_LARGE: &str = "it unpacks to more than 32 GiB, or to more than 100 times its size, as no real data does. \
    Check where it came from, or unpack it first";
const TOO_MANY: &str =
    "it has more than 5,000,000 members, as no real archive does. Check where it came from";
const HEADER_TOO_LARGE: &str =
    "one of its tar headers is larger than 1 MiB. Check where it came from";

/// What a file has used up. All its layers share it, so that packing twice gains nothing.
#[derive(Default)]
pub struct Budget {
    packed: Cell<u64>,
    unpacked: Cell<u64>,
    members: Cell<u64>,
    /// Kept here, because each reader in between would word the error in its own way.
    refusal: Cell<Option<&'static str>>,
}

fn is_too_large(unpacked: u64, packed: u64) -> bool {
    unpacked > MAX_UNPACKED_BYTES.min(packed.saturating_mul(MAX_RATIO).saturating_add(FREE_BYTES))
}

impl Budget {
    pub fn refusal(&self) -> Option<&'static str> {
        self.refusal.get()
    }

    fn refuse_if(&self, is_over: bool, refusal: &'static str) -> io::Result<()> {
        if is_over {
            self.refusal.set(Some(refusal));
            return Err(io::Error::other(refusal));
        }
        Ok(())
    }

    /// Counts the bytes of the file itself.
    pub fn packed<R: Read>(self: &Rc<Self>, input: R) -> impl Read + use<R> {
        let budget = self.clone();
        Counted(input, move |count| {
            budget.packed.set(budget.packed.get() + count);
            Ok(())
        })
    }

    /// Counts what a decompressor gives.
    pub fn unpacked<R: Read>(self: &Rc<Self>, input: R) -> impl Read + use<R> {
        let budget = self.clone();
        Counted(input, move |count| {
            budget.unpacked.set(budget.unpacked.get() + count);
            budget.refuse_if(
                is_too_large(budget.unpacked.get(), budget.packed.get()),
                TOO_LARGE,
            )
        })
    }

    /// Counts what is read while `header_bytes` is set, which the caller does between the members of a tar archive.
    pub fn tar<'a, R: Read>(
        &'a self,
        input: R,
        header_bytes: &'a Cell<Option<u64>>,
    ) -> impl Read + use<'a, R> {
        Counted(input, move |count| {
            header_bytes.set(header_bytes.get().map(|earlier| earlier + count));
            self.refuse_if(
                header_bytes.get() > Some(MAX_TAR_HEADER_BYTES),
                HEADER_TOO_LARGE,
            )
        })
    }

    /// Refuses a member of a zip by the sizes that it states, before any of it is unpacked.
    pub fn admit_sizes(&self, unpacked: u64, packed: u64) -> io::Result<()> {
        self.refuse_if(is_too_large(unpacked, packed), TOO_LARGE)
    }

    pub fn count_members(&self, count: u64) -> io::Result<()> {
        self.members.set(self.members.get() + count);
        self.refuse_if(self.members.get() > MAX_MEMBERS, TOO_MANY)
    }
}

/// Tells a function how many bytes each read gave. That function may fail the read.
struct Counted<R, F>(R, F);

impl<R: Read, F: FnMut(u64) -> io::Result<()>> Read for Counted<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1(count as u64).map(|()| count)
    }
}
