//! Completes a name that an inventory gives only in part, by what the advisories have: the source of a
//! distribution's package, and the Maven group of a jar.

use std::borrow::Cow;

use itertools::Itertools;

use super::Assessor;
use crate::{
    host::store::StoreError,
    inventory::{Binary, Component},
    matching::distribution::{
        entries_about,
        sources::{known_source, likely_sources, upstream_part},
    },
    model::System,
};

/// A group agrees with a Java package if this many of their first parts do, as in `org.apache`.
const MIN_SHARED_PARTS: usize = 2;

impl Assessor<'_> {
    /// Returns the source of these packages, which seem to have one, or `None` if it cannot be told.
    pub(super) fn find_source(
        &self,
        system: &System,
        binaries: &[&Binary],
    ) -> Result<Option<String>, StoreError> {
        let format = system.distribution().format;
        if let Some(source) = binaries
            .iter()
            .find_map(|binary| known_source(format, &binary.name))
        {
            return Ok(Some(source.to_owned()));
        }
        for binary in binaries.iter().sorted_by_key(|binary| binary.name.len()) {
            let mut is_named = false;
            self.snapshot
                .visit_advisories_of(system.ecosystem(), &binary.name, |advisory| {
                    is_named |= advisory
                        .packages()
                        .any(|(_, name)| name.eq_ignore_ascii_case(&binary.name));
                })?;
            if is_named {
                return Ok(Some(binary.name.clone()));
            }
        }
        for binary in binaries {
            for name in likely_sources(&binary.name, &binary.version) {
                if self.has_fix_of_same_upstream(system, &name, &binary.version)? {
                    return Ok(Some(name));
                }
            }
        }
        Ok(None)
    }

    /// A release backports its fixes, so those of a package's own source have its upstream version.
    fn has_fix_of_same_upstream(
        &self,
        system: &System,
        source: &str,
        version: &str,
    ) -> Result<bool, StoreError> {
        let mut is_confirmed = false;
        self.snapshot
            .visit_advisories_of(system.ecosystem(), source, |advisory| {
                let entries = entries_about(advisory, system, source).into_iter();
                let mut events = entries
                    .flat_map(|(entry, _)| &*entry.ranges)
                    .flat_map(|range| &*range.events);
                is_confirmed |=
                    events.any(|event| upstream_part(&event.fixed) == upstream_part(version));
            })?;
        Ok(is_confirmed)
    }

    /// Returns the Maven groups under which an artifact has advisories.
    pub(super) fn groups_of(&mut self, artifact: &str) -> Result<&[String], StoreError> {
        if self.groups_by_artifact.is_none() {
            let names = self.snapshot.maven_packages()?;
            let parts = names.iter().filter_map(|name| name.split_once(':'));
            let pairs = parts.map(|(group, artifact)| (artifact.to_owned(), group.to_owned()));
            self.groups_by_artifact = Some(pairs.into_group_map());
        }
        let by_artifact = self.groups_by_artifact.as_ref();
        let groups = by_artifact.and_then(|by_artifact| by_artifact.get(&artifact.to_lowercase()));
        Ok(groups.map_or(&[], Vec::as_slice))
    }

    /// Gives a jar without a group the one that has advisories for its artifact and fits its code best.
    pub(super) fn with_group<'c>(
        &mut self,
        component: &'c Component,
    ) -> Result<Cow<'c, Component>, StoreError> {
        if component.group_hints.is_empty() {
            return Ok(Cow::Borrowed(component));
        }
        let groups = self.groups_of(&component.name)?.iter();
        let fitting = groups.filter_map(|group| Some((fit_of_group(group, component)?, group)));
        Ok(match fitting.max_set_by_key(|(fit, _)| *fit)[..] {
            [(_, group)] => {
                let mut named = component.clone();
                named.name = format!("{group}:{}", component.name);
                Cow::Owned(named)
            }
            _ => Cow::Borrowed(component),
        })
    }
}

/// Returns how many parts a group shares with the jar's Java packages, and then with its name.
/// Returns `None` if they are someone else's.
fn fit_of_group(group: &str, jar: &Component) -> Option<(usize, usize)> {
    let shared_parts = |hint: &String| {
        let pairs = group.split('.').zip(hint.split('.'));
        pairs.take_while(|(own, other)| own == other).count()
    };
    let with_packages = jar.group_hints.iter().map(shared_parts).max()?;
    // Early groups are one word, such as `xerces` for `org.apache.xerces`.
    let is_word_of_hint = jar
        .group_hints
        .iter()
        .any(|hint| hint.split('.').contains(&group));
    let with_name = group
        .split('.')
        .filter(|part| jar.name.split('-').contains(part))
        .count();
    (with_packages >= MIN_SHARED_PARTS || is_word_of_hint).then_some((with_packages, with_name))
}
