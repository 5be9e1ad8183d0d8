//! Writes the program's `tracing` events to stderr as JSON lines. A client that never reads them
//! loses lines, not answers.
//!
//! An event's name and fields become the keys of its line, after `time` and `level`:
//! `tracing::warn!(name: "cache_fault", "{problem}")` has `event` and `message`.

use std::{
    fmt::Debug,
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
use strum::EnumString;
use tracing::{
    Event, Subscriber,
    field::{Field, Visit},
};
use tracing_subscriber::{
    Layer, Registry,
    filter::Targets,
    layer::{Context, SubscriberExt},
};

use crate::text::terminal::escape_controls;

const BACKLOG_LINES: usize = 256;
const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);

/// The values of `LOG_LEVEL`, from the most lines to the fewest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(ascii_case_insensitive)]
pub enum Level {
    Debug,
    Info,
    #[strum(serialize = "warn", serialize = "warning")]
    Warn,
    Error,
    Silent,
}

impl From<tracing::Level> for Level {
    fn from(level: tracing::Level) -> Self {
        match level {
            tracing::Level::ERROR => Self::Error,
            tracing::Level::WARN => Self::Warn,
            tracing::Level::INFO => Self::Info,
            _ => Self::Debug,
        }
    }
}

/// Work for the thread that writes to stderr.
enum Job {
    Line(String),
    /// Asks for a reply once all earlier lines are written.
    Flush(SyncSender<()>),
}

static THRESHOLD: OnceLock<Level> = OnceLock::new();
static WRITER: OnceLock<SyncSender<Job>> = OnceLock::new();

/// Starts logging at the level `Info`. The events of libraries are left out, as they can hold a
/// client's arguments or a key.
pub fn start() {
    let own_events = Targets::new().with_target(env!("CARGO_CRATE_NAME"), tracing::Level::DEBUG);
    // This fails only if a subscriber is in place already, which then goes on serving.
    let _ = tracing::subscriber::set_global_default(
        Registry::default().with(JsonLines).with(own_events),
    );
}

/// Sets the lowest level that is written. Only the first call counts.
pub fn set_threshold(level: Level) {
    THRESHOLD.get_or_init(|| level);
}

/// The `tracing` layer that formats each event and queues it for stderr.
struct JsonLines;

impl<S: Subscriber> Layer<S> for JsonLines {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let level = Level::from(*event.metadata().level());
        if level < THRESHOLD.get().copied().unwrap_or(Level::Info) {
            return;
        }
        let mut line = Line(json!({
            "time": Moment::now().to_string(),
            "level": level,
            "event": event.metadata().name(),
        }));
        event.record(&mut line);
        let text = escape_controls(&line.0.to_string()) + "\n";
        // With a full backlog the line is dropped, so that logging never blocks a call.
        let _ = WRITER.get_or_init(start_writer).try_send(Job::Line(text));
    }
}

/// The JSON object that an event's fields are added to.
struct Line(Value);

impl Visit for Line {
    fn record_bool(&mut self, field: &Field, value: bool) {
        self.0[field.name()] = value.into();
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0[field.name()] = value.into();
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0[field.name()] = value.into();
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.0[field.name()] = format!("{value:?}").into();
    }
}

/// Starts the thread that writes to stderr, which alone may block on it.
fn start_writer() -> SyncSender<Job> {
    let (sender, jobs) = mpsc::sync_channel(BACKLOG_LINES);
    thread::spawn(move || {
        for job in jobs {
            // A closed stderr, or a caller that has stopped waiting, has nobody to be reported to.
            match job {
                Job::Line(line) => {
                    let _ = std::io::stderr().write_all(line.as_bytes());
                }
                Job::Flush(done) => {
                    let _ = done.send(());
                }
            }
        }
    });
    sender
}

/// Gives waiting lines a moment to be written before the process ends.
pub fn flush() {
    let Some(writer) = WRITER.get() else {
        return;
    };
    let (done, written) = mpsc::sync_channel(1);
    if writer.try_send(Job::Flush(done)).is_ok() {
        let _ = written.recv_timeout(FLUSH_TIMEOUT);
    }
}
