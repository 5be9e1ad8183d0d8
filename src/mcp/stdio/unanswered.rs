//! Tracks the requests that are owed a reply, and holds replies until their batch is complete.

use std::collections::{HashMap, HashSet};

use rmcp::model::RequestId;

use crate::mcp::batch;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BatchId(u64);

#[derive(Default)]
pub struct Unanswered {
    /// Maps each request to the batch that it is in, if any. A member stays here until its whole
    /// batch is answered, so its id stays in use and it counts toward the limit on what a client
    /// can make the server hold.
    requests: HashMap<RequestId, Option<BatchId>>,
    batches: HashMap<BatchId, PendingBatch>,
    batches_begun: u64,
}

#[derive(Default)]
struct PendingBatch {
    members: Vec<RequestId>,
    /// The members that have been neither answered nor cancelled.
    running: HashSet<RequestId>,
    /// The JSON of the replies so far.
    replies: Vec<Vec<u8>>,
    /// The first members may be answered before the last one has been added.
    has_all_members: bool,
}

impl Unanswered {
    /// Returns the number of requests whose reply has not been released for writing.
    pub fn len(&self) -> usize {
        self.requests.len()
    }

    /// Returns whether no request and no batch is owed a reply.
    pub fn is_empty(&self) -> bool {
        self.requests.is_empty() && self.batches.is_empty()
    }

    pub fn contains(&self, id: &RequestId) -> bool {
        self.requests.contains_key(id)
    }

    /// Adds a request, alone or as a member of a batch. Its id must not be in use.
    pub fn add(&mut self, id: &RequestId, batch_id: Option<BatchId>) {
        self.requests.insert(id.clone(), batch_id);
        if let Some(batch_id) = batch_id
            && let Some(batch) = self.batches.get_mut(&batch_id)
        {
            batch.members.push(id.clone());
            batch.running.insert(id.clone());
        }
    }

    /// Ends a request with its reply, or with `None` if it was cancelled.
    ///
    /// Returns the JSON that can be written now: a lone request's reply, or the reply to the whole
    /// batch if this was its last running member.
    pub fn settle(&mut self, id: &RequestId, reply: Option<Vec<u8>>) -> Option<Vec<u8>> {
        let Some(batch_id) = self.requests.get(id).copied().flatten() else {
            self.requests.remove(id);
            return reply;
        };
        let batch = self.batches.get_mut(&batch_id)?;
        let was_running = batch.running.remove(id);
        if was_running && let Some(reply) = reply {
            batch.replies.push(reply);
        }
        self.take_reply_if_complete(batch_id)
    }

    /// Begins a batch, which takes members until [`Self::end_batch`] is called.
    pub fn begin_batch(&mut self) -> BatchId {
        self.batches_begun += 1;
        let id = BatchId(self.batches_begun);
        self.batches.insert(id, PendingBatch::default());
        id
    }

    /// Ends the list of a batch's members, and adds the replies to those that were refused.
    ///
    /// Returns the reply to the whole batch if no member is still running.
    pub fn end_batch(&mut self, id: BatchId, refusals: Vec<Vec<u8>>) -> Option<Vec<u8>> {
        let batch = self.batches.get_mut(&id)?;
        batch.replies.extend(refusals);
        batch.has_all_members = true;
        self.take_reply_if_complete(id)
    }

    fn take_reply_if_complete(&mut self, id: BatchId) -> Option<Vec<u8>> {
        let batch = self.batches.get(&id)?;
        if !batch.has_all_members || !batch.running.is_empty() {
            return None;
        }
        let batch = self.batches.remove(&id)?;
        for member in &batch.members {
            self.requests.remove(member);
        }
        batch::join_replies(&batch.replies)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: RequestId = RequestId::Number(1);
    const SECOND: RequestId = RequestId::Number(2);

    fn json(text: &str) -> Option<Vec<u8>> {
        Some(text.into())
    }

    #[test]
    fn a_lone_reply_is_released_at_once() {
        let mut unanswered = Unanswered::default();
        unanswered.add(&FIRST, None);
        assert_eq!(unanswered.settle(&FIRST, json("1")), json("1"));
        assert!(unanswered.is_empty());
    }

    #[test]
    fn a_batch_is_released_whole_and_keeps_its_ids_in_use_until_then() {
        let mut unanswered = Unanswered::default();
        let batch = unanswered.begin_batch();
        unanswered.add(&FIRST, Some(batch));
        assert_eq!(unanswered.settle(&FIRST, json("1")), None);
        unanswered.add(&SECOND, Some(batch));
        assert_eq!(unanswered.end_batch(batch, vec!["0".into()]), None);
        assert!(unanswered.contains(&FIRST));
        assert_eq!(unanswered.settle(&SECOND, json("2")), json("[1,0,2]"));
        assert!(unanswered.is_empty());
    }

    #[test]
    fn a_batch_whose_members_were_all_cancelled_has_no_reply() {
        let mut unanswered = Unanswered::default();
        let batch = unanswered.begin_batch();
        unanswered.add(&FIRST, Some(batch));
        assert_eq!(unanswered.settle(&FIRST, None), None);
        assert_eq!(unanswered.settle(&FIRST, json("1")), None);
        assert_eq!(unanswered.end_batch(batch, Vec::new()), None);
        assert!(unanswered.is_empty());
    }
}
