//! Notices when the thread that reads stdin hangs in the shortcut, so that another thread can read on.
//!
//! The shortcut looks at the mirror, whose disk may hang. Handing each lookup to another thread would cost more than
//! the lookup, so the reader only leaves a note here, and the watchdog looks at it now and then.

use std::{
    sync::{Arc, Condvar, Mutex},
    thread,
    time::Duration,
};

use rmcp::model::ClientJsonRpcMessage;

use crate::host::locks::lock;

const LOOK_EVERY: Duration = Duration::from_millis(40);

#[derive(Default)]
pub struct Watchdog {
    state: Mutex<State>,
    has_work: Condvar,
}

#[derive(Default)]
struct State {
    /// The message that the reader is trying to answer.
    current: Option<Arc<ClientJsonRpcMessage>>,
    attempts: u64,
    /// The watchdog sleeps for as long as no attempt is made.
    is_watching: bool,
    /// An earlier reader still hangs. No attempt is made meanwhile, so a hung disk takes one thread.
    has_hung_reader: bool,
}

pub enum Attempt {
    Answered(Vec<u8>),
    /// The message has to go the usual way.
    Declined(Box<ClientJsonRpcMessage>),
    /// Another thread has the message and reads on, so this one must end.
    Replaced,
}

impl Watchdog {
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
        state.attempts += 1;
        if !std::mem::replace(&mut state.is_watching, true) {
            self.has_work.notify_one();
        }
        drop(state);

        let reply = answer(&message);

        let mut state = lock(&self.state);
        if state.current.take().is_none() {
            state.has_hung_reader = false;
            return Attempt::Replaced;
        }
        reply.map_or_else(
            || Attempt::Declined(Box::new(Arc::unwrap_or_clone(message))),
            Attempt::Answered,
        )
    }

    /// Blocks until an attempt hangs, and takes its message away from it.
    pub fn next_hung_message(&self) -> ClientJsonRpcMessage {
        loop {
            drop(
                self.has_work
                    .wait_while(lock(&self.state), |state| !state.is_watching),
            );
            let attempts_before = lock(&self.state).attempts;
            thread::sleep(LOOK_EVERY);
            let mut state = lock(&self.state);
            if state.attempts != attempts_before {
                continue;
            }
            state.is_watching = false;
            if let Some(message) = state.current.take() {
                state.has_hung_reader = true;
                return Arc::unwrap_or_clone(message);
            }
        }
    }
}
