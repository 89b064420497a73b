//! The types that each operation takes and gives. The verifier checks code against them, and
//! the text form types its literals by them.

use super::{
    Block, Body, ClassId, Exit, FuncId, Hierarchy, Linkage, Module, Op, Results, SlotId,
    Type::{self, Object, Values, Word},
};
use milkwood_primitives::Kind;
use smallvec::SmallVec;

type Types = SmallVec<[Type; 8]>;

/// The operands that something takes.
pub(crate) struct Shape {
    pub fixed: Types,
    pub further: Further,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Further {
    None,
    Of(Type),
    /// The `...` of a C function.
    Variadic,
}

/// The results that an operation gives.
#[derive(PartialEq)]
pub(crate) enum Yields {
    /// These, of which an instruction may name the first few.
    Fixed(Types),
    /// Any number of objects, or one `Values`.
    Objects,
}

impl Shape {
    fn exactly(fixed: impl IntoIterator<Item = Type>) -> Self {
        Self { fixed: fixed.into_iter().collect(), further: Further::None }
    }

    fn objects_after(count: usize) -> Self {
        Self { fixed: SmallVec::from_elem(Object, count), further: Further::Of(Object) }
    }

    pub fn of_block(body: &Body, block: Block) -> Self {
        Self::exactly(body.blocks[block].parameters.iter().map(|&local| body.locals[local]))
    }

    /// The type that is wanted at `index`, if any is.
    pub fn operand(&self, index: usize) -> Option<Type> {
        match self.further {
            _ if index < self.fixed.len() => Some(self.fixed[index]),
            Further::Of(ty) => Some(ty),
            Further::None | Further::Variadic => None,
        }
    }
}

impl Yields {
    pub fn of(results: &Results) -> Self {
        match results {
            Results::Fixed(fixed) if !results.are_objects() => {
                Self::Fixed(fixed.iter().map(|result| result.ty).collect())
            }
            _ => Self::Objects,
        }
    }

    /// The type of a result that the text gives none.
    pub fn usual(&self, index: usize) -> Type {
        match self {
            Self::Fixed(types) => types.get(index).copied().unwrap_or(Object),
            Self::Objects => Object,
        }
    }
}

impl Hierarchy {
    pub(crate) fn shape(&self, module: &Module, op: Op) -> Shape {
        match op {
            Op::Primitive(primitive) => {
                let kinds = module.primitives[primitive].parameters.iter().map(|&(_, kind)| kind);
                let rest = kinds.clone().any(|kind| kind == Kind::Rest);
                let fixed = kinds.filter(|&kind| kind != Kind::Rest).map(Type::from).collect();
                Shape { fixed, further: if rest { Further::Of(Object) } else { Further::None } }
            }
            Op::Call { callee, .. } => {
                let callee = &module.functions[callee];
                let variadic = callee.linkage == Linkage::Extern && callee.signature.rest;
                let further = if variadic { Further::Variadic } else { Further::None };
                Shape { fixed: callee.parameter_types().collect(), further }
            }
            Op::Pack => Shape::objects_after(0),
            Op::Invoke => Shape::objects_after(1),
            Op::Apply => Shape::objects_after(2),
            Op::New(class) => self.instance_shape(module, class),
            Op::NewFilled(class) => {
                let shape = self.instance_shape(module, class);
                let fill = shape.operand(shape.fixed.len()).unwrap_or(Object);
                Shape::exactly(shape.fixed.into_iter().chain([Word, fill]))
            }
            Op::Bind(_) => Shape { fixed: Types::new(), further: Further::Variadic },
            Op::Unwind | Op::Read(_) => Shape::exactly([]),
            Op::Catch | Op::Wind | Op::Load(_) | Op::Length(_) | Op::Spread => {
                Shape::exactly([Object])
            }
            Op::Store(slot) => Shape::exactly([Object, module.slot_type(slot)]),
            Op::LoadElement(_) => Shape::exactly([Object, Word]),
            Op::StoreElement(slot) => Shape::exactly([Object, Word, module.slot_type(slot)]),
            Op::Write(variable) => Shape::exactly([module.variables[variable].ty]),
            Op::Is | Op::Check | Op::Assume => Shape::exactly([Object; 2]),
            Op::CheckBound(_) => Shape::exactly([Object; 3]),
            Op::Nth(_) | Op::Rest(_) => Shape::exactly([Values]),
        }
    }

    /// The fixed slots of an instance, then its elements.
    pub(crate) fn instance_shape(&self, module: &Module, class: ClassId) -> Shape {
        let element = self.repeated(class).map(|slot| module.slot_type(slot));
        Shape {
            fixed: self.slots(module, class).map(|slot| module.slot_type(slot)).collect(),
            further: element.map_or(Further::None, Further::Of),
        }
    }

    /// A `Return` of objects may take one `Values` instead.
    pub(crate) fn exit_shape(&self, module: &Module, function: FuncId, exit: &Exit) -> Shape {
        match exit {
            Exit::Jump | Exit::Unreachable | Exit::Missing => Shape::exactly([]),
            Exit::If | Exit::Match(_) => Shape::exactly([Object]),
            Exit::Switch(_) => Shape::exactly([Word]),
            Exit::Signal(_) => Shape::exactly([Object; 2]),
            &Exit::TailCall(op) => self.shape(module, op),
            Exit::Return => match &module.functions[function].signature.results {
                Results::Fixed(results) => Shape::exactly(results.iter().map(|result| result.ty)),
                Results::Any => Shape::objects_after(0),
            },
        }
    }
}

impl Module {
    pub(crate) fn yields(&self, op: Op) -> Yields {
        let one = |ty| Yields::Fixed([ty].into_iter().collect());
        match op {
            Op::Primitive(primitive) => match &self.primitives[primitive].results[..] {
                [Kind::Rest] => one(Values),
                kinds => Yields::Fixed(kinds.iter().map(|&kind| kind.into()).collect()),
            },
            Op::Call { callee, .. } => Yields::of(&self.functions[callee].signature.results),
            Op::Invoke | Op::Apply | Op::Catch => Yields::Objects,
            Op::New(_) | Op::NewFilled(_) | Op::Is | Op::Nth(_) | Op::Rest(_) => one(Object),
            Op::Load(slot) | Op::LoadElement(slot) => one(self.slot_type(slot)),
            Op::Length(_) => one(Word),
            Op::Read(variable) => one(self.variables[variable].ty),
            Op::Pack | Op::Spread => one(Values),
            Op::Wind
            | Op::Unwind
            | Op::Bind(_)
            | Op::Store(_)
            | Op::StoreElement(_)
            | Op::Write(_)
            | Op::Check
            | Op::Assume
            | Op::CheckBound(_) => Yields::Fixed(Types::new()),
        }
    }

    fn slot_type(&self, slot: SlotId) -> Type {
        self.slots[slot].representation.into()
    }
}
