//! One scanned file, as far as statements can name it.

use super::Vex;
use crate::inventory::{Component, Inventory, Subject};

/// Starts the name of a product that is known only by where it is.
const FOLDER: &str = "folder:";

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProductIdentity {
    /// Empty for a file that was not read.
    pub name: String,
    pub group: Option<String>,
    pub is_image: bool,
}

#[derive(Default)]
pub struct Product {
    /// The files of one service, or else of one folder, are of one product.
    pub(super) group: String,
    pub(super) service: String,
    /// Where it is, as a product's name.
    pub(super) place: String,
    pub(super) subjects: Vec<Subject>,
    pub(super) members: Vec<Subject>,
    /// The scopes of the links that lead into this file, each with its component. `None` is the whole file.
    pub(super) links: Vec<(usize, Option<Component>)>,
}

impl Product {
    /// `place` is where the file is, written so that it is the same wherever the project is checked out.
    pub fn new(inventory: &Inventory, group: &str, service: &str, place: &str, vex: &Vex) -> Self {
        let members: Vec<Subject> = inventory
            .members
            .iter()
            .map(|(member, _)| member.clone())
            .collect();
        let (subjects, members) = match (&inventory.subjects[..], &members[..]) {
            ([], [_]) => (members, Vec::new()),
            _ => (inventory.subjects.clone(), members),
        };
        Self {
            group: group.to_owned(),
            service: service.to_owned(),
            place: format!("{FOLDER}{place}"),
            subjects,
            members,
            links: links_into(inventory, vex),
        }
    }

    /// What to call it in a statement that is to hold for no other product.
    pub fn identity(&self) -> ProductIdentity {
        // Tools name the SBOM of a folder after the path that they were given, such as `.`, and npm names a project
        // without a name after its folder.
        let has_a_name = |subject: &Subject| {
            let is_after_folder = subject.version.is_none() && subject.name == self.folder_name();
            subject
                .name
                .starts_with(|c: char| c.is_alphanumeric() || c == '@')
                && !is_after_folder
        };
        match &self.subjects[..] {
            [subject] if has_a_name(subject) => {
                let repository = subject
                    .image
                    .as_ref()
                    .and_then(|image| image.repository.clone());
                ProductIdentity {
                    is_image: repository.is_some(),
                    name: repository.unwrap_or_else(|| subject.name.clone()),
                    group: subject.publisher.clone(),
                }
            }
            _ => ProductIdentity {
                name: self.place.clone(),
                ..ProductIdentity::default()
            },
        }
    }

    /// Whether it was read, and does not say which product it is of.
    pub(super) fn is_unnamed(&self) -> bool {
        !self.place.is_empty() && self.subjects.is_empty() && self.members.is_empty()
    }

    pub(super) fn folder_name(&self) -> &str {
        self.place
            .trim_start_matches(FOLDER)
            .rsplit('/')
            .next()
            .unwrap_or_default()
    }
}

fn links_into(inventory: &Inventory, vex: &Vex) -> Vec<(usize, Option<Component>)> {
    let mut found = Vec::new();
    if !inventory.is_sbom || vex.links.is_empty() {
        return found;
    }
    let references = inventory
        .nodes
        .keys()
        .map(String::as_str)
        .filter(|reference| !reference.is_empty());
    for reference in references.chain([""]) {
        let is_whole = reference.is_empty() || inventory.is_root(reference);
        let linked = if is_whole {
            inventory.subjects.first()
        } else {
            inventory.referred_to(reference)
        };
        for serial in crate::text::words::distinct([None, inventory.serial.clone()]) {
            for (versions, scope) in vex
                .links
                .get(&(serial, reference.to_owned()))
                .into_iter()
                .flatten()
            {
                if linked.map_or(is_whole && versions.include(&Component::default()), |it| {
                    versions.include(it)
                }) {
                    found.push((*scope, linked.filter(|_| !is_whole).cloned()));
                }
            }
        }
    }
    found
}
