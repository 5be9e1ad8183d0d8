//! Reads every service's files, and keeps of them only what the findings will need.

use std::{collections::BTreeSet, path::Path};

use foldhash::{HashMap, HashSet, HashSetExt};

use super::{Gap, Package, Service, Targets, Use};
use crate::{
    generated::records::{InputFile, ProfileService},
    inventory::{self, Applicable, Component, Found, Inventory, Vex},
    packages::{Ecosystem, Kind},
};

/// The kind of the component that stands for a file which is not read.
pub const UNSUPPORTED_FILE: &str = "(file)";

#[derive(Default)]
pub struct Gathered<'a> {
    /// Each once. Positions here are those of the report's packages.
    pub components: Vec<Component>,
    positions: HashMap<Component, usize>,
    services: Vec<(Service, Vec<Option<Context<'a>>>)>,
}

/// Of one file.
struct Context<'a> {
    vex: Applicable<'a>,
    /// Sorted.
    listed: Vec<usize>,
    /// What an SBOM is of, which counts as a component only if it has findings, or there was no data to check it by.
    subjects: Vec<usize>,
    direct: HashSet<usize>,
    /// Sorted. The second needs the first.
    needed_by: Vec<(usize, usize)>,
}

pub fn ecosystems(targets: &Targets) -> BTreeSet<Ecosystem> {
    Gathered::read(targets, &Vex::default()).components.iter().filter_map(Component::ecosystem).collect()
}

/// Each service's name, and its files.
fn found(targets: &Targets) -> Vec<(String, Vec<Found>)> {
    let of = |service: &ProfileService| {
        let (mut seen, found) =
            (HashSet::new(), service.paths.iter().flat_map(|path| inventory::find(Path::new(path))));
        let found = found.filter(|found| seen.insert(found.path().to_owned()));
        match targets.is_by_file {
            true => found.map(|found| (found.path().display().to_string(), vec![found])).collect(),
            false => vec![(service.name.clone(), found.collect())],
        }
    };
    targets.services.iter().flat_map(of).collect()
}

impl<'a> Gathered<'a> {
    pub fn read(targets: &Targets, vex: &'a Vex) -> Self {
        let mut gathered = Self::default();
        for (name, files) in found(targets) {
            let (mut service, mut contexts) = (Service { name, ..Service::default() }, Vec::new());
            let mut seen = HashSet::new();
            for found in files {
                let (file, outcome) = match found {
                    Found::Inventory(file) => {
                        (file.clone(), inventory::read(&file).map(|(format, inventory)| (Some(format), inventory)))
                    }
                    Found::Unsupported(file) => {
                        let (mut inventory, kind) =
                            (Inventory::default(), Some(Kind::Other(UNSUPPORTED_FILE.to_owned())));
                        inventory.components.push(Component::new(&file.display().to_string(), None, kind));
                        (file, Ok((None, inventory)))
                    }
                    Found::Failed(path, problem) => (path, Err(problem)),
                };
                let mut input = InputFile { path: file.display().to_string(), ..InputFile::default() };
                contexts.push(
                    outcome.as_ref().ok().map(|(_, inventory)| gathered.add(inventory, &mut service, &mut seen, vex)),
                );
                match outcome {
                    Ok((format, inventory)) => {
                        input.format = format.map(|format| format.name().to_owned());
                        input.components = format.map_or(0, |_| inventory.components.len() as u64);
                    }
                    Err(problem) => input.error = Some(problem),
                }
                service.inputs.push(input);
            }
            gathered.services.push((service, contexts));
        }
        gathered
    }

    fn position(&mut self, component: &Component) -> usize {
        let name = component.ecosystem().map_or_else(|| component.name.clone(), |_| component.key());
        *self.positions.entry(component.clone().renamed(name)).or_insert_with(|| {
            self.components.push(component.clone());
            self.components.len() - 1
        })
    }

    /// `seen` has what the service's earlier files list.
    fn add(
        &mut self,
        inventory: &Inventory,
        service: &mut Service,
        seen: &mut HashSet<usize>,
        vex: &'a Vex,
    ) -> Context<'a> {
        let mut positions: Vec<usize> = inventory.components.iter().map(|component| self.position(component)).collect();
        let (graph, input) = (inventory.graph(), service.inputs.len());
        let direct: HashSet<usize> =
            graph.iter().flat_map(|graph| &graph.direct).map(|index| positions[*index]).collect();
        let used = |&package: &usize| Use {
            package,
            input,
            direct: graph.as_ref().map(|_| direct.contains(&package)),
            ..Use::default()
        };
        service.uses.extend(positions.iter().filter(|package| seen.insert(**package)).map(used));
        let mut needed_by: Vec<_> = graph
            .iter()
            .flat_map(|graph| &graph.edges)
            .map(|(one, other)| (positions[*other], positions[*one]))
            .collect();
        needed_by.sort_unstable();
        let vex = vex.about(inventory, &service.name);
        let published = inventory.subjects.iter().filter(|subject| {
            (subject.ecosystem().is_some() || !subject.products.is_empty()) && subject.version.is_some()
        });
        let subjects: Vec<usize> =
            published.filter(|_| inventory.is_sbom).map(|subject| self.position(subject)).collect();
        service.subjects.push(inventory.subjects.first().map(|subject| subject.name.clone()));
        positions.extend(&subjects);
        positions.sort_unstable();
        Context { vex, listed: positions, subjects, direct, needed_by }
    }

    pub fn with_findings(&mut self, packages: &[Package]) -> Vec<Service> {
        let matters =
            |subject: &Package| !subject.flaws.is_empty() || matches!(subject.gap, Some((Gap::NoEcosystemData, _)));
        let finish = |(mut service, contexts): (Service, Vec<Option<Context>>)| {
            for (input, context) in contexts.iter().enumerate() {
                for &package in
                    context.iter().flat_map(|context| &context.subjects).filter(|package| matters(&packages[**package]))
                {
                    if service.uses.iter().all(|used| used.package != package) {
                        service.uses.push(Use { package, input, ..Use::default() });
                    }
                }
            }
            for used in service.uses.iter_mut().filter(|used| !packages[used.package].flaws.is_empty()) {
                let Some(context) = &contexts[used.input] else { continue };
                used.via = context.direct_above(used.package);
                let flaws = packages[used.package].flaws.iter().enumerate();
                // It stays a finding unless a statement covers it in every file that lists it.
                let said = |ids| {
                    let listing =
                        contexts.iter().flatten().filter(|context| context.listed.binary_search(&used.package).is_ok());
                    listing
                        .map(|context| context.vex.suppression(&self.components[used.package], ids))
                        .reduce(Option::and)?
                        .cloned()
                };
                used.suppressed = flaws.filter_map(|(index, flaw)| Some((index, said(&flaw.finding.ids)?))).collect();
            }
            service
        };
        std::mem::take(&mut self.services).into_iter().map(finish).collect()
    }
}

impl Context<'_> {
    fn direct_above(&self, package: usize) -> Vec<usize> {
        let (mut seen, mut next) = (BTreeSet::from([package]), vec![package]);
        while let Some(needed) = next.pop() {
            let edges = self.needed_by[self.needed_by.partition_point(|(one, _)| *one < needed)..].iter();
            next.extend(edges.take_while(|(one, _)| *one == needed).map(|(_, by)| *by).filter(|by| seen.insert(*by)));
        }
        seen.into_iter().filter(|above| *above != package && self.direct.contains(above)).collect()
    }
}
