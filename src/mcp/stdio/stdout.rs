//! Writes to stdout, and tells beforehand whether that could block.

use std::io::{self, Write};

/// Writes and flushes all the bytes. This blocks for as long as the client does not read.
pub fn write(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes)?;
    stdout.flush()
}

/// Returns whether writing this many bytes now is certain not to block.
///
/// On Linux, a pipe that is writable has room for a page.
#[cfg(target_os = "linux")]
pub fn can_write_without_blocking(length: usize) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    if length > libc::PIPE_BUF {
        return false;
    }
    let stdout = io::stdout();
    let mut polled = [PollFd::new(&stdout, PollFlags::OUT)];
    let no_wait = Timespec::default();
    poll(&mut polled, Some(&no_wait)) == Ok(1)
}

/// Returns false, because only Linux promises how much room a writable pipe has.
#[cfg(not(target_os = "linux"))]
pub fn can_write_without_blocking(_length: usize) -> bool {
    false
}
