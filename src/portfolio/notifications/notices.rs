//! The single things that a message tells.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use crate::{
    model::{Priority, Severity},
    portfolio::sightings::News,
    report::{Exposure, Standing, formats::advisory_url},
    text::words::first_few,
};

/// A notice names this many services and owners at most.
const NAMES_IN_NOTICE: usize = 10;

/// Notices are listed in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    Blind,
    Restored,
    EnteredKev,
    NewFinding,
    AcceptanceEnded,
    Overdue,
    PriorityRaised,
    FixAvailable,
    Test,
}

/// One entry of a message, as the format `json` has it.
#[derive(Serialize)]
pub struct Notice {
    pub kind: NoticeKind,
    /// All of the notice, as a sentence or two.
    pub message: String,
    #[serde(flatten)]
    finding: Option<NoticedFinding>,
}

/// One flaw of one version of a package, in the services for which it is news.
#[derive(Serialize)]
struct NoticedFinding {
    id: String,
    url: String,
    package: String,
    version: String,
    ecosystem: String,
    priority: Priority,
    #[serde(skip_serializing_if = "Option::is_none")]
    raised_from: Option<Priority>,
    severity: Severity,
    kev: bool,
    fixed_in: Option<String>,
    due: Option<String>,
    services: Vec<String>,
    service_count: usize,
    owners: Vec<String>,
}

impl NoticeKind {
    /// Returns the words that count such notices in a headline.
    pub(super) fn label(self) -> &'static str {
        match self {
            Self::Blind => "blind spots",
            Self::Restored => "back to normal",
            Self::EnteredKev => "now exploited",
            Self::NewFinding => "new",
            Self::AcceptanceEnded => "no longer accepted",
            Self::Overdue => "overdue",
            Self::PriorityRaised => "more pressing",
            Self::FixAvailable => "now fixable",
            Self::Test => "test",
        }
    }
}

impl Notice {
    /// Makes a notice that is about no finding, and so goes to every receiver.
    pub(super) fn of_profile(kind: NoticeKind, message: String) -> Self {
        Self {
            kind,
            message,
            finding: None,
        }
    }

    /// Makes one notice for each piece of news, whatever number of services it is about. The most pressing comes first.
    pub fn of_news(news: Vec<(News, Exposure)>, standing: &Standing) -> Vec<Self> {
        let mut groups: BTreeMap<_, Vec<Exposure>> = BTreeMap::new();
        for (news, exposure) in news {
            let key = (
                news,
                exposure.flaw.rank,
                exposure.used.package,
                exposure.flaw_index,
            );
            groups.entry(key).or_default().push(exposure);
        }
        groups
            .into_iter()
            .map(|((news, ..), group)| Self::of_finding(news, &group, standing))
            .collect()
    }

    /// `group` has the flaw's exposure in each of one or more services.
    fn of_finding(news: News, group: &[Exposure], standing: &Standing) -> Self {
        let finding = &group[0].flaw.finding;
        let services = group
            .iter()
            .map(|exposure| exposure.service.name.clone())
            .collect_vec();
        let owners = standing.owners_of(&services).unwrap_or_default();
        let due = group
            .iter()
            .filter_map(|exposure| standing.due(exposure))
            .min()
            .map(|due| due.day());
        let (kind, start) = match news {
            News::EnteredKev => (NoticeKind::EnteredKev, "Now exploited"),
            News::New => (NoticeKind::NewFinding, "New"),
            News::AcceptanceEnded => (NoticeKind::AcceptanceEnded, "No longer accepted"),
            News::Overdue => (NoticeKind::Overdue, "Overdue"),
            News::RaisedFrom(_) => (NoticeKind::PriorityRaised, "More pressing"),
            News::FixAvailable => (NoticeKind::FixAvailable, "Now fixable"),
        };
        let exploited = if finding.kev { ", in KEV" } else { "" };
        let sentences = [
            Some(format!(
                "{start}: {} ({}{exploited}) in {} {}.",
                finding.id, finding.priority, finding.package, finding.version
            )),
            Some(
                finding
                    .fixed_in
                    .as_ref()
                    .map_or("It has no fix.".to_owned(), |version| {
                        format!("Fixed in {version}.")
                    }),
            ),
            due.as_ref().map(|due| format!("Due {due}.")),
            Some(format!("Used by {}.", first_few(&services))),
            (!owners.is_empty()).then(|| format!("Owned by {}.", first_few(&owners))),
        ];
        let finding = NoticedFinding {
            id: finding.id.clone(),
            url: advisory_url(finding),
            package: finding.package.clone(),
            version: finding.version.clone(),
            ecosystem: finding.ecosystem.clone(),
            priority: finding.priority,
            raised_from: if let News::RaisedFrom(priority) = news {
                Some(priority)
            } else {
                None
            },
            severity: finding.severity,
            kev: finding.kev,
            fixed_in: finding.fixed_in.clone(),
            due,
            service_count: services.len(),
            services: services.into_iter().take(NAMES_IN_NOTICE).collect(),
            owners: owners.into_iter().take(NAMES_IN_NOTICE).collect(),
        };
        Self {
            kind,
            message: sentences.into_iter().flatten().join(" "),
            finding: Some(finding),
        }
    }

    /// Whether a receiver wants it that is for findings of `min_priority` and above. A rise is told only to those who have
    /// not heard of the finding before. The more pressing priority is the lesser.
    pub(super) fn is_for(&self, min_priority: Priority) -> bool {
        self.finding.as_ref().is_none_or(|finding| {
            finding.priority <= min_priority
                && finding
                    .raised_from
                    .is_none_or(|earlier| earlier > min_priority)
        })
    }
}
