//! Reads `uv.lock`.

use super::{
    Extractor, Lists, LockFile, PackageUpgrade, Reads, Sniff,
    toml_lock::{IfUnlisted, InventoryBuilder, TomlLock, edges_between},
};
use crate::{
    inventory::{
        Inventory, Origin, error::ReadError, limits::Syntax, lines::has_line, manifests,
        neighbours::Neighbours,
    },
    model::Ecosystem,
};

const NAME: &str = "uv.lock";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::PyPi),
        lists: Lists::Resolved,
        file_names: &[NAME],
        file_patterns: &[],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Toml,
        may_be_empty: false,
        manifests: manifests::python::MANIFESTS,
        read,
        upgrade: Some(upgrade),
    }),
};

pub fn sniff(text: &str) -> bool {
    has_line(text, "[[package]]") && has_line(text, "source = {")
}

fn upgrade(upgrade: &PackageUpgrade) -> Vec<String> {
    vec![format!(
        "uv lock --upgrade-package {}=={}",
        upgrade.name, upgrade.to
    )]
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    let packages = TomlLock::parse(text, NAME)?.into_nonempty_packages()?;
    let edges = edges_between(&packages, Ecosystem::PyPi, IfUnlisted::Refuse)?;
    let mut builder = InventoryBuilder::default();
    for (position, package) in packages.iter().enumerate() {
        let component = package.component(Ecosystem::PyPi);
        match package.own_folder() {
            Some(".") => builder.add_subject(position, component),
            Some(_) => builder.add_member(position, component),
            None => {
                let origin = package.origin().unwrap_or(Origin::Registry);
                builder.add_package(position, component.with_origin(origin));
            }
        }
    }
    Ok(builder.finish(&packages, &edges))
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    const LOCK: &str = r#"
[[package]]
name = "shop"
source = { virtual = "." }
[package.dev-dependencies]
dev = [{ name = "top", version = "2.0" }]

[[package]]
name = "top"
version = "2.0"
source = { registry = "https://index.example/simple" }
dependencies = [{ name = "fork" }, { name = "wheel" }]

[[package]]
name = "fork"
version = "1.0"
source = { git = "https://git.example/fork#0a1b" }

[[package]]
name = "wheel"
version = "3.0"
source = { path = "vendor/wheel-3.0.whl" }
"#;

    #[test]
    fn the_project_is_left_out_and_the_source_decides_where_a_package_is_from() {
        check(
            "uv.lock",
            LOCK,
            &["top 2.0", "fork 1.0 Git", "wheel 3.0 Archive"],
        );
        check_direct("uv.lock", LOCK, &["top 2.0"]);
        check_sniffed(LOCK, "uv.lock");
    }

    #[test]
    fn a_file_that_is_cut_short_is_refused() {
        let (without_last, _) = LOCK.rsplit_once("[[package]]").unwrap();
        check_refused("uv.lock", without_last, "it lacks a package");
    }
}
