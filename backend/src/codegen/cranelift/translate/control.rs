//! Blocks, and the ways to leave one.

use super::Translation;
use crate::{
    cfg::Cfg,
    low::{Block, Body, Edge, Odds, Op, SignatureId, Terminator, Val},
};
use cranelift_codegen::{
    cursor::Cursor,
    ir::{
        self, BlockArg, InstBuilder, Value,
        condcodes::IntCC,
        types::{I32, I64},
    },
};
use cranelift_entity::EntitySet;
use milkwood_primitives::emitter::Binary;
use smallvec::SmallVec;

/// A switch with no more cases than this tests one after another.
const MOST_IN_TURN: usize = 3;
/// A jump table has at least this many cases,
const LEAST_TABLE_CASES: usize = 7;
/// and at most this many entries for each case.
const MOST_ENTRIES_PER_CASE: u64 = 8;

type Case = (u64, ir::Block);

/// The blocks that only unlikely edges lead to, or that lead only to an error.
fn cold_blocks(body: &Body, cfg: &Cfg) -> EntitySet<Block> {
    let mut doomed = EntitySet::new();
    for &block in cfg.order.iter().rev() {
        let terminator = &body.blocks[block].terminator;
        let leaves = matches!(terminator, Terminator::Return(_) | Terminator::TailCall(..));
        if !leaves && terminator.edges().iter().all(|edge| doomed.contains(edge.target)) {
            doomed.insert(block);
        }
    }
    let (mut warm, mut cold) = (EntitySet::new(), EntitySet::new());
    warm.insert(Block::ENTRY);
    for &block in &cfg.order {
        if !warm.contains(block) {
            cold.insert(block);
            continue;
        }
        let terminator = &body.blocks[block].terminator;
        let unlikely = match terminator {
            Terminator::Branch { odds: Odds::Seldom | Odds::NearlyNever, .. } => Some(0),
            Terminator::Branch { odds: Odds::Usually | Odds::NearlyAlways, .. } => Some(1),
            _ => None,
        };
        for (index, edge) in terminator.edges().iter().enumerate() {
            if unlikely != Some(index) && doomed.contains(edge.target) == doomed.contains(block) {
                warm.insert(edge.target);
            }
        }
    }
    cold
}

impl<'a> Translation<'a> {
    pub(super) fn block(&self, block: Block) -> ir::Block {
        self.blocks[block].expect("the block is reachable")
    }

    /// Makes the blocks, with the parameters of all but the entry.
    pub(super) fn add_blocks(&mut self, cfg: &Cfg) {
        let (body, cold) = (self.body, cold_blocks(self.body, cfg));
        for &block in &cfg.order {
            let made = self.add_block(cold.contains(block));
            self.blocks[block] = made.into();
            for &parameter in body.blocks[block].parameters.iter().filter(|_| block != Block::ENTRY)
            {
                let ty = self.resting_type(parameter);
                let value = self.cursor.func.dfg.append_block_param(made, ty);
                self.define(parameter, value);
            }
        }
    }

    fn add_block(&mut self, is_cold: bool) -> ir::Block {
        let block = self.cursor.func.dfg.make_block();
        self.cursor.func.layout.append_block(block);
        if is_cold {
            self.cursor.func.layout.set_cold(block);
        }
        block
    }

    fn arguments(&mut self, edge: &Edge) -> SmallVec<[BlockArg; 4]> {
        edge.arguments.iter().map(|&it| self.value_as(it, self.resting_type(it)).into()).collect()
    }

    pub(super) fn terminator(&mut self, terminator: &'a Terminator, signature: SignatureId) {
        match terminator {
            Terminator::Jump(edge) => {
                let (target, arguments) = (self.block(edge.target), self.arguments(edge));
                self.cursor.ins().jump(target, &arguments);
            }
            Terminator::Branch { condition, edges, .. } => {
                self.branch(*condition, &edges[0], &edges[1]);
            }
            Terminator::Switch { word, cases, edges } => {
                let targets = edges.iter().map(|edge| self.block(edge.target));
                let mut sorted: Vec<_> = cases.iter().copied().zip(targets).collect();
                sorted.sort_by_key(|case| case.0);
                let (word, otherwise) = (self.value(*word), self.block(edges[cases.len()].target));
                self.switch(word, &sorted, otherwise);
            }
            Terminator::Return(results) => self.give_back(signature, results),
            Terminator::TailCall(call, operands) => self.tail_call(*call, operands),
            Terminator::Unreachable => _ = self.cursor.ins().trap(ir::TrapCode::unwrap_user(1)),
        }
    }

