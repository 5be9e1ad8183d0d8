//! A scan that stays in memory, so that a change of the data costs only the packages that it concerns.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;
use nvd_mcp_arguments::Moment;
use strum::VariantArray;

use super::{
    Scanner,
    assess::{Assessor, DataUse},
    gather::GatheredInputs,
    warn_of_idle_vex,
};
use crate::{
    host::store::StoreError,
    inventory::{Component, Vex},
    mirror::{Edition, LoadError, Snapshot, Table},
    model::{Advisory, Catalog, Ecosystem},
    report::{Package, Report, Service, plan},
};

/// More advisories than this take longer to read than a whole scan does.
const MAX_CHANGED_ADVISORIES: usize = 5000;

/// A report, with all that it was made from.
pub struct KeptScan {
    pub report: Report,
    pub(super) gathered: GatheredInputs,
    pub(super) vex: Vex,
    pub(super) used: DataUse,
    pub(super) seen: DataMark,
    /// How many of the report's warnings are from before the components were checked.
    pub(super) earlier_warnings: usize,
}

/// What has been worked out anew in a report.
pub enum Touched {
    Everything,
    /// With a version of a package, its other versions are touched too.
    Only {
        /// Their positions in the report.
        packages: Vec<usize>,
        uses: Vec<TouchedUses>,
    },
}

/// Some uses of one service, by their positions.
#[derive(Clone)]
pub struct TouchedUses {
    pub service: usize,
    pub uses: Vec<usize>,
}

impl KeptScan {
    /// Returns the warnings about the data and the files, without those of downloads, which come and go with each try.
    pub fn lasting_warnings(&self) -> &[String] {
        &self.report.warnings[self.earlier_warnings..]
    }
}

impl Touched {
    pub fn packages_in(&self, report: &Report) -> Vec<usize> {
        match self {
            Self::Everything => (0..report.packages.len()).collect(),
            Self::Only { packages, .. } => packages.clone(),
        }
    }

    pub fn uses_in(&self, report: &Report) -> Vec<TouchedUses> {
        let all_of = |(position, service): (usize, &Service)| TouchedUses {
            service: position,
            uses: (0..service.uses.len()).collect(),
        };
        match self {
            Self::Everything => report.services.iter().enumerate().map(all_of).collect(),
            Self::Only { uses, .. } => uses.clone(),
        }
    }
}

/// The state of the mirror that a scan has seen.
pub(super) struct DataMark {
    generation: u32,
    common: CommonData,
}

/// The data that any finding may depend on, and of which the mirror does not tell what has changed.
#[derive(PartialEq)]
struct CommonData {
    /// The size, the time and the tag of KEV, of EPSS and of each catalog.
    editions: Vec<Option<(u64, Moment, Option<String>)>>,
    archives: Vec<String>,
    has_all_cves: bool,
}

/// The advisories and CVEs that have come or changed since a scan.
#[derive(Default)]
struct DataChanges {
    /// The ids and aliases of all of them.
    ids: HashSet<String>,
    /// The packages that those advisories are about now, each by [`last_part`] of its key.
    packages: HashSet<(Ecosystem, String)>,
    ecosystems: BTreeSet<Ecosystem>,
    has_cves: bool,
}

impl DataMark {
    pub fn of(snapshot: &Snapshot) -> Self {
        let state = &snapshot.state;
        let catalogs = Catalog::VARIANTS
            .iter()
            .map(|catalog| &state.catalogs[*catalog]);
        let identity =
            |edition: &Edition| (edition.records, edition.released, edition.etag.clone());
        let editions = [&state.kev, &state.epss].into_iter().chain(catalogs);
        Self {
            generation: state.generation,
            common: CommonData {
                editions: editions
                    .map(|edition| edition.as_ref().map(identity))
                    .collect(),
                archives: state.archives.keys().cloned().collect(),
                has_all_cves: state.table_summary(Table::Cves).whole.is_some(),
            },
        }
    }
}

/// A jar's Maven group may be a guess from the advisories under its artifact's name, so only that name is compared.
fn last_part(key: &str) -> String {
    key.rsplit(':').next().unwrap_or(key).to_owned()
}

