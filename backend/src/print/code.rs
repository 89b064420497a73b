//! The reachable blocks of a body, each after those that dominate it.

use super::Printer;
use crate::{
    ConstId, FuncId, Place, Type,
    ir::{
        Block, Body, Cfg, Edge, Hints, Immediate, Inst, Local, Op, Operand, Shape, Terminator,
        TerminatorKind,
    },
    print::spelling::{Global, LocalName, PrimitiveName, commas},
};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt::{self, Display, Formatter, from_fn};

/// Prints the parts of one body.
pub(crate) struct Code<'a> {
    printer: &'a Printer<'a>,
    function: FuncId,
    body: &'a Body,
    cfg: Cfg,
    /// Empty for a value that no reachable block defines.
    names: SecondaryMap<Local, String>,
}

impl Printer<'_> {
    pub fn code<'a>(&'a self, function: FuncId, body: &'a Body) -> Code<'a> {
        let cfg = Cfg::new(body);
        let mut names = SecondaryMap::<Local, String>::new();
        let mut taken = FxHashSet::default();
        let mut counts = FxHashMap::<&str, usize>::default();
        for block in cfg.order.iter().map(|&block| &body.blocks[block]) {
            let results = block.insts.iter().flat_map(|inst| &inst.results);
            for local in block.parameters.iter().chain(results) {
                let is_number = |name: &&str| name.bytes().all(|byte| byte.is_ascii_digit());
                let stem = body.names.get(local).map(|name| &**name).filter(|n| !is_number(n));
                let count = counts.entry(stem.unwrap_or_default()).or_default();
                while names[*local].is_empty() || !taken.insert(names[*local].clone()) {
                    names[*local] = match (stem, *count) {
                        (None, count) => count.to_string(),
                        (Some(stem), 0) => stem.into(),
                        (Some(stem), count) => format!("{stem}.{count}"),
                    };
                    *count += 1;
                }
            }
        }
        Code { printer: self, function, body, cfg, names }
    }
}

impl Display for Code<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for &id in &self.cfg.order {
            let block = &self.body.blocks[id];
            write!(f, "{}", self.label(id))?;
            if id != Block::ENTRY && !block.parameters.is_empty() {
                let parameters = block.parameters.iter().map(|&id| self.binding(id, Type::Object));
                write!(f, "({})", commas(parameters))?;
            }
            writeln!(f, ":")?;
            for inst in block.insts.iter().filter(|inst| !matches!(inst.op, Op::Bind(_))) {
                writeln!(f, "  {}{}", self.inst(inst), self.notes(inst.place, inst.hints))?;
            }
            let end = &block.terminator;
            writeln!(f, "  {}{}", self.terminator(end), self.notes(end.place, end.hints))?;
        }
        Ok(())
    }
}

