//! Goes through the paths that a user has named. Whatever there lists or holds dependencies is read, or is
//! accounted for by a file that is read, or is named as a gap. All of it blocks.

use std::{
    fs,
    path::{Path, PathBuf},
};

use foldhash::{HashMap, HashSet};
use walkdir::{DirEntry, WalkDir};

use super::{
    Component, Format, Inventory, Omission, Origin,
    files::{
        OnDisk, is_stream, name_of, read_small_text, read_text, start_of, unopenable, written_from,
    },
    format::{Refusal, parse},
    manifests::{Declared, declared},
    reach::Reach,
    recognition::{FolderRole, Manifest, Role, is_pip_input, role_of_file, role_of_folder},
};
use crate::model::Ecosystem;

/// Every Python environment has these, whatever the project asks for.
const INSTALLERS: [&str; 4] = ["pip", "setuptools", "wheel", "distribute"];

pub struct Input {
    /// As the user would write it.
    pub path: PathBuf,
    pub outcome: Outcome,
}

pub enum Outcome {
    Read {
        format: Format,
        inventory: Box<Inventory>,
        /// A lock file's folder or an SBOM's path, from the name of its repository on if it is in one.
        place: String,
    },
    /// With what is unknown because it was not read.
    Unread(Vec<Component>),
    /// The text completes "it cannot be read:".
    Failed(String),
}

/// Hands over each input as soon as it has been read, so that only one need be in memory.
pub fn read_all(named: &[String], mut take: impl FnMut(Input)) {
    let reach = Reach::new(named.iter().map(Path::new));
    let mut survey = Survey {
        reach: &reach,
        take: &mut take,
        reported: HashSet::default(),
        included: HashSet::default(),
        locks: HashMap::default(),
        pending: Vec::new(),
        walked: HashSet::default(),
        has_inventory: false,
    };
    for path in named.iter().map(Path::new) {
        if path.is_dir() && Format::of_path(path).is_none() {
            survey.folder(path);
        } else {
            survey.read(path, Expected::Named);
        }
    }
}

/// How sure it is that a file is an inventory.
#[derive(Clone, Copy, PartialEq)]
enum Expected {
    Named,
    ByItsName,
    MaybeSbom,
    MaybeLockFile,
}

/// What the lock files of one ecosystem in one folder account for.
#[derive(Default)]
struct Locked {
    /// The keys of the packages.
    names: HashSet<String>,
    member_folders: HashSet<String>,
    /// Those of the packages that are installed from the project's own folders.
    own_names: HashSet<String>,
}

/// What can be judged only once every lock file has been read.
enum Pending {
    Pins,
    Manifest(Manifest),
    Installed(Ecosystem),
    LinkedFolder,
    Unread,
}

struct Survey<'a> {
    reach: &'a Reach,
    take: &'a mut dyn FnMut(Input),
    reported: HashSet<PathBuf>,
    /// Files that were read as a part of another, without links.
    included: HashSet<PathBuf>,
    locks: HashMap<(PathBuf, Ecosystem), Locked>,
    pending: Vec<(PathBuf, Pending)>,
    /// The folders that have been looked at, without links.
    walked: HashSet<PathBuf>,
    /// Whether the folder that is being scanned has had a file that was read, or that failed.
    has_inventory: bool,
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn is_beside(path: &Path, name: &str) -> bool {
    folder_of(path).join(name).symlink_metadata().is_ok()
}

