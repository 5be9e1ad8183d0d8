//! Works out which scanned files each scope holds in.
//!
//! Files and statements can both be many, so the files are indexed, and no pair is tried that
//! shares no name.

use foldhash::{HashMap, HashSet};

use super::{
    ScannedProduct, Scope, ScopeId,
    product::LinkEnd,
    selector::{Selector, index_key, index_keys},
};
use crate::{inventory::Component, model::Ecosystem};

/// The one scope under which the claims are filed about all the products that no scanned file is
/// known to be. It holds in every file that names no product.
pub const UNSCANNED_PRODUCTS: ScopeId = ScopeId::MAX;

/// The scopes that hold in one file.
#[derive(Default)]
pub struct FileScopes<'a> {
    pub whole_file: Vec<ScopeId>,
    /// The scopes that hold in one project of the workspace, by its position.
    pub by_member: HashMap<usize, Vec<ScopeId>>,
    /// The scopes that are links to one component, by its key and version.
    pub by_component: HashMap<(&'a str, Option<&'a str>), Vec<ScopeId>>,
}

/// Whether the claims of a scope hold in the scan, and under which scope they are filed.
#[derive(Clone, Copy)]
pub enum Placement {
    Certain(ScopeId),
    /// The claims can keep a finding open, and cannot suppress it.
    Doubtful(ScopeId),
    Nowhere,
}

/// A scanned file, or one project of its workspace, by their positions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Candidate {
    file: usize,
    member: Option<usize>,
}

/// Places scopes in the scanned files.
pub struct Placer<'a> {
    files: &'a [ScannedProduct],
    /// For each file, the scopes that have been placed in it.
    pub file_scopes: Vec<FileScopes<'a>>,
    /// The files and their members, by the index key of any of their names.
    by_name: HashMap<String, Vec<Candidate>>,
    /// The files that name no product, by their group.
    unnamed_by_group: HashMap<&'a str, Vec<usize>>,
    /// The keys of all the packages that the scan lists.
    package_keys: HashSet<String>,
    /// For each link, the names and versions of the different things that it leads to.
    link_ends: HashMap<ScopeId, HashSet<(&'a str, Option<&'a str>)>>,
}

impl<'a> Placer<'a> {
    /// Indexes the scanned `files`. `components` are all that those list.
    pub fn new(files: &'a [ScannedProduct], components: &[Component]) -> Self {
        let packages = components
            .iter()
            .filter(|component| component.ecosystem().is_some());
        let mut placer = Self {
            files,
            file_scopes: files.iter().map(|_| FileScopes::default()).collect(),
            by_name: HashMap::default(),
            unnamed_by_group: HashMap::default(),
            package_keys: packages.map(Component::key).collect(),
            link_ends: HashMap::default(),
        };
        for (position, file) in files.iter().enumerate() {
            placer.index_names(position, file);
            if file.is_unnamed() {
                let unnamed = placer.unnamed_by_group.entry(&file.group).or_default();
                unnamed.push(position);
                placer.file_scopes[position]
                    .whole_file
                    .push(UNSCANNED_PRODUCTS);
            }
            placer.add_links(position, file);
        }
        placer
    }

    fn index_names(&mut self, position: usize, file: &ScannedProduct) {
        let mut keys: HashSet<String> = file.subjects.iter().flat_map(index_keys).collect();
        for name in [&file.service, &file.location, file.folder_name()] {
            keys.insert(index_key(name));
        }
        for key in keys {
            self.by_name.entry(key).or_default().push(Candidate {
                file: position,
                member: None,
            });
        }
        for (member, project) in file.members.iter().enumerate() {
            let key = index_key(&project.name);
            self.by_name.entry(key).or_default().push(Candidate {
                file: position,
                member: Some(member),
            });
        }
    }

    fn add_links(&mut self, position: usize, file: &'a ScannedProduct) {
        let scopes = &mut self.file_scopes[position];
        for (scope, end) in &file.links {
            let ends = self.link_ends.entry(*scope).or_default();
            match end {
                LinkEnd::WholeFile => {
                    ends.insert((&file.location, None));
                    scopes.whole_file.push(*scope);
                }
                LinkEnd::Item { name, key, version } => {
                    let version = version.as_deref();
                    ends.insert((name, version));
                    scopes
                        .by_component
                        .entry((key, version))
                        .or_default()
                        .push(*scope);
                }
            }
        }
    }

    /// Adds a scope to the files that it holds in, and returns how sure that is.
    pub fn place(&mut self, scope: &Scope, id: ScopeId) -> Placement {
        match scope {
            Scope::Anywhere => {
                for scopes in &mut self.file_scopes {
                    scopes.whole_file.push(id);
                }
                Placement::Certain(id)
            }
            Scope::Product {
                product,
                may_be_unnamed,
            } => self.place_product(product, *may_be_unnamed, id),
            Scope::ScannedModule => self.place_in_go_module(id),
            Scope::Link { target, .. } => match self.link_ends.get(&id) {
                None => Placement::Nowhere,
                Some(ends) if target.serial_number.is_some() || ends.len() == 1 => {
                    Placement::Certain(id)
                }
                Some(_) => Placement::Doubtful(id),
            },
        }
    }

