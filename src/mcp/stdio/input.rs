//! Reads stdin line by line, and hands each message to the shortcut or to rmcp. All of it blocks.

use std::{
    io::{self, BufRead, Read},
    sync::Arc,
    thread,
};

use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ErrorCode, JsonRpcMessage};
use serde_json::Value;
use tokio::sync::mpsc;

use super::{Shared, State};
use crate::{
    host::locks::lock,
    mcp::{
        Shortcut,
        batch::{self, Member},
        frame::{self, Frame},
        unanswered::BatchId,
        watchdog::{Attempt, Watchdog},
    },
};

struct Input {
    shared: Arc<Shared>,
    inbox: mpsc::Sender<ClientJsonRpcMessage>,
    shortcut: Arc<Shortcut>,
    watchdog: Watchdog,
}

/// Why a thread has stopped reading.
#[derive(PartialEq)]
enum Stop {
    EndOfInput,
    Replaced,
}

pub(super) fn start(
    shared: Arc<Shared>,
    inbox: mpsc::Sender<ClientJsonRpcMessage>,
    shortcut: Arc<Shortcut>,
) {
    let input = Arc::new(Input {
        shared,
        inbox,
        shortcut,
        watchdog: Watchdog::default(),
    });
    input.start_reader(None);
    thread::spawn(move || {
        loop {
            input.start_reader(Some(input.watchdog.next_hung_message()));
        }
    });
}

impl Input {
    /// `left_over` is the message that the reader before this one hung on.
    fn start_reader(self: &Arc<Self>, left_over: Option<ClientJsonRpcMessage>) {
        let input = self.clone();
        thread::spawn(move || {
            let stop = left_over
                .map_or(Ok(()), |message| input.forward(message))
                .and_then(|()| input.read());
            // Input that cannot be read has ended too.
            if stop.unwrap_or(Stop::EndOfInput) == Stop::EndOfInput {
                input.shared.change(|state| state.input_ended = true);
            }
        });
    }

    fn read(&self) -> io::Result<Stop> {
        let mut line = Vec::new();
        loop {
            self.wait_while(State::is_full);
            line.clear();
            // stdin is locked only while a line is read, so that another thread can take over.
            if io::stdin()
                .lock()
                .take(frame::MAX_BYTES as u64 + 1)
                .read_until(b'\n', &mut line)?
                == 0
            {
                return Ok(Stop::EndOfInput);
            }
            let is_oversized = line.len() > frame::MAX_BYTES && !line.ends_with(b"\n");
            match if is_oversized {
                frame::oversized(&line)
            } else {
                frame::parse(&line)
            } {
                Frame::Message(message) => match self.admit(&message, None) {
                    Ok(()) => {
                        if let Some(stop) = self.answer_or_forward(*message)? {
                            return Ok(stop);
                        }
                    }
                    Err(reply) => self.shared.queue(&reply, None)?,
                },
                Frame::Batch(members) => self.take_batch(members)?,
                Frame::Refused(reply) => self.shared.queue(&reply, None)?,
                Frame::Blank | Frame::Ignored => {}
            }
            if is_oversized {
                io::stdin().lock().skip_until(b'\n')?;
            }
        }
    }

    fn wait_while(&self, holds: fn(&State) -> bool) {
        drop(
            self.shared
                .may_read
                .wait_while(lock(&self.shared.state), |state| holds(state)),
        );
    }

    fn forward(&self, message: ClientJsonRpcMessage) -> io::Result<()> {
        self.inbox
            .blocking_send(message)
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn answer_or_forward(&self, message: ClientJsonRpcMessage) -> io::Result<Option<Stop>> {
        let id = match &message {
            JsonRpcMessage::Request(call)
                if matches!(call.request, ClientRequest::CallToolRequest(_)) =>
            {
                call.id.clone()
            }
            _ => return self.forward(message).map(|()| None),
        };
        match self
            .watchdog
            .attempt(message, |message| self.shortcut.answer(message))
        {
            Attempt::Answered(reply) => self.shared.queue_json(reply, Some(&id)),
            Attempt::Declined(message) => self.forward(*message)?,
            Attempt::Replaced => return Ok(Some(Stop::Replaced)),
        }
        Ok(None)
    }

    fn take_batch(&self, members: Vec<Member>) -> io::Result<()> {
        // A client need not wait for the reply to `initialize`, but only that reply says which version is in force.
        self.wait_while(State::is_shaking_hands);
        let Some(batch) = self
            .shared
            .change(|state| state.has_batches.then(|| state.unanswered.begin_batch()))
        else {
            return self.shared.queue(&batch::refusal(), None);
        };
        let mut refusals = Vec::new();
        for member in members {
            match member {
                Member::Message(message) => match self.admit(&message, Some(batch)) {
                    Ok(()) => self.forward(*message)?,
                    Err(reply) => refusals.push(serde_json::to_vec(&reply)?),
                },
                Member::Refused(reply) => refusals.push(serde_json::to_vec(&reply)?),
            }
        }
        self.shared
            .emit(|state| state.unanswered.end_batch(batch, refusals));
        Ok(())
    }

    /// Keeps count of the requests that are owed a reply. The error is the reply to one that is refused.
    fn admit(&self, message: &ClientJsonRpcMessage, batch: Option<BatchId>) -> Result<(), Value> {
        if let Some(id) = batch::cancelled_id(message) {
            self.shared.emit(|state| state.unanswered.settle(id, None));
        }
        let JsonRpcMessage::Request(request) = message else {
            return Ok(());
        };
        let refuse = |problem| {
            Err(frame::error(
                Some(&request.id),
                ErrorCode::INVALID_REQUEST,
                problem,
            ))
        };
        self.shared.change(|state| {
            if state.input_ended {
                return refuse("The server is shutting down. Start it again.");
            }
            if state.unanswered.contains(&request.id) {
                return refuse(
                    "Invalid request: a call with this id is still running. Use a new id.",
                );
            }
            state.unanswered.add(&request.id, batch);
            if matches!(request.request, ClientRequest::InitializeRequest(_)) {
                state.handshake = Some(request.id.clone());
            }
            Ok(())
        })
    }
}
