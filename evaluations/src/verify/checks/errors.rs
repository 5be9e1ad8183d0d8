//! How the server takes what it cannot do.

use super::Notes;
use crate::verify::{
    report::Category::{ErrorHandling, Initialization},
    survey::Probe,
};

pub fn check(notes: &mut Notes) {
    let session = notes.session;
    for (probe, reply) in &session.probes {
        let (id, what, codes): (_, _, &[i64]) = match probe {
            Probe::Ping
                if reply
                    .as_ref()
                    .is_some_and(|reply| reply["result"].is_object()) =>
            {
                continue;
            }
            Probe::Ping => {
                notes.warn(Initialization, "ping", "A ping gets no result.");
                continue;
            }
            Probe::UnknownMethod => ("unknown-method", "An unknown method", &[-32601]),
            Probe::MalformedJson => ("malformed-json", "Malformed JSON", &[-32700]),
            Probe::InvalidRequest => (
                "invalid-request",
                "A request whose method is no string",
                &[-32600],
            ),
            Probe::UnknownTool
                if reply
                    .as_ref()
                    .is_some_and(|reply| reply["result"]["isError"] == true) =>
            {
                continue;
            }
            Probe::UnknownTool => (
                "unknown-tool",
                "A call of an unknown tool",
                &[-32602, -32601],
            ),
        };
        match reply.as_ref().map(|reply| reply["error"]["code"].as_i64()) {
            Some(Some(code)) if codes.contains(&code) => {}
            Some(Some(code)) => notes.warn(
                ErrorHandling,
                id,
                format!("{what} gets the error {code}, not {}.", codes[0]),
            ),
            Some(None) => notes.fail(
                ErrorHandling,
                id,
                format!("{what} gets a reply that is no error. Answer {}.", codes[0]),
            ),
            None => notes.fail(
                ErrorHandling,
                id,
                format!(
                    "{what} gets no JSON-RPC reply, so a client may wait for ever. Answer {}.",
                    codes[0]
                ),
            ),
        }
    }
}
