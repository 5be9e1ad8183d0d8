//! Works out which packages a service uses and how, once the packages have been assessed.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::GatheredFile;
use crate::{
    inventory::{Component, FindingKey, Graph, Judge, JudgedFinding, Node, Origin},
    model::{
        Gap,
        generated::records::{Layer, Suppression},
    },
    report::{Listing, Package, UsedPackage},
};

/// The most direct dependencies that are named as bringing in one package. In a large workspace,
/// nearly all of them bring in the common packages.
const MAX_VIA: usize = 25;
/// The most places that are named for one installed package.
const MAX_PLACES: usize = 10;
/// A package that more projects of a workspace use is suppressed only by a statement on the whole
/// workspace.
const MAX_MEMBERS_NAMED: usize = 50;
/// The position of the workspace's root, which is no member. So no statement on a member covers
/// what the root depends on itself.
const NOT_A_MEMBER: usize = usize::MAX;

/// Finds the uses of packages, which it knows by their positions in the report.
pub(super) struct UsageFinder<'a> {
    pub packages: &'a [Package],
    /// For each package, its component, or `None` if it stands for a gap.
    pub components: &'a [Option<&'a Component>],
    /// For each package, whether its uses are to be found.
    pub is_wanted: &'a [bool],
    /// The judge of the VEX statements, if there are any.
    pub judge: Option<Judge<'a>>,
}

