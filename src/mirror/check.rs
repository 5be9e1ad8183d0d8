//! Every CVE that concerns a product, judged for one version of it.

use std::{
    cmp::Reverse,
    sync::{
        Arc, Mutex,
        mpsc::{Receiver, sync_channel},
    },
    thread,
};

use serde::de::IgnoredAny;

use super::{
    Snapshot, Table,
    frame::Unpacker,
    index::{flag, kind},
    resolve::{Candidates, Resolution, extends},
    search::Search,
    terms::Set,
};
use crate::{
    host::{locks::lock, store::StoreError},
    matching::{
        Claims, Finding, Installed, Name, Platforms, Risk, Target, short_vendor, upgrade_to,
    },
    model::{
        Verdict,
        nvd::{
            Enrichment, Record,
            lean::{Cve, english},
        },
    },
    text::words::excerpt,
};

const EXCERPT_CHARACTERS: usize = 110;
const ONLY_MENTIONED: &str = "It names no product, but its description mentions this one.";
const BATCH: usize = 16;
const BATCHES_AHEAD: usize = 32;
const MAX_WORKERS: usize = 4;

pub struct Question {
    /// An empty vendor is any.
    pub name: Name,
    pub installed: Option<Installed>,
    pub platforms: Platforms,
    /// The one CVE to judge.
    pub only: Option<Arc<Record>>,
}

pub struct Judged {
    pub id: String,
    pub verdict: Verdict,
    pub risk: Risk,
    pub excerpt: String,
    /// Or why there are none.
    claims: Result<Claims, &'static str>,
}

#[derive(Default)]
pub struct Checked {
    pub names: Vec<Name>,
    pub is_ambiguous: bool,
    pub candidates: Candidates,
    /// Without the rejected. Those in range come first, then the unknown, each riskiest first.
    pub judged: Vec<Judged>,
    pub upgrade_to: Option<String>,
    /// How many count as not affected although NVD lists just single versions, some of them newer.
    pub only_newer_listed: usize,
    pub warning: Option<String>,
    /// Whether some CVEs with the name could not be fetched.
    pub is_cut: bool,
}

impl Judged {
    pub fn is_only_a_mention(&self) -> bool {
        matches!(self.claims, Err(ONLY_MENTIONED))
    }

    pub fn finding(&self, installed: Option<&Installed>) -> Finding {
        let unknown = |reason: &&str| Finding {
            verdict: Verdict::Unknown,
            evidence: Vec::new(),
            platform: None,
            reason: Some((*reason).to_owned()),
            fixed_in: None,
        };
        self.claims
            .as_ref()
            .map_or_else(unknown, |claims| claims.finding(installed))
    }
}

