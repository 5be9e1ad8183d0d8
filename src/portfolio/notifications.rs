//! Tells a profile's receivers what is news. docs/watching.md states the rules.
//!
//! A run's [`notices`] and [`blind_spots`] become one message in each receiver's format, which is put in the outbox in the
//! run's own transaction. [`delivery`] takes it from there.

mod blind_spots;
mod delivery;
mod formats;
mod notices;
mod receivers;
mod webhook;

pub(super) use blind_spots::BlindSpots;
pub use formats::MessageFormat;
pub(super) use notices::Notice;
use nvd_mcp_arguments::Moment;
pub use receivers::Receiver;
use rusqlite::params;
pub use webhook::WebhookUrl;

use self::formats::Digest;
use super::{PortfolioStore, profiles::Profile, runs::RunId, state_damaged};
use crate::model::error::ToolError;

impl PortfolioStore<'_> {
    /// Puts one message in the outbox for each receiver that wants any of the notices, or has a blind spot to hear of.
    /// This belongs in the transaction that records what they are about.
    pub(super) fn notify(
        &self,
        profile: &Profile,
        run: RunId,
        blind_spots: &BlindSpots,
        of_findings: Vec<Notice>,
    ) -> Result<(), ToolError> {
        let mut notices = blind_spots.notices_since(&self.blind_spots_of(profile)?);
        notices.extend(of_findings);
        let json = serde_json::to_string(blind_spots).map_err(state_damaged)?;
        self.connection.execute(
            "UPDATE profiles SET blind_spots = ?1 WHERE id = ?2 AND blind_spots IS NOT ?1",
            params![json, profile.id],
        )?;
        for receiver in self.receivers(profile)? {
            let digest = Digest {
                profile: &profile.name,
                run: Some(run),
                at: Moment::now(),
                notices: notices
                    .iter()
                    .filter(|notice| notice.is_for(receiver.min_priority))
                    .collect(),
            };
            if !digest.notices.is_empty() {
                self.connection.execute(
                    "INSERT INTO outbox (receiver, message_id, body) VALUES (?, ?, ?)",
                    params![
                        receiver.id,
                        webhook::new_message_id()?,
                        receiver.format.write(&digest)
                    ],
                )?;
            }
        }
        Ok(())
    }

    /// Returns the blind spots that the profile's receivers have been told of.
    pub(super) fn blind_spots_of(&self, profile: &Profile) -> Result<BlindSpots, ToolError> {
        let sql = "SELECT ifnull(blind_spots, '[]') FROM profiles WHERE id = ?";
        let json: String = self
            .connection
            .query_row(sql, [profile.id], |row| row.get(0))?;
        serde_json::from_str(&json).map_err(state_damaged)
    }
}
