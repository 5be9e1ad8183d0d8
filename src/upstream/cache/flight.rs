//! Shares one request among all the calls that need it ("single flight"), and ends it when the last
//! of them leaves.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use tokio::{sync::watch, task::AbortHandle, time::Instant};

use crate::{model::error::ToolError, upstream::limiter::ShareId};

/// How far a flight has come, as the calls that wait for it see it.
#[derive(Clone)]
pub struct Status<T> {
    pub stage: Stage,
    /// The access key whose share of the quota the request is waiting for, if any.
    pub held_by: Option<ShareId>,
    /// Why the last attempt failed.
    pub failure: Option<ToolError>,
    /// The result, once the flight has ended.
    pub outcome: Option<Result<T, ToolError>>,
}

impl<T> Default for Status<T> {
    fn default() -> Self {
        Self {
            stage: Stage::Waiting(Instant::now()),
            held_by: None,
            failure: None,
            outcome: None,
        }
    }
}

/// What a request is doing.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// It is waiting for the quota or a back-off, until about this time.
    Waiting(Instant),
    Sending,
}

/// A task that several calls wait for. Dropping the last reference aborts it.
pub struct Flight<T> {
    pub status: watch::Receiver<Status<T>>,
    task: AbortHandle,
}

impl<T> Flight<T> {
    /// Whether the task has no outcome yet.
    pub fn is_under_way(&self) -> bool {
        self.status.borrow().outcome.is_none()
    }
}

impl<T> Drop for Flight<T> {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl<T: Send + Sync + 'static> Flight<T> {
    /// Spawns the future that `work` returns. `work` is given a sender for reports of its progress.
    pub fn start<Work>(work: impl FnOnce(watch::Sender<Status<T>>) -> Work) -> Arc<Self>
    where
        Work: Future<Output = Result<T, ToolError>> + Send + 'static,
    {
        let (sender, status) = watch::channel(Status::default());
        let work = work(sender.clone());
        let task = tokio::spawn(async move {
            let outcome = work.await;
            sender.send_modify(|status| status.outcome = Some(outcome));
        });
        Arc::new(Self {
            status,
            task: task.abort_handle(),
        })
    }
}

/// The flights under way, by cache key.
pub struct Flights<T>(HashMap<String, Weak<Flight<T>>>);

impl<T> Default for Flights<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T> Flights<T> {
    /// Returns the flight that is fetching `key`, if one is still under way.
    pub fn join(&self, key: &str) -> Option<Arc<Flight<T>>> {
        self.0
            .get(key)?
            .upgrade()
            .filter(|flight| flight.is_under_way())
    }

    /// Lets later calls join `flight` under each of `keys`, and forgets the flights that are gone.
    pub fn announce(&mut self, keys: impl IntoIterator<Item = String>, flight: &Arc<Flight<T>>) {
        self.0.retain(|_, flight| flight.strong_count() > 0);
        for key in keys {
            self.0.insert(key, Arc::downgrade(flight));
        }
    }
}
