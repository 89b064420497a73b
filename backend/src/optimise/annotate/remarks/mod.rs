//! Tells the author of a program what stays costly after optimisation, and why.

mod causes;
mod origins;

use crate::{
    FileId, Place, Problem, Remark,
    ir::{Module, display_name},
    optimise::{
        heat::{self, Heat},
        program::Program,
        types::{Analysis, Facts},
    },
};
use causes::Subject;
use indexmap::IndexMap;
use origins::{Origin, Origins};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::Hash;

/// A place without the calls that it was inlined at.
type Position = Option<(FileId, u32, u32)>;

/// One of the copies that inlining and specialisation have made of a cause.
struct Finding {
    subject: Subject,
    reason: String,
    origin: Origin,
    /// How often it is thought to run.
    heat: f32,
}

impl Finding {
    /// Without a position, only the reason tells causes apart.
    fn key(&self, at: Position) -> (Position, Subject, Option<String>) {
        (at, self.subject.clone(), at.is_none().then(|| self.reason.clone()))
    }
}

pub(in crate::optimise) fn run(program: &mut Program, facts: &mut Facts) {
    let (module, hierarchy) = (&program.module, &program.hierarchy);
    let heat = Heat::new(program);
    let origins = Origins::new(module, &heat);
    let mut found = Vec::new();
    for (function, data) in &module.functions {
        let Some(body) = &data.body else { continue };
        let blocks = heat::of_blocks(module, body);
        for cause in causes::find(Analysis { module, hierarchy, facts }, function, body) {
            let Some(origin) = origins.of(function, cause.place) else { continue };
            let heat = heat.calls(function) * blocks[cause.block].frequency;
            let finding = Finding { subject: cause.subject, reason: cause.reason, origin, heat };
            found.push((position(module, cause.place), finding));
        }
    }
    drop_consequences(module, &mut found);
    program.remarks = merge(module, found);
}

/// Keeps only the root causes at each place of the program's own.
fn drop_consequences(module: &Module, found: &mut Vec<(Position, Finding)>) {
    let own_position = |it: &Finding| {
        position(module, it.origin.place).filter(|_| it.origin.library_function.is_none())
    };
    let mut roots = FxHashMap::default();
    for (at, rank) in
        found.iter().filter_map(|(_, it)| Some((own_position(it)?, it.subject.rank())))
    {
        roots.entry(at).and_modify(|root| *root = rank.min(*root)).or_insert(rank);
    }
    found.retain(|(_, it)| own_position(it).is_none_or(|at| roots[&at] == it.subject.rank()));
}

/// Takes findings with the positions that they arise at, and gives each cause one remark.
fn merge(module: &Module, mut found: Vec<(Position, Finding)>) -> Vec<Remark> {
    found.sort_by(|(_, a), (_, b)| b.heat.total_cmp(&a.heat));
    let by_cause = group(found.into_iter().map(|(at, it)| (it.key(at), vec![it])));
    // One call of the library can have several causes that would read the same.
    let shown_as = |it: &Finding| it.key(position(module, it.origin.place));
    let mut groups = group(by_cause.into_iter().map(|copies| (shown_as(&copies[0]), copies)));
    let total = |copies: &[Finding]| copies.iter().map(|it| it.heat).sum::<f32>();
    groups.sort_by(|a, b| total(b).total_cmp(&total(a)));
    groups.iter().map(|copies| remark(module, copies)).collect()
}

/// Joins the lists that have the same key, in order.
fn group<K: Hash + Eq, T>(lists: impl Iterator<Item = (K, Vec<T>)>) -> Vec<Vec<T>> {
    let mut groups = IndexMap::<K, Vec<T>, FxBuildHasher>::default();
    lists.for_each(|(key, list)| groups.entry(key).or_default().extend(list));
    groups.into_values().collect()
}

/// The first copy is the hottest.
fn remark(module: &Module, copies: &[Finding]) -> Remark {
    let Finding { subject, reason, origin, .. } = &copies[0];
    let message = match origin.library_function {
        Some(callee) => {
            let callee = display_name(&module.functions[callee].name);
            format!("inside `{callee}`, {}", subject.describe(reason, false))
        }
        None => subject.describe(reason, true),
    };
    let places = copies.iter().map(|it| (position(module, it.origin.place), vec![it.origin.place]));
    let source = |same: Vec<Place>| module.diagnostic(Problem::Unsupported, same[0], "").place;
    let mut places = group(places).into_iter().map(source);
    Remark { message, place: places.next().flatten(), other_places: places.flatten().collect() }
}

fn position(module: &Module, place: Place) -> Position {
    module.place_data(place).map(|it| (it.file, it.line, it.column))
}
