//! Child processes that end, with all that they started, when they are dropped.

use std::{
    io,
    process::Stdio,
    sync::{Arc, Mutex},
    time::Duration,
};

#[cfg(unix)]
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::{
    io::AsyncReadExt,
    process::{Child, Command},
    task::JoinHandle,
};

const STDERR_BYTES: usize = 2000;
const LAST_WORDS: Duration = Duration::from_millis(300);

pub struct Process {
    pub child: Child,
    id: Option<u32>,
    stderr: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Process {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let (stderr, mut pipe) = (
            Arc::<Mutex<Vec<u8>>>::default(),
            child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?,
        );
        let kept = stderr.clone();
        let reader = tokio::spawn(async move {
            let mut chunk = vec![0; 1 << 16];
            while let (Ok(count @ 1..), Ok(mut kept)) = (pipe.read(&mut chunk).await, kept.lock()) {
                kept.extend_from_slice(&chunk[..count]);
                let excess = kept.len().saturating_sub(STDERR_BYTES);
                kept.drain(..excess);
            }
        });
        Ok(Self {
            id: child.id(),
            child,
            stderr,
            reader,
        })
    }

    /// How it ended, if it has, and the end of its stderr.
    pub async fn last_words(&mut self) -> (String, String) {
        let status = tokio::time::timeout(LAST_WORDS, self.child.wait())
            .await
            .ok()
            .and_then(Result::ok);
        if !self.reader.is_finished() {
            let _ = tokio::time::timeout(LAST_WORDS, &mut self.reader).await;
        }
        let stderr = self
            .stderr
            .lock()
            .map(|kept| String::from_utf8_lossy(&kept).trim().to_owned())
            .unwrap_or_default();
        (
            status.map_or("its output is closed".to_owned(), |status| {
                status.to_string()
            }),
            stderr,
        )
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.reader.abort();
        let Some(id) = self.id else { return };
        #[cfg(unix)]
        let _ = kill(Pid::from_raw(-(id as i32)), Signal::SIGKILL);
        #[cfg(windows)]
        let _ = std::process::Command::new("taskkill")
            .args(["/T", "/F", "/PID", &id.to_string()])
            .output();
    }
}

/// On Linux, takes in the processes that left their group, and ends them when it is dropped.
pub struct Orphanage;

impl Orphanage {
    pub fn open() -> Self {
        #[cfg(target_os = "linux")]
        let _ = nix::sys::prctl::set_child_subreaper(true);
        Self
    }
}

#[cfg(target_os = "linux")]
impl Drop for Orphanage {
    fn drop(&mut self) {
        let own = std::process::id().to_string();
        let child = |entry: std::fs::DirEntry| {
            let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
            (stat.rsplit_once(") ")?.1.split(' ').nth(1)? == own).then_some(())?;
            entry.file_name().to_str()?.parse().ok().map(Pid::from_raw)
        };
        // The end of one hands over its own children.
        while let Some(child) = std::fs::read_dir("/proc")
            .into_iter()
            .flatten()
            .flatten()
            .find_map(child)
        {
            if kill(child, Signal::SIGKILL)
                .and_then(|()| nix::sys::wait::waitpid(child, None))
                .is_err()
            {
                return;
            }
        }
    }
}

pub async fn stop_requested() {
    #[cfg(unix)]
    let terminated = async {
        use tokio::signal::unix::{SignalKind, signal};
        let [mut terminate, mut hang_up] = [
            signal(SignalKind::terminate()).ok()?,
            signal(SignalKind::hangup()).ok()?,
        ];
        tokio::select! {
            received = terminate.recv() => received,
            received = hang_up.recv() => received,
        }
    };
    #[cfg(not(unix))]
    let terminated = async { None::<()> };
    tokio::select! {
        Ok(()) = tokio::signal::ctrl_c() => {}
        Some(()) = terminated => {}
        else => std::future::pending().await,
    }
}
