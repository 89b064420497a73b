//! The low IR as text, for people and for tests. Nothing reads it back.

use super::{
    Access, Block, Body, CallId, Callee, Constant, Contents, Convention, Definition, Edge, Effects,
    Function, Inst, Module, Odds, Op, Parameter, Purpose, Scalar, Symbol, Terminator, Type, Val,
};
use crate::cfg::Cfg;
use std::fmt::{self, Debug, Display, Formatter, Write, from_fn};

/// The name of a variant, as the text forms spell names.
fn spelt(variant: impl Debug) -> String {
    let mut name = String::new();
    for letter in format!("{variant:?}").chars() {
        name.extend(
            (letter.is_ascii_uppercase() && name.ends_with(char::is_alphanumeric)).then_some('-'),
        );
        name.push(letter.to_ascii_lowercase());
    }
    name
}

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Scalar(Scalar::Int(bits)) => write!(f, "i{bits}"),
            Self::Scalar(float) => write!(f, "f{}", float.bits()),
            Self::Address => f.write_str("address"),
        }
    }
}

impl Display for Parameter {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.purpose {
            Purpose::Plain => {}
            Purpose::StructCopy { bytes, alignment } => {
                write!(f, "struct-copy({bytes}, {alignment}) ")?
            }
            other => write!(f, "{} ", spelt(other))?,
        }
        match self.count {
            1 => write!(f, "{}", self.ty),
            count => write!(f, "{}[{count}]", self.ty),
        }
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let others = self.symbols.keys().filter(|&symbol| self.body(symbol).is_none());
        for symbol in self.order.iter().copied().chain(others) {
            let data = &self[symbol];
            write!(f, "{} ", spelt(data.linkage))?;
            match &data.definition {
                Definition::Function(function) => self.print_function(f, symbol, function)?,
                Definition::CallSites => writeln!(f, "call-sites {}", self.name(symbol))?,
                Definition::Data(data) => {
                    let kind = if data.is_constant { "constant" } else { "data" };
                    write!(f, "{kind} {}, align {}", self.name(symbol), data.alignment)?;
                    data.contents.iter().try_for_each(|it| self.print_contents(f, it))?;
                    writeln!(f)?;
                }
            }
        }
        Ok(())
    }
}

impl Module {
    /// Only data has names that recur, so an internal datum also shows its number.
    fn name(&self, symbol: Symbol) -> impl Display {
        from_fn(move |f| {
            let data = &self[symbol];
            write!(f, "@{}", data.name.escape_debug())?;
            match data.definition {
                Definition::Data(_) if data.is_internal() => write!(f, "#{}", symbol.as_u32()),
                _ => Ok(()),
            }
        })
    }

    fn print_contents(&self, f: &mut Formatter, contents: &Contents) -> fmt::Result {
        f.write_str(" =")?;
        for (bytes, address) in contents.runs(self.word) {
            if !bytes.is_empty() {
                write!(f, " \"{}\"", bytes.escape_ascii())?;
            }
            address.iter().try_for_each(|&symbol| write!(f, " {}", self.name(symbol)))?;
        }
        if contents.zeros == 0 { Ok(()) } else { write!(f, " zeros({})", contents.zeros) }
    }

    fn print_function(
        &self,
        f: &mut Formatter,
        symbol: Symbol,
        function: &Function,
    ) -> fmt::Result {
        let signature = &self[function.signature];
        let more = signature.is_variadic.then(|| "...".to_string());
        let parameters = signature.parameters.iter().map(Parameter::to_string).chain(more);
        write!(f, "func {}({})", self.name(symbol), list(parameters))?;
        if !signature.results.is_empty() {
            write!(f, " -> {}", list(&signature.results))?;
        }
        let notes = [
            (signature.convention != Convention::C, spelt(signature.convention)),
            (function.is_cold, "cold".into()),
            (function.never_returns, "never-returns".into()),
            (function.is_inlined, "inlined".into()),
            (function.alignment != 0, format!("align({})", function.alignment)),
            (function.readable_bytes != 0, format!("readable({})", function.readable_bytes)),
        ];
        notes.iter().filter(|note| note.0).try_for_each(|note| write!(f, " {}", note.1))?;
        let Some(body) = function.body.as_deref() else { return writeln!(f) };
        writeln!(f, " {{")?;
        let (cfg, printer) = (Cfg::new(body), Printer { module: self, body });
        for &block in body.layout.iter().filter(|&&block| cfg.is_reachable(block)) {
            printer.block(f, block)?;
        }
        writeln!(f, "}}\n")
    }
}

#[derive(Clone, Copy)]
struct Printer<'a> {
    module: &'a Module,
    body: &'a Body,
}

pub(super) struct Instruction<'a> {
    pub module: &'a Module,
    pub body: &'a Body,
    pub inst: &'a Inst,
}

