//! Lets a run of allocations test for room once.

use crate::low::{Block, Builder, Inst, Op, Type, Val};
use milkwood_primitives::emitter::Binary;

/// A longer run would waste the end of too many gaps in the heap.
const MOST_BYTES: u128 = 256;

pub(crate) fn run(builder: &mut Builder) {
    for block in builder.body.blocks.keys() {
        let insts = builder.body.blocks[block].insts.iter();
        if insts.filter(|inst| matches!(inst.op, Op::Allocate(_))).count() > 1 {
            merge(builder, block);
        }
    }
}

fn merge(builder: &mut Builder, block: Block) {
    let (insts, terminator, location) = builder.take(block);
    builder.resume(block);
    // The position of the run's first allocation, its object, and the bytes so far.
    let mut run: Option<(usize, Val, u128)> = None;
    for inst in insts {
        let bytes = matches!(inst.op, Op::Allocate(_)).then(|| builder.body.bits(inst.operands[0]));
        match (bytes.flatten(), run) {
            (Some(bytes), Some((first, object, taken))) if taken + bytes <= MOST_BYTES => {
                let Type::Scalar(word) = builder.body[object].ty else {
                    unreachable!("it is a word")
                };
                let [offset, total] = [taken, taken + bytes].map(|it| builder.number(word, it));
                builder.body.blocks[block].insts[first].operands[0] = total;
                builder.location = inst.location;
                let address = builder.binary(Binary::Add, object, offset);
                // The code generator must not reach it from its neighbour, which would not keep it
                // alive.
                builder.push(Inst {
                    op: Op::Opaque,
                    operands: [address].into_iter().collect(),
                    ..inst
                });
                run = Some((first, object, taken + bytes));
                continue;
            }
            (Some(bytes), _) => {
                run = Some((builder.body.blocks[block].insts.len(), inst.results[0], bytes))
            }
            // Nothing may collect or signal while an object has no header.
            (None, _) if matches!(inst.op, Op::Allocate(_) | Op::Call(_)) => run = None,
            (None, _) => {}
        }
        builder.push(inst);
    }
    builder.location = location;
    builder.end(terminator);
}
