//! A program that answers vectors in machine code.
//!
//! It reads records from its input and writes each one back with the outcome. Floats cross only in
//! memory, so that a signalling NaN never passes through the x87 unit.

use crate::vectors::{Outcome, Vector};
use milkwood::{
    Builder, Cause, Compilation, Constant, FuncId, Module, Narrow, Options, Representation,
    Signature, Type, Value, primitives::Kind,
};
use std::{
    collections::HashMap,
    io::{Seek, Write},
};

/// A record is a row of 64-bit cells: which call to make, its arguments, its results, and one more
/// than the code of the cause if it signalled.
const CALL: usize = 0;
const ARGUMENTS: usize = 1;
const RESULTS: usize = 5;
const SIGNALLED: usize = 8;
const CELLS: usize = 9;

/// Which arguments are constants in the code. The others are read from the record.
#[derive(Clone, Copy, Debug)]
pub enum Constants {
    None,
    Last,
    All,
}

pub struct Answerer {
    pub compilation: Compilation,
    records: Vec<[u64; CELLS]>,
    result_counts: Vec<usize>,
}

impl Answerer {
    pub fn compile(vectors: &[&Vector], constants: Constants, options: &Options) -> Self {
        let mut module = Module::new();
        let (mut calls, mut numbers) = (Vec::new(), HashMap::new());
        let records = vectors.iter().map(|vector| {
            let arguments = &vector.arguments[..];
            let fixed = match constants {
                Constants::None => &[],
                Constants::Last => &arguments[arguments.len() - 1..],
                Constants::All => arguments,
            };
            let mut record = [0; CELLS];
            record[ARGUMENTS..][..arguments.len()].copy_from_slice(arguments);
            record[CALL] = *numbers.entry((&vector.primitive.name, fixed)).or_insert_with(|| {
                calls.push(define_call(&mut module, vector, fixed));
                calls.len() as u64 - 1
            });
            record
        });
        let records = records.collect();
        define_main(&mut module, &calls);
        Self {
            compilation: module.compile(options).unwrap_or_else(|error| panic!("{error}")),
            records,
            result_counts: vectors.iter().map(|vector| vector.primitive.results.len()).collect(),
        }
    }

    pub fn run(&self) -> Vec<Outcome> {
        let mut input = tempfile::tempfile().unwrap();
        let cells = self.records.iter().flatten();
        input.write_all(&cells.flat_map(|cell| cell.to_le_bytes()).collect::<Vec<_>>()).unwrap();
        input.rewind().unwrap();
        let program = self.compilation.program().unwrap_or_else(|error| panic!("{error}"));
        let output = program.command().unwrap().stdin(input).output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{}: {complaint}", output.status);

        let cells = output.stdout.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
        let cells: Vec<_> = cells.collect();
        let outcome = |(record, &count): (&[u64], &usize)| match record[SIGNALLED] {
            0 => Ok(record[RESULTS..][..count].to_vec()),
            code => Err(Cause::ALL[code as usize - 1]),
        };
        cells.chunks(CELLS).zip(&self.result_counts).map(outcome).collect()
    }
}

fn accessor(kind: Kind) -> &'static str {
    match kind {
        Kind::F32 => "c-float-at",
        Kind::F64 => "c-double-at",
        _ => "c-size-t-at",
    }
}

fn load(b: &mut Builder, kind: Kind, record: Value, cell: usize) -> Value {
    b.op(accessor(kind), &[record, Value::word(0), Value::word(8 * cell as i64)])
}

fn store(b: &mut Builder, kind: Kind, record: Value, cell: usize, value: Value) {
    let value = if kind == Kind::Boolean { b.op("boolean-as-raw", &[value]) } else { value };
    let place = [value, record, Value::word(0), Value::word(8 * cell as i64)];
    b.op(&format!("{}-setter", accessor(kind)), &place);
}

/// A function from a record that calls the vector's primitive, with `fixed` as its last arguments.
fn define_call(module: &mut Module, vector: &Vector, fixed: &[u64]) -> FuncId {
    let primitive = vector.primitive;
    let name = module.fresh_name("answer");
    let function = module.function(&name, Signature::taking([Type::Pointer]).returning_nothing());
    module.define(function, |b, parameters| {
        let (record, variable) = (parameters[0], primitive.parameters.len() - fixed.len());
        let argument = |(index, &(_, kind)): (usize, &(_, Kind))| {
            let Some(bits) = index.checked_sub(variable).map(|index| fixed[index]) else {
                return load(b, kind, record, ARGUMENTS + index);
            };
            Value::from(b.constant(match kind {
                Kind::F32 => Constant::F32(bits as u32),
                Kind::F64 => Constant::F64(bits),
                _ => Constant::Word(bits.into()),
            }))
        };
        let arguments: Vec<_> = primitive.parameters.iter().enumerate().map(argument).collect();
        let results = b.op_results(&primitive.name, &arguments);
        for (index, (&kind, result)) in primitive.results.iter().zip(results).enumerate() {
            store(b, kind, record, RESULTS + index, result);
        }
    });
    function
}

fn define_main(module: &mut Module, calls: &[FuncId]) {
    let array = module.array("record", Representation::U8, 8 * CELLS as u64);
    let record = Value::from(module.constant(Constant::Address(array)));
    let size = Value::word(8 * CELLS as i64);
    let nothing = module.constant(Constant::Boolean(false));
    let escape = module.variable("escape", nothing);

    let on_error = module.function("on-error", Signature::objects(3));
    module.set_error_function(on_error);
    module.define(on_error, |b, parameters| {
        for (code, cause) in (1..).zip(Cause::ALL) {
            let name = b.symbol(cause.name()).into();
            let is_it = b.op("id?", &[parameters[0], name]);
            b.when(is_it, |b| store(b, Kind::Word, record, SIGNALLED, Value::word(code)));
        }
        let escape = b.read(escape);
        b.call(escape, &[])
    });

    let answer = module.function("answer-any", Signature::objects(0).returning_nothing());
    module.define(answer, |b, _| {
        let cases: Vec<_> = (0..calls.len() as i64).map(|number| (number, b.label())).collect();
        let (number, otherwise) = (load(b, Kind::Word, record, CALL), b.label());
        b.switch(number, &cases, otherwise);
        for (&(_, label), &call) in cases.iter().zip(calls) {
            b.enter::<()>(label);
            b.call_results(call, &[record], 0);
            b.ret(&[]);
        }
        b.enter::<()>(otherwise);
    });

    let parameters = [Narrow::I32.into(), Type::Pointer.into(), Type::Word.into()];
    let parameters: [milkwood::Parameter; 3] = parameters;
    let read = module.c_function("read", Signature::new(parameters, [Type::Word]));
    let main = module.export("main", Signature::objects(0).returning([Narrow::I32]));
    module.define(main, |b, _| {
        let another = |b: &mut Builder, ()| {
            let count = b.call(read, &[Value::word(0), record, size]);
            b.op("machine-word-equal?", &[count, size])
        };
        b.while_loop((), another, |b, ()| {
            b.block(|b, exit| {
                b.write(escape, exit);
                b.call_results(answer, &[], 0);
            });
            b.op("write-bytes", &[Value::word(1), record, size]);
        });
        Value::word(0)
    });
}
