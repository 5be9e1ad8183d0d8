//! Works out a POM's dependencies from its parents, its properties and the BOMs that it imports.

use std::{path::PathBuf, rc::Rc};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::model::{Coordinates, Dependency, Pom, Properties};
use crate::{
    inventory::{
        Component, Origin,
        neighbours::Neighbours,
        pattern::{folder_of, without_dots},
    },
    model::Ecosystem,
};

const HOW_TO_PIN: &str =
    "run `mvn dependency:tree -DoutputFile=dependency-tree.txt`, and scan the folder";
/// Parents, and BOMs that import BOMs, are followed this far.
const MAX_DEPTH: usize = 20;
/// Real projects have a few profiles that set properties by the JDK or the system.
const MAX_PROFILES: usize = 20;
/// A value that takes more substitutions, or grows longer, refers to itself.
const MAX_SUBSTITUTIONS: usize = 30;
const MAX_VALUE_BYTES: usize = 1000;

/// A project with its parents, the project first.
struct Lineage {
    poms: Vec<Rc<Pom>>,
    /// Whether the last of them has a parent that was not found.
    is_cut_off: bool,
    /// The properties of a profile that is taken to be on.
    of_profile: Properties,
}

/// The managed dependencies, filled in, by their group, artifact and classifier.
type Managed = HashMap<[String; 3], Dependency>;

pub struct ResolvedProject {
    pub dependencies: Vec<Component>,
    /// Whether Maven may find further dependencies.
    pub may_have_more: bool,
}

/// Finds POMs, and parses each only once.
pub struct Resolver<'n, 't> {
    neighbours: &'n mut Neighbours<'t>,
    by_path: HashMap<PathBuf, Option<Rc<Pom>>>,
    downloaded: HashMap<Coordinates, Option<Rc<Pom>>>,
}

impl Lineage {
    fn property(&self, name: &str) -> Option<&str> {
        let project = &self.poms[0];
        let parent = project.parent.as_ref().map(|parent| &parent.coordinates);
        let of_model = name.strip_prefix("project.").or(name.strip_prefix("pom."));
        let field = |name: &str| match name {
            "groupId" => Some(&project.coordinates.group),
            "artifactId" => Some(&project.coordinates.artifact),
            "version" => Some(&project.coordinates.version),
            "parent.groupId" => Some(&parent?.group),
            "parent.version" => Some(&parent?.version),
            _ => None,
        };
        let declared = || {
            self.of_profile
                .get(name)
                .or_else(|| self.poms.iter().find_map(|pom| pom.properties.get(name)))
        };
        of_model
            .and_then(field)
            .or_else(declared)
            .or_else(|| field(name))
            .map(String::as_str)
    }

    /// Replaces each `${name}`. If one is not known, the text stays as it is written.
    fn filled_in(&self, written: &str) -> String {
        let mut text = written.to_owned();
        for _ in 0..MAX_SUBSTITUTIONS {
            let Some((before, rest)) = text.split_once("${") else {
                return text;
            };
            match rest
                .split_once('}')
                .and_then(|(name, after)| Some((self.property(name)?, after)))
            {
                Some((value, after)) if text.len() + value.len() <= MAX_VALUE_BYTES => {
                    text = format!("{before}{value}{after}")
                }
                _ => break,
            }
        }
        written.to_owned()
    }

    fn dependency(&self, written: &Dependency) -> Dependency {
        Dependency {
            group: self.filled_in(&written.group),
            artifact: self.filled_in(&written.artifact),
            version: self.filled_in(&written.version),
            classifier: self.filled_in(&written.classifier),
            scope: self.filled_in(&written.scope),
            is_of_profile: written.is_of_profile,
        }
    }

