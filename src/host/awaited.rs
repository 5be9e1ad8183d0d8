//! Words the error of a call that ran out of time, so that it names what the call was waiting for.

use std::time::Duration;

use crate::{
    host::disk_queue::UnfinishedJob,
    model::error::{Code, ToolError},
};

/// What a call is waiting for.
#[derive(Clone, Copy)]
pub enum Awaited {
    Nvd,
    /// The disk that holds the mirror.
    Mirror,
    /// The disk that holds the state file.
    State,
    /// The disk that holds the secret with which cursors are signed.
    CursorSecret,
    /// Nothing but the server's own work.
    Work,
}

impl Awaited {
    /// Builds the error for a call that was still waiting for this when `time_limit` ran out.
    pub fn timed_out(self, time_limit: Duration) -> ToolError {
        let limit = time_limit.as_millis() as u64;
        let message = match self {
            Self::Nvd => format!(
                "NVD did not answer within the call's {limit} ms. Send the call again, which \
                 reuses what was fetched, or raise MCP_TOOL_TIMEOUT_MS."
            ),
            Self::Mirror => String::from(
                "The mirror's disk did not respond in time. Check the disk under DATA_DIRECTORY, \
                 and what else has the mirror open. If it is only slow, raise MCP_TOOL_TIMEOUT_MS.",
            ),
            Self::State => String::from(
                "The state file's disk did not respond in time, and a change that this call began \
                 may still be made. Check the disk under DATA_DIRECTORY, and what else has the \
                 file open.",
            ),
            Self::CursorSecret => String::from(
                "The disk with the cursor secret did not respond in time. Check the disk under \
                 DATA_DIRECTORY, or set CURSOR_SECRET.",
            ),
            Self::Work => format!(
                "The call did not end within its {limit} ms. Send it again, ask for less, or raise \
                 MCP_TOOL_TIMEOUT_MS."
            ),
        };
        ToolError::new(Code::RequestTimeout, message)
            .with("scope", "tool")
            .with("timeoutMs", limit)
    }

    /// Builds the error for a job on this disk that did not finish.
    pub fn failed(self, cause: UnfinishedJob, time_limit: Duration) -> ToolError {
        match cause {
            UnfinishedJob::Stalled => self.timed_out(time_limit),
            UnfinishedJob::Panicked => ToolError::internal(),
        }
    }
}
