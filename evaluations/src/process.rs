//! Child processes that end, with all that they started, when they are dropped.

mod orphans;

use std::{
    io,
    process::{ExitStatus, Stdio},
    sync::{Arc, Mutex},
    time::Duration,
};

pub use orphans::OrphanReaper;
use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
    task::JoinHandle,
    time::timeout,
};

/// This much of the end of a process's stderr is kept for error messages.
const STDERR_TAIL_BYTES: usize = 2000;
/// How long a process that seems to have ended gets to exit, and then to finish its stderr.
const EXIT_TIMEOUT: Duration = Duration::from_millis(300);

/// A child process in a process group of its own.
pub struct Process {
    child: Child,
    /// The id is kept because `child` forgets it on exit, when its group may still be running.
    id: Option<u32>,
    stderr_tail: Arc<Mutex<Vec<u8>>>,
    stderr_reader: JoinHandle<()>,
}

/// The pipes through which a child process is talked to.
pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
}

/// What is known about a process that has failed or stopped answering.
#[derive(Debug)]
pub struct ExitReport {
    /// How the process ended, in words.
    pub status: String,
    /// The end of what it wrote on stderr.
    pub stderr: String,
}

impl Process {
    /// Starts the command. Its stderr is read in the background, so that it never blocks on that.
    pub fn start(command: &mut Command) -> io::Result<(Self, Pipes)> {
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let pipes = Pipes {
            stdin: child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?,
            stdout: child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?,
        };
        let stderr = child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let stderr_tail = Arc::default();
        let process = Self {
            id: child.id(),
            child,
            stderr_reader: tokio::spawn(keep_tail(stderr, Arc::clone(&stderr_tail))),
            stderr_tail,
        };
        Ok((process, pipes))
    }

    /// Waits for the process to exit.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Waits briefly for the process to exit, and reports how it did.
    pub async fn exit_report(&mut self) -> ExitReport {
        let status = match timeout(EXIT_TIMEOUT, self.child.wait()).await {
            Ok(Ok(status)) => status.to_string(),
            _ => "its output is closed".to_owned(),
        };
        if !self.stderr_reader.is_finished() {
            let _ = timeout(EXIT_TIMEOUT, &mut self.stderr_reader).await;
        }
        let stderr = match self.stderr_tail.lock() {
            Ok(tail) => String::from_utf8_lossy(&tail).trim().to_owned(),
            Err(_) => String::new(),
        };
        ExitReport { status, stderr }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stderr_reader.abort();
        if let Some(id) = self.id {
            kill_group(id);
        }
    }
}

/// Reads `stderr` to its end, and keeps the last bytes of it in `tail`.
async fn keep_tail(mut stderr: ChildStderr, tail: Arc<Mutex<Vec<u8>>>) {
    let mut chunk = vec![0; 1 << 16];
    while let Ok(count @ 1..) = stderr.read(&mut chunk).await {
        let Ok(mut tail) = tail.lock() else { return };
        tail.extend_from_slice(&chunk[..count]);
        let excess = tail.len().saturating_sub(STDERR_TAIL_BYTES);
        tail.drain(..excess);
    }
}

#[cfg(unix)]
fn kill_group(leader: u32) {
    use nix::{
        sys::signal::{Signal, kill},
        unistd::Pid,
    };

    // A negative id names the whole process group.
    let _ = kill(Pid::from_raw(-(leader as i32)), Signal::SIGKILL);
}

#[cfg(windows)]
fn kill_group(leader: u32) {
    let _ = std::process::Command::new("taskkill")
        .args(["/T", "/F", "/PID", &leader.to_string()])
        .output();
}