impl Snapshot<'_> {
    pub fn check(&self, question: &Question) -> Result<Checked, StoreError> {
        let resolution = self.resolve(&question.name)?;
        let judge = Judge {
            question,
            target: Target {
                names: resolution.names.iter().cloned().collect(),
            },
        };
        let mut judged = match &question.only {
            _ if resolution.is_ambiguous => Vec::new(),
            Some(_) if resolution.names.is_empty() => Vec::new(),
            Some(record) => {
                let (id, why) = (
                    record.text("id").unwrap_or_default(),
                    "It does not name this product, which may still include what it names.",
                );
                Vec::from_iter(judge.one(&id, record.json(), &self.enrichment(&id)?, why))
            }
            None => self.judge_all(&judge, self.concerning(&question.name, &resolution)?)?,
        };
        judged.sort_by_cached_key(|cve| {
            (
                Reverse(cve.verdict.min(Verdict::Conditional)),
                cve.risk.rank(),
                Reverse(cve.id.clone()),
            )
        });
        let claims: Vec<&Claims> = judged
            .iter()
            .filter_map(|cve| cve.claims.as_ref().ok())
            .collect();
        let needs_fix = judged.first().is_some_and(|cve| cve.verdict.is_in_range());
        let upgrade_to = question
            .installed
            .as_ref()
            .filter(|_| needs_fix)
            .and_then(|installed| upgrade_to(&claims, installed));
        let cleared = judged
            .iter()
            .filter(|cve| cve.verdict == Verdict::NotAffected)
            .filter_map(|cve| cve.claims.as_ref().ok());
        let only_newer_listed = cleared
            .filter(|claims| {
                question
                    .installed
                    .as_ref()
                    .is_some_and(|installed| claims.lists_only_newer(installed))
            })
            .count();
        let Resolution {
            names,
            is_ambiguous,
            candidates,
            ..
        } = resolution;
        let warning = self.partly_read(Table::Cves)?;
        Ok(Checked {
            names,
            is_ambiguous,
            candidates,
            judged,
            upgrade_to,
            only_newer_listed,
            warning,
            is_cut: false,
        })
    }

    /// Sets of records, each with the reason for those in it that turn out to have no range.
    fn concerning(
        &self,
        typed: &Name,
        resolution: &Resolution,
    ) -> Result<[(Set, &'static str); 4], StoreError> {
        let main = resolution.names.first().unwrap_or(typed);
        let (mut named, mut repackaged, mut similar, mut has_namesakes) =
            (Set::new(), Set::new(), Set::new(), false);
        let mut of_other_vendors = Set::new();
        for (name, usage) in &resolution.family {
            if name.product == main.product {
                repackaged |= &usage.repackaged;
            }
            if resolution.names.contains(name) {
                named |= usage.records();
            } else if extends(&name.product, &main.product)
                && short_vendor(&name.vendor) == short_vendor(&main.vendor)
                && usage.by_nvd.is_empty()
            {
                similar |= &usage.alone;
            } else if name.product == main.product && usage.by_nvd.is_empty() {
                of_other_vendors |= &usage.alone;
            } else {
                has_namesakes |= name.product == main.product
                    && usage.by_nvd.len() > 1
                    && name.vendor != main.vendor;
            }
        }
        // An assigner may spell the vendor in any way. Under a generic name these would be other products.
        if !has_namesakes {
            similar |= of_other_vendors;
        }
        // A vendor that is named after its product has few others: Python's is "CPython".
        if short_vendor(&main.vendor) == main.product {
            similar |= self.having(Table::Cves, kind::VENDOR, &main.product)?
                & self.having(Table::Cves, kind::IS, flag::NO_CPE_DATA)?;
        }
        let mut mentioned = Set::new();
        let vendor = Some(short_vendor(&main.vendor))
            .filter(|vendor| has_namesakes && !vendor.is_empty() && typed.product != main.product);
        for (product, vendor) in
            crate::text::words::distinct([(&main.product, vendor), (&typed.product, None)])
        {
            let mut search = Search::new(self, Table::Cves);
            search.term(kind::IS, [flag::NO_PRODUCT])?;
            for words in [Some(product.as_str()), vendor].into_iter().flatten() {
                search.keywords(Some(&words.replace('_', " ")), true, |_| None)?;
            }
            mentioned |= search.candidates()?;
        }
        Ok([
            (named, "Its list of products cannot be read."),
            (
                repackaged,
                "It names only a distribution's package of this product.",
            ),
            (
                similar,
                "It has no CPE data, and its assigner names a product that may be this one.",
            ),
            (mentioned, ONLY_MENTIONED),
        ])
    }

    /// This thread reads the records, and others unpack and judge them.
    fn judge_all(
        &self,
        judge: &Judge,
        sets: [(Set, &'static str); 4],
    ) -> Result<Vec<Judged>, StoreError> {
        let (mut seen, mut cases) = (Set::new(), Vec::new());
        for (records, otherwise) in sets {
            cases.extend((&records - &seen).iter().map(|n| (n, otherwise)));
            seen |= records;
        }
        let (sender, batches) = sync_channel::<Vec<Case>>(BATCHES_AHEAD);
        // Shared, so that the queue closes if every worker has failed.
        let batches = Arc::new(Mutex::new(batches));
        thread::scope(|scope| {
            let cores = thread::available_parallelism().map_or(1, usize::from);
            let start = |batches: Arc<Mutex<_>>| scope.spawn(move || judge.all(&batches));
            let workers: Vec<_> = vec![batches; cores.min(MAX_WORKERS)]
                .into_iter()
                .map(start)
                .collect();
            for batch in cases.chunks(BATCH) {
                let read = |&(n, otherwise): &(u32, _)| {
                    let (id, frame) = self.packed(n)?;
                    Ok(Case {
                        enrichment: self.enrichment(&id)?,
                        id,
                        frame,
                        otherwise,
                    })
                };
                let _ = sender.send(batch.iter().map(read).collect::<Result<_, StoreError>>()?);
            }
            drop(sender);
            let mut judged = Vec::new();
            for worker in workers {
                judged.extend(
                    worker
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?,
                );
            }
            Ok(judged)
        })
    }
}

struct Case {
    id: String,
    frame: Vec<u8>,
    enrichment: Enrichment,
    /// The reason, should it have no range for the product.
    otherwise: &'static str,
}

struct Judge<'a> {
    question: &'a Question,
    target: Target,
}

impl Judge<'_> {
    fn all(&self, batches: &Mutex<Receiver<Vec<Case>>>) -> Result<Vec<Judged>, StoreError> {
        let (mut unpacker, mut judged) = (Unpacker::new()?, Vec::new());
        for case in std::iter::from_fn(|| lock(batches).recv().ok()).flatten() {
            judged.extend(self.one(
                &case.id,
                &unpacker.unpack(&case.frame)?,
                &case.enrichment,
                case.otherwise,
            ));
        }
        Ok(judged)
    }

    /// `None` if it is rejected.
    fn one(
        &self,
        id: &str,
        json: &str,
        enrichment: &Enrichment,
        otherwise: &'static str,
    ) -> Option<Judged> {
        let mut mended = String::new();
        let read = Cve::<IgnoredAny>::read(json, &mut mended);
        let (otherwise, cve) = (
            if read.is_some() {
                otherwise
            } else {
                "Its record cannot be read."
            },
            read.unwrap_or_default(),
        );
        if cve.is_rejected() {
            return None;
        }
        let Question {
            installed,
            platforms,
            only,
            ..
        } = self.question;
        let mut claims = Claims::new(&cve, &self.target, platforms).ok_or(otherwise);
        // The part that was not read may be the one that has this version.
        let is_in_range = |claims: &Claims| claims.verdict(installed.as_ref()).is_in_range();
        if cve.has_unread_products() && !claims.as_ref().is_ok_and(is_in_range) {
            claims = Err("Its list of products cannot be read.");
        }
        let verdict = claims.as_ref().map_or(Verdict::Unknown, |claims| {
            claims.verdict(installed.as_ref())
        });
        let (mut risk, mut summary) = (Risk::default(), String::new());
        if verdict != Verdict::NotAffected || only.is_some() {
            (risk, summary) = (
                Risk::new(&cve, enrichment),
                excerpt(&english(&cve.descriptions), EXCERPT_CHARACTERS),
            );
        }
        Some(Judged {
            id: id.to_owned(),
            verdict,
            risk,
            excerpt: summary,
            claims,
        })
    }
}
