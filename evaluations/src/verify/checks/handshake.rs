//! Checks the reply to `initialize` or `server/discover`.

use super::{Recorder, recorder::describe_error, shapes::Shape};
use crate::{
    client::ProtocolVersion,
    text::quoted,
    verify::{survey::Session, violation::Check},
};

/// Checks that the handshake succeeded, with a valid result and a known version.
pub fn check(recorder: &mut Recorder, session: &Session) {
    if !session.has_handshake() {
        let error = describe_error(&session.handshake_reply);
        recorder.fail(
            Check::Handshake,
            format!("The handshake gets no result, but {error}."),
        );
        return;
    }
    let result = session.handshake_result();
    let shape = if session.version.is_stateless() {
        Shape::DiscoverResult
    } else {
        Shape::InitializeResult
    };
    let subject = "The handshake's result".to_owned();
    recorder.require_shape(Check::HandshakeResult, shape, [(subject, result)]);
    if let Some(version) = result["protocolVersion"].as_str()
        && version.parse::<ProtocolVersion>().is_err()
    {
        recorder.warn(
            Check::ProtocolVersion,
            format!("{} is no known protocol version.", quoted(version)),
        );
    }
}
