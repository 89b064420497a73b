//! The body of one function, from the low IR to Cranelift's.
//!
//! Cranelift's optimiser does not run, so each value is computed where it is put here, unless an
//! instruction that uses it can absorb it. Constants and addresses are made again for each use.

mod arithmetic;
mod calls;
mod control;
mod division;
mod memory;
mod tags;
mod unused;

use super::{
    Name,
    abi::{Layout, ir_type},
};
use crate::{
    cfg::Cfg,
    codegen::Job,
    low::{Block, Body, Constant, Function, Inst, Op, SignatureId, Symbol, Val, debug},
};
use cranelift_codegen::{
    cursor::{Cursor, FuncCursor},
    ir::{
        self, InstBuilder, Value,
        immediates::{Ieee32, Ieee64},
        types::{F32, F64, I64, I128},
    },
};
use cranelift_entity::{SecondaryMap, packed_option::PackedOption};
use indexmap::IndexSet;
use memory::Address;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use std::rc::Rc;
use unused::{is_needed, used_values};

type Values = SmallVec<[Value; 8]>;

/// What a source location of Cranelift's stands for.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Origin {
    pub site: Option<u32>,
    pub location: PackedOption<debug::Location>,
}

/// What has become of a value of the low IR.
#[derive(Clone, Copy)]
enum Form {
    /// It is a constant, which is made where it is used.
    Absent,
    Value(Value),
    /// It is computed where it is used, so that an access can absorb the arithmetic.
    Address(Address),
    /// It is in the pinned register.
    Pinned,
}

/// What the functions of a unit have needed so far.
#[derive(Default)]
pub(super) struct Shared {
    /// Cranelift knows a name by its position here.
    pub names: IndexSet<Name, FxBuildHasher>,
    layouts: FxHashMap<SignatureId, Rc<Layout>>,
}

/// Where floats are between the instructions that work on them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Floats {
    Anywhere,
    InIntegerRegisters,
}

struct Translation<'a> {
    job: &'a Job<'a>,
    body: &'a Body,
    floats: Floats,
    shared: &'a mut Shared,
    cursor: FuncCursor<'a>,
    forms: Vec<Form>,
    /// The instruction behind each value so far.
    definitions: Vec<Option<&'a Inst>>,
    blocks: SecondaryMap<Block, PackedOption<ir::Block>>,
    origins: Vec<Origin>,
    /// A copy of the pinned register that this block has made since its last call.
    pinned: Option<Value>,
    signatures: FxHashMap<SignatureId, ir::SigRef>,
    callees: FxHashMap<(Name, ir::SigRef), ir::FuncRef>,
    symbols: FxHashMap<Name, ir::GlobalValue>,
    slots: FxHashMap<u32, ir::StackSlot>,
    /// The last that this block has computed.
    quotient: Option<division::Quotient>,
    /// Where values are stored to keep them alive.
    keeper: Option<ir::StackSlot>,
}

/// Fills `target`, which is empty, and returns the meaning of each of its source locations.
pub(super) fn translate(
    job: &Job,
    function: &Function,
    floats: Floats,
    shared: &mut Shared,
    target: &mut ir::Function,
) -> Vec<Origin> {
    let body = function.body.as_deref().expect("a unit has only what is defined");
    let mut this = Translation {
        job,
        body,
        floats,
        shared,
        cursor: FuncCursor::new(target),
        forms: vec![Form::Absent; body.values.len()],
        definitions: vec![None; body.values.len()],
        blocks: SecondaryMap::new(),
        origins: Vec::new(),
        pinned: None,
        signatures: Default::default(),
        callees: Default::default(),
        symbols: Default::default(),
        slots: Default::default(),
        quotient: None,
        keeper: None,
    };
    let cfg = Cfg::new(body);
    let used = used_values(body, &cfg);
    this.add_blocks(&cfg);
    for &block in &cfg.order {
        let data = &body.blocks[block];
        this.cursor.goto_bottom(this.block(block));
        (this.pinned, this.quotient) = (None, None);
        if block == Block::ENTRY {
            this.move_to(Origin::default());
            this.receive(function.signature);
        }
        data.insts.iter().filter(|inst| is_needed(inst, &used)).for_each(|inst| this.inst(inst));
        this.move_to(Origin { site: None, location: data.location });
        this.terminator(&data.terminator, function.signature);
    }
    this.origins
}

impl<'a> Translation<'a> {
    fn move_to(&mut self, origin: Origin) {
        if self.origins.last() != Some(&origin) {
            self.cursor.set_srcloc(ir::SourceLoc::new(self.origins.len() as u32));
            self.origins.push(origin);
        }
    }

    fn type_of(&self, value: Value) -> ir::Type {
        self.cursor.func.dfg.value_type(value)
    }

    /// The type that `value` has while it waits to be used.
    fn resting_type(&self, value: Val) -> ir::Type {
        let ty = ir_type(self.body[value].ty);
        if self.floats == Floats::Anywhere { ty } else { ty.as_int() }
    }

    fn define(&mut self, value: Val, made: Value) {
        let made = self.reinterpret(made, self.resting_type(value));
        self.forms[value.0 as usize] = Form::Value(made);
    }

    fn value(&mut self, value: Val) -> Value {
        match self.forms[value.0 as usize] {
            Form::Value(made) => self.reinterpret(made, ir_type(self.body[value].ty)),
            Form::Address(address) => self.compute(address),
            Form::Pinned => {
                *self.pinned.get_or_insert_with(|| self.cursor.ins().get_pinned_reg(I64))
            }
            Form::Absent => self.constant(value),
        }
    }

