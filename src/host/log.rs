//! JSON lines on stderr. A client that never reads them loses lines, not answers.

use std::{
    io::Write,
    sync::{
        OnceLock,
        mpsc::{self, SyncSender},
    },
    thread,
    time::Duration,
};

use nvd_mcp_arguments::Moment;
use serde::Serialize;
use serde_json::{Value, json};

use crate::text::terminal::escape_controls;

const BACKLOG_LINES: usize = 256;
const FLUSH_PATIENCE: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
    Silent,
}

impl Level {
    pub fn parse(text: &str) -> Option<Self> {
        Some(match text.to_ascii_lowercase().as_str() {
            "debug" => Self::Debug,
            "info" => Self::Info,
            "warn" | "warning" => Self::Warn,
            "error" => Self::Error,
            "silent" => Self::Silent,
            _ => return None,
        })
    }
}

enum Job {
    Line(String),
    Flush(SyncSender<()>),
}

static THRESHOLD: OnceLock<Level> = OnceLock::new();
static WRITER: OnceLock<SyncSender<Job>> = OnceLock::new();

pub fn set_threshold(level: Level) {
    THRESHOLD.get_or_init(|| level);
}

/// `fields` is an object, whose keys follow `time`, `level` and `event`.
pub fn log(level: Level, event: &str, fields: Value) {
    if level < THRESHOLD.get().copied().unwrap_or(Level::Info) {
        return;
    }
    let mut line = json!({"time": Moment::now().to_string(), "level": level, "event": event});
    if let (Value::Object(line), Value::Object(fields)) = (&mut line, fields) {
        line.extend(fields);
    }
    let _ = WRITER.get_or_init(start_writer).try_send(Job::Line(escape_controls(&line.to_string()) + "\n"));
}

pub fn warn(event: &str, message: &str) {
    log(Level::Warn, event, json!({"message": message}));
}

fn start_writer() -> SyncSender<Job> {
    let (sender, jobs) = mpsc::sync_channel(BACKLOG_LINES);
    thread::spawn(move || {
        for job in jobs {
            match job {
                Job::Line(line) => drop(std::io::stderr().write_all(line.as_bytes())),
                Job::Flush(done) => drop(done.send(())),
            }
        }
    });
    sender
}

/// Gives waiting lines a moment to be written before the process ends.
pub fn flush() {
    let (done, written) = mpsc::sync_channel(1);
    if WRITER.get().is_some_and(|writer| writer.try_send(Job::Flush(done)).is_ok()) {
        let _ = written.recv_timeout(FLUSH_PATIENCE);
    }
}
