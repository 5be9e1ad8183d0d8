//! Works out which scanned files each statement holds for.
//!
//! Files and statements can both be many, so the files are indexed, and no pair is tried that shares no name.

use foldhash::{HashMap, HashSet};

use super::{
    Product, Scope,
    named::{Named, index_key, index_keys},
};
use crate::{inventory::Component, model::Ecosystem};

/// Stands for every product that no scanned file is known to be.
pub const UNCLAIMED: usize = usize::MAX;

/// The scopes that hold in one file.
#[derive(Default)]
pub struct Holding<'a> {
    pub whole: Vec<usize>,
    /// By the position of a member of the workspace.
    pub members: HashMap<usize, Vec<usize>>,
    /// Those of links, by a component's key and version.
    pub components: HashMap<(String, Option<&'a str>), Vec<usize>>,
}

/// Where a scope's claims hold, with the number that they are filed under.
#[derive(Clone, Copy)]
pub enum Placed {
    Certainly(usize),
    /// They can keep a finding open, and cannot suppress it.
    Perhaps(usize),
    Nowhere,
}

pub struct Placing<'a> {
    files: &'a [Product],
    pub holding: Vec<Holding<'a>>,
    /// By a key of any of their names.
    by_name: HashMap<String, Vec<(usize, Option<usize>)>>,
    /// The files that name no product, by their group.
    unnamed: HashMap<&'a str, Vec<usize>>,
    component_keys: HashSet<String>,
    /// For each link, the different things that it leads to in the scanned files.
    link_ends: HashMap<usize, HashSet<(&'a str, Option<&'a str>)>>,
}

impl<'a> Placing<'a> {
    pub fn new(files: &'a [Product], components: &[Component]) -> Self {
        let mut placing = Self {
            files,
            holding: files.iter().map(|_| Holding::default()).collect(),
            by_name: HashMap::default(),
            unnamed: HashMap::default(),
            component_keys: components
                .iter()
                .filter(|it| it.ecosystem().is_some())
                .map(Component::key)
                .collect(),
            link_ends: HashMap::default(),
        };
        for (number, file) in files.iter().enumerate() {
            let own_names = [&file.service, &file.place, file.folder_name()].map(index_key);
            for key in file
                .subjects
                .iter()
                .flat_map(index_keys)
                .chain(own_names)
                .collect::<HashSet<_>>()
            {
                placing.by_name.entry(key).or_default().push((number, None));
            }
            for (position, member) in file.members.iter().enumerate() {
                placing
                    .by_name
                    .entry(index_key(&member.name))
                    .or_default()
                    .push((number, Some(position)));
            }
            let holding = &mut placing.holding[number];
            if file.is_unnamed() {
                placing.unnamed.entry(&file.group).or_default().push(number);
                holding.whole.push(UNCLAIMED);
            }
            for (scope, component) in &file.links {
                let end = component.as_ref().map_or((&*file.place, None), |it| {
                    (&*it.name, it.version.as_deref())
                });
                placing.link_ends.entry(*scope).or_default().insert(end);
                match component {
                    Some(component) => holding
                        .components
                        .entry((component.key(), end.1))
                        .or_default()
                        .push(*scope),
                    None => holding.whole.push(*scope),
                }
            }
        }
        placing
    }

    pub fn place(&mut self, scope: &Scope, number: usize) -> Placed {
        match scope {
            Scope::Anywhere => {
                self.holding
                    .iter_mut()
                    .for_each(|holding| holding.whole.push(number));
                Placed::Certainly(number)
            }
            Scope::Product {
                product,
                may_be_unnamed,
            } => self.place_product(product, *may_be_unnamed, number),
            Scope::ScannedModule => self.place_in_go_module(number),
            Scope::Link { serial, .. } => match self.link_ends.get(&number) {
                None => Placed::Nowhere,
                Some(ends) if serial.is_some() || ends.len() == 1 => Placed::Certainly(number),
                Some(_) => Placed::Perhaps(number),
            },
        }
    }

    fn place_product(&mut self, product: &Named, may_be_unnamed: bool, number: usize) -> Placed {
        let name = product.subject.name.as_str();
        let last_part = name.rsplit(['/', ':']).next().unwrap_or(name);
        let keys = index_keys(&product.subject)
            .into_iter()
            .chain([index_key(last_part)]);
        let candidates: HashSet<_> = keys
            .filter_map(|key| self.by_name.get(&key))
            .flatten()
            .copied()
            .collect();
        let mut groups = HashSet::default();
        let mut has_namesake = false;
        for (file_number, member) in candidates {
            let file = &self.files[file_number];
            let holding = &mut self.holding[file_number];
            // An image that the file names must agree in all else too.
            let has_only_the_name = product.is_only_a_name()
                && (product.subject.image.is_none()
                    || file.subjects.iter().all(|subject| subject.image.is_none()));
            let is_the_file = || {
                file.subjects.iter().any(|subject| product.is(subject))
                    || has_only_the_name
                        && (name.eq_ignore_ascii_case(&file.service) || name == file.place)
                    || may_be_unnamed
                        && file.is_unnamed()
                        && last_part.eq_ignore_ascii_case(file.folder_name())
            };
            match member {
                Some(member) if product.is(&file.members[member]) => {
                    holding.members.entry(member).or_default().push(number)
                }
                None if is_the_file() => holding.whole.push(number),
                _ => {
                    has_namesake |= member.is_some()
                        || file
                            .subjects
                            .iter()
                            .any(|it| it.name.eq_ignore_ascii_case(name));
                    continue;
                }
            }
            groups.insert(file.group.as_str());
        }
        if !may_be_unnamed {
            return if groups.is_empty() {
                Placed::Nowhere
            } else {
                Placed::Certainly(number)
            };
        }
        for &file in groups
            .iter()
            .filter_map(|group| self.unnamed.get(group))
            .flatten()
        {
            self.holding[file].whole.push(number);
        }
        // A dependency, or another version of a product that has a file of its own, is not the unnamed product.
        // Nor is one build of an image, which is more often a vendor's than not.
        let is_known = has_namesake
            || product
                .subject
                .image
                .as_ref()
                .is_some_and(|image| image.digest.is_some())
            || product.subject.ecosystem().is_some()
                && self.component_keys.contains(&product.subject.key());
        match (groups.is_empty(), self.unnamed.len()) {
            (false, _) => Placed::Certainly(number),
            (true, 1) if !is_known => Placed::Certainly(UNCLAIMED),
            (true, _) => Placed::Perhaps(UNCLAIMED),
        }
    }

    fn place_in_go_module(&mut self, number: usize) -> Placed {
        let is_module = |file: &Product| {
            file.subjects
                .iter()
                .any(|subject| subject.ecosystem() == Some(Ecosystem::Go))
        };
        let has_modules = self.files.iter().any(is_module);
        let mut groups = HashSet::default();
        for (file, holding) in self.files.iter().zip(&mut self.holding) {
            if is_module(file) || !has_modules && !file.place.is_empty() {
                holding.whole.push(number);
                groups.insert(&file.group);
            }
        }
        if groups.len() == 1 {
            Placed::Certainly(number)
        } else {
            Placed::Perhaps(number)
        }
    }
}