impl Printer<'_> {
    fn value(self, value: Val) -> impl Display {
        from_fn(move |f| match (self.body[value].constant, self.body[value].ty) {
            (None, _) => match self.body.names.get(&value.0) {
                Some(name) => write!(f, "%{}.{}", name.escape_debug(), value.0),
                None => write!(f, "%{}", value.0),
            },
            (Some(Constant::Bits([bits, _])), Type::Scalar(Scalar::F32)) => {
                write!(f, "{:?}", f32::from_bits(bits as u32))
            }
            (Some(Constant::Bits([bits, _])), Type::Scalar(Scalar::F64)) => {
                write!(f, "{:?}", f64::from_bits(bits))
            }
            (Some(Constant::Bits(_)), ty) => {
                let width = if let Type::Scalar(Scalar::Int(bits @ 8..)) = ty { bits } else { 128 };
                let (bits, spare) =
                    (self.body.bits(value).unwrap_or(0), 128_u32.saturating_sub(width));
                write!(f, "{}", (bits << spare) as i128 >> spare)
            }
            (Some(Constant::Symbol(symbol)), _) => self.module.name(symbol).fmt(f),
            (Some(Constant::StackSlot { element, count }), _) => {
                write!(f, "slot{}({}[{count}])", value.0, Type::from(element))
            }
            (Some(Constant::Undefined), _) => f.write_str("undefined"),
        })
    }

    fn values(self, values: &[Val]) -> String {
        list(values.iter().map(|&value| self.value(value)))
    }

    fn definitions(self, values: &[Val]) -> String {
        list(values.iter().map(|&value| format!("{}: {}", self.value(value), self.body[value].ty)))
    }

    fn label(self, block: Block, arguments: String) -> String {
        let name =
            Some(self.body.blocks[block].name).filter(|it| !it.is_empty()).unwrap_or("block");
        let number = block.as_u32();
        if arguments.is_empty() {
            format!("{name}{number}")
        } else {
            format!("{name}{number}({arguments})")
        }
    }

    fn edge(self, edge: &Edge) -> String {
        self.label(edge.target, self.values(&edge.arguments))
    }

    fn block(self, f: &mut Formatter, block: Block) -> fmt::Result {
        let Self { module, body } = self;
        let data = &body.blocks[block];
        writeln!(f, "{}:", self.label(block, self.definitions(&data.parameters)))?;
        for inst in &data.insts {
            writeln!(f, "  {}", Instruction { module, body, inst })?;
        }
        let given = self.values(data.terminator.operands());
        let edges = data.terminator.edges().iter().map(|edge| self.edge(edge));
        let line = match &data.terminator {
            Terminator::Jump(_) => format!("jump {}", list(edges)),
            Terminator::Branch { odds: Odds::Unknown, .. } => {
                format!("if {given}, {}", list(edges))
            }
            Terminator::Branch { odds, .. } => {
                format!("if {} {given}, {}", spelt(odds), list(edges))
            }
            Terminator::Switch { cases, .. } => {
                let cases = cases.iter().map(u64::to_string).chain(["else".into()]);
                let cases = cases.zip(edges).map(|(case, edge)| format!("{case}: {edge}"));
                format!("switch {given}, {}", list(cases))
            }
            Terminator::Return(_) => format!("return {given}"),
            Terminator::TailCall(call, operands) => format!("tail {}", self.call(*call, operands)),
            Terminator::Unreachable => "unreachable".into(),
        };
        writeln!(f, "  {}", line.trim_end())
    }

    fn call(self, call: CallId, operands: &[Val]) -> String {
        let call = &self.body.calls[call];
        let mut text = match (call.callee, operands) {
            (Callee::Indirect, [callee, arguments @ ..]) => {
                format!("call {}({})", self.value(*callee), self.values(arguments))
            }
            (Callee::Direct(callee), _) => {
                format!("call {}({})", self.module.name(callee), self.values(operands))
            }
            (Callee::Indirect, []) => "call".into(),
        };
        match call.effects {
            Effects::Collects => {}
            Effects::Within(region) => _ = write!(text, ", within {}", self.module.regions[region]),
            other => _ = write!(text, ", {}", spelt(other)),
        }
        call.site.inspect(|site| _ = write!(text, ", site {site}"));
        text
    }

    fn access(self, Access { alignment, is_volatile, race, region }: Access) -> String {
        let region = region.map(|it| format!(", in {}", self.module.regions[it].escape_debug()));
        let volatile = if is_volatile { ", volatile" } else { "" };
        let race =
            if race == super::Race::Absent { String::new() } else { format!(", {}", spelt(race)) };
        format!(", align {alignment}{volatile}{race}{}", region.unwrap_or_default())
    }
}

impl Display for Instruction<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Self { module, body, inst } = *self;
        let printer = Printer { module, body };
        if !inst.results.is_empty() {
            write!(f, "{} = ", printer.definitions(&inst.results))?;
        }
        let variable = |it| module.debug.as_ref().map_or("", |debug| &debug.variables[it].name);
        let (name, notes) = match inst.op {
            Op::Call(call) => return f.write_str(&printer.call(call, &inst.operands)),
            Op::Unary(op) => (spelt(op), String::new()),
            Op::Binary(op) => (spelt(op), String::new()),
            Op::Compare(op) => (spelt(op), String::new()),
            Op::Convert(op) => (spelt(op), String::new()),
            Op::Exact(op) => (format!("exact-{}", spelt(op)), String::new()),
            Op::Overflowing(op) => (format!("overflowing-{}", spelt(op)), String::new()),
            Op::Element(ty) => ("element".into(), format!(", of {}", Type::from(ty))),
            Op::Load { access, below: 0 } => ("load".into(), printer.access(access)),
            Op::Load { access, below } => {
                ("load".into(), format!("{}, below {below}", printer.access(access)))
            }
            Op::Store(access) => ("store".into(), printer.access(access)),
            Op::Fence(kind) => (format!("{}-fence", spelt(kind)), String::new()),
            Op::DebugValue(it) => ("debug-value".into(), format!(", {:?}", variable(it))),
            Op::DebugHome(it) => ("debug-home".into(), format!(", {:?}", variable(it))),
            plain => (spelt(plain), String::new()),
        };
        f.write_str(format!("{name} {}{notes}", printer.values(&inst.operands)).trim_end())
    }
}
