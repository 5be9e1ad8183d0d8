//! Does all the talking to a server: one session for each protocol version that it speaks.

mod explore;
mod reach;
mod session;

use std::time::{Duration, Instant};

pub use reach::Reach;
use serde_json::Value;
pub use session::{Call, CallOutcome, Probe, Session};

use super::settings::{PlannedCall, Settings};
use crate::{
    client::{Client, ClientError, ListKind, ProtocolVersion, Target, Transport},
    json::items,
    output,
    text::truncate,
};

/// All that was seen of a server.
pub struct Survey {
    pub transport: Transport,
    /// The sessions, newest version first. If no handshake succeeded, it has the first that failed.
    pub sessions: Vec<Session>,
    /// The other sessions whose handshake the server refused.
    pub refused_sessions: Vec<Session>,
    /// How `server/discover` failed, if it was neither answered nor refused.
    pub discovery_failure: Option<ClientError>,
    /// Who can reach the server, if it is beyond loopback and shakes hands without a key.
    pub reach_without_key: Option<Reach>,
}

impl Survey {
    /// Returns the tools of every session, so that a server cannot hide one from the newest.
    pub fn tools(&self) -> impl Iterator<Item = &Value> {
        self.sessions
            .iter()
            .flat_map(|session| session.items(ListKind::Tools))
    }

    /// Returns the versions under which a handshake succeeded, newest first.
    pub fn versions(&self) -> Vec<ProtocolVersion> {
        let accepted = self
            .sessions
            .iter()
            .filter(|session| session.has_handshake());
        accepted.map(|session| session.version).collect()
    }

    /// Returns whether a list of tools has a failed page or does not end.
    pub fn has_incomplete_tool_list(&self) -> bool {
        self.sessions.iter().any(Session::has_incomplete_tool_list)
    }

    fn has_session(&self, version: ProtocolVersion) -> bool {
        self.sessions
            .iter()
            .any(|session| session.version == version)
    }
}

/// Surveys a server under each of the settings' versions, and makes `calls` in the first session.
///
/// A server that refuses every handshake still yields a survey. One that hangs or dies does not.
pub async fn run(
    target: &Target,
    settings: &Settings,
    calls: &[PlannedCall],
) -> Result<Survey, ClientError> {
    let mut surveyor = Surveyor {
        target,
        settings,
        calls,
        survey: Survey {
            transport: target.transport(),
            sessions: Vec::new(),
            refused_sessions: Vec::new(),
            discovery_failure: None,
            reach_without_key: None,
        },
        first_failure: None,
        slowest_handshake: Duration::ZERO,
    };
    // A server that does not know the stateless version may not answer at all, so that comes last.
    let mut versions = settings.versions.clone();
    versions.sort_by_key(|version| version.is_stateless());
    for version in versions {
        // The server may have chosen this version when it was asked for another.
        if !surveyor.survey.has_session(version) {
            surveyor.try_version(version).await?;
        }
    }
    surveyor.finish().await
}

/// A survey in progress.
struct Surveyor<'a> {
    target: &'a Target,
    settings: &'a Settings,
    calls: &'a [PlannedCall],
    survey: Survey,
    /// The first handshake that got no reply. It is the error if no version gets one.
    first_failure: Option<ClientError>,
    slowest_handshake: Duration,
}

impl Surveyor<'_> {
    /// Asks for one version, and explores the server if that opens a session under a new one.
    async fn try_version(&mut self, version: ProtocolVersion) -> Result<(), ClientError> {
        let start = Instant::now();
        let timeout = self.handshake_timeout(version);
        if self.settings.is_verbose {
            let millis = timeout.as_millis();
            output::log(&format!(
                "Trying {version}, with {millis} ms for each reply."
            ));
        }
        let mut client = Client::connect(self.target, version, timeout)?;
        let reply = match client.handshake().await {
            Ok(reply) => reply,
            Err(error) => return self.tolerate(error, version, client.last_http_status()),
        };
        self.slowest_handshake = self.slowest_handshake.max(start.elapsed());
        client.timeout = self.settings.timeout;

        let mut session = Session::new(client.version(), reply);
        let is_declined = self.is_optional(version) && !offers_stateless_version(&session);
        let is_new =
            session.has_handshake() && !is_declined && !self.survey.has_session(session.version);
        if is_new {
            self.explore(&mut client, &mut session).await?;
        }
        session.transcript = client.close().await;
        if self.settings.is_verbose {
            self.log_messages(&session);
        }
        if is_new {
            self.survey.sessions.push(session);
        } else if !session.has_handshake() {
            self.survey.refused_sessions.push(session);
        }
        Ok(())
    }

    /// Returns whether this is the stateless version, and the server has accepted an older one.
    fn is_optional(&self, version: ProtocolVersion) -> bool {
        version.is_stateless() && !self.survey.sessions.is_empty()
    }

    /// An optional version is waited for only briefly, going by the earlier handshakes.
    fn handshake_timeout(&self, version: ProtocolVersion) -> Duration {
        if self.is_optional(version) {
            let brief = self.slowest_handshake * 3 + Duration::from_secs(2);
            self.settings.timeout.min(brief)
        } else {
            self.settings.timeout
        }
    }

    /// Takes note of a handshake that got no reply, or returns the error if it ends the survey.
    fn tolerate(
        &mut self,
        error: ClientError,
        version: ProtocolVersion,
        http_status: Option<u16>,
    ) -> Result<(), ClientError> {
        // Over HTTP, a version may be refused with a bare status.
        let is_refusal = matches!(http_status, Some(400 | 404..=406));
        let follows_refusals = version.is_stateless() && !self.survey.refused_sessions.is_empty();
        if self.is_optional(version) && !is_refusal {
            self.survey.discovery_failure = Some(error);
        } else if is_refusal || follows_refusals {
            self.first_failure.get_or_insert(error);
        } else {
            return Err(error);
        }
        Ok(())
    }

    /// Tools are called, and a foreign origin is tried, in the first session only.
    async fn explore(&self, client: &mut Client, session: &mut Session) -> Result<(), ClientError> {
        let is_first = self.survey.sessions.is_empty();
        explore::read_lists(client, session).await?;
        if is_first {
            explore::make_calls(client, session, self.calls).await?;
        }
        explore::send_probes(client, session, self.settings.mode).await?;
        if is_first {
            explore::try_foreign_origin(client, session).await;
        }
        Ok(())
    }

    fn log_messages(&self, session: &Session) {
        for frame in &session.transcript.frames {
            let message = self.target.secrets.redact(&frame.message.to_string());
            output::log(&format!("  {}", truncate(&message, 300)));
        }
    }

    async fn finish(self) -> Result<Survey, ClientError> {
        let mut survey = self.survey;
        survey
            .sessions
            .sort_by_key(|session| std::cmp::Reverse(session.version));
        if let Some(oldest) = survey.sessions.last() {
            survey.reach_without_key =
                reach::without_key(self.target, oldest.version, self.settings.timeout).await;
        } else if survey.refused_sessions.is_empty() {
            return Err(self
                .first_failure
                .expect("a version gives a session or a failure"));
        } else {
            survey.sessions.push(survey.refused_sessions.remove(0));
        }
        Ok(survey)
    }
}

fn offers_stateless_version(session: &Session) -> bool {
    let offered = items(&session.handshake_result()["supportedVersions"]);
    offered
        .iter()
        .any(|version| version == ProtocolVersion::STATELESS.name())
}
