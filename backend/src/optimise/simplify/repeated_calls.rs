//! Makes only once the calls that a pure function has in common with its own next level.
//!
//! `f(n - 1) + f(n - 2)` computes `f(n - 2)` twice. With the first call inlined, the two stand side
//! by side. Saving one at every level lowers the base of the exponential time.

use super::{inline::splice, summary};
use crate::{
    FuncId, WordSize,
    ir::{
        Block, Body, Cfg, Exit, Inst, Local, Locals, Module, Op, Operand, Operands, Substitution,
        Visit,
    },
    optimise::{
        tidy,
        writer::{Want, Writer},
    },
};
use cranelift_entity::SecondaryMap;
use milkwood_primitives::offset;

/// A value whose bits are those of an operand plus a number.
type Sum = (Operand, u64);

/// Each way to inline one call of the pure `function` into its `body` that saves a call.
pub(super) fn shared(
    module: &mut Module,
    word: WordSize,
    function: FuncId,
    body: &Body,
) -> impl Iterator<Item = Body> {
    let calls = body.blocks.iter().flat_map(move |(block, data)| {
        let own = data.insts.iter().enumerate().filter(move |(_, it)| it.op.calls(function));
        own.map(move |(index, _)| (block, index))
    });
    calls.filter_map(move |call| {
        let mut inlined = inline(module, function, body, call);
        drop_repeats(module, word, function, &mut inlined).then_some(inlined)
    })
}

/// The later calls of the block must meet those of the copy. They move in front of it if their
/// order cannot show, and else into each path that returns, so that the same error comes first.
fn inline(module: &mut Module, function: FuncId, body: &Body, call: (Block, usize)) -> Body {
    let ((block, index), mut writer) = (call, Writer::new(body.clone()));
    let (mut before, terminator) = writer.reopen(block);
    let last = before.iter().rposition(|inst| inst.op.calls(function)).unwrap_or(index);
    let after = before.split_off(last + 1);
    let mut moved = before.split_off(index + 1);
    let call = before.pop().expect("the call is in its block");
    let mut needed = moved.iter().flat_map(|inst| &inst.operands).filter_map(|it| it.local());
    if !needed.any(|local| call.results.contains(&local)) && cannot_fail(module, body) {
        before.append(&mut moved);
    }
    before.into_iter().for_each(|inst| writer.push(inst));

    let returned = writer.join(&call.results);
    writer.place = call.place;
    splice(module, &mut writer, body, &call.operands, Want::Join(returned), true);

    let results = moved.iter().flat_map(|inst| &inst.results);
    let defined: Vec<Local> = call.results.iter().chain(results).copied().collect();
    let rest = writer.join(&defined);
    for path in writer.body.blocks.keys() {
        let ending = &writer.body.blocks[path].terminator;
        if ending.exit != Exit::Jump || ending.edges[0].target != returned {
            continue;
        }
        let mut copies = Substitution::default();
        for (&result, &value) in call.results.iter().zip(&ending.edges[0].arguments) {
            copies.replace(result, value);
        }
        writer.block = path;
        moved.iter().for_each(|inst| push_copy(&mut writer, inst.clone(), &mut copies));
        let arguments = defined.iter().map(|&local| copies.resolve(local.into()));
        writer.jump(rest, &Operands::from_iter(arguments));
    }
    writer.block = rest;
    after.into_iter().for_each(|inst| writer.push(inst));
    writer.end(terminator);
    tidy::renumber_blocks(&mut writer.body);
    writer.body
}

/// Whether the body of a pure function can do nothing but return or recur.
fn cannot_fail(module: &Module, body: &Body) -> bool {
    let may_fail = |inst: &Inst| {
        let Op::Primitive(primitive) = inst.op else { return false };
        !module.primitives[primitive].attributes.may_reorder()
    };
    !body.insts().any(may_fail) && !body.blocks.values().any(summary::is_cold)
}

fn push_copy(writer: &mut Writer, mut inst: Inst, copies: &mut Substitution) {
    copies.update(&mut inst.operands);
    for result in &mut inst.results {
        let copy = writer.body.locals.push(writer.body.locals[*result]);
        copies.replace(std::mem::replace(result, copy), copy.into());
    }
    writer.push(inst);
}

/// Drops each call of `function` that an equal one dominates. Returns whether there was any.
fn drop_repeats(module: &Module, word: WordSize, function: FuncId, body: &mut Body) -> bool {
    let mut sums = Sums { module, word, known: SecondaryMap::new() };
    let mut made: Vec<(Op, Vec<Sum>, Locals)> = Vec::new();
    let (mut scopes, mut substitution, size) = (Vec::new(), Substitution::default(), body.size());
    for visit in Cfg::new(body).walk() {
        let Visit::Enter(block) = visit else {
            made.truncate(scopes.pop().unwrap_or(0));
            continue;
        };
        scopes.push(made.len());
        let Body { blocks, locals, .. } = body;
        let types = |results: &Locals| Vec::from_iter(results.iter().map(|&it| locals[it]));
        blocks[block].insts.retain_mut(|inst| {
            substitution.update(&mut inst.operands);
            if !inst.op.calls(function) {
                sums.note(inst);
                return true;
            }
            let arguments: Vec<_> = inst.operands.iter().map(|&it| sums.of(it)).collect();
            let earlier = made.iter().find(|(op, given, results)| {
                (*op, given) == (inst.op, &arguments) && types(results) == types(&inst.results)
            });
            let Some((.., results)) = earlier else {
                made.push((inst.op, arguments, inst.results.clone()));
                return true;
            };
            inst.results.iter().zip(results).for_each(|(&a, &b)| substitution.replace(a, b.into()));
            false
        });
    }
    substitution.apply(body);
    body.size() < size
}

/// Knows that `(n - 1) - 1` is `n - 2`.
struct Sums<'m> {
    module: &'m Module,
    word: WordSize,
    known: SecondaryMap<Local, Option<Sum>>,
}

impl Sums<'_> {
    fn of(&self, operand: Operand) -> Sum {
        operand.local().and_then(|local| self.known[local]).unwrap_or((operand, 0))
    }

    fn note(&mut self, inst: &Inst) -> Option<()> {
        let Op::Primitive(primitive) = inst.op else { return None };
        let arguments = self.module.known_bits(&inst.operands, self.word);
        let added = offset(&self.module.primitives[primitive], self.word, &arguments)?;
        let (base, so_far) = self.of(inst.operands[arguments.iter().position(Option::is_none)?]);
        let total = so_far.wrapping_add(added) & self.word.mask();
        self.known[*inst.results.first()?] = Some((base, total));
        Some(())
    }
}
