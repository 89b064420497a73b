//! Calls, parameters and results.

use super::{Form, Translation, Values};
use crate::{
    Architecture,
    codegen::cranelift::{
        Name,
        abi::{self, Layout, Source, ir_type},
        adapts, has_stub,
    },
    low::{Block, Call, CallId, Callee, Constant, Extension, SignatureId, Val},
};
use cranelift_codegen::{
    ir::{
        self, AbiParam, InstBuilder, MemFlagsData, Value,
        types::{F64, I64},
    },
    isa::CallConv,
};
use milkwood_runtime::abi::quick::LEAVE;
use std::rc::Rc;

/// A call that lacks only its instruction.
struct Prepared {
    target: Target,
    arguments: Values,
    /// What the pinned register must hold, if not what it does.
    pinned: Option<Val>,
}

enum Target {
    Direct(ir::FuncRef),
    Indirect(ir::SigRef, Value),
}

impl Translation<'_> {
    fn layout(&mut self, id: SignatureId) -> Rc<Layout> {
        let (signature, architecture) = (&self.job.module[id], self.job.target.architecture());
        let make = || Rc::new(Layout::new(signature, std::iter::empty(), architecture));
        self.shared.layouts.entry(id).or_insert_with(make).clone()
    }

    /// The bits of `value`, as a type that is at least as wide.
    fn widen(&mut self, value: Value, to: ir::Type, extension: Extension) -> Value {
        if self.type_of(value) == to {
            return value;
        }
        let bits = self.reinterpret(value, self.type_of(value).as_int());
        self.resize(bits, to, extension)
    }

    /// The inverse of [`Self::widen`].
    fn narrow(&mut self, value: Value, to: ir::Type) -> Value {
        if self.type_of(value).bits() == to.bits() {
            return self.reinterpret(value, to);
        }
        let bits = self.resize(value, to.as_int(), Extension::Unsigned);
        self.reinterpret(bits, to)
    }

    /// Gives the function its signature, and defines its parameters.
    pub(super) fn receive(&mut self, signature: SignatureId) {
        let (layout, entry) = (self.layout(signature), self.block(Block::ENTRY));
        let parameters = self.body.parameters();
        self.cursor.func.signature.clone_from(&layout.signature);
        if let Some(position) = layout.pinned {
            self.forms[parameters[position].0 as usize] = Form::Pinned;
        }
        for (parameter, &source) in layout.signature.params.iter().zip(&layout.sources) {
            let value = self.cursor.func.dfg.append_block_param(entry, parameter.value_type);
            match source {
                Source::Whole(at, _) => {
                    let value = self.narrow(value, self.resting_type(parameters[at]));
                    self.define(parameters[at], value);
                }
                Source::Pair(at) => {
                    let halves = [value, self.cursor.ins().ushr_imm_u(value, 32)];
                    for (&parameter, half) in parameters[at..].iter().zip(halves) {
                        let float = self.narrow(half, self.resting_type(parameter));
                        self.define(parameter, float);
                    }
                }
                Source::Word { of, offset, bytes } => {
                    if offset == 0 {
                        let slot = self.add_slot(bytes.next_multiple_of(8), 8);
                        let copy = self.cursor.ins().stack_addr(I64, slot, 0);
                        self.define(parameters[of], copy);
                    }
                    let copy = self.value(parameters[of]);
                    self.cursor.ins().store(MemFlagsData::trusted(), value, copy, offset as i32);
                }
                Source::Padding => {}
            }
        }
    }

    pub(super) fn give_back(&mut self, signature: SignatureId, results: &[Val]) {
        let declared = self.job.module[signature].results.iter();
        let declared = declared.flat_map(|it| std::iter::repeat_n(it, it.count as usize));
        let mut values = self.values(results);
        if self.layout(signature).returns_pinned {
            self.cursor.ins().set_pinned_reg(values[0]);
            self.cursor.ins().return_(&[]);
            return;
        }
        for (index, result) in declared.enumerate() {
            let ty = self.cursor.func.signature.returns[index].value_type;
            values[index] = self.widen(values[index], ty, abi::extension(result));
        }
        self.cursor.ins().return_(&values);
    }

    fn send(&mut self, source: Source, ty: ir::Type, arguments: &[Val]) -> Value {
        let mut widened = |at: usize, extension| {
            let own = ir_type(self.body[arguments[at]].ty);
            let value = self.value_as(arguments[at], if ty.is_int() { own.as_int() } else { own });
            self.widen(value, ty, extension)
        };
        match source {
            Source::Whole(at, extension) => widened(at, extension),
            Source::Pair(at) => {
                let [low, high] = [at, at + 1].map(|at| widened(at, Extension::Unsigned));
                let high = self.cursor.ins().ishl_imm_u(high, 32);
                self.cursor.ins().bor(low, high)
            }
            // The lowering gives a struct room for whole words.
            Source::Word { of, offset, .. } => {
                let start = self.value(arguments[of]);
                self.cursor.ins().load(ty, MemFlagsData::trusted(), start, offset as i32)
            }
            Source::Padding => self.number(ty, 0),
        }
    }

    fn callee(&mut self, name: Name, signature: ir::SigRef) -> ir::FuncRef {
        let callee = self.callees.get(&(name, signature)).copied().unwrap_or_else(|| {
            let name = self.external_name(name);
            let data = ir::ExtFuncData { name, signature, colocated: true, patchable: false };
            self.cursor.func.import_function(data)
        });
        self.callees.insert((name, signature), callee);
        callee
    }

    fn prepare(&mut self, call: CallId, operands: &[Val]) -> Prepared {
        let (job, body) = (self.job, self.body);
        let Call { callee, signature: id, .. } = body.calls[call];
        let (signature, architecture) = (&job.module[id], job.target.architecture());
        let given = &operands[usize::from(callee == Callee::Indirect)..];
        let layout = match signature.is_variadic {
            true => {
                let further = given.iter().skip(signature.parameter_types().count());
                Rc::new(Layout::new(signature, further.map(|&it| body[it].ty), architecture))
            }
            false => self.layout(id),
        };
        let parameters = layout.signature.params.iter().zip(&layout.sources);
        let mut arguments: Values =
            parameters.map(|(it, &source)| self.send(source, it.value_type, given)).collect();
        let pinned = layout.pinned.map(|position| given[position]).filter(|&it| {
            !matches!(self.forms[it.0 as usize], Form::Pinned)
                && body[it].constant != Some(Constant::Undefined)
        });

        let is_own = matches!(callee, Callee::Direct(symbol) if has_stub(job, symbol));
        let target = if adapts(job, signature) && !is_own {
            let address = match callee {
                Callee::Direct(symbol) => self.address_of(symbol),
                Callee::Indirect => self.value(operands[0]),
            };
            arguments.push(self.reinterpret(address, F64));
            let mut extended = layout.signature.clone();
            extended.params.push(AbiParam::new(F64));
            let extended = self.cursor.func.import_signature(extended);
            Target::Direct(self.callee(Name::Library(LEAVE), extended))
        } else {
            let known = self.signatures.get(&id).copied().filter(|_| !signature.is_variadic);
            let imported = known
                .unwrap_or_else(|| self.cursor.func.import_signature(layout.signature.clone()));
            self.signatures.insert(id, imported);
            let counts_floats = signature.is_variadic && architecture == Architecture::X86_64;
            match callee {
                Callee::Direct(symbol) if counts_floats => {
                    Target::Direct(self.callee(Name::Variadic(symbol), imported))
                }
                Callee::Direct(symbol) => Target::Direct(self.callee(Name::Code(symbol), imported)),
                Callee::Indirect => {
                    assert!(!counts_floats, "the lowering calls C functions by name");
                    Target::Indirect(imported, self.value(operands[0]))
                }
            }
        };
        Prepared { target, arguments, pinned }
    }

    pub(super) fn call(&mut self, call: CallId, operands: &[Val], results: &[Val]) {
        let Prepared { target, arguments, pinned } = self.prepare(call, operands);
        let returns_pinned = self.layout(self.body.calls[call].signature).returns_pinned;
        // Cranelift does not save the register for a caller, as C requires.
        let saved =
            (pinned.is_some() || returns_pinned).then(|| self.cursor.ins().get_pinned_reg(I64));
        if let Some(value) = pinned.map(|value| self.value(value)) {
            self.cursor.ins().set_pinned_reg(value);
        }
        let inst = match target {
            Target::Direct(callee) => self.cursor.ins().call(callee, &arguments),
            Target::Indirect(signature, address) => {
                self.cursor.ins().call_indirect(signature, address, &arguments)
            }
        };
        let mut returned = Values::from(self.cursor.func.dfg.inst_results(inst));
        returned.extend(returns_pinned.then(|| self.cursor.ins().get_pinned_reg(I64)));
        if let Some(saved) = saved {
            self.cursor.ins().set_pinned_reg(saved);
        }
        self.pinned = None;
        for (&result, value) in results.iter().zip(returned) {
            let value = self.narrow(value, ir_type(self.body[result].ty));
            self.define(result, value);
        }
    }

    pub(super) fn tail_call(&mut self, call: CallId, operands: &[Val]) {
        let Prepared { target, arguments, pinned } = self.prepare(call, operands);
        assert!(pinned.is_none(), "a tail call hands on its own context");
        match target {
            Target::Direct(callee) => self.cursor.ins().return_call(callee, &arguments),
            Target::Indirect(signature, address) => {
                self.cursor.ins().return_call_indirect(signature, address, &arguments)
            }
        };
    }

    /// Calls a function of the C library with words, for its effect.
    pub(super) fn call_library(&mut self, name: &'static str, operands: &[Val]) {
        let given = self.values(operands).into_iter();
        let words: Values = given.map(|it| self.widen(it, I64, Extension::Unsigned)).collect();
        self.call_helper(Name::Library(name), &words, &[]);
    }

    /// Calls a C function that the low IR does not name.
    pub(super) fn call_helper(
        &mut self,
        name: Name,
        given: &[Value],
        results: &[ir::Type],
    ) -> Values {
        let signature = ir::Signature {
            params: given.iter().map(|&value| AbiParam::new(self.type_of(value))).collect(),
            returns: results.iter().copied().map(AbiParam::new).collect(),
            call_conv: CallConv::SystemV,
        };
        let signature = self.cursor.func.import_signature(signature);
        let callee = self.callee(name, signature);
        let inst = self.cursor.ins().call(callee, given);
        self.pinned = None;
        self.cursor.func.dfg.inst_results(inst).into()
    }
}
