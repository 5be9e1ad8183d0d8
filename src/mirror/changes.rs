//! The tally of what a load did to the mirror.

use std::{fmt, ops::AddAssign};

/// How many records a load added, replaced, removed or passed over.
#[derive(Default, Clone, Copy)]
pub struct Changes {
    pub added: u64,
    pub replaced: u64,
    pub removed: u64,
    /// The records of which the mirror already had the same copy, or a newer one.
    pub kept: u64,
    /// The records that were not stored because they have no valid id.
    pub left_out: u64,
}

impl Changes {
    /// Returns whether any record was added, replaced or removed.
    pub fn has_altered_records(&self) -> bool {
        self.added + self.replaced + self.removed > 0
    }
}

impl AddAssign for Changes {
    fn add_assign(&mut self, more: Self) {
        self.added += more.added;
        self.replaced += more.replaced;
        self.removed += more.removed;
        self.kept += more.kept;
        self.left_out += more.left_out;
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} new, {} updated, {} unchanged",
            self.added, self.replaced, self.kept
        )?;
        if self.removed > 0 {
            write!(f, ", {} removed", self.removed)?;
        }
        if self.left_out > 0 {
            write!(f, ", {} left out for having no valid id", self.left_out)?;
        }
        Ok(())
    }
}
