//! Shares out the server's room, so that connections which send nothing whole cannot keep out those that do.
//!
//! Only a whole request takes one of the `HTTP_MAX_CONNECTIONS` places, from when it has arrived until its reply is
//! sent. Every other connection is waiting, and the one that has waited longest is closed when a new one needs room.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use hashlink::LinkedHashMap;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    host::locks::lock,
    model::error::{Code, ToolError},
};

/// Connections beyond the places. With every place taken, these are still heard, and told so.
const SPARE_CONNECTIONS: usize = 64;
/// The time that a new connection has to send its request before another may take its room.
const GRACE: Duration = Duration::from_millis(250);

pub struct Places {
    sockets: Arc<Semaphore>,
    requests: Arc<Semaphore>,
    /// By the connection's number, longest waiting first.
    waiting: Mutex<LinkedHashMap<u64, Waiting>>,
}

struct Waiting {
    since: Instant,
    evicted: CancellationToken,
}

pub struct Connection {
    places: Arc<Places>,
    number: u64,
    /// Cancelled when it has to close.
    pub evicted: CancellationToken,
    /// More than one if a request arrives while the last reply is still being sent.
    places_held: Mutex<usize>,
    _socket: OwnedSemaphorePermit,
}

/// Held while a request is worked on and its reply is sent.
pub struct Place {
    connection: Arc<Connection>,
    _request: OwnedSemaphorePermit,
}

impl Places {
    pub fn new(count: usize) -> Arc<Self> {
        Arc::new(Self {
            sockets: Arc::new(Semaphore::new(count + SPARE_CONNECTIONS)),
            requests: Arc::new(Semaphore::new(count)),
            waiting: Mutex::default(),
        })
    }

    /// Makes room for a connection that has been accepted. No two have the same number.
    pub async fn admit(self: &Arc<Self>, number: u64) -> Option<Arc<Connection>> {
        let connection = Connection {
            _socket: self.room().await?,
            places: self.clone(),
            number,
            evicted: CancellationToken::new(),
            places_held: Mutex::new(0),
        };
        connection.begin_waiting();
        Some(Arc::new(connection))
    }

    async fn room(&self) -> Option<OwnedSemaphorePermit> {
        if let Ok(socket) = self.sockets.clone().try_acquire_owned() {
            return Some(socket);
        }
        loop {
            let waited = lock(&self.waiting)
                .front()
                .map_or(Duration::ZERO, |(_, oldest)| oldest.since.elapsed());
            if waited < GRACE
                && let Ok(socket) =
                    timeout(GRACE - waited, self.sockets.clone().acquire_owned()).await
            {
                return socket.ok();
            }
            if self.evict_oldest() {
                return self.sockets.clone().acquire_owned().await.ok();
            }
        }
    }

    /// False if no connection is waiting.
    pub fn evict_oldest(&self) -> bool {
        let mut waiting = lock(&self.waiting);
        // Under the lock, so that no request begins on a connection that is about to close.
        waiting
            .pop_front()
            .inspect(|(_, oldest)| oldest.evicted.cancel())
            .is_some()
    }
}

impl Connection {
    fn begin_waiting(&self) {
        let waiting = Waiting {
            since: Instant::now(),
            evicted: self.evicted.clone(),
        };
        lock(&self.places.waiting).insert(self.number, waiting);
    }

    /// For a request that has arrived whole.
    pub fn take_place(self: &Arc<Self>) -> Result<Place, ToolError> {
        let request = self
            .places
            .requests
            .clone()
            .try_acquire_owned()
            .map_err(|_| no_place())?;
        let mut places_held = lock(&self.places_held);
        lock(&self.places.waiting).remove(&self.number);
        if self.evicted.is_cancelled() {
            return Err(no_place());
        }
        *places_held += 1;
        Ok(Place {
            connection: self.clone(),
            _request: request,
        })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut places_held = lock(&self.connection.places_held);
        *places_held -= 1;
        if *places_held == 0 {
            self.connection.begin_waiting();
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        lock(&self.places.waiting).remove(&self.number);
    }
}

fn no_place() -> ToolError {
    let message = "The server is working on all the requests that HTTP_MAX_CONNECTIONS allows. Try again in a moment.";
    ToolError::new(Code::ServerUnavailable, message).retry_after(Duration::from_secs(1))
}
