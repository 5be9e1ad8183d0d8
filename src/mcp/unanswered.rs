//! The requests on stdio that are owed a reply, and the replies that wait for the rest of their batch.

use std::collections::{HashMap, HashSet};

use rmcp::model::RequestId;

use super::batch;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BatchId(u64);

#[derive(Default)]
pub struct Unanswered {
    /// A member of a batch stays here until the whole batch is answered, so its id stays in use and it counts toward
    /// the limit on what a client can make the server hold.
    requests: HashMap<RequestId, Option<BatchId>>,
    batches: HashMap<BatchId, Batch>,
    batches_begun: u64,
}

#[derive(Default)]
struct Batch {
    ids: Vec<RequestId>,
    running: HashSet<RequestId>,
    replies: Vec<Vec<u8>>,
    has_all_members: bool,
}

impl Unanswered {
    pub fn len(&self) -> usize {
        self.requests.len()
    }

    pub fn is_empty(&self) -> bool {
        self.requests.is_empty() && self.batches.is_empty()
    }

    pub fn contains(&self, id: &RequestId) -> bool {
        self.requests.contains_key(id)
    }

    /// The id must not be in use.
    pub fn add(&mut self, id: &RequestId, batch: Option<BatchId>) {
        self.requests.insert(id.clone(), batch);
        if let Some(batch) = batch.and_then(|batch| self.batches.get_mut(&batch)) {
            batch.ids.push(id.clone());
            batch.running.insert(id.clone());
        }
    }

    /// Takes a request's reply, or `None` if it was cancelled. Gives what can be written now.
    pub fn settle(&mut self, id: &RequestId, reply: Option<Vec<u8>>) -> Option<Vec<u8>> {
        let Some(&Some(batch_id)) = self.requests.get(id) else {
            self.requests.remove(id);
            return reply;
        };
        let batch = self.batches.get_mut(&batch_id)?;
        if batch.running.remove(id) {
            batch.replies.extend(reply);
        }
        self.take_if_done(batch_id)
    }

    pub fn begin_batch(&mut self) -> BatchId {
        self.batches_begun += 1;
        let id = BatchId(self.batches_begun);
        self.batches.insert(id, Batch::default());
        id
    }

    /// Ends the list of a batch's members, with the replies to those that were refused. Gives what can be written now.
    pub fn end_batch(&mut self, id: BatchId, refusals: Vec<Vec<u8>>) -> Option<Vec<u8>> {
        let batch = self.batches.get_mut(&id)?;
        batch.replies.extend(refusals);
        batch.has_all_members = true;
        self.take_if_done(id)
    }

    fn take_if_done(&mut self, id: BatchId) -> Option<Vec<u8>> {
        self.batches
            .get(&id)
            .filter(|batch| batch.has_all_members && batch.running.is_empty())?;
        let batch = self.batches.remove(&id)?;
        for id in &batch.ids {
            self.requests.remove(id);
        }
        batch::join(&batch.replies)
    }
}