    fn place_product(
        &mut self,
        product: &Selector,
        may_be_unnamed: bool,
        id: ScopeId,
    ) -> Placement {
        let name = product.subject.label();
        let mut matched_groups = HashSet::default();
        // A namesake is a scanned product of the same name that the selector does not match.
        let mut has_namesake = false;
        for candidate in self.candidates_for(product) {
            let file = &self.files[candidate.file];
            let scopes = &mut self.file_scopes[candidate.file];
            match candidate.member {
                Some(member) if product.matches(&file.members[member]) => {
                    scopes.by_member.entry(member).or_default().push(id);
                    matched_groups.insert(file.group.as_str());
                }
                Some(_) => has_namesake = true,
                None if is_file_of(product, file)
                    || may_be_unnamed && is_in_folder_called(&name, file) =>
                {
                    scopes.whole_file.push(id);
                    matched_groups.insert(file.group.as_str());
                }
                None => {
                    let mut subjects = file.subjects.iter();
                    has_namesake |= subjects.any(|other| other.label().eq_ignore_ascii_case(&name));
                }
            }
        }

        if !matched_groups.is_empty() {
            if may_be_unnamed {
                self.place_in_unnamed_files(&matched_groups, id);
            }
            return Placement::Certain(id);
        }
        if !may_be_unnamed {
            return Placement::Nowhere;
        }
        if self.unnamed_by_group.len() == 1 && !has_namesake && !self.is_third_party(product) {
            Placement::Certain(UNSCANNED_PRODUCTS)
        } else {
            Placement::Doubtful(UNSCANNED_PRODUCTS)
        }
    }

    /// Returns the files and members that share a name with the product.
    fn candidates_for(&self, product: &Selector) -> HashSet<Candidate> {
        let mut keys = index_keys(&product.subject);
        keys.push(index_key(last_part_of(&product.subject.label())));
        keys.iter()
            .filter_map(|key| self.by_name.get(key))
            .flatten()
            .copied()
            .collect()
    }

    /// Adds a scope to the files of these groups that name no product.
    fn place_in_unnamed_files(&mut self, groups: &HashSet<&str>, id: ScopeId) {
        for group in groups {
            for &file in self.unnamed_by_group.get(*group).into_iter().flatten() {
                self.file_scopes[file].whole_file.push(id);
            }
        }
    }

    /// Returns whether a product is a dependency in the scan, or one build of an image, which is
    /// more often a vendor's than not. A file that names no product is not taken for either.
    fn is_third_party(&self, product: &Selector) -> bool {
        let subject = &product.subject;
        let has_digest = subject
            .image
            .as_ref()
            .is_some_and(|image| image.digest.is_some());
        has_digest || subject.ecosystem().is_some() && self.package_keys.contains(&subject.key())
    }

    /// Places govulncheck's scope in the Go modules, or in every file if there is none. That is
    /// certain only if they are all of one product.
    fn place_in_go_module(&mut self, id: ScopeId) -> Placement {
        let has_modules = self.files.iter().any(is_go_module);
        let mut groups = HashSet::default();
        for (file, scopes) in self.files.iter().zip(&mut self.file_scopes) {
            if is_go_module(file) || !has_modules && file.was_read() {
                scopes.whole_file.push(id);
                groups.insert(&file.group);
            }
        }
        if groups.len() == 1 {
            Placement::Certain(id)
        } else {
            Placement::Doubtful(id)
        }
    }
}

/// Returns whether a file is the inventory of `product`, by its subjects, service or location.
fn is_file_of(product: &Selector, file: &ScannedProduct) -> bool {
    if file.subjects.iter().any(|subject| product.matches(subject)) {
        return true;
    }
    // If both name an image, the images must agree, and the name alone is not enough.
    let both_name_images = product.subject.image.is_some()
        && file.subjects.iter().any(|subject| subject.image.is_some());
    let name = product.subject.label();
    product.is_only_a_name()
        && !both_name_images
        && (name.eq_ignore_ascii_case(&file.service) || name == file.location)
}

/// Returns whether a file names no product, and is in a folder that is called after this one.
fn is_in_folder_called(product_name: &str, file: &ScannedProduct) -> bool {
    file.is_unnamed() && last_part_of(product_name).eq_ignore_ascii_case(file.folder_name())
}

/// Returns a name without its scope, group or path.
fn last_part_of(name: &str) -> &str {
    name.rsplit(['/', ':']).next().unwrap_or(name)
}

fn is_go_module(file: &ScannedProduct) -> bool {
    file.subjects
        .iter()
        .any(|subject| subject.ecosystem() == Some(Ecosystem::Go))
}
