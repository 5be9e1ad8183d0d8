//! Which files a scan may open. What it reads shows in its report, and whoever can commit to a project chooses
//! where that project's links and includes lead. All of it blocks.

use std::{
    collections::HashSet,
    io,
    path::{Component, Path, PathBuf},
};

/// The paths that the user named, and the repositories that they are in.
pub struct Reach {
    /// Without links.
    folders: HashSet<PathBuf>,
}

/// The top of the Git repository that a folder without links is in. One that is a home folder holds settings and
/// secrets, and no project.
pub fn repository_of(folder: &Path) -> Option<&Path> {
    let top = folder
        .ancestors()
        .find(|folder| folder.join(".git").exists())?;
    (std::env::home_dir()
        .and_then(|home| home.canonicalize().ok())
        .as_deref()
        != Some(top))
    .then_some(top)
}

/// The folder that naming this path opens to a scan: itself, or the one that the file is in. `None` if the way
/// there has a link that a commit can have made, and that leads out of its repository.
fn opened_by(named: &Path) -> Option<PathBuf> {
    let named = std::path::absolute(named).ok()?;
    let folder = if named.is_dir() {
        &named
    } else {
        named.parent()?
    };
    for link in folder.ancestors().filter(|step| step.is_symlink()) {
        let place = link.parent()?.canonicalize().ok()?;
        if repository_of(&place).is_some_and(|top| {
            !link
                .canonicalize()
                .is_ok_and(|target| target.starts_with(top))
        }) {
            return None;
        }
    }
    folder.canonicalize().ok()
}

impl Reach {
    pub fn new<'a>(named: impl IntoIterator<Item = &'a Path>) -> Self {
        let widest = |folder: PathBuf| repository_of(&folder).unwrap_or(&folder).to_owned();
        Self {
            folders: named
                .into_iter()
                .filter_map(opened_by)
                .map(widest)
                .collect(),
        }
    }

    pub fn has(&self, real: &Path) -> bool {
        // Git's own files hold the passwords of remotes.
        let mut inside = real
            .ancestors()
            .take_while(|folder| !folder.ends_with(".git"));
        inside.any(|folder| self.folders.contains(folder))
    }

    /// The path without links, or `None` if that is out of reach. A path that is written to lead out is not
    /// looked at, so that the answer does not tell whether a file is there.
    pub fn resolve_from(&self, real_folder: &Path, relative: &Path) -> io::Result<Option<PathBuf>> {
        let mut written = real_folder.to_owned();
        for part in relative.components() {
            match part {
                Component::ParentDir => _ = written.pop(),
                Component::CurDir => {}
                other => written.push(other),
            }
        }
        if self.has(&written) {
            self.resolve(&real_folder.join(relative))
        } else {
            Ok(None)
        }
    }

    /// The path without links, or `None` if that is out of reach.
    pub fn resolve(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        Ok(Some(path.canonicalize()?).filter(|real| self.has(real)))
    }
}