impl Code<'_> {
    pub fn name(&self, local: Local) -> &str {
        if self.names[local].is_empty() { "?" } else { &self.names[local] }
    }

    fn label(&self, block: Block) -> impl Display {
        from_fn(move |f| match block {
            Block::ENTRY => f.write_str("entry"),
            _ if self.cfg.is_reachable(block) => write!(f, "b{}", self.cfg.position(block)),
            _ => f.write_str("unreached"),
        })
    }

    fn binding(&self, local: Local, usual: Type) -> impl Display {
        from_fn(move |f| match (LocalName(self.name(local)), self.body.locals[local]) {
            (name, ty) if ty == usual => name.fmt(f),
            (name, ty) => write!(f, "{name}: {ty}"),
        })
    }

    pub fn operand(&self, operand: Operand, wanted: Option<Type>) -> String {
        match operand {
            Operand::Local(local) => LocalName(self.name(local)).to_string(),
            Operand::Const(constant) => self.printer.constant(constant, wanted).to_string(),
        }
    }

    fn operands(&self, operands: &[Operand], shape: &Shape) -> Vec<String> {
        let operands = operands.iter().enumerate();
        operands.map(|(index, &operand)| self.operand(operand, shape.operand(index))).collect()
    }

    pub fn inst(&self, inst: &Inst) -> String {
        let operation = self.operation(inst.op, &inst.operands);
        if inst.results.is_empty() {
            return operation;
        }
        let yields = self.printer.module.yields(inst.op);
        let results = inst.results.iter().enumerate();
        let results = results.map(|(index, &local)| self.binding(local, yields.usual(index)));
        format!("{} = {operation}", commas(results))
    }

    fn operation(&self, op: Op, operands: &[Operand]) -> String {
        let module = self.printer.module;
        let mut parts = self.operands(operands, &self.printer.hierarchy.shape(module, op));
        let word = op.row().word;
        let with = |index: usize, name: &dyn Display, mut parts: Vec<String>| {
            parts.insert(index.min(parts.len()), name.to_string());
            plain(word, &parts)
        };
        let applied = |name: &dyn Display, arguments: &[String]| {
            format!("{word} {name}({})", arguments.join(", "))
        };
        match op.immediate() {
            Immediate::Primitive(id) => plain(PrimitiveName(&module.primitives[id].name), &parts),
            Immediate::Function(id) => {
                let trust = if let Op::Call { trusted: true, .. } = op { "trusted " } else { "" };
                applied(&format!("{trust}{}", Global(&module.functions[id].name)), &parts)
            }
            Immediate::None if matches!(op, Op::Invoke | Op::Apply) => {
                if let (Op::Apply, Some(vector)) = (op, parts.last_mut()) {
                    vector.insert_str(0, "...");
                }
                match &parts[..] {
                    // Parentheses keep a callee's own apart from those of the arguments.
                    [callee, arguments @ ..] if callee.contains(['(', '[']) => {
                        applied(&format!("({callee})"), arguments)
                    }
                    [callee, arguments @ ..] => applied(callee, arguments),
                    [] => word.into(),
                }
            }
            Immediate::Class(id) => applied(&self.printer.class_name(id), &parts),
            Immediate::Slot(id) => with(1, &Global(&module.slots[id].name), parts),
            Immediate::Variable(id) => with(0, &Global(&module.variables[id].name), parts),
            Immediate::Cause(cause) => with(0, &cause.name(), parts),
            Immediate::Index(index) => with(1, &index, parts),
            Immediate::None | Immediate::Binding(_) => plain(word, &parts),
        }
    }

    pub fn terminator(&self, end: &Terminator) -> String {
        let Printer { module, hierarchy, .. } = self.printer;
        let shape = hierarchy.terminator_shape(module, self.function, &end.kind);
        let mut parts = self.operands(&end.operands, &shape);
        let (word, cases, ty): (_, &[ConstId], _) = match &end.kind {
            &TerminatorKind::TailCall(op) => {
                return format!("tail {}", self.operation(op, &end.operands));
            }
            TerminatorKind::Missing => return "; this block has no end".into(),
            TerminatorKind::Jump => ("jump", &[], None),
            TerminatorKind::If => ("if", &[], None),
            TerminatorKind::Switch(cases) => ("switch", cases, Some(Type::Word)),
            TerminatorKind::Match(cases) => ("match", cases, Some(Type::Object)),
            TerminatorKind::Return => ("return", &[], None),
            TerminatorKind::Unreachable => ("unreachable", &[], None),
            TerminatorKind::Try(_) => (".try", &[], None),
            TerminatorKind::Abandon => (".abandon", &[], None),
            TerminatorKind::Signal(cause) => {
                parts.insert(0, cause.name().into());
                ("signal", &[], None)
            }
        };
        parts.extend(end.edges.iter().enumerate().map(|(index, edge)| match cases.get(index) {
            Some(&case) => format!("{}: {}", self.printer.constant(case, ty), self.edge(edge)),
            None if ty.is_some() => format!("else: {}", self.edge(edge)),
            None => self.edge(edge),
        }));
        plain(word, &parts)
    }

    fn edge(&self, Edge { target, arguments }: &Edge) -> String {
        match &self.operands(arguments, &Shape::of_block(self.body, *target))[..] {
            [] => self.label(*target).to_string(),
            arguments => format!("{}({})", self.label(*target), arguments.join(", ")),
        }
    }

    /// The host's place, and as a comment what the optimiser has noted.
    fn notes(&self, place: Place, hints: Hints) -> String {
        let module = self.printer.module;
        let verb = if hints.packings.only_packed { "packed" } else { "perhaps packed" };
        let packings = hints.packings.iter().map(|it| format!("{verb} as {it:?}").to_lowercase());
        let flags = [
            (hints.no_barrier, "no barrier"),
            (hints.likely, "likely"),
            (hints.unlikely, "unlikely"),
            (hints.refuses_boxes, "refuses boxes"),
        ];
        let flags = flags.iter().filter(|it| it.0).map(|it| it.1.to_owned()).chain(packings);
        let subject = hints.subject.map(|ty| self.printer.constant(ty, None).to_string());
        let origin = module.place_data(place).filter(|data| data.caller != Place::UNKNOWN);
        let origin = origin.and_then(|data| data.function);
        let origin = origin.map(|id| format!("from {}", Global(&module.functions[id].name)));
        let notes: Vec<_> = flags.chain(subject).chain(origin).collect();
        let separator = if notes.is_empty() { "" } else { "  ; " };
        format!("{}{separator}{}", self.printer.place(place), notes.join(", "))
    }
}

fn plain(word: impl Display, parts: &[String]) -> String {
    if parts.is_empty() { word.to_string() } else { format!("{word} {}", parts.join(", ")) }
}
