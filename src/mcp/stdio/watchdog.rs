//! Notices when the thread that reads stdin hangs in the shortcut, so that another can read on.
//!
//! The shortcut reads the mirror, whose disk may hang. Handing each lookup to another thread would
//! cost more than the lookup, so the reader only notes here what it is doing, and the watchdog
//! checks now and then that it has moved on.

use std::{
    sync::{Arc, Condvar, Mutex},
    thread,
    time::Duration,
};

use rmcp::model::ClientJsonRpcMessage;

use crate::host::locks::lock;

/// An attempt counts as hung once it has lasted from one check to the next.
const CHECK_INTERVAL: Duration = Duration::from_millis(40);

#[derive(Default)]
pub struct Watchdog {
    state: Mutex<State>,
    /// Wakes the watchdog's thread when `is_watching` becomes true.
    attempt_began: Condvar,
}

#[derive(Default)]
struct State {
    /// The message that the reader is trying to answer. The watchdog takes it if the reader hangs.
    current: Option<Arc<ClientJsonRpcMessage>>,
    attempts_begun: u64,
    /// This is false while no attempts are made, so that an idle server's watchdog sleeps.
    is_watching: bool,
    /// Whether an earlier reader still hangs. No attempt is made meanwhile, so that a hung disk
    /// takes only one thread.
    has_hung_reader: bool,
}

/// How an attempt at the shortcut ended.
pub enum Attempt {
    /// This is the JSON of the reply.
    Answered(Vec<u8>),
    /// The message has to go to rmcp.
    Declined(Box<ClientJsonRpcMessage>),
    /// Another thread has the message and reads on, so this one must end.
    Replaced,
}

impl Watchdog {
    /// Runs `answer` on the current thread while the watchdog looks on. `answer` returns the JSON
    /// of the reply, or `None` to decline the message.
    pub fn attempt(
        &self,
        message: ClientJsonRpcMessage,
        answer: impl FnOnce(&ClientJsonRpcMessage) -> Option<Vec<u8>>,
    ) -> Attempt {
        let mut state = lock(&self.state);
        if state.has_hung_reader {
            return Attempt::Declined(Box::new(message));
        }
        let message = Arc::new(message);
        state.current = Some(message.clone());
        state.attempts_begun += 1;
        if !state.is_watching {
            state.is_watching = true;
            self.attempt_began.notify_one();
        }
        drop(state);

        let reply = answer(&message);

        let mut state = lock(&self.state);
        let was_replaced = state.current.take().is_none();
        if was_replaced {
            state.has_hung_reader = false;
            return Attempt::Replaced;
        }
        match reply {
            Some(reply) => Attempt::Answered(reply),
            None => Attempt::Declined(Box::new(Arc::unwrap_or_clone(message))),
        }
    }

    /// Blocks until an attempt hangs, and takes its message away from it.
    pub fn next_hung_message(&self) -> ClientJsonRpcMessage {
        loop {
            let guard = self
                .attempt_began
                .wait_while(lock(&self.state), |state| !state.is_watching);
            drop(guard);
            let attempts_before = lock(&self.state).attempts_begun;
            thread::sleep(CHECK_INTERVAL);

            let mut state = lock(&self.state);
            if state.attempts_begun != attempts_before {
                continue;
            }
            // No attempt has begun for a whole interval, so the reader is either idle or hung.
            state.is_watching = false;
            if let Some(message) = state.current.take() {
                state.has_hung_reader = true;
                return Arc::unwrap_or_clone(message);
            }
        }
    }
}
