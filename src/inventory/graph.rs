//! Answers which components of one inventory bring in which others.

use foldhash::{HashMap, HashSet};

use super::{Inventory, Item, Node, Origin, contents::Edge};

/// The dependency graph of an inventory, which outlives the inventory itself.
pub struct Graph {
    /// For each node, its position in the inventory's items.
    item_at: Vec<Option<usize>>,
    dependencies: Edges,
    /// The same edges in the other direction.
    dependents: Edges,
    roots: Vec<Node>,
    /// The components that the project itself depends on.
    pub direct: Vec<Node>,
}

/// Edges in sorted order, without repeats or loops.
struct Edges(Vec<Edge>);

impl Edges {
    fn new(edges: impl Iterator<Item = Edge>) -> Self {
        let mut edges: Vec<Edge> = edges.filter(|edge| edge.from != edge.to).collect();
        edges.sort_unstable();
        edges.dedup();
        Self(edges)
    }

    fn reversed(&self) -> Self {
        Self::new(self.0.iter().map(|edge| Edge {
            from: edge.to,
            to: edge.from,
        }))
    }

    /// Returns the nodes that one edge leads to from `node`.
    fn successors(&self, node: Node) -> impl Iterator<Item = Node> {
        let first = self.0.partition_point(|edge| edge.from < node);
        self.0[first..]
            .iter()
            .take_while(move |edge| edge.from == node)
            .map(|edge| edge.to)
    }

    /// Returns the nodes in `start`, and all that the edges lead to from them.
    fn reachable(&self, start: &[Node]) -> HashSet<Node> {
        self.reachable_until(start, |_| false)
    }

    /// Like [`Self::reachable`], but the search does not go on from a node where `is_end` holds.
    fn reachable_until(&self, start: &[Node], is_end: impl Fn(Node) -> bool) -> HashSet<Node> {
        let mut seen: HashSet<Node> = start.iter().copied().collect();
        let mut unvisited = start.to_vec();
        while let Some(node) = unvisited.pop() {
            if is_end(node) {
                continue;
            }
            for successor in self.successors(node) {
                if seen.insert(successor) {
                    unvisited.push(successor);
                }
            }
        }
        seen
    }
}

impl Inventory {
    /// Marks the components that the project reaches only through its development dependencies, and
    /// makes those edges ordinary ones. What no root reaches may be deployed, with all that it needs.
    pub(super) fn mark_development(&mut self) {
        if self.development_edges.is_empty() {
            return;
        }
        let roots: Vec<Node> = self.roots.iter().copied().collect();
        let ordinary = Edges::new(self.edges.iter().copied());
        self.edges.append(&mut self.development_edges);
        let reached = Edges::new(self.edges.iter().copied()).reachable(&roots);
        let unexplained = (0..self.item_at.len() as Node).filter(|node| !reached.contains(node));
        let in_production = ordinary.reachable(&Vec::from_iter(unexplained.chain(roots)));
        for node in reached {
            if let Some(component) = self.component_mut(node) {
                component.is_for_development = !in_production.contains(&node);
            }
        }
    }

    /// Returns the graph, or `None` if the file does not say what depends on what.
    pub fn graph(&self) -> Option<Graph> {
        let dependencies = Edges::new(self.edges.iter().copied());
        let roots: Vec<Node> = self.roots.iter().copied().collect();
        let mut direct: Vec<Node> = dependencies
            .reachable_until(&roots, |node| self.is_dependency(node))
            .into_iter()
            .filter(|node| self.is_dependency(*node))
            .collect();
        if direct.is_empty() {
            direct = self.topmost_dependencies(&dependencies);
        }
        if direct.is_empty() {
            return None;
        }
        Some(Graph {
            item_at: self.item_at.clone(),
            dependents: dependencies.reversed(),
            dependencies,
            roots,
            direct,
        })
    }

    /// Returns whether a node is somebody else's code, and not a part of the project or a group.
    fn is_dependency(&self, node: Node) -> bool {
        if self.roots.contains(&node) {
            return false;
        }
        match self.item_of(node) {
            Some(Item::Component(component)) => {
                !component.is_group && component.origin != Origin::Own
            }
            Some(Item::Gap(_)) => true,
            None => false,
        }
    }

    /// Returns the dependencies that no other one depends on, which stand for the direct ones in a
    /// file that does not list the project. Returns none if no dependency depends on another.
    fn topmost_dependencies(&self, edges: &Edges) -> Vec<Node> {
        let indirect: HashSet<Node> = edges
            .0
            .iter()
            .filter(|edge| self.is_dependency(edge.from) && self.is_dependency(edge.to))
            .map(|edge| edge.to)
            .collect();
        if indirect.is_empty() {
            return Vec::new();
        }
        (0..self.item_at.len() as Node)
            .filter(|node| !indirect.contains(node) && self.is_dependency(*node))
            .collect()
    }
}

impl Graph {
    /// Returns each node that is an item, with its position in the inventory's items.
    pub fn items(&self) -> impl Iterator<Item = (Node, usize)> {
        (0..)
            .zip(&self.item_at)
            .filter_map(|(node, position)| Some((node, (*position)?)))
    }

    /// Returns the position of a node in the inventory's items, if it is an item.
    pub fn item_at(&self, node: Node) -> Option<usize> {
        self.item_at[node as usize]
    }

    /// For each of `nodes`, returns the first `limit` of `sources` that depend on it, directly or
    /// not. A node that is one of `sources` counts as depending on itself.
    ///
    /// Each source is handed down in turn, and stops at a node that has enough, since all below
    /// that node then have enough too. So the time grows with the size of the graph, and not with
    /// its square.
    pub fn sources_above(
        &self,
        nodes: &[Node],
        sources: &[Node],
        limit: usize,
    ) -> HashMap<Node, Vec<Node>> {
        let relevant = self.dependents.reachable(nodes);
        let mut sources_by_node: HashMap<Node, Vec<Node>> = relevant
            .into_iter()
            .map(|node| (node, Vec::new()))
            .collect();
        for &source in sources {
            let mut unvisited = vec![source];
            while let Some(node) = unvisited.pop() {
                let Some(found) = sources_by_node.get_mut(&node) else {
                    continue;
                };
                if found.len() < limit && found.last() != Some(&source) {
                    found.push(source);
                    unvisited.extend(self.dependencies.successors(node));
                }
            }
        }
        sources_by_node
    }

    /// Returns the projects of the workspace that no other one depends on, and those that only
    /// depend on one another.
    pub fn outermost_roots(&self) -> Vec<Node> {
        let below_a_root: Vec<Node> = self
            .roots
            .iter()
            .flat_map(|root| self.dependencies.successors(*root))
            .collect();
        let inner = self.dependencies.reachable(&below_a_root);
        let mut outermost = self.roots.clone();
        outermost.retain(|root| !inner.contains(root));

        let covered = self.dependencies.reachable(&outermost);
        outermost.extend(self.roots.iter().filter(|root| !covered.contains(root)));
        outermost
    }
}
