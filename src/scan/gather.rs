//! Reads every service's files, and keeps of them only what the findings will need.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use crate::{
    inventory::{
        self, Component, Graph, Input, Inventory, Judge, Node, Origin, Outcome, Product, Vex,
    },
    model::{
        Ecosystem, Gap,
        generated::records::{InputFile, Suppression},
    },
    report::{Listing, Package, Report, Service, Targets, Use},
    text::words::some,
};

/// The most direct dependencies that are named as bringing in one package. In a large workspace, nearly all of
/// them bring in the common packages.
const MAX_VIA: usize = 25;
/// A package that more projects of a workspace use is suppressed only by a statement on the whole workspace.
const MAX_MEMBERS_NAMED: usize = 50;

#[derive(Default)]
pub struct Gathered {
    /// Each once. Positions here are those of the report's packages.
    pub components: Vec<Component>,
    positions: HashMap<Component, usize>,
    services: Vec<(Service, Vec<File>)>,
    /// One for each file, over all the services.
    products: Vec<Product>,
}

/// What is kept of one input.
#[derive(Default)]
struct File {
    /// Its position in the products.
    number: usize,
    /// For each of its components, the package. The project's own code has none.
    packages: Vec<Option<usize>>,
    /// What an SBOM is of.
    subjects: Vec<usize>,
    graph: Option<Graph>,
    /// The projects of its workspace, in the product's order.
    members: Vec<Node>,
}

pub fn ecosystems(targets: &Targets) -> BTreeSet<Ecosystem> {
    Gathered::read(targets, &Vex::default()).ecosystems()
}

impl Gathered {
    pub fn read(targets: &Targets, vex: &Vex) -> Self {
        let mut gathered = Self::default();
        for service in &targets.services {
            if !targets.is_by_file {
                gathered.begin_service(service.name.clone());
            }
            inventory::read_all(&service.paths, |input| {
                if targets.is_by_file {
                    gathered.begin_service(input.path.display().to_string());
                }
                gathered.add(input, targets.is_by_file, vex);
            });
        }
        gathered
    }

    /// Those whose advisories the components need.
    pub fn ecosystems(&self) -> BTreeSet<Ecosystem> {
        self.components
            .iter()
            .filter_map(Component::ecosystem)
            .collect()
    }

    fn begin_service(&mut self, name: String) {
        self.services.push((
            Service {
                name,
                ..Service::default()
            },
            Vec::new(),
        ));
    }

    fn position(&mut self, component: &Component) -> usize {
        let name = component
            .ecosystem()
            .map_or_else(|| component.name.clone(), |_| component.key());
        *self
            .positions
            .entry(component.clone().renamed(name))
            .or_insert_with(|| {
                self.components.push(component.clone());
                self.components.len() - 1
            })
    }

    fn positions(&mut self, components: &[Component]) -> Vec<Option<usize>> {
        components
            .iter()
            .map(|component| (component.origin != Origin::Own).then(|| self.position(component)))
            .collect()
    }

    /// To the service that was begun last.
    fn add(&mut self, Input { path, outcome }: Input, is_by_file: bool, vex: &Vex) {
        let Some((mut service, mut files)) = self.services.pop() else {
            return;
        };
        let mut input = InputFile {
            path: path.display().to_string(),
            ..InputFile::default()
        };
        let mut product = Product::default();
        let file = match outcome {
            Outcome::Read {
                format,
                inventory,
                place,
            } => {
                input.format = Some(format.name().to_owned());
                input.components = inventory.listed() as u64;
                let group = if is_by_file { &place } else { &service.name };
                product = Product::new(&inventory, group, &service.name, &place, vex);
                self.file(&inventory)
            }
            Outcome::Unread(unknown) => File {
                packages: self.positions(&unknown),
                ..File::default()
            },
            Outcome::Failed(problem) => {
                input.error = Some(problem);
                File::default()
            }
        };
        files.push(File {
            number: self.products.len(),
            ..file
        });
        service.inputs.push(input);
        service.products.push(product.identity());
        self.products.push(product);
        self.services.push((service, files));
    }

