//! MCP's stdio transport, with a thread for each direction so that neither can stall the other.
//!
//! rmcp's own leaves a malformed line unanswered, has no limit on a line, and drops the calls that
//! are still running 5 s after the end of input.

use std::{
    collections::HashSet,
    io::{self, BufRead, Read, Write},
    sync::{Arc, Condvar, Mutex, PoisonError},
    thread,
};

use rmcp::{
    RoleServer,
    model::{ClientJsonRpcMessage, ClientNotification, ErrorCode, JsonRpcMessage, RequestId, ServerJsonRpcMessage},
    transport::Transport,
};
use serde::Serialize;
use tokio::sync::{Notify, mpsc};

use super::{
    Shortcut,
    frame::{self, Frame},
};
use crate::locks::lock;

/// Beyond either of these, reading waits: a client cannot make the server hold more.
const MAX_UNANSWERED: usize = 512;
const MAX_UNWRITTEN_BYTES: usize = 32 << 20;
const INBOX_MESSAGES: usize = 16;

#[derive(Clone)]
pub struct Stdio {
    shared: Arc<Shared>,
    inbox: Arc<tokio::sync::Mutex<mpsc::Receiver<Box<ClientJsonRpcMessage>>>>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    has_room: Condvar,
    has_output: Condvar,
    /// Signalled only once input has ended or output has broken.
    winding_down: Notify,
}

#[derive(Default)]
struct State {
    unanswered: HashSet<RequestId>,
    output: Vec<u8>,
    is_writing: bool,
    input_ended: bool,
    output_broken: bool,
}

impl State {
    fn is_full(&self) -> bool {
        self.unanswered.len() >= MAX_UNANSWERED || self.output.len() >= MAX_UNWRITTEN_BYTES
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
    bytes <= libc::PIPE_BUF && poll(&mut [PollFd::new(&stdout, PollFlags::OUT)], Some(&Timespec::default())) == Ok(1)
}

#[cfg(not(target_os = "linux"))]
fn takes_at_once(_: usize) -> bool {
    false
}

impl Shared {
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = lock(&self.state);
        let was_full = state.is_full();
        let outcome = change(&mut state);
        if was_full {
            self.has_room.notify_one();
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
        let mut line = Vec::with_capacity(4096);
        serde_json::to_writer(&mut line, message)?;
        line.push(b'\n');
        self.queue_line(line, answers);
        Ok(())
    }

    fn queue_line(&self, mut line: Vec<u8>, answers: Option<&RequestId>) {
        let needs_writer = self.change(|state| {
            answers.map(|id| state.unanswered.remove(id));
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
            drop(self.has_output.wait_while(lock(&self.state), |state| state.output.is_empty()));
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

    fn read_input(&self, inbox: &mpsc::Sender<Box<ClientJsonRpcMessage>>, shortcut: &Shortcut) -> io::Result<()> {
        let (mut stdin, mut line) = (io::stdin().lock(), Vec::new());
        loop {
            drop(
                self.has_room
                    .wait_while(lock(&self.state), |state| state.is_full())
                    .unwrap_or_else(PoisonError::into_inner),
            );
            line.clear();
            if stdin.by_ref().take(frame::MAX_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
                return Ok(());
            }
            let is_oversized = line.len() > frame::MAX_BYTES && !line.ends_with(b"\n");
            match if is_oversized { frame::oversized(&line) } else { frame::parse(&line) } {
                Frame::Message(message) => match self.admit(&message) {
                    Ok(())
                        if let JsonRpcMessage::Request(call) = &*message
                            && let Some(reply) = shortcut.answer(&call.id, &call.request) =>
                    {
                        self.queue_line(reply, Some(&call.id))
                    }
                    Ok(()) => inbox.blocking_send(message).map_err(|_| io::ErrorKind::BrokenPipe)?,
                    Err(reply) => self.queue(&reply, None)?,
                },
                Frame::Refused(reply) => self.queue(&reply, None)?,
                Frame::Blank | Frame::Ignored => {}
            }
            if is_oversized {
                stdin.skip_until(b'\n')?;
            }
        }
    }

    /// Keeps count of the requests that are owed a reply.
    fn admit(&self, message: &ClientJsonRpcMessage) -> Result<(), serde_json::Value> {
        let refuse = |id, problem| Err(frame::error(Some(id), ErrorCode::INVALID_REQUEST, problem));
        self.change(|state| match message {
            JsonRpcMessage::Request(request) if state.input_ended => {
                refuse(&request.id, "The server is shutting down. Start it again.")
            }
            JsonRpcMessage::Request(request) if !state.unanswered.insert(request.id.clone()) => {
                refuse(&request.id, "Invalid request: a call with this id is still running. Use a new id.")
            }
            JsonRpcMessage::Notification(notice) => {
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification {
                    cancelled.params.request_id.as_ref().map(|id| state.unanswered.remove(id));
                }
                Ok(())
            }
            _ => Ok(()),
        })
    }
}

impl Stdio {
    pub fn start(shortcut: Arc<Shortcut>) -> Self {
        let shared = Arc::new(Shared::default());
        let (sender, inbox) = mpsc::channel(INBOX_MESSAGES);
        let (reader, writer) = (shared.clone(), shared.clone());
        thread::spawn(move || {
            // Input that cannot be read has ended too.
            let _ = reader.read_input(&sender, &shortcut);
            reader.change(|state| state.input_ended = true);
        });
        thread::spawn(move || writer.write_output());
        Self { shared, inbox: Arc::new(tokio::sync::Mutex::new(inbox)) }
    }

    /// Accepts no more requests, as at the end of input.
    pub fn stop_reading(&self) {
        self.shared.change(|state| state.input_ended = true);
    }

    /// After the end of input, waits until every reply is out.
    pub async fn written(&self) {
        self.shared.until(|state| state.output.is_empty() && !state.is_writing).await;
    }

    pub async fn broken(&self) {
        self.shared.until(|state| state.output_broken).await;
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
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
            Some(message) = inbox.recv() => Some(*message),
            () = self.shared.until(|state| state.input_ended && state.unanswered.is_empty()) => None,
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