impl Survey<'_> {
    fn report(&mut self, path: &Path, outcome: Outcome) {
        self.has_inventory |= !matches!(outcome, Outcome::Unread(_));
        if self.reported.insert(path.to_owned()) {
            (self.take)(Input {
                path: path.to_owned(),
                outcome,
            });
        }
    }

    fn omit(&mut self, path: &Path, omission: Omission) {
        self.report(
            path,
            Outcome::Unread(vec![Component::omitted(
                &path.display().to_string(),
                omission,
            )]),
        );
    }

    fn read(&mut self, file: &Path, expected: Expected) {
        let real = if is_stream(file) {
            Ok(Some(file.to_owned()))
        } else {
            self.reach.resolve(file)
        };
        let text = match real {
            Ok(Some(real)) => read_text(&real),
            Ok(None) => return self.omit(file, Omission::OutOfReach),
            Err(error) => Err(unopenable(error)),
        };
        let mut neighbours = OnDisk::around(file, self.reach);
        let parsed = text
            .map_err(Refusal::Invalid)
            .and_then(|text| parse(Format::of_path(file), &text, &mut neighbours));
        match parsed {
            Ok((format, inventory)) => {
                self.note_lock(file, format, &inventory);
                // The lock files of a folder are of one project, and its SBOMs need not be.
                let place = if inventory.is_sbom {
                    format!("{}/{}", neighbours.place(), name_of(file))
                } else {
                    neighbours.place()
                };
                self.included.extend(neighbours.read);
                self.report(
                    file,
                    Outcome::Read {
                        format,
                        inventory: Box::new(inventory),
                        place,
                    },
                );
            }
            Err(Refusal::Vex | Refusal::OtherAttestation) if expected != Expected::Named => {}
            Err(refusal)
                if expected == Expected::MaybeLockFile
                    || expected == Expected::MaybeSbom
                        && matches!(refusal, Refusal::UnknownFormat) =>
            {
                self.pending.push((file.to_owned(), Pending::Unread))
            }
            Err(refusal) => self.report(file, Outcome::Failed(refusal.to_string())),
        }
    }

    fn note_lock(&mut self, file: &Path, format: Format, inventory: &Inventory) {
        let Some(ecosystem) = format.ecosystem() else {
            return;
        };
        let locked = self
            .locks
            .entry((folder_of(file).to_owned(), ecosystem))
            .or_default();
        let members = inventory.members.iter().map(|(member, _)| member);
        locked.names.extend(
            inventory
                .components
                .iter()
                .chain(members)
                .chain(&inventory.subjects)
                .map(Component::key),
        );
        locked
            .names
            .extend(inventory.other_names.iter().map(|name| ecosystem.key(name)));
        let own = inventory
            .components
            .iter()
            .filter(|component| matches!(component.origin, Origin::Own | Origin::Copy));
        locked
            .own_names
            .extend(own.map(|component| component.name.clone()));
        locked
            .member_folders
            .extend(inventory.member_folders.iter().cloned());
    }

    fn folder(&mut self, top: &Path) {
        let real_top = match self.reach.resolve(top) {
            Ok(Some(real)) => real,
            Ok(None) => return self.omit(top, Omission::OutOfReach),
            Err(error) => return self.report(top, Outcome::Failed(unopenable(error))),
        };
        self.has_inventory = false;
        let mut walk = WalkDir::new(top)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter();
        self.walked.insert(real_top.clone());
        while let Some(entry) = walk.next() {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {
                    if self.is_worth_entering(entry.path()) {
                        self.walked
                            .insert(real_top.join(entry.path().strip_prefix(top).unwrap_or(top)));
                    } else {
                        walk.skip_current_dir();
                    }
                }
                Ok(entry) => {
                    let later = self.file(&entry);
                    self.pending
                        .extend(later.map(|later| (entry.into_path(), later)));
                }
                Err(error) => {
                    let cause = error
                        .io_error()
                        .map_or(String::new(), |cause| format!(" ({cause})"));
                    self.report(
                        error.path().unwrap_or(top),
                        Outcome::Failed(format!("it cannot be listed{cause}")),
                    );
                }
            }
        }
        let mut pending = std::mem::take(&mut self.pending);
        pending.sort_by_key(|(_, later)| !matches!(later, Pending::Pins));
        pending
            .into_iter()
            .for_each(|(path, later)| self.settle(&path, later, top));
        if !self.has_inventory {
            let problem =
                "it holds no lock file or SBOM that can be read. Make one, and scan again";
            self.report(top, Outcome::Failed(problem.to_owned()));
        }
    }

    fn is_worth_entering(&mut self, folder: &Path) -> bool {
        if Format::of_path(folder).is_some() {
            self.read(folder, Expected::ByItsName);
            return false;
        }
        match role_of_folder(&name_of(folder)) {
            None => true,
            Some(FolderRole::Ignored) => false,
            Some(FolderRole::MadeFrom(sources)) => {
                !sources.iter().any(|source| is_beside(folder, source))
            }
            Some(FolderRole::Installed(ecosystem)) => {
                self.pending
                    .push((folder.to_owned(), Pending::Installed(ecosystem)));
                false
            }
        }
    }

    /// For anything but a real folder.
    fn file(&mut self, entry: &DirEntry) -> Option<Pending> {
        let path = entry.path();
        let start = || {
            let is_in_reach =
                !entry.path_is_symlink() || matches!(self.reach.resolve(path), Ok(Some(_)));
            is_in_reach.then(|| start_of(path).ok()).flatten()
        };
        match role_of_file(&name_of(path), &name_of(folder_of(path)), start) {
            Some(Role::Inventory) => self.read(path, Expected::ByItsName),
            Some(Role::MaybeSbom) => self.read(path, Expected::MaybeSbom),
            Some(Role::MaybeLockFile) => self.read(path, Expected::MaybeLockFile),
            Some(Role::Pins) => return Some(Pending::Pins),
            Some(Role::Manifest(manifest)) => return Some(Pending::Manifest(manifest)),
            Some(Role::Script) if is_beside(path, &format!("{}.lock", name_of(path))) => {}
            Some(Role::Unread) if is_own_build(path) => {}
            Some(Role::Script | Role::Unread) => return Some(Pending::Unread),
            None if entry.path_is_symlink() && path.is_dir() => return Some(Pending::LinkedFolder),
            None => {}
        }
        None
    }

    fn settle(&mut self, path: &Path, pending: Pending, top: &Path) {
        let is_among =
            |paths: &HashSet<PathBuf>| path.canonicalize().is_ok_and(|real| paths.contains(&real));
        match pending {
            Pending::Pins if is_among(&self.included) => {}
            Pending::Manifest(_) if is_for_pip(path) && is_among(&self.included) => {}
            Pending::Pins => self.read(path, Expected::ByItsName),
            Pending::Manifest(manifest) => self.check_manifest(path, manifest, top),
            Pending::Installed(ecosystem) if self.lists_all_installed(path, ecosystem, top) => {}
            Pending::Installed(_) => self.omit(path, Omission::InstalledPackages),
            Pending::LinkedFolder if is_among(&self.walked) => {}
            Pending::LinkedFolder => self.omit(path, Omission::LinkedFolder),
            Pending::Unread => self.omit(path, Omission::UnreadFile),
        }
    }

    /// The lock files of this ecosystem in the folders above a path, nearest first.
    fn locks_above<'s>(
        &'s self,
        path: &'s Path,
        ecosystem: Ecosystem,
        top: &'s Path,
    ) -> impl Iterator<Item = (&'s Path, &'s Locked)> {
        let folders = path
            .ancestors()
            .skip(1)
            .take_while(move |folder| folder.starts_with(top));
        folders.filter_map(move |folder| {
            Some((folder, self.locks.get(&(folder.to_owned(), ecosystem))?))
        })
    }

    fn check_manifest(&mut self, file: &Path, manifest: Manifest, top: &Path) {
        let text = self
            .reach
            .resolve(file)
            .ok()
            .flatten()
            .and_then(|real| read_small_text(&real).ok());
        let Declared {
            is_empty,
            mut required,
            for_development,
            name,
        } = text
            .map(|text| declared(&name_of(file), &text))
            .unwrap_or_default();
        if is_empty {
            return;
        }
        let compiled = file.with_extension("txt");
        let has_stand_in = manifest.stand_ins.iter().any(|name| is_beside(file, name))
            || is_for_pip(file) && compiled.symlink_metadata().is_ok();
        let is_in_workspace = |folder: &Path, locked: &Locked| {
            has_stand_in && folder == folder_of(file)
                || locked
                    .member_folders
                    .contains(&written_from(folder, folder_of(file)))
        };
        let covers = |(folder, locked): &(&Path, &Locked)| {
            is_in_workspace(folder, locked)
                || name
                    .as_ref()
                    .is_some_and(|name| locked.own_names.contains(name))
        };
        let lock = manifest.ecosystem.and_then(|ecosystem| {
            let (folder, locked) = self.locks_above(file, ecosystem, top).find(covers)?;
            if is_in_workspace(folder, locked) {
                required.extend(for_development);
            }
            Some((ecosystem, locked))
        });
        match lock {
            Some((ecosystem, locked)) if !locked.names.is_empty() || !required.is_empty() => {
                let lacking = required
                    .iter()
                    .filter(|name| !locked.names.contains(&ecosystem.key(name)));
                let lacking: Vec<_> = lacking
                    .map(|name| Component::not_locked(ecosystem, name))
                    .collect();
                if !lacking.is_empty() {
                    self.report(file, Outcome::Unread(lacking));
                }
            }
            // The file that stands in for it has failed or is not read, and is named itself.
            None if has_stand_in => {}
            _ => self.omit(file, Omission::UnreadFile),
        }
    }

    fn lists_all_installed(&self, folder: &Path, ecosystem: Ecosystem, top: &Path) -> bool {
        let locks: Vec<&Locked> = self
            .locks_above(folder, ecosystem, top)
            .map(|(_, locked)| locked)
            .collect();
        let is_listed = |name: &String| {
            locks
                .iter()
                .any(|locked| locked.names.contains(&ecosystem.key(name)))
        };
        installed_names(folder, ecosystem).is_ok_and(|names| names.iter().all(is_listed))
    }
}