    fn file(&mut self, inventory: &Inventory) -> File {
        let published = inventory
            .subjects
            .iter()
            .filter(|subject| inventory.is_sbom && subject.is_identified());
        File {
            number: 0,
            packages: self.positions(&inventory.components),
            subjects: published.map(|subject| self.position(subject)).collect(),
            graph: inventory.graph(),
            members: inventory.members.iter().map(|(_, node)| *node).collect(),
        }
    }

    /// Fills in the services of a report that has a package for each component.
    pub fn complete(mut self, report: &mut Report, vex: &Vex) {
        let flaws = report.packages.iter().flat_map(|package| &package.flaws);
        let ids = flaws
            .flat_map(|flaw| &flaw.finding.ids)
            .map(|id| id.to_uppercase());
        let judge = (!vex.is_empty())
            .then(|| Judge::new(vex, &self.products, &self.components, &ids.collect()));
        let mut finisher = Finisher {
            components: &self.components,
            packages: &report.packages,
            judge,
        };
        report.services = self
            .services
            .drain(..)
            .map(|(service, files)| finisher.finish(service, &files))
            .collect();
        let assumed = Vec::from_iter(
            finisher
                .judge
                .iter()
                .flat_map(|judge| &judge.assumed)
                .map(|name| (*name).to_owned()),
        );
        report.warnings.extend((!assumed.is_empty()).then(|| {
            format!(
                "A file that names no product was taken to be {}, whose VEX statements suppress findings in it.",
                some(&assumed)
            )
        }));
    }
}

/// Works out what each service uses, once the packages have been checked.
struct Finisher<'a> {
    components: &'a [Component],
    packages: &'a [Package],
    judge: Option<Judge<'a>>,
}

