//! Looks keys up on a thread of its own, which slow tool calls cannot hold up.

use std::{
    collections::HashMap,
    sync::{Arc, mpsc},
    thread,
};

use nvd_mcp_arguments::Moment;
use rusqlite::Connection;
use tokio::sync::oneshot;

use crate::{
    host::state::StateFile,
    model::error::{Code, ToolError},
    team::keys::{self, Key, SecretHash},
};

/// A key that was found in the state file. It may have expired or been revoked.
pub struct VerifiedKey {
    pub key: Key,
    /// Whether another key can call tools too, and so is owed a share of NVD's rate limit.
    pub has_peers: bool,
}

/// The handle to the thread that reads keys, which ends when this is dropped.
pub struct Verifier {
    requests: mpsc::Sender<KeyRequest>,
}

struct KeyRequest {
    hash: SecretHash,
    /// This is dropped without a reply if the state file cannot be read.
    reply: oneshot::Sender<Option<Arc<VerifiedKey>>>,
}

impl Verifier {
    pub fn start(state: StateFile) -> Self {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || answer_requests(state, &receiver));
        Self { requests: sender }
    }

    /// Returns the key whose secret has this hash, or `None` if there is no such key. Fails if the
    /// state file cannot be read.
    pub async fn verify(&self, hash: SecretHash) -> Result<Option<Arc<VerifiedKey>>, ToolError> {
        let (reply, receiver) = oneshot::channel();
        let _ = self.requests.send(KeyRequest { hash, reply });
        receiver.await.map_err(|_| {
            ToolError::new(
                Code::ServerUnavailable,
                "The server cannot read its keys, so it refuses every request. Its log says why.",
            )
        })
    }
}

fn answer_requests(mut state: StateFile, requests: &mpsc::Receiver<KeyRequest>) {
    // An error that repeats is logged only once.
    let mut last_error = None;
    while let Ok(first) = requests.recv() {
        // All of these were sent before the file is read, so those for one key can share a lookup
        // without missing a revocation.
        let mut batch = vec![first];
        batch.extend(requests.try_iter());
        let mut lookups = HashMap::new();
        for request in batch {
            let lookup = lookups.entry(request.hash).or_insert_with(|| {
                state
                    .read(|connection| look_up(connection, &request.hash))
                    .map_err(|error| error.to_string())
            });
            match lookup {
                Ok(verified) => {
                    last_error = None;
                    let _ = request.reply.send(verified.clone());
                }
                Err(error) if last_error.as_ref() != Some(error) => {
                    tracing::warn!(name: "keys_unreadable", "{error}");
                    last_error = Some(error.clone());
                }
                Err(_) => {}
            }
        }
    }
}

fn look_up(state: &Connection, hash: &SecretHash) -> rusqlite::Result<Option<Arc<VerifiedKey>>> {
    let Some(key) = keys::find(state, hash)? else {
        return Ok(None);
    };
    let has_peers = keys::has_peers(state, key.id, Moment::now())?;
    Ok(Some(Arc::new(VerifiedKey { key, has_peers })))
}
