//! Judges a survey, without any I/O. docs/verify.md lists the checks.

mod baseline;
mod calls;
mod clients;
mod errors;
mod handshake;
mod jsonrpc;
mod lists;
mod recorder;
mod security;
mod shapes;
mod tools;
mod transport;

use std::collections::HashSet;

pub use baseline::changed_tools;
use recorder::Recorder;
pub use security::security_findings;

use super::{
    settings::Mode,
    survey::{Session, Survey},
    violation::Violation,
};

/// Returns the violations of the protocol in all sessions, worst first.
///
/// A fault that shows under several versions counts once, under the newest.
pub fn violations(survey: &Survey, mode: Mode) -> Vec<Violation> {
    let mut violations: Vec<Violation> = survey
        .sessions
        .iter()
        .flat_map(|session| check_session(survey, session, mode))
        .collect();

    let mut seen = HashSet::new();
    violations.retain(|violation| seen.insert((violation.check_id, violation.description.clone())));
    violations.sort_by_key(|violation| violation.level);
    violations
}

fn check_session(survey: &Survey, session: &Session, mode: Mode) -> Vec<Violation> {
    let mut recorder = Recorder::new(session.version, mode);
    jsonrpc::check(&mut recorder, session);
    transport::check(&mut recorder, session, survey.transport);
    handshake::check(&mut recorder, session);
    lists::check(&mut recorder, session);
    tools::check(&mut recorder, session);
    calls::check(&mut recorder, session);
    errors::check(&mut recorder, session);
    clients::check(&mut recorder, session, survey);
    recorder.into_violations()
}
