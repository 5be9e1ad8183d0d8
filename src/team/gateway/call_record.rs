//! Counts one remote call in the metrics and in its key's activity.

use std::time::Instant;

use nvd_mcp_arguments::Moment;

use super::ToolCall;
use crate::{
    model::{
        catalog::Effect,
        error::{Code, ToolError},
    },
    team::{access::RemoteClient, keys::activity::RecordedCall},
};

const MAX_RECORDED_CHARACTERS: usize = 500;

/// What is known about a running call. It is recorded when it is dropped, so that a call whose
/// client has disconnected is counted too.
pub struct CallRecord<'a> {
    pub client: &'a RemoteClient,
    began_at: Moment,
    /// The name, once it has been found among those on offer.
    known_name: Option<&'static str>,
    /// The daily limit that the call counts against, once it has been authorized.
    charged: Option<Effect>,
    /// How the call failed, or `None` if it succeeded. Until it ends, it counts as cancelled.
    pub failure: Option<Code>,
    stopwatch: Instant,
    requested_name: &'a str,
    /// The start of the arguments as JSON, which is `null` if they could not be read.
    arguments: String,
}

impl<'a> CallRecord<'a> {
    pub fn begin(client: &'a RemoteClient, call: &ToolCall<'a>) -> Self {
        let arguments = call.arguments.as_ref().ok();
        Self {
            client,
            began_at: Moment::now(),
            known_name: None,
            charged: None,
            failure: Some(Code::RequestCancelled),
            stopwatch: Instant::now(),
            requested_name: call.name,
            arguments: truncated(&serde_json::to_string(&arguments).unwrap_or_default()),
        }
    }

    /// Applies the key's scopes and daily limits to the call, which has turned out to be for `name`.
    pub fn authorize(
        &mut self,
        name: &'static str,
        scope: &str,
        effect: Effect,
    ) -> Result<(), ToolError> {
        self.known_name = Some(name);
        self.client.authorize(name, scope, effect, self.began_at)?;
        self.charged = Some(effect);
        Ok(())
    }
}

impl Drop for CallRecord<'_> {
    fn drop(&mut self) {
        let duration = self.stopwatch.elapsed();
        let via: &str = self.client.via().into();
        let outcome = match self.failure {
            Some(code) => code.name().to_string(),
            None => "ok".to_owned(),
        };
        // A label must never be the client's own text, or clients could add series without limit.
        let tool_label = self.known_name.unwrap_or("unknown");
        let access = self.client.access();
        access
            .metrics
            .count_call(tool_label, via, &outcome, duration);

        let Some(key) = self.client.key() else {
            return;
        };
        access.metrics.count_call_by_key(&key.name);
        access.record(RecordedCall {
            key: key.id,
            at: self.began_at,
            millis: duration.as_millis() as i64,
            via: via.to_owned(),
            tool: truncated(self.requested_name),
            outcome,
            arguments: std::mem::take(&mut self.arguments),
            charged: self.charged,
        });
    }
}

/// Cuts a client's text to the length that the activity keeps, and marks the cut.
fn truncated(text: &str) -> String {
    match text.char_indices().nth(MAX_RECORDED_CHARACTERS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_after_500_characters_and_never_inside_one() {
        let longest = "é".repeat(500);
        assert_eq!(truncated(&longest), longest);
        assert_eq!(truncated(&"é".repeat(501)), format!("{longest}..."));
    }
}
