//! The control flow of a body: where values are defined, and which winds are open.

use super::{Author, Check, Flaw, Report, Site, Verifier, require};
use crate::{
    FuncId, Problem,
    ir::{Block, Body, Cfg, Local, Op, Operand, Terminator, TerminatorKind},
    print::{Global, LocalName},
};
use cranelift_entity::SecondaryMap;

struct Flow<'b> {
    body: &'b Body,
    cfg: Cfg,
    /// The block of each value, and the first index in it at which the value can be used.
    homes: SecondaryMap<Local, Option<(Block, usize)>>,
    /// For each wind, the one that was open around it.
    winds: Vec<Open>,
    open_on_entry: SecondaryMap<Block, Option<Open>>,
    /// A loop that is entered from a frame meets both a wind and the one that stands in for it.
    goes_by_depth: bool,
}

/// The innermost open wind.
type Open = Option<usize>;

impl Verifier<'_> {
    pub(super) fn body(&self, function: FuncId, report: &mut Report) {
        let data = &self.module.functions[function];
        let Some(body) = data.body.as_ref().filter(|_| !report.is_full()) else { return };
        let (homes, winds, open_on_entry) = Default::default();
        let (cfg, goes_by_depth) = (Cfg::new(body), self.module.is_resident());
        let mut flow = Flow { body, cfg, homes, winds, open_on_entry, goes_by_depth };
        let order = std::mem::take(&mut flow.cfg.order);
        report.note(data.place, || {
            let given = body.parameters().iter().map(|&local| body.locals[local]);
            let name = Global(&data.name);
            require!(given.eq(data.parameter_types()), Type, "`{name}` does not fit its signature");
            order.iter().try_for_each(|&block| flow.define(block))
        });
        flow.open_on_entry[Block::ENTRY] = Some(None);
        for block in order {
            let site = |index| Site { function, body, block, index };
            let (insts, end) = (&body.blocks[block].insts, &body.blocks[block].terminator);
            let mut open = flow.open_on_entry[block].flatten();
            for (index, inst) in insts.iter().enumerate() {
                report.note_code(site(index), || {
                    flow.wind(inst.op, &mut open)?;
                    inst.operands.iter().try_for_each(|&used| flow.reaches(used, block, index))?;
                    self.inst(body, inst)
                });
            }
            report.note_code(site(insts.len()), || {
                flow.leave(end, open)?;
                end.uses().try_for_each(|used| flow.reaches(used, block, insts.len()))?;
                self.terminator(function, body, end)
            });
        }
        if self.author == Author::Optimiser {
            return;
        }
        for (block, data) in body.blocks.iter().filter(|&(id, _)| !flow.cfg.is_reachable(id)) {
            let site = |index| Site { function, body, block, index };
            for (index, inst) in data.insts.iter().enumerate() {
                report.note_code(site(index), || self.inst(body, inst));
            }
            let end = &data.terminator;
            report.note_code(site(data.insts.len()), || self.terminator(function, body, end));
        }
    }
}

impl Flow<'_> {
    fn define(&mut self, id: Block) -> Check {
        let block = &self.body.blocks[id];
        let results = block.insts.iter().map(|inst| &inst.results[..]);
        for (index, locals) in std::iter::once(&block.parameters[..]).chain(results).enumerate() {
            for &local in locals {
                let is_new = self.homes[local].replace((id, index)).is_none();
                require!(is_new, Duplicate, "{} is defined twice", self.name(local));
            }
        }
        Ok(())
    }

    fn reaches(&self, operand: Operand, block: Block, index: usize) -> Check {
        let Operand::Local(local) = operand else { return Ok(()) };
        let dominates = |(home, first): (Block, usize)| match home == block {
            true => first <= index,
            false => self.cfg.dominates(home, block),
        };
        require!(
            self.homes[local].is_some_and(dominates),
            Undefined,
            "{} is not defined on every path to this use",
            self.name(local)
        );
        Ok(())
    }

    fn wind(&mut self, op: Op, open: &mut Open) -> Check {
        match (op, *open) {
            (Op::Wind, outer)
                if self.goes_by_depth
                    && let Some(known) = self.winds.iter().position(|&it| it == outer) =>
            {
                *open = Some(known)
            }
            (Op::Wind, outer) => {
                *open = Some(self.winds.len());
                self.winds.push(outer);
            }
            (Op::Unwind, Some(wind)) => *open = self.winds[wind],
            (Op::Unwind, None) => return Err(Flaw(Problem::Structure, "no `wind` is open".into())),
            _ => {}
        }
        Ok(())
    }

    fn leave(&mut self, end: &Terminator, open: Open) -> Check {
        let mut agree = true;
        for edge in &end.edges {
            agree &= *self.open_on_entry[edge.target].get_or_insert(open) == open;
        }
        require!(agree, Structure, "another path to the target has other `wind`s open");
        use TerminatorKind::{Abandon, Return, TailCall};
        let returns = matches!(end.kind, Return | TailCall(_) | Abandon);
        require!(!returns || open.is_none(), Structure, "a `wind` is still open");
        Ok(())
    }

    fn name(&self, local: Local) -> String {
        let name = self.body.names.get(&local);
        name.map_or_else(|| "a value".into(), |name| format!("`{}`", LocalName(name)))
    }
}
