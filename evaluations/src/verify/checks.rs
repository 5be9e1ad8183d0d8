//! Judges a survey. No I/O. docs/verify.md lists the checks.

mod clients;
mod envelope;
mod errors;
pub mod exposure;
mod features;
pub mod security;
mod shapes;

use std::collections::HashSet;

use super::{
    report::{Category, Level, Violation},
    settings::Mode,
    survey::{Session, Survey},
};
use crate::text::short;

const MAX_VIOLATIONS_IN_CATEGORY: usize = 100;

/// Takes down what the checks find in one session.
struct Notes<'a> {
    session: &'a Session,
    mode: Mode,
    found: Vec<Violation>,
}

impl Notes<'_> {
    fn add(&mut self, level: Level, category: Category, id: &str, description: impl AsRef<str>) {
        let version = &self.session.version;
        self.found.push(Violation {
            check_id: id.to_owned(),
            name: id.replace('-', " "),
            category,
            level,
            description: short(description.as_ref(), 500),
            spec_version: version.clone(),
            spec_reference: format!(
                "https://modelcontextprotocol.io/specification/{version}/{}",
                category.page()
            ),
            confidence: "deterministic",
            suppressed: None,
        });
    }

    /// What the protocol requires.
    fn fail(&mut self, category: Category, id: &str, description: impl AsRef<str>) {
        self.add(Level::Failure, category, id, description);
    }

    /// What it advises.
    fn warn(&mut self, category: Category, id: &str, description: impl AsRef<str>) {
        self.add(
            if self.mode == Mode::Lenient {
                Level::Info
            } else {
                Level::Warning
            },
            category,
            id,
            description,
        );
    }

    /// What it allows, but some client does not take.
    fn advise(&mut self, category: Category, id: &str, description: impl AsRef<str>) {
        match self.mode {
            Mode::Lenient => {}
            Mode::Balanced => self.add(Level::Info, category, id, description),
            Mode::Strict => self.add(Level::Warning, category, id, description),
        }
    }
}

/// A fault that shows under several versions counts once, under the newest.
pub fn violations(survey: &Survey, mode: Mode) -> Vec<Violation> {
    let (mut all, mut seen, mut counts) = (Vec::new(), HashSet::new(), [0; Category::ALL.len()]);
    for session in &survey.sessions {
        let mut notes = Notes {
            session,
            mode,
            found: Vec::new(),
        };
        envelope::check(&mut notes);
        envelope::transport(&mut notes, survey.is_http);
        features::check(&mut notes);
        errors::check(&mut notes);
        clients::check(&mut notes, survey);
        all.extend(
            notes
                .found
                .into_iter()
                .filter(|found| seen.insert((found.check_id.clone(), found.description.clone()))),
        );
    }
    all.sort_by_key(|found| found.level);
    all.retain(|found| {
        counts[found.category as usize] += 1;
        counts[found.category as usize] <= MAX_VIOLATIONS_IN_CATEGORY
    });
    all
}
