//! What a lock file or an SBOM lists, and what depends on what. The readers do no I/O.

mod component;
mod cyclonedx;
mod files;
mod folder;
mod format;
mod go;
mod gradle;
mod graph;
mod image;
mod limits;
mod manifests;
mod neighbours;
mod npm;
mod npm_source;
mod pnpm;
mod reach;
mod recognition;
mod requirements;
mod spdx;
mod spdx3;
mod toml_locks;
mod vex;
mod wrappers;
mod xml;
mod yarn;

use std::collections::BTreeMap;

use component::Described;
pub use component::{Component, Omission, Origin, Subject};
pub use files::read_text;
pub use folder::{Input, Outcome, read_all};
use foldhash::{HashMap, HashSet};
pub use format::Format;
pub use graph::Graph;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
pub use vex::{Judge, OWN_TOOL, Product, ProductIdentity, Vex};
#[cfg(any(test, feature = "fuzzing"))]
pub use {format::parse, neighbours::NoNeighbours};

const LACKS_A_PACKAGE: &str =
    "it lacks a package that another needs, so it is cut short. Make it again";

/// A reader's error completes "it cannot be read:".
type Read = Result<Inventory, String>;

/// A JSON object whose values have not been parsed.
type Members<'a> = BTreeMap<String, &'a RawValue>;

/// A place in the dependency graph: a component, or something that only groups components.
pub type Node = u32;

#[derive(Default)]
pub struct Inventory {
    /// As they are listed, repeats included, with what the file leaves out among them.
    pub components: Vec<Component>,
    /// What the whole file is the inventory of.
    pub subjects: Vec<Subject>,
    /// The projects of a workspace, each of which uses only a part of the file.
    pub members: Vec<(Subject, Node)>,
    /// Then its subject may be a published package, and not the user's own project.
    pub is_sbom: bool,
    /// A CycloneDX document's own, which a VEX may link to.
    serial: Option<String>,
    /// The folders of the workspace's projects, from the file's own, with `/` between their parts.
    member_folders: HashSet<String>,
    /// Names under which a manifest may ask for something in this file, besides those of its components.
    other_names: HashSet<String>,
    /// By the file's own names for them.
    nodes: HashMap<String, Node>,
    /// For each node, its position in `components`.
    component_at: Vec<Option<usize>>,
    /// The first needs the second.
    edges: Vec<(Node, Node)>,
    roots: HashSet<Node>,
}

impl Inventory {
    fn new_node(&mut self) -> Node {
        self.component_at.push(None);
        (self.component_at.len() - 1) as Node
    }

    /// The node that the file calls by this name. It need not have been described yet.
    fn node(&mut self, reference: &str) -> Node {
        if let Some(node) = self.nodes.get(reference) {
            return *node;
        }
        let node = self.new_node();
        self.nodes.insert(reference.to_owned(), node);
        node
    }

    fn add(&mut self, reference: &str, component: Component) -> Node {
        let mut node = self.node(reference);
        if self.component_at[node as usize].is_some() {
            node = self.new_node();
        }
        self.component_at[node as usize] = Some(self.components.len());
        self.components.push(component);
        node
    }

    fn add_root(&mut self, reference: &str) -> Node {
        let node = self.node(reference);
        self.roots.insert(node);
        node
    }

    fn needs(&mut self, one: Node, other: &str) {
        let other = self.node(other);
        self.edges.push((one, other));
    }

    /// Notes something that the file does not let a scan check.
    fn omits(&mut self, name: &str, omission: Omission) {
        self.components.push(Component::omitted(name, omission));
    }

    fn referred_to(&self, reference: &str) -> Option<&Component> {
        Some(&self.components[self.component_at[*self.nodes.get(reference)? as usize]?])
    }

    fn is_root(&self, reference: &str) -> bool {
        self.nodes
            .get(reference)
            .is_some_and(|node| self.roots.contains(node))
    }

    /// Adds what an SBOM has as a dependency and never describes, but for the references that it need not describe.
    fn add_undescribed(&mut self, is_excused: impl Fn(&str) -> bool) {
        let needed: HashSet<Node> = self.edges.iter().map(|(_, needed)| *needed).collect();
        let is_lacking = |node: &Node| {
            needed.contains(node)
                && self.component_at[*node as usize].is_none()
                && !self.roots.contains(node)
        };
        let lacking = self
            .nodes
            .iter()
            .filter(|(reference, node)| is_lacking(node) && !is_excused(reference));
        let mut lacking: Vec<String> = lacking.map(|(reference, _)| reference.clone()).collect();
        lacking.sort_unstable();
        for reference in &lacking {
            let component = match reference.starts_with("pkg:") {
                true => Described {
                    name: Some(reference),
                    purl: Some(reference),
                    ..Described::default()
                }
                .into(),
                false => Component::omitted(reference, Omission::UndescribedReference),
            };
            self.add(reference, component);
        }
    }

    /// How many components the file lists.
    pub fn listed(&self) -> usize {
        self.components
            .iter()
            .filter(|component| !matches!(component.origin, Origin::Omitted(_) | Origin::Copy))
            .count()
    }

    /// Takes in another document of the same file. Where both use a reference, it stays this one's.
    fn absorb(&mut self, other: Self) {
        let first_node = self.component_at.len() as Node;
        let first_component = self.components.len();
        self.component_at.extend(
            other
                .component_at
                .iter()
                .map(|index| Some((*index)? + first_component)),
        );
        self.edges.extend(
            other
                .edges
                .iter()
                .map(|(one, needed)| (one + first_node, needed + first_node)),
        );
        self.roots
            .extend(other.roots.iter().map(|root| root + first_node));
        self.components.extend(other.components);
        self.subjects.extend(other.subjects);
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
    value
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty())
}

/// With their numbers, and without blank ones.
fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..)
        .zip(text.lines().map(str::trim_end))
        .filter(|(_, line)| !line.is_empty())
}

/// Never with the line's text, which may hold a registry's password.
fn bad_line(number: usize, expected: &str) -> String {
    format!("line {number} is not {expected}")
}

fn json<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, String> {
    serde_json::from_str(text).map_err(invalid_json)
}

fn invalid_json(error: serde_json::Error) -> String {
    match error.to_string() {
        problem if problem.starts_with("recursion limit") => {
            "its JSON is nested over 128 levels deep, which no tool writes".to_owned()
        }
        problem => format!("its JSON is cut short or not valid ({problem})"),
    }
}
