//! The text by which a team server knows what it has already sent to a client.

use std::fmt;

use itertools::Itertools;
use sha2::{Digest, Sha256};

use crate::{
    feeds::providers::{PROVIDERS, Provider},
    mirror::State,
};

const SEPARATOR: char = '-';

/// The state of a server's mirror when it made a bundle.
pub struct Cursor {
    pub generation: u32,
    /// A fingerprint of what decides which rows are sent: the server's addresses, and the request.
    pub view: String,
    /// A fingerprint of each source that is bundled whole.
    editions: Vec<String>,
}

impl Cursor {
    pub fn of(state: &State, with_matches: bool) -> Self {
        let providers = PROVIDERS
            .iter()
            .filter(|provider| provider.is_bundled_whole);
        Self {
            generation: state.generation,
            view: fingerprint(&format!("{} {with_matches}", state.addresses_in_use())),
            editions: providers.map(|provider| edition(provider, state)).collect(),
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split(SEPARATOR);
        Some(Self {
            generation: parts.next()?.parse().ok()?,
            view: parts.next()?.to_owned(),
            editions: parts.map(str::to_owned).collect(),
        })
    }

    /// Whether the client was sent the edition of this source that `state` has.
    pub fn has_edition(&self, provider: &Provider, state: &State) -> bool {
        self.editions.contains(&edition(provider, state))
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{SEPARATOR}{}", self.generation, self.view)?;
        self.editions
            .iter()
            .try_for_each(|edition| write!(f, "{SEPARATOR}{edition}"))
    }
}

fn edition(provider: &Provider, state: &State) -> String {
    let datasets = (provider.datasets)(state);
    let mut descriptions = datasets.iter().map(|dataset| {
        let as_of = dataset.as_of.unwrap_or_default();
        format!("{} {} {as_of}", dataset.name, dataset.records)
    });
    fingerprint(&descriptions.join("\n"))
}

fn fingerprint(text: &str) -> String {
    let digest = Sha256::digest(text);
    digest[..6]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}