    /// Its bits as a type of the same size, by the shortest way.
    fn value_as(&mut self, value: Val, ty: ir::Type) -> Value {
        let made = match (self.forms[value.0 as usize], self.body.bits(value)) {
            (Form::Value(made), _) => made,
            (_, Some(bits)) => self.number(ty, bits),
            _ => self.value(value),
        };
        self.reinterpret(made, ty)
    }

    fn values(&mut self, values: &[Val]) -> Values {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn constant(&mut self, value: Val) -> Value {
        let data = self.body[value];
        match data.constant.expect("a definition precedes its uses") {
            Constant::Symbol(symbol) => self.address_of(symbol),
            Constant::StackSlot { element, count } => {
                let bytes = element.bits() / 8;
                let slot = self.slots.get(&value.0).copied();
                let slot = slot.unwrap_or_else(|| self.add_slot(bytes * count, bytes));
                self.slots.insert(value.0, slot);
                self.cursor.ins().stack_addr(I64, slot, 0)
            }
            Constant::Bits(_) | Constant::Undefined => {
                self.number(ir_type(data.ty), self.body.bits(value).unwrap_or(0))
            }
        }
    }

    /// The low bits of `bits`.
    fn number(&mut self, ty: ir::Type, bits: u128) -> Value {
        match ty {
            F32 => self.cursor.ins().f32const(Ieee32::with_bits(bits as u32)),
            F64 => self.cursor.ins().f64const(Ieee64::with_bits(bits as u64)),
            I128 => {
                let [low, high] = [bits, bits >> 64].map(|half| self.number(I64, half));
                self.cursor.ins().iconcat(low, high)
            }
            _ => self.cursor.ins().iconst(ty, (bits as u64 & u64::MAX >> (64 - ty.bits())) as i64),
        }
    }

    fn external_name(&mut self, name: Name) -> ir::ExternalName {
        let name = ir::UserExternalName::new(0, self.shared.names.insert_full(name).0 as u32);
        ir::ExternalName::user(self.cursor.func.declare_imported_user_function(name))
    }

    fn address_of(&mut self, symbol: Symbol) -> Value {
        let name = Name::for_address(self.job.module, symbol);
        let global = self.symbols.get(&name).copied().unwrap_or_else(|| {
            let (name, offset) = (self.external_name(name), 0.into());
            let data = ir::GlobalValueData::Symbol { name, offset, colocated: true, tls: false };
            self.cursor.func.create_global_value(data)
        });
        self.symbols.insert(name, global);
        let address = self.cursor.ins().symbol_value(I64, global);
        let Name::Cell(_) = name else { return address };
        self.cursor.ins().load(I64, ir::MemFlagsData::trusted(), address, 0)
    }

    fn inst(&mut self, inst: &'a Inst) {
        let site = if let Op::Call(call) = inst.op { self.body.calls[call].site } else { None };
        self.move_to(Origin { site, location: inst.location });
        let (operands, results) = (&inst.operands[..], &inst.results[..]);
        results.iter().for_each(|result| self.definitions[result.0 as usize] = Some(inst));
        let made = match inst.op {
            Op::Unary(op) => self.unary(op, operands[0]),
            Op::Binary(op) => {
                let (x, y) = (operands[0], operands[1]);
                let better = self.shortcut(inst).or_else(|| self.divide(op, x, y));
                better.unwrap_or_else(|| self.binary(op, x, y))
            }
            Op::Exact(op) => self.binary(arithmetic::wrapping(op), operands[0], operands[1]),
            Op::Overflowing(op) => {
                let (result, overflows) = self.overflowing(op, operands[0], operands[1]);
                self.define(results[1], overflows);
                result
            }
            Op::Compare(op) => self.compare(op, operands[0], operands[1]),
            Op::Convert(op) => self.convert(op, operands[0], results[0]),
            Op::Select => {
                let given = self.values(operands);
                self.cursor.ins().select(given[0], given[1], given[2])
            }
            Op::Integer | Op::AddressToWord => self.value(operands[0]),
            Op::Opaque => {
                let word = self.value(operands[0]);
                self.opaque(word)
            }
            Op::WordToAddress => return self.define_address(results[0], operands[0], None),
            Op::Element(ty) => {
                let step = (operands[1], ty.bits().div_ceil(8));
                return self.define_address(results[0], operands[0], Some(step));
            }
            Op::Offset => {
                return self.define_address(results[0], operands[0], Some((operands[1], 1)));
            }
            Op::Load { .. } => self.load(operands[0], results[0]),
            Op::Store(access) => return self.store(operands[0], operands[1], access.race),
            Op::CompareAndSwap => self.compare_and_swap(operands),
            Op::Fence(kind) => return self.fence(kind),
            Op::Copy => return self.call_library("memmove", operands),
            Op::Fill => return self.call_library("memset", operands),
            Op::Call(call) => return self.call(call, operands, results),
            Op::KeepAlive => return self.keep_alive(operands[0]),
            Op::StackPointer => self.cursor.ins().get_stack_pointer(I64),
            Op::ReturnAddress => self.cursor.ins().get_return_address(I64),
            Op::CycleCounter => self.call_helper(Name::CycleCounter, &[], &[I64])[0],
            Op::Breakpoint => {
                self.cursor.ins().debugtrap();
                return;
            }
            Op::DebugValue(_) | Op::DebugHome(_) => return,
            Op::Allocate(_) => unreachable!("the verifier admits none"),
        };
        let made = if self.may_compute_reference(inst) { self.opaque(made) } else { made };
        self.define(results[0], made);
    }
}
