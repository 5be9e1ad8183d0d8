//! Records the statements and claims that the readers of both VEX formats find.

use itertools::Itertools;
use nvd_mcp_arguments::{DAY_MS, Date, Moment};
use serde_json::Value;

use super::{Claim, Effect, Scope, ScopeId, Selector, Statement, Versions, Vex};
use crate::{
    inventory::{Component, json::string, limits::LimitError},
    model::generated::records::Suppression,
    text::words::excerpt,
};

const REASON_CHARACTERS: usize = 200;
/// The limit on pairs of an id and a product or component, in all the files together. It is needed
/// because lists of ids and of products multiply.
const MAX_PAIRS: usize = 2_000_000;

/// Adds what one file says to a [`Vex`].
pub struct Recorder<'a> {
    pub vex: &'a mut Vex,
    /// The file's name in reports.
    pub source: &'a str,
    /// The images that the file is about, if it is an attestation. Its statements then say nothing
    /// of any other product.
    pub attested_images: &'a [Component],
}

/// The fields of a statement that both formats have.
pub struct StatementFields<'a> {
    pub ids: Vec<&'a str>,
    pub status: &'a str,
    /// The justification, and the explanation in free text.
    pub reasons: [&'a Value; 2],
    /// The fields that may date the statement. The first that is given counts.
    pub dates: [&'a Value; 3],
}

impl Recorder<'_> {
    /// Adds a statement, to which the claims that are added next belong.
    pub fn begin_statement(&mut self, fields: StatementFields) {
        let written_date = fields.dates.into_iter().find(|date| !date.is_null());
        let date = written_date
            .and_then(|date| string(date)?.parse::<Date>().ok())
            // A date in the future is a mistake, which must not outlast every later statement.
            .filter(|date| date.first() <= Moment::now().plus(DAY_MS));
        let reason = fields.reasons.into_iter().filter_map(string).join(": ");
        self.vex.statements.push(Statement {
            ids: fields.ids.into_iter().map(str::to_uppercase).collect(),
            earliest: date.map_or(Moment::MIN, Date::first),
            latest: date.map_or(Moment::MAX, Date::last),
            suppression: Suppression {
                expires: None,
                source: self.source.to_owned(),
                status: fields.status.to_owned(),
                reason: excerpt(&reason, REASON_CHARACTERS),
            },
        });
    }

    /// Adds a claim about `component` in `scope`, or about everything there if it is `None`.
    pub fn add_claim(
        &mut self,
        effect: Effect,
        scope: Scope,
        component: Option<Selector>,
    ) -> Result<(), LimitError> {
        let statement = self.vex.statements.len() - 1;
        self.vex.pair_count += self.vex.statements[statement].ids.len().max(1);
        if self.vex.pair_count > MAX_PAIRS {
            return Err(LimitError::TooMany {
                limit: MAX_PAIRS,
                what: "pairs of a vulnerability's id and a product or component",
            });
        }
        let scope = self.id_of(scope);
        self.vex.claims.push(Claim {
            statement,
            effect,
            scope,
            component,
        });
        Ok(())
    }

    /// Adds the claims about something that a statement names alone. It may be a product with all
    /// that is in it, or a component anywhere.
    pub fn add_lone_claims(&mut self, effect: Effect, named: Selector) -> Result<(), LimitError> {
        let scope_of = |product| Scope::Product {
            product: Box::new(product),
            may_be_unnamed: effect == Effect::KeepsOpen,
        };
        self.add_claim(effect, scope_of(named.clone()), None)?;
        if self.attested_images.is_empty() {
            return self.add_claim(effect, Scope::Anywhere, Some(named));
        }
        for image in self.attested_images {
            let product = Selector::new(image.clone(), Versions::Any);
            self.add_claim(effect, scope_of(product), Some(named.clone()))?;
        }
        Ok(())
    }

    /// Returns the id of a scope, and registers the scope if it is new.
    fn id_of(&mut self, scope: Scope) -> ScopeId {
        if let Some(id) = self.vex.scopes.get(&scope) {
            return *id;
        }
        let id = self.vex.scopes.len();
        let mut product_name = String::new();
        match &scope {
            Scope::Product { product, .. } => product_name = product.subject.label().into_owned(),
            Scope::Link { target, versions } => {
                let links = self.vex.links.entry(target.clone()).or_default();
                links.push((versions.clone(), id));
            }
            Scope::Anywhere | Scope::ScannedModule => {}
        }
        self.vex.product_names.push(product_name);
        self.vex.scopes.insert(scope, id);
        id
    }
}
