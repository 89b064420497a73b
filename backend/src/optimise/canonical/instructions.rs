//! Replaces the primitives that stand for instructions.

use crate::{
    Builder, Builtin, Callee, FuncId, Signature, SlotId, Type, Value,
    ir::{Inst, Module, Op, Operand, Operands, Substitution},
    optimise::{program::Program, writer::Writer},
};
use milkwood_primitives::{Implementation, Instruction};

pub(in crate::optimise) fn run(program: &mut Program) {
    let mut spreader = None;
    program.edit_bodies(|program, _, writer| {
        let mut substitution = Substitution::default();
        for block in writer.body.blocks.keys() {
            let (insts, terminator) = writer.reopen(block);
            for inst in insts {
                match instruction_of(&program.module, inst.op) {
                    Some(instruction) => {
                        let module = &mut program.module;
                        let same = expand(module, writer, instruction, &inst, &mut spreader);
                        if let (Some(same), Some(&result)) = (same, inst.results.first()) {
                            substitution.replace(result, same);
                        }
                    }
                    None => writer.push(inst),
                }
            }
            writer.end(terminator);
        }
        substitution.apply(&mut writer.body);
    });
}

fn instruction_of(module: &Module, op: Op) -> Option<Instruction> {
    let Op::Primitive(primitive) = op else { return None };
    match module.primitives[primitive].implementation {
        Implementation::Instruction(instruction) => Some(instruction),
        Implementation::Template(_) => None,
    }
}

/// Returns the operand that the primitive hands back, if the instruction has no such result.
fn expand(
    module: &mut Module,
    writer: &mut Writer,
    instruction: Instruction,
    inst: &Inst,
    spreader: &mut Option<FuncId>,
) -> Option<Operand> {
    let (vector, string) = (SlotId::VECTOR_ELEMENT, SlotId::STRING_BYTE);
    let given = &inst.operands;
    let pick = |indices: &[usize]| indices.iter().map(|&i| given[i]).collect::<Operands>();
    let (op, operands, same) = match instruction {
        Instruction::InstanceOf => (Op::Is, given.clone(), None),
        Instruction::IsInteger => {
            let integer = module.class_type(Builtin::Integer).into();
            (Op::Is, [given[0], integer][..].into(), None)
        }
        Instruction::TypeCheck => (Op::Check, given.clone(), Some(Operand::TRUE)),
        Instruction::The => (Op::Assume, pick(&[1, 0]), Some(given[1])),
        Instruction::Apply => {
            let callee = *spreader.get_or_insert_with(|| define_spreader(module));
            (Op::Call { callee, trusted: false }, given.clone(), None)
        }
        Instruction::Values => {
            writer.place = inst.place;
            let values = writer.value(Op::Spread, given, Type::Values);
            let results: Operands = inst.results.iter().map(|&local| local.into()).collect();
            if writer.are_values(&results) {
                return Some(values);
            }
            for (index, &result) in (0..).zip(&inst.results) {
                writer.define(&[result], Op::Nth(index), &[values]);
            }
            return None;
        }
        Instruction::Vector => (Op::New(Builtin::Vector.into()), given[1..].into(), None),
        Instruction::MakeVector => (Op::NewFilled(Builtin::Vector.into()), given.clone(), None),
        Instruction::MakeString => (Op::NewFilled(Builtin::String.into()), given.clone(), None),
        Instruction::VectorSize => (Op::Length(vector), given.clone(), None),
        Instruction::StringSize => (Op::Length(string), given.clone(), None),
        Instruction::VectorElement => (Op::LoadElement(vector), given.clone(), None),
        Instruction::StringByte => (Op::LoadElement(string), given.clone(), None),
        Instruction::SetVectorElement => {
            (Op::StoreElement(vector), pick(&[1, 2, 0]), Some(given[0]))
        }
        Instruction::SetStringByte => (Op::StoreElement(string), pick(&[1, 2, 0]), Some(given[0])),
    };
    let results = if same.is_some() { &[][..] } else { &inst.results };
    writer.push(Inst::new(op, &operands, results, inst.place));
    same
}

/// The `apply` primitive, whose vector ends in another vector of arguments.
fn define_spreader(module: &mut Module) -> FuncId {
    // Short vectors have cases of their own, which inlining can choose between.
    const SHORT: i64 = 4;
    let name = module.fresh_name("apply");
    let vector = module.class_type(Builtin::Vector);
    let spreader = module.add_function(
        &name,
        crate::ir::Linkage::Internal,
        Signature::taking([None, Some(vector)]),
    );
    crate::builder::define(module, spreader, |b, parameters| {
        let [function, given] = [parameters[0], parameters[1]];
        let element = SlotId::VECTOR_ELEMENT;
        let count = b.length(given, element);
        let fixed = b.op("machine-word-subtract", &[count, Value::word(1)]);
        let last = b.load_element(given, element, fixed);
        let more = b.length(last, element);
        for short in 0..SHORT {
            let fits = b.op("machine-word-equal?", &[fixed, Value::word(short)]);
            b.when(fits, |b| {
                let leading = (0..short).map(|i| b.load_element(given, element, Value::word(i)));
                let arguments: Vec<_> = leading.chain([last]).collect();
                b.tail_call(Callee::Apply(function), &arguments)
            });
        }
        let total = b.op("machine-word-add", &[fixed, more]);
        let all = b.make_filled(Builtin::Vector, &[], total, Value::FALSE);
        copy_elements(b, given, fixed, all, Value::word(0));
        copy_elements(b, last, more, all, fixed);
        b.tail_call(Callee::Apply(function), &[all])
    });
    spreader
}

fn copy_elements(b: &mut Builder, from: Value, count: Value, to: Value, start: Value) {
    let more = |b: &mut Builder, i| b.op("machine-word-less-than?", &[i, count]);
    b.while_loop(Value::word(0), more, |b, i| {
        let value = b.load_element(from, SlotId::VECTOR_ELEMENT, i);
        let target = b.op("machine-word-add", &[start, i]);
        b.store_element(to, SlotId::VECTOR_ELEMENT, target, value);
        b.op("machine-word-add", &[i, Value::word(1)])
    });
}
