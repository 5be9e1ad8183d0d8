//! Bounds connections and requests so that clients which never finish a request cannot keep out
//! those that do.
//!
//! Only a whole request takes one of the `HTTP_MAX_CONNECTIONS` slots, from when it has arrived
//! until its response is sent. A connection without a slot is idle, and the one that has been idle
//! longest is closed when a new connection needs room.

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

/// How many more connections there may be than slots. When every slot is taken, the requests on
/// these are still read, and told that the server is full.
const SPARE_CONNECTIONS: usize = 64;
/// The time that an idle connection has to send a request before it may be evicted.
const EVICTION_GRACE: Duration = Duration::from_millis(250);

/// The server's room for connections and for requests.
pub struct Capacity {
    sockets: Arc<Semaphore>,
    request_slots: Arc<Semaphore>,
    /// The idle connections by their ids, with the one that has been idle longest first.
    idle: Mutex<LinkedHashMap<u64, IdleConnection>>,
}

struct IdleConnection {
    since: Instant,
    evicted: CancellationToken,
}

/// An open connection's share of the capacity, which is given back when this is dropped.
pub struct Connection {
    capacity: Arc<Capacity>,
    id: u64,
    /// This is cancelled when the connection must close to make room.
    pub evicted: CancellationToken,
    /// This is more than one if a request arrives while the last response is still being sent.
    slots_held: Mutex<usize>,
    _socket: OwnedSemaphorePermit,
}

/// The right to work on one request and send its response. While it is held, its connection is
/// not evicted.
pub struct RequestSlot {
    connection: Arc<Connection>,
    _permit: OwnedSemaphorePermit,
}

impl Capacity {
    pub fn new(request_slots: usize) -> Arc<Self> {
        Arc::new(Self {
            sockets: Arc::new(Semaphore::new(request_slots + SPARE_CONNECTIONS)),
            request_slots: Arc::new(Semaphore::new(request_slots)),
            idle: Mutex::default(),
        })
    }

    /// Waits for room for a connection that has been accepted, and evicts another if it must.
    ///
    /// `id` must be unique. The result would be `None` only if the semaphore were closed.
    pub async fn admit(self: &Arc<Self>, id: u64) -> Option<Arc<Connection>> {
        let socket = self.acquire_socket().await?;
        let connection = Connection {
            capacity: self.clone(),
            id,
            evicted: CancellationToken::new(),
            slots_held: Mutex::new(0),
            _socket: socket,
        };
        connection.become_idle();
        Some(Arc::new(connection))
    }

    async fn acquire_socket(&self) -> Option<OwnedSemaphorePermit> {
        if let Ok(socket) = self.sockets.clone().try_acquire_owned() {
            return Some(socket);
        }
        loop {
            // Until the longest idle connection may be evicted, another may close by itself.
            let grace_left = EVICTION_GRACE.saturating_sub(self.longest_idle_time());
            if !grace_left.is_zero()
                && let Ok(socket) = timeout(grace_left, self.sockets.clone().acquire_owned()).await
            {
                return socket.ok();
            }
            if self.evict_longest_idle() {
                return self.sockets.clone().acquire_owned().await.ok();
            }
        }
    }

    /// Returns zero if no connection is idle.
    fn longest_idle_time(&self) -> Duration {
        match lock(&self.idle).front() {
            Some((_, longest_idle)) => longest_idle.since.elapsed(),
            None => Duration::ZERO,
        }
    }

    /// Tells the connection that has been idle longest to close. Returns false if none is idle.
    pub fn evict_longest_idle(&self) -> bool {
        let mut idle = lock(&self.idle);
        let Some((_, longest_idle)) = idle.pop_front() else {
            return false;
        };
        // The lock is still held, so that no request begins on a connection that is about to close.
        longest_idle.evicted.cancel();
        true
    }
}

impl Connection {
    fn become_idle(&self) {
        let idle = IdleConnection {
            since: Instant::now(),
            evicted: self.evicted.clone(),
        };
        lock(&self.capacity.idle).insert(self.id, idle);
    }

    /// Takes a slot for a request that has arrived whole. Fails at once if there is none, or if
    /// the connection has just been evicted.
    pub fn take_slot(self: &Arc<Self>) -> Result<RequestSlot, ToolError> {
        let Ok(permit) = self.capacity.request_slots.clone().try_acquire_owned() else {
            return Err(server_full());
        };
        let mut slots_held = lock(&self.slots_held);
        lock(&self.capacity.idle).remove(&self.id);
        if self.evicted.is_cancelled() {
            return Err(server_full());
        }
        *slots_held += 1;
        Ok(RequestSlot {
            connection: self.clone(),
            _permit: permit,
        })
    }
}

impl Drop for RequestSlot {
    fn drop(&mut self) {
        let mut slots_held = lock(&self.connection.slots_held);
        *slots_held -= 1;
        if *slots_held == 0 {
            self.connection.become_idle();
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        lock(&self.capacity.idle).remove(&self.id);
    }
}

fn server_full() -> ToolError {
    let message = "The server is working on all the requests that HTTP_MAX_CONNECTIONS allows. \
                   Try again in a moment.";
    ToolError::new(Code::ServerUnavailable, message).retry_after(Duration::from_secs(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_an_idle_connection_is_evicted_and_a_slot_is_free_again_once_dropped() {
        let capacity = Capacity::new(1);
        let busy = capacity.admit(0).await.unwrap();
        let idle = capacity.admit(1).await.unwrap();
        let slot = busy.take_slot().unwrap();
        assert!(idle.take_slot().is_err());

        assert!(capacity.evict_longest_idle());
        assert!(!capacity.evict_longest_idle());
        assert!(idle.evicted.is_cancelled() && !busy.evicted.is_cancelled());

        drop(slot);
        assert!(idle.take_slot().is_err());
        assert!(busy.take_slot().is_ok());
    }
}