    /// Returns whether a dependency is another module of the same build.
    fn is_module(&self, dependency: &Dependency) -> bool {
        let own = &self.poms[0].coordinates;
        let has_modules = self
            .poms
            .iter()
            .any(|pom| pom.folder.is_some() && !pom.modules.is_empty());
        let is_of_group = |pom: &Rc<Pom>| {
            let below = dependency
                .group
                .strip_prefix(&self.filled_in(&pom.coordinates.group));
            pom.folder.is_some()
                && below.is_some_and(|below| below.is_empty() || below.starts_with('.'))
        };
        has_modules
            && dependency.version == self.filled_in(&own.version)
            && self.poms.iter().any(is_of_group)
    }
}

impl Dependency {
    fn key(&self) -> [String; 3] {
        [
            self.group.clone(),
            self.artifact.clone(),
            self.classifier.clone(),
        ]
    }
}

impl<'n, 't> Resolver<'n, 't> {
    pub fn new(neighbours: &'n mut Neighbours<'t>) -> Self {
        Self {
            neighbours,
            by_path: HashMap::default(),
            downloaded: HashMap::default(),
        }
    }

    /// Returns the dependencies as they are without any profile that may be off, and then those that each
    /// such profile would change.
    pub fn resolve(&mut self, pom: &Rc<Pom>) -> ResolvedProject {
        let mut lineage = self.lineage_of(pom);
        let mut dependencies = self.dependencies_of(&lineage);
        let poms = lineage.poms.clone();
        for properties in poms
            .iter()
            .flat_map(|pom| &pom.conditional_properties)
            .take(MAX_PROFILES)
        {
            lineage.of_profile.clone_from(properties);
            dependencies.extend(self.dependencies_of(&lineage));
        }
        ResolvedProject {
            may_have_more: !dependencies.is_empty() || lineage.is_cut_off || pom.has_optional_parts,
            dependencies: dependencies.into_iter().unique().collect(),
        }
    }

    fn dependencies_of(&mut self, lineage: &Lineage) -> Vec<Component> {
        let written = lineage.poms.iter().flat_map(|pom| &pom.dependencies);
        let mut declared = written
            .map(|written| lineage.dependency(written))
            .collect_vec();
        let mut seen = HashSet::default();
        // A profile that may be off leaves the dependency that it would replace in force.
        declared.retain(|dependency| dependency.is_of_profile || seen.insert(dependency.key()));

        let mut managed = Managed::default();
        if !declared.is_empty() {
            self.add_managed(lineage, &mut managed, &mut HashSet::default(), 0);
        }
        declared
            .into_iter()
            .map(|dependency| component_of(dependency, &managed, lineage))
            .collect()
    }

    /// Reads the POM at a path from that of `pom`, which may be that of its folder.
    pub fn module_of(&mut self, pom: &Pom, written: &str) -> Option<Rc<Pom>> {
        let mut path = without_dots(&pom.folder.as_ref()?.join(written.replace('\\', "/")));
        if !written.ends_with(".xml") {
            path.push("pom.xml");
        }
        let found = self.by_path.entry(path).or_insert_with_key(|path| {
            let text = self.neighbours.text_of(path)?;
            Pom::parse(&text, Some(folder_of(path).to_owned()))
                .ok()
                .map(Rc::new)
        });
        found.clone()
    }

    fn downloaded(&mut self, coordinates: &Coordinates) -> Option<Rc<Pom>> {
        let found = self
            .downloaded
            .entry(coordinates.clone())
            .or_insert_with(|| {
                let text = self.neighbours.downloaded_pom(
                    &coordinates.group,
                    &coordinates.artifact,
                    &coordinates.version,
                )?;
                Pom::parse(&text, None).ok().map(Rc::new)
            });
        found.clone()
    }

