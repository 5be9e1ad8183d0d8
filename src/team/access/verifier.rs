//! Looks keys up on a thread of its own, which slow tool calls cannot hold up.

use std::{
    collections::HashMap,
    sync::{Arc, mpsc},
    thread,
};

use nvd_mcp_arguments::Moment;
use tokio::sync::oneshot;

use crate::{
    host::state::StateFile,
    model::error::{Code, ToolError},
    team::keys::{self, Hash, Key},
};

pub struct Verified {
    pub key: Key,
    pub has_peers: bool,
}

type Question = (Hash, oneshot::Sender<Option<Arc<Verified>>>);

pub struct Verifier(mpsc::Sender<Question>);

impl Verifier {
    pub fn start(state: StateFile) -> Self {
        let (sender, questions) = mpsc::channel();
        thread::spawn(move || answer(state, &questions));
        Self(sender)
    }

    pub async fn verify(&self, hash: Hash) -> Result<Option<Arc<Verified>>, ToolError> {
        let (sender, answer) = oneshot::channel();
        let _ = self.0.send((hash, sender));
        let message =
            "The server cannot read its keys, so it refuses every request. Its log says why.";
        answer
            .await
            .map_err(|_| ToolError::new(Code::ServerUnavailable, message))
    }
}

fn answer(mut state: StateFile, questions: &mpsc::Receiver<Question>) {
    let mut last_problem = None;
    while let Ok(first) = questions.recv() {
        // All of these were asked before the file is read, so they can share what it says.
        let (waiting, mut found) = (
            Vec::from_iter([first].into_iter().chain(questions.try_iter())),
            HashMap::new(),
        );
        for (hash, asker) in waiting {
            match found
                .entry(hash)
                .or_insert_with(|| state.read(|state| look_up(state, &hash)))
            {
                Ok(verified) => {
                    last_problem = None;
                    let _ = asker.send(verified.clone());
                }
                Err(problem) if last_problem.as_ref() != Some(problem) => {
                    tracing::warn!(name: "keys_unreadable", "{problem}");
                    last_problem = Some(problem.clone());
                }
                Err(_) => {}
            }
        }
    }
}

fn look_up(state: &rusqlite::Connection, hash: &Hash) -> rusqlite::Result<Option<Arc<Verified>>> {
    let Some(key) = keys::find(state, hash)? else {
        return Ok(None);
    };
    Ok(Some(Arc::new(Verified {
        has_peers: keys::has_peers(state, key.id, Moment::now())?,
        key,
    })))
}
