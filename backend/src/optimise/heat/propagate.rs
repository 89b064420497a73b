//! Carries frequencies along the edges of a call graph.

use super::blocks::{RARELY, TRIPS};
use petgraph::{
    Direction::Incoming,
    algo::kosaraju_scc,
    graph::{DiGraph, NodeIndex},
    visit::{DfsPostOrder, EdgeRef},
};

/// How often each node runs for one run of `start`, up to its entry in `most`.
///
/// A cycle counts as one loop, whatever loops and cycles it has inside: most large ones are only
/// what computed calls might do, and their factors would multiply until all code looked alike.
pub(super) fn propagate(graph: &DiGraph<(), f32>, start: NodeIndex, most: &[f32]) -> Vec<f32> {
    let (mut search, mut postorder) =
        (DfsPostOrder::new(graph, start), vec![0; graph.node_count()]);
    for (number, node) in (1..).zip(std::iter::from_fn(|| search.next(graph))) {
        postorder[node.index()] = number;
    }
    let mut calls = vec![0.0; graph.node_count()];
    // What has not had its turn has no calls yet.
    let inflow = |calls: &[f32], node| -> f32 {
        let callers = graph.edges_directed(node, Incoming);
        callers.map(|edge| calls[edge.source().index()] * edge.weight()).sum()
    };
    for mut cycle in kosaraju_scc(graph).into_iter().rev() {
        let entering: f32 = cycle.iter().map(|&node| inflow(&calls, node)).sum();
        let least = entering / (cycle.len() as f32).powi(2);
        cycle.sort_unstable_by_key(|node| std::cmp::Reverse(postorder[node.index()]));
        for node in cycle {
            let is_later = |caller: NodeIndex| postorder[caller.index()] <= postorder[node.index()];
            let mut back = graph.edges_directed(node, Incoming).filter(|it| is_later(it.source()));
            let trips =
                if back.any(|edge| *edge.weight() > RARELY * TRIPS * TRIPS) { TRIPS } else { 1.0 };
            let own_calls: f32 = graph.edges_connecting(node, node).map(|edge| edge.weight()).sum();
            // A function that calls itself several times makes a tree of calls.
            let branching = if own_calls >= 1.0 { TRIPS * TRIPS } else { 1.0 };
            let reached = (inflow(&calls, node) * trips).clamp(least, entering * TRIPS);
            calls[node.index()] =
                if node == start { 1.0 } else { most[node.index()].min(reached * branching) };
        }
    }
    calls
}