    fn lineage_of(&mut self, pom: &Rc<Pom>) -> Lineage {
        let mut poms = vec![pom.clone()];
        while let Some(child) = poms.last().cloned()
            && let Some(parent) = &child.parent
        {
            let wanted = &parent.coordinates;
            let is_wanted = |found: &Rc<Pom>| {
                let is_same = |own: &str, named: &str| {
                    own == named || named.is_empty() || own.contains('$') || named.contains('$')
                };
                is_same(&found.coordinates.artifact, &wanted.artifact)
                    && is_same(&found.coordinates.group, &wanted.group)
                    && is_same(&found.coordinates.version, &wanted.version)
            };
            let local = Some(&parent.relative_path).filter(|path| !path.is_empty());
            let local = local
                .and_then(|path| self.module_of(&child, path))
                .filter(is_wanted);
            match local.or_else(|| self.downloaded(wanted)) {
                Some(found) if poms.len() < MAX_DEPTH => poms.push(found),
                _ => {
                    return Lineage {
                        poms,
                        is_cut_off: true,
                        of_profile: Properties::default(),
                    };
                }
            }
        }
        Lineage {
            poms,
            is_cut_off: false,
            of_profile: Properties::default(),
        }
    }

    /// Adds what a project manages. Its own entries and its parents' count before any BOM's.
    fn add_managed(
        &mut self,
        lineage: &Lineage,
        managed: &mut Managed,
        imported: &mut HashSet<Coordinates>,
        depth: usize,
    ) {
        let mut boms = Vec::new();
        for written in lineage.poms.iter().flat_map(|pom| &pom.managed) {
            let dependency = lineage.dependency(written);
            if dependency.scope == "import" {
                boms.push(dependency);
            } else {
                managed.entry(dependency.key()).or_insert(dependency);
            }
        }
        for bom in boms {
            let is_module = lineage.is_module(&bom);
            let coordinates = Coordinates {
                group: bom.group,
                artifact: bom.artifact,
                version: bom.version,
            };
            if depth == MAX_DEPTH || !imported.insert(coordinates.clone()) {
                continue;
            }
            let local = is_module.then(|| self.module_called(&coordinates.artifact, lineage));
            if let Some(found) = local.flatten().or_else(|| self.downloaded(&coordinates)) {
                let lineage = self.lineage_of(&found);
                self.add_managed(&lineage, managed, imported, depth + 1);
            }
        }
    }

    /// Looks for an artifact among the modules of the project and of its parents.
    fn module_called(&mut self, artifact: &str, lineage: &Lineage) -> Option<Rc<Pom>> {
        let mut modules: Vec<_> = lineage
            .poms
            .iter()
            .flat_map(|pom| pom.modules.iter().map(move |module| (pom, module)))
            .collect();
        // A module's folder is nearly always named after it, which spares reading all the others.
        modules.sort_by_key(|(_, module)| {
            !artifact.ends_with(module.rsplit('/').next().unwrap_or_default())
        });
        let mut found = modules
            .into_iter()
            .filter_map(|(pom, module)| self.module_of(pom, module));
        found.find(|module| module.coordinates.artifact == artifact)
    }
}

fn component_of(mut dependency: Dependency, managed: &Managed, lineage: &Lineage) -> Component {
    if let Some(entry) = managed.get(&dependency.key()) {
        if dependency.version.is_empty() {
            dependency.version.clone_from(&entry.version);
        }
        if dependency.scope.is_empty() {
            dependency.scope.clone_from(&entry.scope);
        }
    }
    let name = format!("{}:{}", dependency.group, dependency.artifact);
    let version = dependency.version.as_str();
    let exact = version
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
        .filter(|inner| !inner.contains(','));
    let is_known = !name.contains('$')
        && !version.contains('$')
        && !name.starts_with(':')
        && !name.ends_with(':');
    let origin = if lineage.is_module(&dependency) {
        Origin::Own
    } else {
        Origin::Registry
    };
    Component::package(
        Ecosystem::Maven,
        &name,
        is_known.then(|| exact.unwrap_or(version)),
    )
    .with_origin(origin)
    .pinned_by(HOW_TO_PIN)
    .for_development_if(dependency.scope == "test")
}
