//! Delivers the messages in the outbox. One leaves it only once its receiver has taken it, so a crash can repeat a
//! message, under the same id, but cannot lose one.

use std::{fs::File, sync::Arc, time::Duration};

use futures_util::future::join_all;
use nvd_mcp_arguments::Moment;
use rusqlite::{OptionalExtension, params};

use super::{
    Receiver,
    webhook::{self, SendError},
};
use crate::{
    model::{age::is_in_future, error::ToolError},
    portfolio::{Actor, Portfolio, PortfolioStore, StateAccess},
};

const MAX_BACK_OFF_SECONDS: i64 = 900;

struct Message {
    row: i64,
    id: String,
    body: String,
}

impl Portfolio {
    /// Tries to deliver what waits, unless another process is doing so. A receiver that has failed is left alone until
    /// its next try is due, unless `tries_all`. Failures are logged.
    pub async fn deliver(self: Arc<Self>, tries_all: bool) -> Result<(), ToolError> {
        let claim = move |store: &PortfolioStore| store.claim_deliveries(tries_all);
        let Some((_lock, receivers)) = self
            .with_store(&Actor::watch(), StateAccess::Read, claim)
            .await?
        else {
            return Ok(());
        };
        join_all(
            receivers
                .into_iter()
                .map(|receiver| self.deliver_to(receiver)),
        )
        .await
        .into_iter()
        .collect()
    }

    /// Sends a receiver its messages in order, up to the first that fails.
    async fn deliver_to(self: &Arc<Self>, mut receiver: Receiver) -> Result<(), ToolError> {
        let actor = Actor::watch();
        let id = receiver.id;
        while let Some(message) = self
            .with_store(&actor, StateAccess::Read, move |store| {
                store.next_message(id)
            })
            .await?
        {
            let outcome = webhook::send(
                &self.config,
                &receiver.url,
                &receiver.secret,
                &message.id,
                message.body,
            )
            .await;
            if let Err(error) = outcome {
                tracing::warn!(
                    name: "notification_not_delivered",
                    "A notification of {} waits, as {} {error}.",
                    receiver.profile,
                    receiver.url.origin()
                );
                let note = move |store: &PortfolioStore| {
                    store.note_failure(&receiver, message.row, &error)
                };
                return self.with_store(&actor, StateAccess::Write, note).await;
            }
            self.with_store(&actor, StateAccess::Write, move |store| {
                store.note_delivery(id, message.row)
            })
            .await?;
            receiver.failures = 0;
        }
        Ok(())
    }
}

impl PortfolioStore<'_> {
    /// Returns the receivers that are to be tried now, with the lock that keeps other processes from doing so.
    fn claim_deliveries(
        &self,
        tries_all: bool,
    ) -> Result<Option<(File, Vec<Receiver>)>, ToolError> {
        let now = Moment::now();
        let mut receivers = self.receivers_of(None)?;
        receivers.retain(|receiver| {
            // A time beyond the longest wait was stored under a wrong clock.
            let is_wrong = is_in_future(receiver.next_try_at.plus(-MAX_BACK_OFF_SECONDS * 1000));
            receiver.waiting > 0 && (tries_all || receiver.next_try_at <= now || is_wrong)
        });
        if receivers.is_empty() {
            return Ok(None);
        }
        Ok(self
            .portfolio
            .lock_beside_file("outbox", Duration::ZERO)
            .ok()
            .map(|lock| (lock, receivers)))
    }

    fn next_message(&self, receiver: i64) -> Result<Option<Message>, ToolError> {
        let sql = "SELECT id, message_id, body FROM outbox WHERE receiver = ? ORDER BY rejections, id LIMIT 1";
        let message = self.connection.query_row(sql, [receiver], |row| {
            Ok(Message {
                row: row.get(0)?,
                id: row.get(1)?,
                body: row.get(2)?,
            })
        });
        Ok(message.optional()?)
    }

    fn note_delivery(&self, receiver: i64, row: i64) -> Result<(), ToolError> {
        self.atomically(|| {
            self.connection.execute("DELETE FROM outbox WHERE id = ?", [row])?;
            self.connection.execute("UPDATE receivers SET failures = 0, last_error = NULL, next_try_at = 0 WHERE id = ?", [receiver])?;
            Ok(())
        })
    }

    /// The wait doubles with each failure.
    fn note_failure(
        &self,
        receiver: &Receiver,
        row: i64,
        error: &SendError,
    ) -> Result<(), ToolError> {
        let seconds = 2_i64
            .saturating_pow(receiver.failures)
            .min(MAX_BACK_OFF_SECONDS);
        self.atomically(|| {
            self.connection.execute(
                "UPDATE receivers SET failures = failures + 1, last_error = ?, next_try_at = ? WHERE id = ?",
                params![error.to_string(), Moment::now().plus(seconds * 1000).millis(), receiver.id],
            )?;
            self.connection.execute("UPDATE outbox SET rejections = rejections + ? WHERE id = ?", params![error.is_about_message(), row])?;
            Ok(())
        })
    }
}