impl DataChanges {
    /// Returns `None` if it is not known what has changed, or if that may concern anything.
    fn between(
        earlier: &DataMark,
        now: &DataMark,
        snapshot: &Snapshot,
    ) -> Result<Option<Self>, StoreError> {
        if earlier.common != now.common {
            return Ok(None);
        }
        let mut changes = Self::default();
        if earlier.generation == now.generation {
            return Ok(Some(changes));
        }
        let Some(since) = snapshot.last_numbers_at(earlier.generation)? else {
            return Ok(None);
        };
        let numbers = snapshot.advisory_numbers_since(&since)?;
        changes.ids.extend(snapshot.cve_ids_since(&since)?);
        changes.has_cves = !changes.ids.is_empty();
        let is_something_else = numbers.is_empty() && !changes.has_cves;
        if is_something_else || numbers.len() > MAX_CHANGED_ADVISORIES {
            return Ok(None);
        }
        for number in numbers {
            let json = snapshot.advisory(number)?;
            let advisory: Advisory = serde_json::from_str(&json).map_err(StoreError::corrupt)?;
            changes.ids.extend(advisory.ids().map(str::to_owned));
            for (ecosystem, name) in advisory.packages() {
                changes
                    .packages
                    .insert((ecosystem, last_part(&ecosystem.key(name))));
                changes.ecosystems.insert(ecosystem);
            }
        }
        Ok(Some(changes))
    }

    /// Whether checking the component again might give another result than `package`.
    fn concern(&self, component: &Component, package: &Package) -> bool {
        let may_gain_flaws = if let Some(ecosystem) = component.ecosystem() {
            self.ecosystems.contains(&ecosystem)
                && self
                    .packages
                    .contains(&(ecosystem, last_part(&component.key())))
        } else if let Some(system) = component.system() {
            // Its advisories may be under the name of its source, or of any of its binaries.
            self.ecosystems.contains(&system.ecosystem())
        } else {
            // Any CVE may name a product, also in its description alone.
            !component.products.is_empty() && (self.has_cves || component.is_typed)
        };
        let findings = package.flaws.iter().map(|flaw| &flaw.finding);
        let own_ids = findings.flat_map(|finding| {
            finding
                .ids
                .iter()
                .chain(&finding.advisories)
                .chain(finding.related.iter().flatten())
        });
        let mut ids = own_ids.chain(package.fixes.iter().flat_map(|fix| &fix.introduces));
        may_gain_flaws || ids.any(|id| self.ids.contains(id))
    }
}

impl Scanner {
    /// Returns a number that changes with every commit to the mirror, or `None` if there is no mirror to be read.
    pub fn data_revision(&self) -> Option<i64> {
        self.mirror
            .read(|snapshot| Ok::<_, LoadError>(snapshot.revision))
            .ok()
            .flatten()
    }

    /// Brings a scan up to date with the mirror, without reading a file or downloading anything. Returns `None` if only a
    /// new scan can do that. The scan is then of no more use, as it is after an error.
    pub fn refresh(&self, scan: &mut KeptScan) -> Result<Option<Touched>, LoadError> {
        let KeptScan {
            report,
            gathered,
            vex,
            used,
            seen,
            earlier_warnings,
        } = scan;
        let reassessed = self.on_snapshot(|snapshot| {
            let now = DataMark::of(snapshot);
            let Some(changes) = DataChanges::between(seen, &now, snapshot)? else {
                return Ok(None);
            };
            let key_at = |position: usize| &report.packages[position].key;
            let keys: HashSet<&String> = gathered
                .placed_components()
                .filter(|(position, component)| {
                    changes.concern(component, &report.packages[*position])
                })
                .map(|(position, _)| key_at(position))
                .collect();
            let concerned = gathered
                .placed_components()
                .filter(|(position, _)| keys.contains(key_at(*position)));
            let (positions, components): (Vec<usize>, Vec<Component>) = concerned
                .map(|(position, component)| (position, component.clone()))
                .unzip();

            let mut assessor = Assessor::new(snapshot, &self.upstream.config);
            assessor.used = std::mem::take(used);
            for (position, package) in positions
                .iter()
                .zip_eq(assessor.assess_components(&components)?)
            {
                // New advisories can tell a jar's group, or a system package's source.
                if package.key != report.packages[*position].key {
                    return Ok(None);
                }
                report.packages[*position] = package;
            }
            report.scanned_at = Moment::now();
            report.warnings.truncate(*earlier_warnings);
            assessor.describe_data(report);
            *used = assessor.used;
            *seen = now;
            Ok(Some(positions))
        })?;
        let Some(packages) = reassessed else {
            return Ok(None);
        };
        let Some(uses) = gathered.find_uses_again(report, vex, &packages) else {
            return Ok(None);
        };
        warn_of_idle_vex(report);
        plan::update(report, &packages);
        Ok(Some(Touched::Only { packages, uses }))
    }
}
