//! Evaluates MSBuild's files as far as packages and their versions go.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::{
    inventory::{
        Component,
        limits::MAX_COMPONENTS,
        neighbours::Neighbours,
        pattern::{folder_of, without_dots},
        xml::{self, Element},
    },
    model::Ecosystem,
};

const HOW_TO_PIN: &str = "run `dotnet restore --use-lock-file`";
const MAX_FILES: usize = 100;
/// A property that conditions set has one value for each. No more than these are followed.
const MAX_VALUES: usize = 16;
const MAX_VALUE_BYTES: usize = 500;

/// The properties and the items of a project and of all that it imports.
#[derive(Default)]
pub struct Project {
    /// For each name in lower case, the values that it may have.
    properties: HashMap<String, Vec<String>>,
    references: Vec<Item>,
    central_versions: Vec<Item>,
    /// The items that change the version of a reference or of a central version.
    updates: Vec<Item>,
    files_read: HashSet<PathBuf>,
    /// Whether a file that it imports, and that may add packages, could not be read.
    pub lacks_import: bool,
}

/// One package, with the name and the version as they are written.
struct Item {
    name: String,
    version: Option<String>,
    is_conditional: bool,
    is_for_development: bool,
}

impl Item {
    /// Reads a path such as `..\packages\Name.1.0.0\lib\Name.dll`, by which older projects use a package.
    fn in_packages_folder(path: &str) -> Option<Self> {
        let mut folders = path
            .split(['\\', '/'])
            .skip_while(|folder| !folder.eq_ignore_ascii_case("packages"));
        let folder = folders.nth(1)?;
        let starts_version = |&dot: &usize| {
            folder[dot + 1..]
                .split('.')
                .next()
                .is_some_and(|part| part.parse::<u64>().is_ok())
        };
        let dot = folder
            .match_indices('.')
            .map(|(dot, _)| dot)
            .find(starts_version);
        Some(Self {
            name: folder[..dot.unwrap_or(folder.len())].to_owned(),
            version: dot.map(|dot| folder[dot + 1..].to_owned()),
            is_conditional: false,
            is_for_development: false,
        })
    }
}

impl Project {
    /// Evaluates a project between the files that MSBuild looks for in the folders above it.
    pub fn with_shared_files(own: &Element, neighbours: &mut Neighbours) -> Self {
        let here = Path::new("");
        let mut project = Self::default();
        project.import_nearest(here, "Directory.Build.props", neighbours);
        project.import_nearest(here, "Directory.Packages.props", neighbours);
        project.add(own, here, false, neighbours);
        project.import_nearest(here, "Directory.Build.targets", neighbours);
        project
    }

    /// Evaluates a `Directory.Packages.props` by itself.
    pub fn of_central_versions(own: &Element, neighbours: &mut Neighbours) -> Self {
        let here = Path::new("");
        let mut project = Self::default();
        project.import_nearest(here, "Directory.Build.props", neighbours);
        project.add(own, here, false, neighbours);
        project
    }

    fn import_nearest(&mut self, folder: &Path, name: &str, neighbours: &mut Neighbours) {
        if let Some(path) = neighbours.nearest_above(folder, name) {
            self.import(path, false, neighbours);
        }
    }

    fn import(&mut self, path: PathBuf, is_optional: bool, neighbours: &mut Neighbours) {
        let path = without_dots(&path);
        if !self.files_read.insert(path.clone()) {
            return;
        }
        if self.files_read.len() > MAX_FILES {
            self.lacks_import = true;
            return;
        }
        let text = neighbours.text_of(&path);
        match text.map(|text| xml::parse(&text, "Project")) {
            Some(Ok(file)) => self.add(&file, folder_of(&path), false, neighbours),
            None if is_optional => {}
            _ => self.lacks_import = true,
        }
    }

    /// Takes in the children of an element of the file in `folder`.
    fn add(
        &mut self,
        parent: &Element,
        folder: &Path,
        is_conditional: bool,
        neighbours: &mut Neighbours,
    ) {
        for element in &parent.children {
            let is_conditional = is_conditional
                || element.attribute("Condition").is_some()
                || element.is_called("Choose");
            if parent.is_called("PropertyGroup") {
                self.set_property(element, is_conditional);
            } else if parent.is_called("ItemGroup") {
                self.add_item(element, is_conditional);
            } else if element.is_called("Import") {
                self.add_import(element, folder, is_conditional, neighbours);
            } else if !element.is_called("Target") {
                self.add(element, folder, is_conditional, neighbours);
            }
        }
    }

    fn set_property(&mut self, property: &Element, is_conditional: bool) {
        let new_values = self.expanded(property.text());
        let values = self
            .properties
            .entry(property.name.to_lowercase())
            .or_default();
        let condition = property
            .attribute("Condition")
            .unwrap_or_default()
            .replace(' ', "");
        let is_default = condition == format!("'$({})'==''", property.name);
        if !is_conditional {
            *values = new_values;
        } else if !is_default || values.is_empty() {
            values.extend(new_values);
            values.truncate(MAX_VALUES + 1);
        }
    }

