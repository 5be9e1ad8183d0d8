//! Builds reports in memory, for the tests of everything that is worked out from one.

use super::{FixVersion, Flaw, Package, Report, Service, Unchecked, UsedPackage, plan};
use crate::{
    matching::Risk,
    model::{
        Gap, Severity, Verdict,
        generated::records::{Finding, InputFile, Suppression},
    },
};

/// Makes a version of an npm package that was checked and has no flaws.
pub fn package(name: &str, version: &str) -> Package {
    Package {
        key: format!("npm:{name}"),
        name: name.to_owned(),
        version: Some(version.to_owned()),
        ecosystem: Some("npm".to_owned()),
        ..Package::default()
    }
}

/// Makes a report with its plan. Each service is given as its name and the packages in its one
/// file, which is `NAME/lock`.
pub fn report<const N: usize>(services: [(&str, Vec<Package>); N]) -> Report {
    let mut report = Report::default();
    for (name, packages) in services {
        let mut service = Service {
            name: name.to_owned(),
            inputs: vec![InputFile {
                path: format!("{name}/lock"),
                format: Some("lock".to_owned()),
                ..InputFile::default()
            }],
            ..Service::default()
        };
        for package in packages {
            service.uses.push(UsedPackage {
                package: report.position_for(package),
                ..UsedPackage::default()
            });
        }
        report.services.push(service);
    }
    report.steps = plan::steps(&report);
    report
}

impl Report {
    /// Adds the package, unless that version of it is there already.
    fn position_for(&mut self, package: Package) -> usize {
        let is_same =
            |other: &Package| other.key == package.key && other.version == package.version;
        self.packages.iter().position(is_same).unwrap_or_else(|| {
            self.packages.push(package);
            self.packages.len() - 1
        })
    }

    /// Suppresses the first flaw of the first service's first package.
    pub fn with_first_flaw_suppressed(mut self) -> Self {
        self.services[0].uses[0].suppressed = vec![(0, Suppression::default())];
        self.steps = plan::steps(&self);
        self
    }

    /// Makes the first service's file one that could not be read.
    pub fn with_first_service_failed(mut self) -> Self {
        let input = &mut self.services[0].inputs[0];
        input.format = None;
        input.error = Some("it is not JSON".to_owned());
        self
    }
}

impl Package {
    /// Adds a flaw of the priority medium, which weighs 5.
    pub fn with_flaw(self, id: &str) -> Self {
        self.with_rated_flaw(id, Severity::High, scored(7.5))
    }

    /// Adds a flaw of the priority high, which weighs 20.
    pub fn with_critical_flaw(self, id: &str) -> Self {
        self.with_rated_flaw(id, Severity::Critical, scored(9.8))
    }

    /// Adds a flaw of low severity that is in KEV. It is urgent, and weighs 100.
    pub fn with_exploited_flaw(self, id: &str) -> Self {
        let mut risk = scored(2.0);
        risk.kev_due = Some(String::new());
        self.with_rated_flaw(id, Severity::Low, risk)
    }

    /// Adds a flaw that is only informational.
    pub fn with_notice(self, id: &str) -> Self {
        self.with_rated_flaw(id, Severity::Informational, scored(0.0))
    }

    fn with_rated_flaw(mut self, id: &str, severity: Severity, risk: Risk) -> Self {
        let finding = Finding {
            id: id.to_owned(),
            ids: vec![id.to_owned()],
            package: self.name.clone(),
            version: self.version.clone().unwrap_or_default(),
            severity,
            kev: risk.kev_due.is_some(),
            priority: risk.priority(),
            verdict: Verdict::Affected,
            ..Finding::default()
        };
        self.flaws.push(Flaw {
            published: None,
            finding,
            rank: risk.rank(),
            reasons: risk.reasons(),
            ids_by_advisory: Vec::new(),
        });
        self
    }

    /// Gives the flaw that was added last another id.
    pub fn with_alias(mut self, id: &str) -> Self {
        let flaw = self.flaws.last_mut().unwrap();
        flaw.finding.ids.push(id.to_owned());
        self
    }

    /// Adds a version that clears the flaws with these ids. Add the flaws first, and then the fixes
    /// from the lowest up. A fix is on the release line if its major version is the package's.
    pub fn with_fix(mut self, version: &str, cleared_ids: &[&str]) -> Self {
        let mut clears = Vec::new();
        for flaw in &mut self.flaws {
            let is_cleared = cleared_ids.contains(&flaw.finding.id.as_str());
            if is_cleared && flaw.finding.fixed_in.is_none() {
                flaw.finding.fixed_in = Some(version.to_owned());
            }
            clears.push(is_cleared);
        }
        let own_version = self.version.as_deref().unwrap_or_default();
        self.fixes.push(FixVersion {
            ended: None,
            version: version.to_owned(),
            is_on_line: own_version.split('.').next() == version.split('.').next(),
            clears,
            introduces: Vec::new(),
        });
        self
    }

    /// Gives the fix that was added last an advisory of its own.
    pub fn introducing(mut self, id: &str) -> Self {
        let fix = self.fixes.last_mut().unwrap();
        fix.introduces.push(id.to_owned());
        self
    }

    /// Marks the package as not checked.
    pub fn with_gap(mut self, reason: Gap) -> Self {
        self.unchecked = Some(Unchecked::new(reason, "it is a test"));
        self
    }
}

fn scored(score: f64) -> Risk {
    let mut risk = Risk::default();
    risk.score = Some(score);
    risk
}
