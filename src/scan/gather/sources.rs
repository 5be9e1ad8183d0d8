//! Takes the installed packages that were built from one source package as one, so that a flaw counts
//! once and not for each of `libssl3`, `libssl-dev` and `openssl`.

use foldhash::HashMap;

use crate::{
    inventory::{Binary, Component, Item, Origin, SystemPackage},
    matching::distribution::sources::{known_source, stem, without_epoch, without_rebuild},
    model::System,
};

/// What the packages of one source have in common.
#[derive(PartialEq, Eq, Hash)]
struct SourceKey<'a> {
    system: &'a System,
    /// Where the source is not stated, this is a word that the packages' names share.
    name: &'a str,
    version: &'a str,
    is_stated: bool,
    is_third_party: bool,
}

impl<'a> SourceKey<'a> {
    /// Returns `None` for a component that is no package of a known system.
    fn of(component: &'a Component) -> Option<Self> {
        let package = component
            .system_package
            .as_ref()
            .filter(|_| component.origin == Origin::Registry)?;
        let own_version = component.version.as_deref()?;
        let (name, version) = match &package.source {
            Some(source) => (source.name.as_str(), source.version.as_str()),
            None => {
                let name = known_source(package.format, &component.name).unwrap_or(&component.name);
                (stem(name), without_epoch(without_rebuild(own_version)))
            }
        };
        Some(Self {
            system: component.system()?,
            name,
            version,
            is_stated: package.source.is_some(),
            is_third_party: package.is_third_party(),
        })
    }
}

/// For each source in one file, the component that stands for all its packages.
pub struct SourcePackages<'a>(HashMap<SourceKey<'a>, Component>);

impl<'a> SourcePackages<'a> {
    pub fn of(items: &'a [Item]) -> Self {
        let mut groups: HashMap<SourceKey, Vec<&Component>> = HashMap::default();
        for component in items.iter().filter_map(Item::as_component) {
            if let Some(key) = SourceKey::of(component) {
                groups.entry(key).or_default().push(component);
            }
        }
        Self(
            groups
                .into_iter()
                .map(|(key, members)| (key, joined(&members)))
                .collect(),
        )
    }

    /// Returns the component that stands for a package's source, or else the component itself.
    pub fn standing_for<'s>(&'s self, component: &'a Component) -> &'s Component {
        let joined = SourceKey::of(component).and_then(|key| self.0.get(&key));
        joined.unwrap_or(component)
    }
}

/// Returns one component for these packages of one source, of which there is at least one.
pub fn joined(members: &[&Component]) -> Component {
    let packages = members
        .iter()
        .filter_map(|member| member.system_package.as_ref());
    let mut binaries: Vec<Binary> = packages
        .flat_map(|package| package.binaries.clone())
        .collect();
    // A package may be installed once for each architecture.
    binaries.sort();
    binaries.dedup();

    let shortest = members
        .iter()
        .min_by_key(|member| (member.name.len(), &member.name));
    let mut component = (*shortest.unwrap_or(&members[0])).clone();
    let own_version = component.version.clone().unwrap_or_default();
    match component.system_package.as_deref() {
        Some(SystemPackage {
            source: Some(source),
            ..
        }) => {
            // rpm records a source's epoch only in the package that has its name.
            let is_source = |binary: &&Binary| {
                binary.name == source.name && without_epoch(&binary.version) == source.version
            };
            let version = binaries
                .iter()
                .find(is_source)
                .map_or(&source.version, |binary| &binary.version);
            component.version = Some(version.clone());
            component.name = source.name.clone();
        }
        _ => component.version = Some(without_rebuild(&own_version).to_owned()),
    }
    component.with_system_package(|package| package.binaries = binaries)
}
