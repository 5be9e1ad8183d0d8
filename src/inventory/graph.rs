//! What depends on what in one inventory.

use foldhash::{HashMap, HashSet};

use super::{Inventory, Node, Origin};

pub struct Graph {
    /// For each node, its position in the inventory's components.
    component_at: Vec<Option<usize>>,
    /// Sorted. The first needs the second.
    edges: Vec<(Node, Node)>,
    /// Sorted. The second needs the first.
    reversed: Vec<(Node, Node)>,
    roots: Vec<Node>,
    /// The components that the project itself needs.
    pub direct: Vec<Node>,
}

/// The second halves of the pairs that start with `node`.
fn paired_with(sorted: &[(Node, Node)], node: Node) -> impl Iterator<Item = Node> {
    let from_first = &sorted[sorted.partition_point(|(first, _)| *first < node)..];
    from_first
        .iter()
        .take_while(move |(first, _)| *first == node)
        .map(|(_, second)| *second)
}

/// The nodes in `start`, and all that `edges` lead to from them. The walk does not go on from where `stops` holds.
fn reachable(
    edges: &[(Node, Node)],
    start: &[Node],
    stops: impl Fn(Node) -> bool,
) -> HashSet<Node> {
    let mut seen: HashSet<Node> = start.iter().copied().collect();
    let mut next = start.to_vec();
    while let Some(node) = next.pop() {
        if !stops(node) {
            next.extend(paired_with(edges, node).filter(|other| seen.insert(*other)));
        }
    }
    seen
}

impl Inventory {
    /// `None` if the file does not say what depends on what.
    pub fn graph(&self) -> Option<Graph> {
        let mut edges: Vec<_> = self
            .edges
            .iter()
            .copied()
            .filter(|(one, other)| one != other)
            .collect();
        edges.sort_unstable();
        edges.dedup();
        let is_dependency = |node: Node| {
            let component = self.component_at[node as usize].map(|index| &self.components[index]);
            !self.roots.contains(&node)
                && component.is_some_and(|it| !it.is_group && it.origin != Origin::Own)
        };
        let roots = Vec::from_iter(self.roots.iter().copied());
        let mut direct = Vec::from_iter(reachable(&edges, &roots, is_dependency));
        direct.retain(|node| is_dependency(*node));
        if direct.is_empty() {
            let between_dependencies = edges
                .iter()
                .filter(|(one, other)| is_dependency(*one) && is_dependency(*other));
            let needed: HashSet<Node> = between_dependencies.map(|(_, needed)| *needed).collect();
            let all = 0..self.component_at.len() as Node;
            direct.extend(all.filter(|node| {
                !needed.is_empty() && !needed.contains(node) && is_dependency(*node)
            }));
        }
        let mut reversed: Vec<_> = edges.iter().map(|(one, other)| (*other, *one)).collect();
        reversed.sort_unstable();
        (!direct.is_empty()).then(|| Graph {
            component_at: self.component_at.clone(),
            edges,
            reversed,
            roots,
            direct,
        })
    }
}

impl Graph {
    /// Each node that is a component, with its position in the inventory's components.
    pub fn components(&self) -> impl Iterator<Item = (Node, usize)> {
        (0..)
            .zip(&self.component_at)
            .filter_map(|(node, index)| Some((node, (*index)?)))
    }

    pub fn component_at(&self, node: Node) -> Option<usize> {
        self.component_at[node as usize]
    }

    /// For each of `nodes`, the first `most` of `sources` that need it, directly or not. Any node that is one of
    /// `sources` counts as needing itself.
    ///
    /// Each source is handed down in turn, and stops at a node that has enough, since all below that node then have
    /// enough too. So the time grows with the size of the graph, and not with its square.
    pub fn sources_above(
        &self,
        nodes: &[Node],
        sources: &[Node],
        most: usize,
    ) -> HashMap<Node, Vec<Node>> {
        let relevant = reachable(&self.reversed, nodes, |_| false);
        let mut found: HashMap<Node, Vec<Node>> = relevant
            .into_iter()
            .map(|node| (node, Vec::new()))
            .collect();
        for &source in sources {
            let mut next = vec![source];
            while let Some(node) = next.pop() {
                let Some(above) = found.get_mut(&node) else {
                    continue;
                };
                if above.len() < most && above.last() != Some(&source) {
                    above.push(source);
                    next.extend(paired_with(&self.edges, node));
                }
            }
        }
        found
    }

    /// The projects of the workspace that no other one needs, and those that only need one another.
    pub fn outermost_roots(&self) -> Vec<Node> {
        let members = &self.roots;
        let needed_by_one: Vec<Node> = members
            .iter()
            .flat_map(|member| paired_with(&self.edges, *member))
            .collect();
        let inner = reachable(&self.edges, &needed_by_one, |_| false);
        let mut outermost: Vec<Node> = members
            .iter()
            .copied()
            .filter(|member| !inner.contains(member))
            .collect();
        let covered = reachable(&self.edges, &outermost, |_| false);
        outermost.extend(members.iter().filter(|member| !covered.contains(member)));
        outermost
    }
}
