//! The ways in which talking to a server fails.

use std::{io, time::Duration};

use super::{ListKind, ProtocolVersion, connection::MAX_MESSAGE_BYTES};
use crate::{
    http_client::{NetworkError, TlsSetupError},
    process::ExitReport,
    secrets::Secrets,
    text::quoted,
};

/// Why a session cannot go on. Its text has no secret in it.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("{} cannot be started: {cause}. Check the command.", quoted(.program))]
    NotStarted { program: String, cause: io::Error },
    #[error(transparent)]
    TlsSetup(#[from] TlsSetupError),
    /// The connection failed while a request, notification or probe was under way.
    #[error("{}", .secrets.redact(&format!("At {step} ({version}): {cause}")))]
    Step {
        step: String,
        version: ProtocolVersion,
        cause: Box<ConnectionError>,
        secrets: Secrets,
    },
    /// An ordinary request failed right after a probe, which is the likely reason.
    #[error("After {probe}: {cause}")]
    RequestAfterProbe {
        probe: &'static str,
        cause: Box<ClientError>,
    },
    /// The connection failed while the reply to a probe was awaited.
    #[error("{}", .secrets.redact(&format!("After {probe}: {cause}")))]
    WaitAfterProbe {
        probe: &'static str,
        cause: Box<ConnectionError>,
        secrets: Secrets,
    },
    #[error("The server floods the connection: its list of {0} does not end.")]
    EndlessList(ListKind),
}

/// What went wrong on a connection.
///
/// Its text may repeat a secret that the server sent, so it is shown only in a [`ClientError`].
#[derive(Debug, thiserror::Error)]
pub enum ConnectionError {
    #[error(
        "The server did not answer within {} ms. Raise --timeout if it is only slow.",
        .0.as_millis()
    )]
    TimedOut(Duration),
    #[error("The server has ended ({}).{}", .0.status, stderr_note(&.0.stderr))]
    ProcessEnded(ExitReport),
    #[error("The server floods the connection: one line is over {} MB.", MAX_MESSAGE_BYTES >> 20)]
    LineTooLong,
    #[error("The server floods the connection: it sends far more than was asked for.")]
    TooMuchOutput,
    #[error("The server cannot be reached ({0}). Check that it runs, and the URL.")]
    Unreachable(NetworkError),
    #[error(
        "The server refuses the request (HTTP {status}). Give a key that it takes, with \
         --header \"Authorization: Bearer KEY\"."
    )]
    Unauthorized { status: u16 },
    #[error("The server redirects to {location:?}. If you trust that, give it as the URL.")]
    Redirected { location: String },
    #[error("The server answered HTTP {status} without a JSON-RPC reply: {body:?}. Check the URL.")]
    NoReply { status: u16, body: String },
    #[error("The server failed: {0}.")]
    BrokenBody(io::Error),
    #[error("The server failed: {0}.")]
    BrokenEventStream(sse_stream::Error),
    #[error("The server has closed its event stream.")]
    EventStreamClosed,
    #[error("The server asks for messages at another origin, which is not followed.")]
    ForeignEndpoint,
}

fn stderr_note(stderr: &str) -> String {
    if stderr.is_empty() {
        String::new()
    } else {
        format!(" Its stderr ends:\n{stderr}")
    }
}
