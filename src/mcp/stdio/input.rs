//! Reads stdin line by line, and hands each message to the shortcut or to rmcp. Everything here
//! runs on threads of its own, and blocks.

use std::{
    io::{self, BufRead, Read},
    sync::Arc,
    thread,
};

use rmcp::model::ClientJsonRpcMessage;
use tokio::sync::mpsc;

use super::{
    session::Session,
    shortcut::Shortcut,
    watchdog::{Attempt, Watchdog},
};
use crate::mcp::{
    batch::{self, Member},
    frame::{self, Frame},
};

struct Input {
    session: Arc<Session>,
    /// Takes messages to rmcp.
    inbox: mpsc::Sender<ClientJsonRpcMessage>,
    shortcut: Arc<Shortcut>,
    watchdog: Watchdog,
}

/// Why a thread stops reading.
enum Stop {
    /// Stdin has ended or cannot be read, or rmcp takes no more messages.
    EndOfInput,
    /// The thread hung in the shortcut, and another thread has taken over.
    Replaced,
}

impl From<io::Error> for Stop {
    fn from(_: io::Error) -> Self {
        Self::EndOfInput
    }
}

/// Starts the thread that reads stdin, and the watchdog's thread, which replaces it if it hangs.
pub fn start(
    session: Arc<Session>,
    inbox: mpsc::Sender<ClientJsonRpcMessage>,
    shortcut: Arc<Shortcut>,
) {
    let input = Arc::new(Input {
        session,
        inbox,
        shortcut,
        watchdog: Watchdog::default(),
    });
    input.spawn_reader(None);
    thread::spawn(move || {
        loop {
            let hung_message = input.watchdog.next_hung_message();
            input.spawn_reader(Some(hung_message));
        }
    });
}

impl Input {
    /// Starts a reader. It first hands to rmcp the message that the previous reader hung on.
    fn spawn_reader(self: &Arc<Self>, hung_message: Option<ClientJsonRpcMessage>) {
        let input = self.clone();
        thread::spawn(move || match input.read_until_stopped(hung_message) {
            Stop::EndOfInput => input.session.end_input(),
            Stop::Replaced => {}
        });
    }

    fn read_until_stopped(&self, hung_message: Option<ClientJsonRpcMessage>) -> Stop {
        if let Some(message) = hung_message
            && let Err(stop) = self.forward_to_rmcp(message)
        {
            return stop;
        }
        let mut line = Vec::new();
        loop {
            self.session.wait_for_room();
            if let Err(stop) = self.handle_next_line(&mut line) {
                return stop;
            }
        }
    }

    /// Reads one line into `line`, whose buffer is reused, and acts on it.
    fn handle_next_line(&self, line: &mut Vec<u8>) -> Result<(), Stop> {
        line.clear();
        // Stdin is locked only while a line is read, so that another thread can take over.
        let length = io::stdin()
            .lock()
            .take(frame::MAX_BYTES as u64 + 1)
            .read_until(b'\n', line)?;
        if length == 0 {
            return Err(Stop::EndOfInput);
        }
        let is_oversized = length > frame::MAX_BYTES && !line.ends_with(b"\n");
        if is_oversized {
            self.handle_frame(frame::oversized(line))?;
            io::stdin().lock().skip_until(b'\n')?;
            return Ok(());
        }
        self.handle_frame(frame::parse(line))
    }

    fn handle_frame(&self, frame: Frame) -> Result<(), Stop> {
        match frame {
            Frame::Message(message) => match self.session.admit(&message, None) {
                Ok(()) => self.answer_or_forward(*message)?,
                Err(reply) => self.session.send(&reply, None)?,
            },
            Frame::Batch(members) => self.handle_batch(members)?,
            Frame::Refused(reply) => self.session.send(&reply, None)?,
            Frame::Blank | Frame::Ignored => {}
        }
        Ok(())
    }

    /// Answers an admitted message by the shortcut if that can, and hands it to rmcp otherwise.
    fn answer_or_forward(&self, message: ClientJsonRpcMessage) -> Result<(), Stop> {
        let id = match frame::as_tool_call(&message) {
            Some((id, _)) => id.clone(),
            None => return self.forward_to_rmcp(message),
        };
        let answer = |message: &ClientJsonRpcMessage| self.shortcut.try_answer(message);
        match self.watchdog.attempt(message, answer) {
            Attempt::Answered(reply) => {
                self.session.send_json(reply, Some(&id));
                Ok(())
            }
            Attempt::Declined(message) => self.forward_to_rmcp(*message),
            Attempt::Replaced => Err(Stop::Replaced),
        }
    }

    /// Hands a batch's members to rmcp one by one. The session joins their replies.
    fn handle_batch(&self, members: Vec<Member>) -> Result<(), Stop> {
        let Some(batch) = self.session.begin_batch() else {
            self.session.send(&batch::unsupported_reply(), None)?;
            return Ok(());
        };
        let mut refusals = Vec::new();
        for member in members {
            match member {
                Member::Message(message) => match self.session.admit(&message, Some(batch)) {
                    Ok(()) => self.forward_to_rmcp(*message)?,
                    Err(reply) => refusals.push(reply.to_string().into_bytes()),
                },
                Member::Refused(reply) => refusals.push(reply.to_string().into_bytes()),
            }
        }
        self.session.end_batch(batch, refusals);
        Ok(())
    }

    fn forward_to_rmcp(&self, message: ClientJsonRpcMessage) -> Result<(), Stop> {
        self.inbox
            .blocking_send(message)
            .map_err(|_| Stop::EndOfInput)
    }
}
