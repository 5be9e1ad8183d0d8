//! Tells how a long job is going: to a person on stderr, or to a server's log.

use std::io::Write;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::json;

use crate::{
    host::log::{self, Level},
    text::terminal::plain_text,
};

#[derive(Clone, Copy)]
pub enum Progress {
    Terminal,
    Log,
}

impl Progress {
    pub fn say(self, line: &str) {
        self.tell(Level::Info, line);
    }

    pub fn fail(self, line: &str) {
        self.tell(Level::Warn, line);
    }

    fn tell(self, level: Level, line: &str) {
        match self {
            Self::Terminal => drop(writeln!(std::io::stderr(), "{}", plain_text(line))),
            Self::Log => log::log(level, "mirror_sync", json!({"message": line})),
        }
    }

    /// Counts bytes. It shows only on a terminal, and goes when it is dropped.
    pub fn bar(self, label: &str) -> ProgressBar {
        self.styled(label, "{msg} [{wide_bar}] {bytes}/{total_bytes}, {eta} left")
    }

    pub fn counter(self, label: &str) -> ProgressBar {
        self.styled(label, "{msg} [{wide_bar}] {human_pos}/{human_len}")
    }

    fn styled(self, label: &str, template: &str) -> ProgressBar {
        let (Self::Terminal, Ok(style)) = (self, ProgressStyle::with_template(template)) else {
            return ProgressBar::hidden();
        };
        let bar = ProgressBar::new(0).with_style(style.progress_chars("=> ")).with_finish(ProgressFinish::AndClear);
        bar.set_message(plain_text(label));
        bar
    }
}
