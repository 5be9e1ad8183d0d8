//! MCP's stdio transport, with a thread for each direction so that neither can stall the other.
//!
//! rmcp's own leaves a malformed line unanswered, has no limit on a line, and drops the calls that
//! are still running 5 s after the end of input.

mod input;

use std::{
    io::{self, Write},
    sync::{Arc, Condvar, Mutex},
    thread,
};

use rmcp::{
    RoleServer,
    model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId, ServerJsonRpcMessage, ServerResult},
    transport::Transport,
};
use serde::Serialize;
use tokio::sync::{Notify, mpsc};

use super::{Shortcut, batch, unanswered::Unanswered};
use crate::host::locks::lock;

/// Beyond either of these, reading waits: a client cannot make the server hold more.
const MAX_UNANSWERED: usize = 512;
const MAX_UNWRITTEN_BYTES: usize = 32 << 20;
const INBOX_MESSAGES: usize = 16;

#[derive(Clone)]
pub struct Stdio {
    shared: Arc<Shared>,
    inbox: Arc<tokio::sync::Mutex<mpsc::Receiver<ClientJsonRpcMessage>>>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    /// Signalled when there may be room again, or the handshake may have ended.
    may_read: Condvar,
    has_output: Condvar,
    /// Signalled only once input has ended or output has broken.
    winding_down: Notify,
}

#[derive(Default)]
struct State {
    unanswered: Unanswered,
    /// The id of an `initialize` that has no reply yet.
    handshake: Option<RequestId>,
    /// Whether the version that was agreed on has batches.
    has_batches: bool,
    output: Vec<u8>,
    is_writing: bool,
    input_ended: bool,
    output_broken: bool,
}

impl State {
    fn is_full(&self) -> bool {
        self.unanswered.len() >= MAX_UNANSWERED || self.output.len() >= MAX_UNWRITTEN_BYTES
    }

    fn is_shaking_hands(&self) -> bool {
        self.handshake
            .as_ref()
            .is_some_and(|id| self.unanswered.contains(id))
    }
}

fn write(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush())
}

/// Whether a write cannot block, and so needs no switch to the writer's thread. A pipe that is
/// writable on Linux has room for a page; other systems promise less.
#[cfg(target_os = "linux")]
fn takes_at_once(bytes: usize) -> bool {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    let stdout = io::stdout();
    bytes <= libc::PIPE_BUF
        && poll(
            &mut [PollFd::new(&stdout, PollFlags::OUT)],
            Some(&Timespec::default()),
        ) == Ok(1)
}

#[cfg(not(target_os = "linux"))]
fn takes_at_once(_: usize) -> bool {
    false
}

impl Shared {
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = lock(&self.state);
        let may_hold_up_reader = state.is_full() || state.handshake.is_some();
        let outcome = change(&mut state);
        if !state.is_shaking_hands() {
            state.handshake = None;
        }
        if may_hold_up_reader {
            self.may_read.notify_one();
        }
        if state.input_ended || state.output_broken {
            self.winding_down.notify_waiters();
        }
        outcome
    }

    async fn until(&self, holds: fn(&State) -> bool) {
        loop {
            let changed = self.winding_down.notified();
            if holds(&lock(&self.state)) {
                return;
            }
            changed.await;
        }
    }

    fn queue(&self, message: &impl Serialize, answers: Option<&RequestId>) -> io::Result<()> {
        let mut json = Vec::with_capacity(4096);
        serde_json::to_writer(&mut json, message)?;
        self.queue_json(json, answers);
        Ok(())
    }

    fn queue_json(&self, json: Vec<u8>, answers: Option<&RequestId>) {
        self.emit(|state| match answers {
            // A reply that has crossed its cancellation may be for a batch, and must not go out alone.
            Some(id) if state.has_batches && !state.unanswered.contains(id) => None,
            Some(id) => state.unanswered.settle(id, Some(json)),
            None => Some(json),
        });
    }

    /// Makes a change, and writes the JSON that it gives as a line.
    fn emit(&self, change: impl FnOnce(&mut State) -> Option<Vec<u8>>) {
        let needs_writer = self.change(|state| {
            let Some(mut line) = change(state) else {
                return false;
            };
            line.push(b'\n');
            if state.output.is_empty() && !state.is_writing && takes_at_once(line.len()) {
                state.output_broken |= write(&line).is_err();
                return false;
            }
            state.output.append(&mut line);
            true
        });
        needs_writer.then(|| self.has_output.notify_one());
    }

    fn write_output(&self) {
        let mut bytes = Vec::new();
        loop {
            drop(
                self.has_output
                    .wait_while(lock(&self.state), |state| state.output.is_empty()),
            );
            self.change(|state| {
                state.is_writing = true;
                bytes = std::mem::take(&mut state.output);
            });
            let is_broken = write(&bytes).is_err();
            self.change(|state| (state.is_writing, state.output_broken) = (false, is_broken));
            if is_broken {
                return;
            }
        }
    }
}

impl Stdio {
    pub fn start(shortcut: Arc<Shortcut>) -> Self {
        let shared = Arc::new(Shared::default());
        let (sender, inbox) = mpsc::channel(INBOX_MESSAGES);
        input::start(shared.clone(), sender, shortcut);
        let writer = shared.clone();
        thread::spawn(move || writer.write_output());
        Self {
            shared,
            inbox: Arc::new(tokio::sync::Mutex::new(inbox)),
        }
    }

    /// Accepts no more requests, as at the end of input.
    pub fn stop_reading(&self) {
        self.shared.change(|state| state.input_ended = true);
    }

    /// After the end of input, waits until every reply is out.
    pub async fn written(&self) {
        self.shared
            .until(|state| state.output.is_empty() && !state.is_writing)
            .await;
    }

    pub async fn broken(&self) {
        self.shared.until(|state| state.output_broken).await;
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        if let JsonRpcMessage::Response(response) = &message
            && let ServerResult::InitializeResult(agreed) = &response.result
        {
            self.shared
                .change(|state| state.has_batches = agreed.protocol_version == batch::VERSION);
        }
        let answers = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        std::future::ready(self.shared.queue(&message, answers))
    }

    /// Reports the end of input only when nothing is owed a reply.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let mut inbox = self.inbox.lock().await;
        tokio::select! {
            biased;
            Some(message) = inbox.recv() => Some(message),
            () = self.shared.until(|state| state.input_ended && state.unanswered.is_empty()) => None,
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