impl Finisher<'_> {
    fn finish(&mut self, mut service: Service, files: &[File]) -> Service {
        let mut uses: HashMap<usize, usize> = HashMap::default();
        for (input, file) in files.iter().enumerate() {
            let direct = file
                .graph
                .as_ref()
                .map(|graph| HashSet::from_iter(file.packages_at(graph, &graph.direct)));
            let mut via = self.via(file);
            let members = self.members_above(file);
            for package in self.used_by(file) {
                let listing = Listing {
                    input,
                    direct: direct
                        .as_ref()
                        .filter(|_| !file.subjects.contains(&package))
                        .map(|all| all.contains(&package)),
                    via: via.remove(&package).unwrap_or_default(),
                };
                let suppressed = self.suppressed(
                    file,
                    package,
                    members.get(&package).map_or(&[], Vec::as_slice),
                );
                match uses.get(&package).map(|index| &mut service.uses[*index]) {
                    Some(_) if self.packages[package].flaws.is_empty() => {}
                    Some(used) => {
                        // It stays a finding unless a statement covers it in every file that lists it.
                        used.suppressed
                            .retain(|(flaw, _)| suppressed.iter().any(|(also, _)| also == flaw));
                        used.also_in.push(listing);
                    }
                    None => {
                        uses.insert(package, service.uses.len());
                        let Listing { input, direct, via } = listing;
                        service.uses.push(Use {
                            package,
                            input,
                            direct,
                            via,
                            suppressed,
                            also_in: Vec::new(),
                        });
                    }
                }
            }
        }
        service
    }

    /// Each once, in the file's order.
    fn used_by(&self, file: &File) -> Vec<usize> {
        // A local copy is the project's own code, unless what it was copied from has flaws.
        let listed = file.packages.iter().flatten().filter(|package| {
            self.components[**package].origin != Origin::Copy
                || self.packages[**package].gap.is_some()
        });
        // What an SBOM is of counts only if it has findings, or there was no data to check it by.
        let subjects = file.subjects.iter().filter(|subject| {
            let Package { flaws, gap, .. } = &self.packages[**subject];
            !flaws.is_empty() || matches!(gap, Some((Gap::NoEcosystemData, _)))
        });
        let mut seen = HashSet::default();
        listed
            .chain(subjects)
            .copied()
            .filter(|package| seen.insert(*package))
            .collect()
    }

    /// For each package with flaws, the first `most` of `sources` that need it at each place where it is installed.
    fn sources_above(
        &self,
        file: &File,
        graph: &Graph,
        sources: &[Node],
        most: usize,
    ) -> HashMap<usize, Vec<Node>> {
        let with_packages = graph
            .components()
            .filter_map(|(node, index)| Some((node, file.packages[index]?)));
        let flawed: Vec<_> = with_packages
            .filter(|(_, package)| !self.packages[*package].flaws.is_empty())
            .collect();
        let nodes: Vec<Node> = flawed.iter().map(|(node, _)| *node).collect();
        let mut above = graph.sources_above(&nodes, sources, most);
        let mut by_package: HashMap<usize, Vec<Node>> = HashMap::default();
        for (node, package) in flawed {
            by_package
                .entry(package)
                .or_default()
                .extend(above.remove(&node).into_iter().flatten());
        }
        by_package
    }

    /// For each package with flaws, the direct dependencies that bring it in: the first by name, if they are many.
    fn via(&self, file: &File) -> HashMap<usize, Vec<usize>> {
        let Some(graph) = &file.graph else {
            return HashMap::default();
        };
        let name = |package: &usize| (&self.packages[*package].name, *package);
        let mut direct = graph.direct.clone();
        direct.sort_by_key(|node| file.packages_at(graph, &[*node]).next().as_ref().map(name));
        let named = |(package, nodes): (usize, Vec<Node>)| {
            let mut via: Vec<usize> = file
                .packages_at(graph, &nodes)
                .filter(|above| *above != package)
                .collect();
            via.sort_by_key(name);
            via.dedup();
            via.truncate(MAX_VIA);
            (package, via)
        };
        self.sources_above(file, graph, &direct, MAX_VIA + 1)
            .into_iter()
            .map(named)
            .collect()
    }

    /// For each package with flaws, the projects of the workspace that it ends up in. Only statements need that.
    fn members_above(&self, file: &File) -> HashMap<usize, Vec<usize>> {
        let is_asked = self
            .judge
            .as_ref()
            .is_some_and(|judge| judge.asks_about_members(file.number));
        let Some(graph) = file.graph.as_ref().filter(|_| is_asked) else {
            return HashMap::default();
        };
        let positions: HashMap<Node, usize> = file.members.iter().copied().zip(0..).collect();
        let above =
            self.sources_above(file, graph, &graph.outermost_roots(), MAX_MEMBERS_NAMED + 1);
        let few = above
            .into_iter()
            .filter(|(_, nodes)| nodes.len() <= MAX_MEMBERS_NAMED);
        // The workspace's root has no position, so no statement on a member covers what it needs itself.
        let position = |node: &Node| positions.get(node).copied().unwrap_or(usize::MAX);
        few.map(|(package, nodes)| (package, nodes.iter().map(position).collect()))
            .collect()
    }

    fn suppressed(
        &mut self,
        file: &File,
        package: usize,
        members: &[usize],
    ) -> Vec<(usize, Suppression)> {
        let Some(judge) = &mut self.judge else {
            return Vec::new();
        };
        let flaws = self.packages[package].flaws.iter().enumerate();
        let said = flaws.filter_map(|(index, flaw)| {
            let said = judge.suppression(
                file.number,
                members,
                &self.components[package],
                &flaw.ids_by_advisory,
                (package, index),
            );
            Some((index, said?.clone()))
        });
        said.collect()
    }
}

impl File {
    fn packages_at<'a>(
        &'a self,
        graph: &'a Graph,
        nodes: &'a [Node],
    ) -> impl Iterator<Item = usize> + 'a {
        nodes
            .iter()
            .filter_map(|node| self.packages[graph.component_at(*node)?])
    }
}
