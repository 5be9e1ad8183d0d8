//! What a lock file or an SBOM lists, and what depends on what. The readers do no I/O.

mod component;
mod cyclonedx;
mod files;
mod format;
mod go;
mod gradle;
mod manifests;
mod npm;
mod pnpm;
mod requirements;
mod spdx;
mod spdx3;
mod toml_locks;
mod vex;
mod xml;
mod yarn;

use std::collections::BTreeMap;

pub use component::{Component, Subject};
pub use files::{Found, find, read, read_text};
use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
pub use format::{Format, parse};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
pub use vex::{Applicable, Vex};

const LACKS_A_PACKAGE: &str = "it lacks a package that another needs, so it is cut short. Make it again";

/// A reader's error completes "it cannot be read:".
type Read = Result<Inventory, String>;

/// A JSON object whose values have not been parsed.
type Members<'a> = BTreeMap<String, &'a RawValue>;

#[derive(Default)]
pub struct Inventory {
    /// As they are listed, repeats included.
    pub components: Vec<Component>,
    /// What the file is the inventory of.
    pub subjects: Vec<Subject>,
    /// Then its subject may be a published package, and not the user's own project.
    pub is_sbom: bool,
    /// A CycloneDX document's own, which a VEX may link to.
    pub serial: Option<String>,
    /// The file's own names for components. It may also have some for things that only group them.
    references: HashMap<String, usize>,
    edges: Vec<(String, String)>,
    roots: HashSet<String>,
}

/// By position in [`Inventory::components`].
pub struct Graph {
    pub direct: Vec<usize>,
    /// The first needs the second.
    pub edges: Vec<(usize, usize)>,
}

impl Inventory {
    fn add(&mut self, reference: impl Into<String>, component: Component) {
        self.references.insert(reference.into(), self.components.len());
        self.components.push(component);
    }

    fn needs(&mut self, one: impl Into<String>, other: impl Into<String>) {
        self.edges.push((one.into(), other.into()));
    }

    pub fn referred_to(&self, reference: &str) -> Option<&Component> {
        self.references.get(reference).map(|&index| &self.components[index])
    }

    /// `None` if the file does not say what depends on what.
    pub fn graph(&self) -> Option<Graph> {
        let mut children: HashMap<&str, Vec<&str>> = HashMap::new();
        self.edges.iter().for_each(|(one, other)| children.entry(one).or_default().push(other));
        let index =
            |reference: &str| self.references.get(reference).copied().filter(|_| !self.roots.contains(reference));
        let edges = self.edges.iter().filter_map(|(one, other)| index(one).zip(index(other)));
        let edges: Vec<_> = edges.filter(|(one, other)| one != other).collect();
        // Through the roots and whatever groups components, down to the first real ones.
        let is_group = |reference| index(reference).is_none_or(|index| self.components[index].is_group);
        let (mut seen, mut direct) = (HashSet::new(), Vec::new());
        let mut next: Vec<&str> = self.roots.iter().map(String::as_str).collect();
        while let Some(reference) = next.pop() {
            match seen.insert(reference) {
                true if is_group(reference) => next.extend(children.get(reference).into_iter().flatten()),
                true => direct.extend(index(reference)),
                false => {}
            }
        }
        if direct.is_empty() && !edges.is_empty() {
            let needed: HashSet<usize> = edges.iter().map(|(_, needed)| *needed).collect();
            direct.extend((0..self.components.len()).filter(|index| !needed.contains(index)));
        }
        (!direct.is_empty()).then_some(Graph { direct, edges })
    }
}

/// JSON-LD and some tools write a list of one as the item alone.
fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty())
}

/// With their numbers, and without blank ones.
fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim_end)).filter(|(_, line)| !line.is_empty())
}

/// Never with the line's text, which may hold a registry's password.
fn bad_line(number: usize, expected: &str) -> String {
    format!("line {number} is not {expected}")
}

fn json<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|error| format!("its JSON is cut short or not valid ({error})"))
}
