//! Takes locks, within the process and between processes.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// Locks a mutex and ignores poisoning, because a panic in one call must not fail all later ones.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Opens or creates a file, and locks it until it is dropped or the process dies. This blocks, and
/// fails with `WouldBlock` if another process still holds the lock after `timeout`.
pub fn locked_file(path: &Path, timeout: Duration) -> io::Result<File> {
    let file = open_or_create(path)?;
    // The lock is polled, because a blocking wait for a suspended process would never end.
    let deadline = Instant::now() + timeout;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                thread::sleep(POLL_INTERVAL);
            }
            Err(error) => return Err(error.into()),
        }
    }
}

/// Does what [`locked_file`] does, but waits for as long as it takes. Unlike a poller, this waiter
/// gets its turn even if the holder is soon back for the lock.
pub fn wait_for_file(path: &Path) -> io::Result<File> {
    let file = open_or_create(path)?;
    file.lock()?;
    Ok(file)
}

/// Opens a file for reading and writing, with its content. It creates the file and its folder if
/// they are missing.
pub fn open_or_create(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .open(path)
}