impl UsageFinder<'_> {
    /// Returns one use for each wanted package that the files of a service list.
    pub fn uses_in(&mut self, files: &[GatheredFile]) -> Vec<UsedPackage> {
        let mut uses: Vec<UsedPackage> = Vec::new();
        let mut use_of_package: HashMap<usize, usize> = HashMap::default();
        for (input, file) in files.iter().enumerate() {
            let used = self.packages_used_by(file);
            if used.is_empty() {
                continue;
            }
            let direct_packages = file.direct_packages();
            let mut via_by_package = self.direct_dependencies_above(file);
            let members_by_package = self.members_above(file);

            for package in used {
                let direct = match &direct_packages {
                    Some(_) if file.subjects.contains(&package) => None,
                    Some(direct_packages) => Some(direct_packages.contains(&package)),
                    None => None,
                };
                let via = via_by_package.remove(&package).unwrap_or_default();
                let members = members_by_package
                    .get(&package)
                    .map_or(&[][..], Vec::as_slice);
                let suppressed = self.suppressions(file, package, members);

                let Some(&position) = use_of_package.get(&package) else {
                    use_of_package.insert(package, uses.len());
                    let places = file.places.get(&package).map_or(&[][..], Vec::as_slice);
                    let paths = places.iter().map(|place| &place.path).unique();
                    let layers = places.iter().filter_map(|place| place.layer.as_ref());
                    uses.push(UsedPackage {
                        installed_at: paths.take(MAX_PLACES).cloned().collect(),
                        layer: layers.min_by_key(|layer| layer.number).map(Layer::from),
                        package,
                        input,
                        direct,
                        via,
                        suppressed,
                        is_for_development: file.for_development.contains(&package),
                        ..UsedPackage::default()
                    });
                    continue;
                };
                uses[position].is_for_development &= file.for_development.contains(&package);
                if self.has_flaws(package) {
                    // A finding stays open unless a statement covers it in every file that has it.
                    let is_suppressed_here =
                        |flaw: usize| suppressed.iter().any(|(other, _)| *other == flaw);
                    let earlier = &mut uses[position];
                    earlier
                        .suppressed
                        .retain(|(flaw, _)| is_suppressed_here(*flaw));
                    earlier.also_in.push(Listing { input, direct, via });
                }
            }
        }
        uses
    }

    fn has_flaws(&self, package: usize) -> bool {
        !self.packages[package].flaws.is_empty()
    }

    /// Returns the packages that count as used by a file, each once, in the file's order.
    fn packages_used_by(&self, file: &GatheredFile) -> Vec<usize> {
        let mut seen = HashSet::default();
        let mut used = Vec::new();
        let is_wanted = |package: &&usize| self.is_wanted[**package];
        for &package in file.packages.iter().flatten().filter(is_wanted) {
            // A local copy is the project's own code, unless what it was copied from has flaws.
            let is_copy =
                self.components[package].is_some_and(|component| component.origin == Origin::Copy);
            let is_own_code = is_copy && self.packages[package].unchecked.is_none();
            if !is_own_code && seen.insert(package) {
                used.push(package);
            }
        }
        for &subject in file.subjects.iter().filter(is_wanted) {
            // The application that an SBOM describes counts only if it has findings, or if there
            // was no data to check it by. A system counts only if its release has ended.
            let package = &self.packages[subject];
            let is_gap = match package.system() {
                Some(_) => package.unchecked.is_some(),
                None => package.gap() == Some(Gap::NoEcosystemData),
            };
            if (self.has_flaws(subject) || is_gap) && seen.insert(subject) {
                used.push(subject);
            }
        }
        used
    }

    /// For each package with flaws, returns the first `limit` of `sources` that depend on it, for
    /// each place where it is installed.
    fn sources_above(
        &self,
        file: &GatheredFile,
        graph: &Graph,
        sources: &[Node],
        limit: usize,
    ) -> HashMap<usize, Vec<Node>> {
        let mut nodes = Vec::new();
        let mut packages = Vec::new();
        for (node, item) in graph.items() {
            if let Some(package) = file.packages[item]
                && self.is_wanted[package]
                && self.has_flaws(package)
            {
                nodes.push(node);
                packages.push(package);
            }
        }
        let mut by_node = graph.sources_above(&nodes, sources, limit);
        let mut by_package: HashMap<usize, Vec<Node>> = HashMap::default();
        for (node, package) in nodes.into_iter().zip(packages) {
            let above = by_node.remove(&node).unwrap_or_default();
            by_package.entry(package).or_default().extend(above);
        }
        by_package
    }

    /// For each package with flaws, returns the direct dependencies that bring it in. If they are
    /// many, it returns the first by name.
    fn direct_dependencies_above(&self, file: &GatheredFile) -> HashMap<usize, Vec<usize>> {
        let mut via_by_package = HashMap::default();
        let Some(graph) = &file.graph else {
            return via_by_package;
        };
        let by_name = |package: usize| (&self.packages[package].name, package);
        let mut direct = graph.direct.clone();
        direct.sort_by_key(|node| file.package_at(*node).map(by_name));

        // One more is asked for, because a direct dependency is found above itself.
        for (package, nodes) in self.sources_above(file, graph, &direct, MAX_VIA + 1) {
            let mut via: Vec<usize> = nodes
                .into_iter()
                .filter_map(|node| file.package_at(node))
                .filter(|above| *above != package)
                .collect();
            via.sort_by_key(|above| by_name(*above));
            via.dedup();
            via.truncate(MAX_VIA);
            via_by_package.insert(package, via);
        }
        via_by_package
    }

    /// For each package with flaws, returns the positions of the workspace's projects that it ends
    /// up in. Only statements on those projects need that, so without one the result is empty.
    fn members_above(&self, file: &GatheredFile) -> HashMap<usize, Vec<usize>> {
        let mut members_by_package = HashMap::default();
        let (Some(graph), Some(judge)) = (&file.graph, &self.judge) else {
            return members_by_package;
        };
        if !judge.has_claims_on_members(file.product) {
            return members_by_package;
        }
        let positions: HashMap<Node, usize> = file.members.iter().copied().zip(0..).collect();
        let position_of = |node: &Node| positions.get(node).copied().unwrap_or(NOT_A_MEMBER);
        let roots = graph.outermost_roots();
        for (package, nodes) in self.sources_above(file, graph, &roots, MAX_MEMBERS_NAMED + 1) {
            if nodes.len() <= MAX_MEMBERS_NAMED {
                members_by_package.insert(package, nodes.iter().map(position_of).collect());
            }
        }
        members_by_package
    }

    /// Returns the position of each of a package's flaws that is suppressed in a file, with the
    /// statement that does it. `members` are the projects of the workspace that use the package.
    fn suppressions(
        &mut self,
        file: &GatheredFile,
        package: usize,
        members: &[usize],
    ) -> Vec<(usize, Suppression)> {
        let mut suppressions = Vec::new();
        let (Some(judge), Some(component)) = (&mut self.judge, self.components[package]) else {
            return suppressions;
        };
        let binaries: Vec<Component> = component.binaries().collect();
        for (position, flaw) in self.packages[package].flaws.iter().enumerate() {
            let mut suppression_of = |binary: Option<usize>| {
                judge.suppression(&JudgedFinding {
                    key: FindingKey {
                        package,
                        binary,
                        finding: position,
                    },
                    file: file.product,
                    members,
                    component: binary.map_or(component, |binary| &binaries[binary]),
                    advisories: &flaw.ids_by_advisory,
                })
            };
            // A statement names a source package, or each installed package that has the flaw has one.
            let suppression = suppression_of(None).or_else(|| {
                let names = flaw.finding.binaries.as_ref()?;
                let with_flaw = binaries
                    .iter()
                    .positions(|binary| names.contains(&binary.name));
                let statements: Option<Vec<_>> = with_flaw
                    .map(|binary| suppression_of(Some(binary)))
                    .collect();
                statements?.pop()
            });
            suppressions.extend(suppression.map(|suppression| (position, suppression.clone())));
        }
        suppressions
    }
}

impl GatheredFile {
    /// Returns the package at a node of the file's graph, unless it is the project's own code.
    fn package_at(&self, node: Node) -> Option<usize> {
        self.packages[self.graph.as_ref()?.item_at(node)?]
    }

    /// Returns the packages that the project itself depends on, or `None` if the file does not say.
    fn direct_packages(&self) -> Option<HashSet<usize>> {
        let nodes = self.graph.as_ref()?.direct.iter();
        Some(nodes.filter_map(|node| self.package_at(*node)).collect())
    }
}
