//! Lists the packages that a package manager has installed in a folder.

use std::{io, path::Path};

use crate::{
    inventory::{
        pattern::name_of,
        tree::{EntryKind, Tree},
    },
    model::Ecosystem,
};

/// Every Python environment has these, whatever the project asks for.
const PYTHON_INSTALLERS: &[&str] = &["pip", "setuptools", "wheel", "distribute"];

/// Returns the packages at the top of a `node_modules` or `site-packages` folder, or the one that a
/// `.dist-info` folder describes.
pub fn package_names(
    tree: &dyn Tree,
    folder: &Path,
    ecosystem: Ecosystem,
) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    names.extend(python_package_of(&name_of(folder)));
    for entry in tree.list(folder)? {
        let name = name_of(&entry.path);
        if ecosystem == Ecosystem::PyPi {
            names.extend(python_package_of(&name));
        } else if name.starts_with('@') && entry.kind != EntryKind::Link {
            for scoped in tree.list(&entry.path)? {
                names.push(format!("{name}/{}", name_of(&scoped.path)));
            }
        } else if !name.starts_with('.') && tree.is_folder(&entry.path) {
            names.push(name);
        }
    }
    Ok(names)
}

/// Returns the package that a name such as `PyYAML-5.3.dist-info` stands for, unless it is an
/// installer.
fn python_package_of(name: &str) -> Option<String> {
    let stem = [".dist-info", ".egg-info", ".egg"]
        .iter()
        .find_map(|ending| name.strip_suffix(ending))?;
    let package = stem.split('-').next()?;
    (!PYTHON_INSTALLERS.contains(&package)).then(|| package.to_owned())
}