    /// Cranelift joins a comparison with a branch, but not through logic on its bit.
    fn branch(&mut self, mut condition: Val, mut yes: &'a Edge, mut no: &'a Edge) {
        while let Some(inst) = self.definitions[condition.0 as usize] {
            match (inst.op, &inst.operands[..]) {
                (Op::Binary(Binary::Xor), &[bit, one]) if self.body.bits(one) == Some(1) => {
                    (condition, yes, no) = (bit, no, yes);
                }
                // An unlikely way is as easy to predict in two steps as in one.
                (Op::Binary(Binary::Or), &[first, second]) if self.is_cold(yes) => {
                    condition = first;
                    self.take_if(second, true, yes);
                }
                (Op::Binary(Binary::And), &[first, second]) if self.is_cold(no) => {
                    condition = first;
                    self.take_if(second, false, no);
                }
                _ => break,
            }
        }
        let condition = self.value(condition);
        let [yes, no] = [yes, no].map(|it| (self.block(it.target), self.arguments(it)));
        self.cursor.ins().brif(condition, yes.0, &yes.1, no.0, &no.1);
    }

    fn is_cold(&self, edge: &Edge) -> bool {
        self.cursor.func.layout.is_cold(self.block(edge.target))
    }

    /// Takes `edge` if the bit is as `wanted`, and otherwise continues in a new block.
    fn take_if(&mut self, bit: Val, wanted: bool, edge: &Edge) {
        let (bit, next) = (self.value(bit), self.sibling());
        let mut ways = [(self.block(edge.target), self.arguments(edge)), (next, SmallVec::new())];
        ways.rotate_left(usize::from(!wanted));
        self.cursor.ins().brif(bit, ways[0].0, &ways[0].1, ways[1].0, &ways[1].1);
        self.cursor.goto_bottom(next);
    }

    /// A block for a part of what the current one does.
    fn sibling(&mut self) -> ir::Block {
        let current = self.cursor.current_block().expect("a block is open");
        self.add_block(self.cursor.func.layout.is_cold(current))
    }

    /// Goes to `target` if the test holds, and otherwise continues in a new block.
    fn leave_if(&mut self, test: IntCC, word: Value, bound: u64, target: ir::Block) {
        let (holds, next) =
            (self.cursor.ins().icmp_imm_u(test, word, bound as i64), self.sibling());
        self.cursor.ins().brif(holds, target, [], next, []);
        self.cursor.goto_bottom(next);
    }

    /// A binary search that ends in jump tables and short runs of tests.
    fn switch(&mut self, word: Value, cases: &[Case], otherwise: ir::Block) {
        if cases.len() <= MOST_IN_TURN {
            cases
                .iter()
                .for_each(|&(case, target)| self.leave_if(IntCC::Equal, word, case, target));
            self.cursor.ins().jump(otherwise, []);
        } else if cases.len() >= LEAST_TABLE_CASES
            && cases[cases.len() - 1].0 - cases[0].0 < MOST_ENTRIES_PER_CASE * cases.len() as u64
        {
            self.jump_table(word, cases, otherwise);
        } else {
            let ((lower, upper), above) = (cases.split_at(cases.len() / 2), self.sibling());
            self.leave_if(IntCC::UnsignedGreaterThanOrEqual, word, upper[0].0, above);
            self.switch(word, lower, otherwise);
            self.cursor.goto_bottom(above);
            self.switch(word, upper, otherwise);
        }
    }

    fn jump_table(&mut self, word: Value, cases: &[Case], otherwise: ir::Block) {
        let (first, last) = (cases[0].0, cases[cases.len() - 1].0);
        let start = self.number(I64, first.into());
        let index = self.cursor.ins().isub(word, start);
        self.leave_if(IntCC::UnsignedGreaterThan, index, last - first, otherwise);
        let index = self.cursor.ins().ireduce(I32, index);
        let mut targets = vec![otherwise; (last - first) as usize + 1];
        cases.iter().for_each(|&(case, target)| targets[(case - first) as usize] = target);
        let dfg = &mut self.cursor.func.dfg;
        let entries: Vec<_> =
            targets.into_iter().map(|target| dfg.block_call(target, [])).collect();
        let table = ir::JumpTableData::new(dfg.block_call(otherwise, []), &entries);
        let table = self.cursor.func.create_jump_table(table);
        self.cursor.ins().br_table(index, table);
    }
}
