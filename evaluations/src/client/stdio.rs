//! A server as a child process, one message a line.

use std::time::Duration;

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{ChildStdin, ChildStdout, Command},
};

use super::{MAX_MESSAGE_BYTES, floods};
use crate::{Fatal, process::Process, text::quoted};

/// For a server to end by itself, once its input has.
const GRACE: Duration = Duration::from_millis(300);

pub struct Stdio {
    process: Process,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// Kept here, so that a read which timed out loses nothing.
    line: Vec<u8>,
}

impl Stdio {
    /// A variable without a value is withheld.
    pub fn start(words: &[String], variables: &[(String, Option<String>)]) -> Result<Self, Fatal> {
        let mut command = Command::new(&words[0]);
        for (name, value) in variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let started = Process::start(command.args(&words[1..]));
        let mut process = started.map_err(|error| {
            format!(
                "{} cannot be started: {error}. Check the command.",
                quoted(&words[0])
            )
        })?;
        let (input, output) = process
            .child
            .stdin
            .take()
            .zip(process.child.stdout.take())
            .ok_or("The server has no pipes.")?;
        Ok(Self {
            process,
            input,
            output: BufReader::new(output),
            line: Vec::new(),
        })
    }

    async fn ended(&mut self) -> Fatal {
        let (status, stderr) = self.process.last_words().await;
        format!(
            "The server has ended ({status}).{}{stderr}",
            if stderr.is_empty() {
                ""
            } else {
                " Its stderr ends:\n"
            }
        )
    }

    pub async fn send(&mut self, text: &str) -> Result<(), Fatal> {
        match self.input.write_all(format!("{text}\n").as_bytes()).await {
            Ok(()) => Ok(()),
            Err(_) => Err(self.ended().await),
        }
    }

    pub async fn receive(&mut self) -> Result<Vec<u8>, Fatal> {
        let room = MAX_MESSAGE_BYTES.saturating_sub(self.line.len()) as u64;
        match (&mut self.output)
            .take(room)
            .read_until(b'\n', &mut self.line)
            .await
        {
            _ if self.line.len() >= MAX_MESSAGE_BYTES => Err(floods(&format!(
                "one line is over {} MB",
                MAX_MESSAGE_BYTES >> 20
            ))),
            Ok(1..) => Ok(std::mem::take(&mut self.line)),
            _ => Err(self.ended().await),
        }
    }

    pub async fn close(mut self) {
        drop(self.input);
        let _ = tokio::time::timeout(GRACE, self.process.child.wait()).await;
    }
}
