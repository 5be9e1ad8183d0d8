//! The state that all of the team server's requests share.

use std::{sync::Arc, time::Duration};

use tokio::time::timeout;

use super::{bundles::Bundles, downloads::DownloadLinks, guard::Guard, uploads::Uploads};
use crate::{
    host::config::{Config, Setting},
    model::error::{Code, ToolError},
    team::{access::Access, gateway::Gateway},
};

const MAX_KEY_CHECK_TIME: Duration = Duration::from_secs(5);

pub struct ServerState {
    pub gateway: Gateway,
    pub access: Arc<Access>,
    pub guard: Guard,
    pub bundles: Bundles,
    pub download_links: Arc<DownloadLinks>,
    pub uploads: Uploads,
}

impl ServerState {
    pub fn config(&self) -> &Config {
        &self.gateway.service().config
    }

    /// Awaits a check of a key, and fails if the state file's disk holds it up for too long.
    ///
    /// A key that cannot be checked is refused, because it may have been revoked.
    pub async fn with_key_check_timeout<T>(
        &self,
        check: impl Future<Output = Result<T, ToolError>>,
    ) -> Result<T, ToolError> {
        let call_time_limit = self.config().millis(Setting::McpToolTimeoutMs);
        let time_limit = MAX_KEY_CHECK_TIME.min(call_time_limit / 2);
        match timeout(time_limit, check).await {
            Ok(outcome) => outcome,
            Err(_elapsed) => Err(ToolError::new(
                Code::ServerUnavailable,
                "The state file's disk did not respond in time, so the key could not be checked \
                 and nothing was done. Try again; if it lasts, check the disk under the server's \
                 DATA_DIRECTORY.",
            )),
        }
    }
}