    fn add_item(&mut self, element: &Element, is_conditional: bool) {
        let value_of = |key| element.attribute(key).or(element.text_of(key));
        if element.is_called("Reference") {
            self.references
                .extend(value_of("HintPath").and_then(Item::in_packages_folder));
        }
        let is_global = element.is_called("GlobalPackageReference");
        let is_central = element.is_called("PackageVersion");
        if !is_global && !is_central && !element.is_called("PackageReference") {
            return;
        }
        let (names, list) = match (element.attribute("Include"), element.attribute("Update")) {
            (Some(names), _) if is_central => (names, &mut self.central_versions),
            (Some(names), _) => (names, &mut self.references),
            (None, Some(names)) => (names, &mut self.updates),
            (None, None) => return,
        };
        list.extend(names.split_terminator(';').map(|name| {
            Item {
                name: name.trim().to_owned(),
                version: value_of("VersionOverride")
                    .or(value_of("Version"))
                    .map(str::to_owned),
                is_conditional,
                is_for_development: is_global,
            }
        }));
    }

    fn add_import(
        &mut self,
        import: &Element,
        folder: &Path,
        is_conditional: bool,
        neighbours: &mut Neighbours,
    ) {
        let written = import.attribute("Project").unwrap_or_default();
        if written.contains("GetPathOfFileAbove") || written.contains("GetDirectoryNameOfFileAbove")
        {
            let mut words = written.split(|c: char| !c.is_alphanumeric() && c != '.');
            if let Some(name) = words.find(|word| word.starts_with("Directory.")) {
                self.import_nearest(&folder.join(".."), name, neighbours);
            }
            return;
        }
        let relative = written
            .replace("$(MSBuildThisFileDirectory)", "./")
            .replace('\\', "/");
        // The other imports are those of the SDK, which has no packages of the project's.
        if !relative.contains(['$', '*']) && import.attribute("Sdk").is_none() {
            self.import(folder.join(relative), is_conditional, neighbours);
        }
    }

    /// Returns each text that this one may stand for. A property that is not known stays as it is written.
    fn expanded(&self, text: &str) -> Vec<String> {
        let mut parts = text.split("$(");
        let mut texts = vec![parts.next().unwrap_or_default().to_owned()];
        for part in parts {
            let known = part
                .split_once(')')
                .and_then(|(name, rest)| Some((self.properties.get(&name.to_lowercase())?, rest)));
            let Some((values, rest)) = known else {
                return vec![text.to_owned()];
            };
            let pairs = texts.iter().cartesian_product(values);
            texts = pairs
                .map(|(start, value)| format!("{start}{value}{rest}"))
                .unique()
                .collect();
            if texts.len() > MAX_VALUES || texts.iter().any(|text| text.len() > MAX_VALUE_BYTES) {
                return vec!["$(too many values)".to_owned()];
            }
        }
        texts
    }

    /// Returns the packages that the project refers to, in each version that they may have.
    pub fn referenced_packages(&self) -> Vec<Component> {
        self.packages_of(self.references.iter())
    }

    /// Returns those, and every package that has a central version.
    pub fn all_packages(&self) -> Vec<Component> {
        self.packages_of(self.central_versions.iter().chain(&self.references))
    }

    fn packages_of<'a>(&'a self, items: impl Iterator<Item = &'a Item>) -> Vec<Component> {
        let by_name = |items: &'a [Item]| {
            let with_version = items.iter().filter(|item| item.version.is_some());
            with_version.into_group_map_by(|item| item.name.to_lowercase())
        };
        let central_versions = by_name(&self.central_versions);
        let updates = by_name(&self.updates);
        let mut packages = Vec::new();
        for item in items {
            let key = item.name.to_lowercase();
            let mut deciding = match central_versions.get(&key) {
                Some(central) if item.version.is_none() => {
                    central.iter().copied().take(MAX_VALUES).collect()
                }
                _ => vec![item],
            };
            for update in updates.get(&key).into_iter().flatten().take(MAX_VALUES) {
                deciding.retain(|earlier| update.is_conditional && earlier.version.is_some());
                deciding.push(update);
            }
            let versions = deciding
                .iter()
                .flat_map(|item| self.expanded(item.version.as_deref().unwrap_or_default()));
            for (version, name) in versions
                .unique()
                .cartesian_product(self.expanded(&item.name))
            {
                let is_known = !version.contains('$') && !name.contains(['$', '@']);
                let exact = version
                    .strip_prefix('[')
                    .and_then(|rest| rest.strip_suffix(']'))
                    .filter(|inner| !inner.contains(','));
                let version = is_known.then(|| exact.unwrap_or(&version));
                let package =
                    Component::package(Ecosystem::NuGet, &name, version).pinned_by(HOW_TO_PIN);
                packages.push(package.for_development_if(item.is_for_development));
            }
            if packages.len() > MAX_COMPONENTS {
                break;
            }
        }
        packages
    }
}
