//! The receivers of a profile's notifications. Only the command line changes them, so that no key and no model can send
//! findings elsewhere.

use nvd_mcp_arguments::Moment;
use rusqlite::{Row, params};

use super::{
    MessageFormat, Notice, WebhookUrl,
    formats::Digest,
    notices::NoticeKind,
    webhook::{self, SendError},
};
use crate::{
    host::config::Config,
    model::{Priority, error::ToolError},
    portfolio::{PortfolioStore, enum_in, profiles::Profile, state_damaged},
};

#[derive(Clone)]
pub struct Receiver {
    pub(super) id: i64,
    pub profile: String,
    pub url: WebhookUrl,
    pub format: MessageFormat,
    /// It hears of findings of this priority and of the more pressing ones.
    pub min_priority: Priority,
    pub secret: String,
    /// How many messages it has yet to take.
    pub waiting: u64,
    /// Why the last try failed, if it did. This completes "The receiver …".
    pub last_error: Option<String>,
    pub(super) failures: u32,
    pub(super) next_try_at: Moment,
}

impl Receiver {
    fn from_row(row: &Row) -> Result<Self, ToolError> {
        Ok(Self {
            id: row.get(0)?,
            profile: row.get(1)?,
            url: WebhookUrl::parse(&row.get::<_, String>(2)?).map_err(state_damaged)?,
            format: enum_in(row, 3)?,
            min_priority: enum_in(row, 4)?,
            secret: row.get(5)?,
            waiting: row.get::<_, u32>(6)?.into(),
            last_error: row.get(7)?,
            failures: row.get(8)?,
            next_try_at: Moment::from_millis(row.get(9)?),
        })
    }

    pub fn is_at(&self, url: &WebhookUrl) -> bool {
        self.url.as_str() == url.as_str()
    }

    /// Sends a message that shows what notifications will look like. It does not go through the outbox.
    pub async fn send_test(&self, config: &Config) -> Result<Result<(), SendError>, ToolError> {
        let notice = Notice::of_profile(
            NoticeKind::Test,
            "This is a test. The profile's notifications will come here.".to_owned(),
        );
        let digest = Digest {
            profile: &self.profile,
            run: None,
            at: Moment::now(),
            notices: vec![&notice],
        };
        let message_id = webhook::new_message_id()?;
        Ok(webhook::send(
            config,
            &self.url,
            &self.secret,
            &message_id,
            self.format.write(&digest),
        )
        .await)
    }
}

impl PortfolioStore<'_> {
    /// Returns the profile's receivers, oldest first.
    pub fn receivers(&self, profile: &Profile) -> Result<Vec<Receiver>, ToolError> {
        self.receivers_of(Some(profile))
    }

    /// Returns the receivers of one profile, or of all.
    pub(super) fn receivers_of(
        &self,
        profile: Option<&Profile>,
    ) -> Result<Vec<Receiver>, ToolError> {
        let mut select = self.connection.prepare_cached(
            "SELECT receivers.id, name, url, format, min_priority, secret,
                    (SELECT count(*) FROM outbox WHERE receiver = receivers.id), last_error, failures, next_try_at
             FROM receivers JOIN profiles ON profile = profiles.id
             WHERE profile = ifnull(?, profile) ORDER BY receivers.id",
        )?;
        select
            .query_and_then([profile.map(|profile| profile.id)], Receiver::from_row)?
            .collect()
    }

    /// Adds a receiver, or changes what is given of the one at this address. That keeps its secret and its messages.
    pub fn set_receiver(
        &self,
        profile: &Profile,
        url: &WebhookUrl,
        format: Option<MessageFormat>,
        min_priority: Option<Priority>,
    ) -> Result<(), ToolError> {
        let defaults = [<&str>::from(MessageFormat::default()), Priority::Low.into()];
        let given = [format.map(<&str>::from), min_priority.map(<&str>::from)];
        self.atomically(|| {
            let added_rows = self.connection.execute(
                "INSERT OR IGNORE INTO receivers (profile, url, format, min_priority, secret) VALUES (?, ?, ?, ?, ?)",
                params![profile.id, url.as_str(), defaults[0], defaults[1], webhook::new_secret()?],
            )?;
            self.connection.execute(
                "UPDATE receivers SET format = ifnull(?, format), min_priority = ifnull(?, min_priority), next_try_at = 0
                 WHERE profile = ? AND url = ?",
                params![given[0], given[1], profile.id, url.as_str()],
            )?;
            if added_rows > 0 {
                // The new receiver has not heard of the blind spots that there are.
                self.connection.execute("UPDATE profiles SET blind_spots = NULL, revision = revision + 1 WHERE id = ?", [profile.id])?;
            }
            Ok(())
        })
    }

    /// Removes a receiver, with the messages that wait for it.
    pub fn remove_receiver(&self, receiver: &Receiver) -> Result<(), ToolError> {
        self.connection
            .execute("DELETE FROM receivers WHERE id = ?", [receiver.id])?;
        Ok(())
    }
}
