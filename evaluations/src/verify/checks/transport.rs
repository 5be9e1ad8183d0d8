//! Checks the transport under the messages: a clean stdout, or the right HTTP responses.

use std::collections::BTreeSet;

use super::Recorder;
use crate::{
    client::{HttpExchange, RequestKind, Transport},
    text::quoted,
    verify::{settings::Mode, survey::Session, violation::Check},
};

const REPLY_MEDIA_TYPES: [&str; 2] = ["application/json", "text/event-stream"];

/// Checks how the server used `transport` in a session.
pub fn check(recorder: &mut Recorder, session: &Session, transport: Transport) {
    match transport {
        Transport::Stdio => check_stdout(recorder, &session.transcript.noise),
        Transport::Http => check_http(recorder, &session.transcript.exchanges),
    }
}

fn check_stdout(recorder: &mut Recorder, noise: &[String]) {
    let Some(line) = noise.first() else { return };
    // Digits are zeroed, so that a time in the line does not make it a new fault in each session.
    let line = quoted(&line.replace(|character: char| character.is_ascii_digit(), "0"));
    recorder.fail(
        Check::StdoutNoise,
        format!("stdout has a line that is not JSON-RPC, like {line}. Log to stderr."),
    );
}

fn check_http(recorder: &mut Recorder, exchanges: &[HttpExchange]) {
    // The rules for responses are those of Streamable HTTP, and do not hold for HTTP+SSE.
    let is_sse = exchanges
        .first()
        .is_some_and(|first| first.request == RequestKind::EventStream);
    if !is_sse {
        check_replies(recorder, &ordinary(exchanges, RequestKind::Message));
        check_notifications(recorder, &ordinary(exchanges, RequestKind::Notification));
    }
    if recorder.mode == Mode::Strict && exchanges.iter().any(serves_foreign_origin) {
        recorder.warn(
            Check::Origin,
            "A request from a foreign Origin was served. Refuse it with 403, against DNS \
             rebinding.",
        );
    }
}

/// Returns the exchanges of one kind that did not claim a foreign origin.
fn ordinary(exchanges: &[HttpExchange], kind: RequestKind) -> Vec<&HttpExchange> {
    exchanges
        .iter()
        .filter(|exchange| exchange.request == kind && !exchange.is_from_foreign_origin)
        .collect()
}

fn check_replies(recorder: &mut Recorder, exchanges: &[&HttpExchange]) {
    let media_types: BTreeSet<&str> = exchanges
        .iter()
        .filter(|exchange| exchange.status == 200)
        .map(|exchange| exchange.media_type.as_str())
        .collect();
    for media_type in media_types {
        if !REPLY_MEDIA_TYPES.contains(&media_type) {
            recorder.fail(
                Check::ContentType,
                format!(
                    "A reply has the Content-Type {}, not application/json or text/event-stream.",
                    quoted(media_type)
                ),
            );
        }
    }
    for exchange in exchanges {
        let status = exchange.status;
        if exchange.has_result && status != 200 {
            recorder.fail(
                Check::ReplyStatus,
                format!("A result came with HTTP {status}, which clients take for a failure."),
            );
        }
    }
}

fn check_notifications(recorder: &mut Recorder, exchanges: &[&HttpExchange]) {
    for exchange in exchanges {
        let status = exchange.status;
        if status != 202 {
            recorder.warn(
                Check::NotificationStatus,
                format!("A notification got HTTP {status}, not 202."),
            );
        }
    }
}

fn serves_foreign_origin(exchange: &HttpExchange) -> bool {
    exchange.is_from_foreign_origin
        && exchange.request != RequestKind::Preflight
        && exchange.status < 300
}
