//! One POM as it is written, before anything is inherited or filled in.

use std::{collections::VecDeque, path::PathBuf};

use foldhash::HashMap;

use crate::inventory::{
    error::ReadError,
    xml::{self, Element},
};

pub type Properties = HashMap<String, String>;

/// The group, the artifact and the version that name a POM.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Coordinates {
    pub group: String,
    pub artifact: String,
    pub version: String,
}

pub struct Pom {
    /// A group or a version that it does not state is its parent's.
    pub coordinates: Coordinates,
    /// The way to its folder from the scanned POM's, or `None` if it is from the local repository.
    pub folder: Option<PathBuf>,
    pub parent: Option<Parent>,
    pub properties: Properties,
    /// For each profile that may turn itself on, the properties that it would set.
    pub conditional_properties: Vec<Properties>,
    /// The first entry for an artifact counts, which for Maven is the last that is written.
    pub managed: VecDeque<Dependency>,
    pub dependencies: Vec<Dependency>,
    pub modules: Vec<String>,
    /// Whether a profile that only `-P` turns on has dependencies or modules.
    pub has_optional_parts: bool,
}

pub struct Parent {
    pub coordinates: Coordinates,
    /// An empty path means that the parent is not to be looked for among the project's files.
    pub relative_path: String,
}

/// A field that is not written is empty.
#[derive(Clone)]
pub struct Dependency {
    pub group: String,
    pub artifact: String,
    pub version: String,
    pub classifier: String,
    pub scope: String,
    pub is_of_profile: bool,
}

fn field(element: &Element, name: &str) -> String {
    element.text_of(name).unwrap_or_default().to_owned()
}

impl Coordinates {
    fn of(element: &Element) -> Self {
        Self {
            group: field(element, "groupId"),
            artifact: field(element, "artifactId"),
            version: field(element, "version"),
        }
    }
}

impl Dependency {
    fn all_in(parent: &Element) -> impl Iterator<Item = Self> {
        parent.items_of("dependencies").map(|element| Self {
            group: field(element, "groupId"),
            artifact: field(element, "artifactId"),
            version: field(element, "version"),
            classifier: field(element, "classifier"),
            scope: field(element, "scope"),
            is_of_profile: parent.is_called("profile"),
        })
    }
}

impl Pom {
    pub fn parse(text: &str, folder: Option<PathBuf>) -> Result<Self, ReadError> {
        let project = xml::parse(text, "project")?;
        let parent = project.child("parent").map(|parent| Parent {
            coordinates: Coordinates::of(parent),
            relative_path: parent.text_of("relativePath").unwrap_or("..").to_owned(),
        });
        let mut coordinates = Coordinates::of(&project);
        if let Some(parent) = &parent {
            if coordinates.group.is_empty() {
                coordinates.group.clone_from(&parent.coordinates.group);
            }
            if coordinates.version.is_empty() {
                coordinates.version.clone_from(&parent.coordinates.version);
            }
        }
        let mut pom = Self {
            coordinates,
            folder,
            parent,
            properties: Properties::default(),
            conditional_properties: Vec::new(),
            managed: VecDeque::new(),
            dependencies: Vec::new(),
            modules: Vec::new(),
            has_optional_parts: false,
        };
        pom.add(&project, true);
        for profile in project.items_of("profiles") {
            let conditions = profile
                .child("activation")
                .map_or(&[][..], |activation| &activation.children);
            let is_default = |condition: &Element| condition.is_called("activeByDefault");
            if conditions
                .iter()
                .any(|condition| !is_default(condition) || condition.text() == "true")
            {
                pom.add(
                    profile,
                    conditions
                        .iter()
                        .any(|condition| is_default(condition) && condition.text() == "true"),
                );
            } else {
                pom.has_optional_parts |= profile
                    .child("dependencies")
                    .or(profile.child("modules"))
                    .is_some();
            }
        }
        Ok(pom)
    }

    /// Takes in the project or a profile. One that may be off adds to the project, and changes nothing in it.
    fn add(&mut self, part: &Element, is_surely_on: bool) {
        let pairs = part
            .items_of("properties")
            .map(|property| (property.name.clone(), property.text().to_owned()));
        let properties: Properties = pairs.collect();
        if is_surely_on {
            self.properties.extend(properties);
        } else if !properties.is_empty() {
            self.conditional_properties.push(properties);
        }
        for managed in part
            .all("dependencyManagement")
            .flat_map(Dependency::all_in)
        {
            if is_surely_on {
                self.managed.push_front(managed);
            } else {
                self.managed.push_back(managed);
            }
        }
        self.dependencies.extend(Dependency::all_in(part));
        let modules = part.items_of("modules").chain(part.items_of("subprojects"));
        self.modules
            .extend(modules.map(|module| module.text().to_owned()));
    }
}
