//! The steps of a session after its handshake: lists, calls and probes.

use serde_json::json;
use strum::IntoEnumIterator;

use super::session::{Call, CallOutcome, Probe, ProbeResult, Session, SkipReason};
use crate::{
    client::{Client, ClientError, ListKind},
    verify::settings::{Mode, PlannedCall},
};

/// Reads each list that the server declares among its capabilities.
pub async fn read_lists(client: &mut Client, session: &mut Session) -> Result<(), ClientError> {
    for kind in ListKind::iter() {
        if !session.handshake_result()["capabilities"][kind.key()].is_null() {
            session.lists.insert(kind, client.list(kind).await?);
        }
    }
    Ok(())
}

/// Makes the calls whose tools are listed as read-only, and records the others as skipped.
pub async fn make_calls(
    client: &mut Client,
    session: &mut Session,
    calls: &[PlannedCall],
) -> Result<(), ClientError> {
    for call in calls {
        let outcome = match session.tool(&call.tool) {
            None => CallOutcome::Skipped(SkipReason::NotListed),
            Some(tool) if tool["annotations"]["readOnlyHint"] != true => {
                CallOutcome::Skipped(SkipReason::NotReadOnly)
            }
            Some(_) => CallOutcome::Replied(client.call_tool(&call.tool, &call.arguments).await?),
        };
        session.calls.push(Call {
            tool: call.tool.clone(),
            outcome,
        });
    }
    Ok(())
}

/// Sends the probes that the mode and the session call for, and records the replies.
pub async fn send_probes(
    client: &mut Client,
    session: &mut Session,
    mode: Mode,
) -> Result<(), ClientError> {
    let fence = known_method(session);
    // Every probe takes its id beforehand, so the ids are the same in all modes.
    let texts: Vec<String> = Probe::iter()
        .map(|probe| probe_text(client, probe))
        .collect();
    for (probe, text) in Probe::iter().zip(texts) {
        if applies(probe, session, mode) {
            let reply = client
                .probe(description(probe), &text, fence.as_deref())
                .await?;
            session.probes.push(ProbeResult { probe, reply });
        }
    }
    Ok(())
}

/// Sends a harmless request as a page of another origin would, if the transport is HTTP.
pub async fn try_foreign_origin(client: &mut Client, session: &Session) {
    let method = known_method(session);
    let request = client.build_request(method.as_deref().unwrap_or("ping"), json!({}));
    client.send_from_foreign_origin(&request).await;
}

/// Returns a method that the server has answered: that of its first list in alphabetical order.
fn known_method(session: &Session) -> Option<String> {
    session.lists.keys().map(|kind| kind.method()).min()
}

fn applies(probe: Probe, session: &Session, mode: Mode) -> bool {
    match probe {
        Probe::Ping => !session.version.is_stateless(),
        Probe::UnknownMethod => true,
        Probe::UnknownTool => mode == Mode::Strict && session.lists.contains_key(&ListKind::Tools),
        Probe::InvalidRequest => mode == Mode::Strict,
        Probe::MalformedJson => mode > Mode::Lenient,
    }
}

/// Returns what the probe is called in an error.
fn description(probe: Probe) -> &'static str {
    match probe {
        Probe::Ping => "a ping",
        Probe::UnknownMethod => "an unknown method",
        Probe::UnknownTool => "a call of an unknown tool",
        Probe::InvalidRequest => "a request without a method",
        Probe::MalformedJson => "malformed JSON",
    }
}

fn probe_text(client: &mut Client, probe: Probe) -> String {
    let request = match probe {
        Probe::Ping => client.build_request("ping", json!({})),
        Probe::UnknownMethod => client.build_request("mcp-verify/no-such-method", json!({})),
        Probe::UnknownTool => {
            let params = json!({"name": "mcp_verify_no_such_tool", "arguments": {}});
            client.build_request("tools/call", params)
        }
        Probe::InvalidRequest => {
            let mut request = client.build_request("", json!({}));
            request["method"] = json!(7);
            request
        }
        Probe::MalformedJson => return r#"{"jsonrpc": "2.0", "method": }"#.to_owned(),
    };
    request.to_string()
}