fn is_for_pip(file: &Path) -> bool {
    is_pip_input(&name_of(file), &name_of(folder_of(file)))
}

/// Whether it is a jar or a wheel, where a build puts the one that it makes of the project's own code.
fn is_own_build(file: &Path) -> bool {
    let output = folder_of(file);
    let has = |beside: &Path, names: [&str; 2]| names.iter().any(|name| is_beside(beside, name));
    match file.extension().and_then(|extension| extension.to_str()) {
        Some("jar" | "war") => {
            output.ends_with("build/libs")
                && has(folder_of(output), ["build.gradle", "build.gradle.kts"])
        }
        Some("whl") => output.ends_with("dist") && has(output, ["pyproject.toml", "setup.py"]),
        _ => false,
    }
}

/// The package that a folder such as `PyYAML-5.3.dist-info` describes, unless it is an installer.
fn described_by(name: &str) -> Option<String> {
    let stem = [".dist-info", ".egg-info", ".egg"]
        .iter()
        .find_map(|ending| name.strip_suffix(ending))?;
    stem.split('-')
        .next()
        .filter(|package| !INSTALLERS.contains(package))
        .map(str::to_owned)
}

/// The packages in a `node_modules` or `site-packages` folder, or the one that a `.dist-info` folder describes.
fn installed_names(folder: &Path, ecosystem: Ecosystem) -> std::io::Result<Vec<String>> {
    let mut names = Vec::from_iter(described_by(&name_of(folder)));
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = name_of(&path);
        if ecosystem == Ecosystem::PyPi {
            names.extend(described_by(&name));
        } else if name.starts_with('@') && !path.is_symlink() {
            for package in fs::read_dir(&path)? {
                names.push(format!("{name}/{}", name_of(&package?.path())));
            }
        } else if !name.starts_with('.') && path.is_dir() {
            names.push(name);
        }
    }
    Ok(names)
}
