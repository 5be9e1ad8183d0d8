//! All the talking: one session for each protocol version that the server speaks.

use std::{
    collections::BTreeMap,
    net::IpAddr,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{
    checks::exposure::Reach,
    settings::{Mode, Settings},
};
use crate::{
    Fatal,
    client::{Address, Client, Listing, STATELESS, Target, Transcript},
    text::{items, short},
};

pub const LISTS: [&str; 3] = ["tools", "resources", "prompts"];

#[derive(Clone, Copy, PartialEq)]
pub enum Probe {
    Ping,
    UnknownMethod,
    MalformedJson,
    InvalidRequest,
    UnknownTool,
}

pub struct Called {
    pub name: String,
    /// Or why it was not called.
    pub reply: Result<Value, &'static str>,
}

#[derive(Default)]
pub struct Session {
    pub version: String,
    /// The reply to `initialize` or `server/discover`.
    pub opening: Value,
    pub lists: BTreeMap<&'static str, Listing>,
    pub probes: Vec<(Probe, Option<Value>)>,
    pub calls: Vec<Called>,
    pub transcript: Transcript,
}

#[derive(Default)]
pub struct Survey {
    /// Newest first. If no handshake succeeded, the first that failed.
    pub sessions: Vec<Session>,
    /// Other handshakes that failed.
    pub refused: Vec<Session>,
    pub is_http: bool,
    /// How `server/discover` failed, if it was neither answered nor refused.
    pub discovery_failure: Option<String>,
    /// Set if it shook hands without a key.
    pub open_to: Option<Reach>,
}

impl Session {
    pub fn has_opened(&self) -> bool {
        self.opening["result"].is_object()
    }

    pub fn listed(&self, key: &str) -> &[Value] {
        self.lists.get(key).map_or(&[], |listing| &listing.items)
    }
}

impl Survey {
    /// Of every version, so that a server cannot hide one from the newest.
    pub fn tools(&self) -> impl Iterator<Item = &Value> {
        self.sessions
            .iter()
            .flat_map(|session| session.listed("tools"))
    }
}

pub async fn run(target: &Target, settings: &Settings) -> Result<Survey, Fatal> {
    let mut survey = Survey {
        is_http: target.transport() == "http",
        ..Survey::default()
    };
    let (mut first_failure, mut slowest) = (None, Duration::ZERO);
    // A server that does not know the stateless version may not answer at all, so it is asked last, and briefly.
    let (stateless, older): (Vec<&str>, Vec<&str>) = settings
        .versions
        .iter()
        .partition(|version| **version == STATELESS);
    for version in older.into_iter().chain(stateless) {
        if survey
            .sessions
            .iter()
            .any(|session| session.version == version)
        {
            continue;
        }
        let (start, is_extra) = (
            Instant::now(),
            version == STATELESS && !survey.sessions.is_empty(),
        );
        let patience = if is_extra {
            settings.timeout.min(slowest * 3 + Duration::from_secs(2))
        } else {
            settings.timeout
        };
        settings.is_verbose.then(|| {
            crate::tell(&format!(
                "Trying {version}, with {} ms for each reply.",
                patience.as_millis()
            ))
        });
        let mut client = Client::connect(target, version, patience)?;
        let opening = match client.open().await {
            Ok(opening) => opening,
            // Over HTTP, a version may be refused with a bare status.
            Err(problem)
                if client
                    .http()
                    .and_then(|http| http.heads.last())
                    .is_some_and(|head| matches!(head.status, 400 | 404..=406)) =>
            {
                first_failure.get_or_insert(problem);
                continue;
            }
            Err(problem) if is_extra => {
                survey.discovery_failure = Some(problem);
                continue;
            }
            Err(problem) if version == STATELESS && !survey.refused.is_empty() => {
                first_failure.get_or_insert(problem);
                continue;
            }
            Err(problem) => return Err(problem),
        };
        (slowest, client.timeout) = (slowest.max(start.elapsed()), settings.timeout);
        let mut session = Session {
            version: client.version.clone(),
            opening,
            ..Session::default()
        };
        let offers = |versions: &Value| items(versions).iter().any(|its| its == STATELESS);
        let is_declined = is_extra && !offers(&session.opening["result"]["supportedVersions"]);
        let is_new = session.has_opened()
            && !is_declined
            && survey
                .sessions
                .iter()
                .all(|known| known.version != session.version);
        if is_new {
            explore(
                &mut client,
                &mut session,
                settings,
                survey.sessions.is_empty(),
            )
            .await?;
        }
        session.transcript = client.close().await;
        let frames = session
            .transcript
            .frames
            .iter()
            .filter(|_| settings.is_verbose);
        frames.for_each(|(frame, _)| {
            crate::tell(&format!(
                "  {}",
                short(&target.secrets.hide(&frame.to_string()), 300)
            ))
        });
        if is_new {
            survey.sessions.push(session);
        } else if !session.has_opened() {
            survey.refused.push(session);
        }
    }
    survey
        .sessions
        .sort_by(|one, other| other.version.cmp(&one.version));
    match survey.sessions.last() {
        Some(session) => survey.open_to = open_to(target, &session.version, settings.timeout).await,
        None if survey.refused.is_empty() => return Err(first_failure.unwrap_or_default()),
        None => survey.sessions.push(survey.refused.remove(0)),
    }
    Ok(survey)
}

/// Tools are called in the first session only.
async fn explore(
    client: &mut Client,
    session: &mut Session,
    settings: &Settings,
    is_first: bool,
) -> Result<(), Fatal> {
    for key in LISTS
        .into_iter()
        .filter(|key| !session.opening["result"]["capabilities"][key].is_null())
    {
        session.lists.insert(key, client.list(key).await?);
    }
    for (name, arguments) in settings.calls.iter().filter(|_| is_first) {
        let reply = match session
            .listed("tools")
            .iter()
            .find(|tool| tool["name"] == **name)
        {
            None => Err("the server lists no such tool"),
            Some(tool) if tool["annotations"]["readOnlyHint"] != true => {
                Err("it is not marked read-only")
            }
            Some(_) => Ok(client
                .request("tools/call", json!({"name": name, "arguments": arguments}))
                .await?),
        };
        session.calls.push(Called {
            name: name.clone(),
            reply,
        });
    }
    let fence = session.lists.keys().next().map(|key| format!("{key}/list"));
    let is_strict = settings.mode == Mode::Strict;
    let unknown_tool = json!({"name": "mcp_verify_no_such_tool", "arguments": {}});
    let probes = [
        (
            Probe::Ping,
            "a ping",
            session.version != STATELESS,
            client.message("ping", json!({})).to_string(),
        ),
        (
            Probe::UnknownMethod,
            "an unknown method",
            true,
            client
                .message("mcp-verify/no-such-method", json!({}))
                .to_string(),
        ),
        (
            Probe::UnknownTool,
            "a call of an unknown tool",
            is_strict && session.lists.contains_key("tools"),
            client.message("tools/call", unknown_tool).to_string(),
        ),
        (
            Probe::InvalidRequest,
            "a request without a method",
            is_strict,
            with_method(client.message("", json!({})), 7.into()),
        ),
        (
            Probe::MalformedJson,
            "malformed JSON",
            settings.mode > Mode::Lenient,
            r#"{"jsonrpc": "2.0", "method": }"#.to_owned(),
        ),
    ];
    for (probe, what, _, bytes) in probes.into_iter().filter(|(_, _, applies, _)| *applies) {
        session
            .probes
            .push((probe, client.probe(what, &bytes, fence.as_deref()).await?));
    }
    let (harmless, version) = (
        client
            .message(fence.as_deref().unwrap_or("ping"), json!({}))
            .to_string(),
        client.version.clone(),
    );
    if let Some(http) = client.http().filter(|_| is_first) {
        let _ = tokio::time::timeout(
            settings.timeout,
            http.ask_from_foreign_origin(&harmless, &version),
        )
        .await;
    }
    Ok(())
}

fn with_method(mut message: Value, method: Value) -> String {
    message["method"] = method;
    message.to_string()
}

async fn open_to(target: &Target, version: &str, timeout: Duration) -> Option<Reach> {
    let Address::Url { url, .. } = &target.address else {
        return None;
    };
    let host = url.host_str()?.trim_matches(['[', ']']);
    let addresses: Vec<IpAddr> =
        match tokio::time::timeout(timeout, tokio::net::lookup_host((host, 0))).await {
            Ok(Ok(found)) => found.map(|address| address.ip()).collect(),
            _ => Vec::new(),
        };
    let reach = Some(Reach::of_all(&addresses)).filter(|reach| *reach != Reach::Loopback)?;
    shakes_hands_without_key(target, version, timeout)
        .await
        .then_some(reach)
}

/// For a target whose handshake has succeeded as it was given.
async fn shakes_hands_without_key(target: &Target, version: &str, timeout: Duration) -> bool {
    let Some(anonymous) = target.anonymous() else {
        return true;
    };
    let Ok(mut client) = Client::connect(&anonymous, version, timeout) else {
        return false;
    };
    let has_opened = client
        .open()
        .await
        .is_ok_and(|reply| reply["result"].is_object());
    client.close().await;
    has_opened
}
