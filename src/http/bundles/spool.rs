//! A temporary file that one thread writes while any number of tasks read it.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use hyper::body::Bytes;
use tokio::sync::watch;

use crate::host::{disk_queue::DiskQueue, locks::lock};

const PIECE_BYTES: u64 = 128 << 10;
const READ_TIME_LIMIT: Duration = Duration::from_secs(30);

/// The file, once it has been created. It has no name, and goes when the last of its users does.
type SharedFile = Arc<Mutex<Option<File>>>;

#[derive(Default)]
struct Written {
    bytes: u64,
    /// How the writing ended, with the cause if it failed.
    outcome: Option<Result<(), String>>,
}

/// The readers' side of the file.
pub struct Spool {
    file: SharedFile,
    written: watch::Receiver<Written>,
}

/// The writer's side of the file. Its methods block on the disk.
pub struct SpoolWriter {
    file: SharedFile,
    written: watch::Sender<Written>,
}

impl Spool {
    pub fn new() -> (Self, SpoolWriter) {
        let file = SharedFile::default();
        let (sender, receiver) = watch::channel(Written::default());
        let writer = SpoolWriter {
            file: file.clone(),
            written: sender,
        };
        let written = receiver;
        (Self { file, written }, writer)
    }

    /// Whether the writer has failed, or has gone without a word.
    pub fn has_failed(&self) -> bool {
        let is_writer_gone = self.written.has_changed().is_err();
        let outcome = &self.written.borrow().outcome;
        outcome.as_ref().map_or(is_writer_gone, Result::is_err)
    }

    pub fn length_if_whole(&self) -> Option<u64> {
        let written = self.written.borrow();
        (written.outcome == Some(Ok(()))).then_some(written.bytes)
    }

    /// Waits until the writing has ended, and returns the length unless it failed.
    pub async fn final_length(&self) -> Option<u64> {
        self.wait_for_bytes_after(u64::MAX).await.ok()
    }

    /// Waits until there are bytes after `offset`, or none will come. Returns the length so far.
    pub async fn wait_for_bytes_after(&self, offset: u64) -> io::Result<u64> {
        let mut written = self.written.clone();
        let written = written
            .wait_for(|written| written.bytes > offset || written.outcome.is_some())
            .await
            .map_err(io::Error::other)?;
        match &written.outcome {
            Some(Err(cause)) => Err(io::Error::other(cause.clone())),
            _ => Ok(written.bytes),
        }
    }

    /// Returns the next bytes from `offset` on, or `None` at the end of the whole file.
    pub async fn piece_at(&self, offset: u64, reads: &DiskQueue) -> io::Result<Option<Bytes>> {
        let available = self
            .wait_for_bytes_after(offset)
            .await?
            .saturating_sub(offset);
        if available == 0 {
            return Ok(None);
        }
        let file = self.file.clone();
        let read = move || {
            let mut piece = vec![0; available.min(PIECE_BYTES) as usize];
            with_file_at(&file, SeekFrom::Start(offset), |file| {
                file.read_exact(&mut piece)
            })?;
            Ok(Some(piece.into()))
        };
        let outcome = reads.run(READ_TIME_LIMIT, read).await;
        outcome.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()))
    }
}

impl SpoolWriter {
    /// Creates the file in the folder of `neighbour`. A temporary folder may be small, or in memory.
    pub fn create_beside(&mut self, neighbour: &Path) -> io::Result<()> {
        let folder = neighbour.parent().ok_or(io::ErrorKind::NotFound)?;
        *lock(&self.file) = Some(tempfile::tempfile_in(folder)?);
        Ok(())
    }

    pub fn end(self, outcome: Result<(), String>) {
        self.written
            .send_modify(|written| written.outcome = Some(outcome));
    }
}

impl Write for SpoolWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.written.is_closed() {
            return Err(io::Error::other("nobody wants it any more"));
        }
        with_file_at(&self.file, SeekFrom::End(0), |file| file.write_all(bytes))?;
        self.written
            .send_modify(|written| written.bytes += bytes.len() as u64);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn with_file_at(
    file: &SharedFile,
    position: SeekFrom,
    work: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let mut file = lock(file);
    let file = file.as_mut().ok_or(io::ErrorKind::NotFound)?;
    file.seek(position)?;
    work(file)
}
