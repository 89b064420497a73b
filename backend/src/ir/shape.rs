//! The types that an operation takes and gives in a module, from its row. The verifier checks code
//! against them, and the text form types its literals by them.

use super::{
    Block, Body, ClassId, FuncId, Hierarchy, Immediate, Linkage, Module, Op, Results, SlotId,
    TerminatorKind,
    Type::{self, Object, Values, Word},
    Typed,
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
        let mut shape = Shape::exactly([]);
        for &typed in op.row().operands {
            match (typed, op.immediate()) {
                (Typed::Objects, _) => shape.further = Further::Of(Object),
                (Typed::Untyped, _) => shape.further = Further::Variadic,
                (Typed::Slots, Immediate::Class(class)) => {
                    shape.fixed.extend(self.instance_shape(module, class).fixed);
                }
                (Typed::Element, Immediate::Class(class)) => {
                    shape.fixed.push(self.element_type(module, class).unwrap_or(Object));
                }
                (Typed::Elements, Immediate::Class(class)) => {
                    shape.further =
                        self.element_type(module, class).map_or(Further::None, Further::Of);
                }
                (Typed::Declared, Immediate::Primitive(primitive)) => {
                    for &(_, kind) in &module.primitives[primitive].parameters {
                        match kind {
                            Kind::Rest => shape.further = Further::Of(Object),
                            _ => shape.fixed.push(kind.into()),
                        }
                    }
                }
                (Typed::Declared, Immediate::Function(callee)) => {
                    let callee = &module.functions[callee];
                    shape.fixed.extend(callee.parameter_types());
                    if callee.linkage == Linkage::Extern && callee.signature.rest {
                        shape.further = Further::Variadic;
                    }
                }
                _ => shape.fixed.push(module.single_type(op, typed)),
            }
        }
        shape
    }

    fn element_type(&self, module: &Module, class: ClassId) -> Option<Type> {
        self.repeated(class).map(|slot| module.slot_type(slot))
    }

    /// The fixed slots of an instance, then its elements.
    pub(crate) fn instance_shape(&self, module: &Module, class: ClassId) -> Shape {
        let element = self.element_type(module, class);
        Shape {
            fixed: self.slots(module, class).map(|slot| module.slot_type(slot)).collect(),
            further: element.map_or(Further::None, Further::Of),
        }
    }

    /// A `Return` of objects may take one `Values` instead.
    pub(crate) fn terminator_shape(
        &self,
        module: &Module,
        function: FuncId,
        exit: &TerminatorKind,
    ) -> Shape {
        match exit {
            TerminatorKind::Jump | TerminatorKind::Unreachable | TerminatorKind::Missing => {
                Shape::exactly([])
            }
            TerminatorKind::Try(_) | TerminatorKind::Abandon => Shape::exactly([]),
            TerminatorKind::If | TerminatorKind::Match(_) => Shape::exactly([Object]),
            TerminatorKind::Switch(_) => Shape::exactly([Word]),
            TerminatorKind::Signal(_) => Shape::exactly([Object; 2]),
            &TerminatorKind::TailCall(op) => self.shape(module, op),
            TerminatorKind::Return => match &module.functions[function].signature.results {
                Results::Fixed(results) => Shape::exactly(results.iter().map(|result| result.ty)),
                Results::Any => Shape::objects_after(0),
            },
        }
    }
}

impl Module {
    pub(crate) fn yields(&self, op: Op) -> Yields {
        match (op.row().results, op.immediate()) {
            ([Typed::Objects], _) => Yields::Objects,
            ([Typed::Declared], Immediate::Primitive(primitive)) => {
                Yields::Fixed(match &self.primitives[primitive].results[..] {
                    [Kind::Rest] => Types::from_slice(&[Values]),
                    kinds => kinds.iter().map(|&kind| kind.into()).collect(),
                })
            }
            ([Typed::Declared], Immediate::Function(callee)) => {
                Yields::of(&self.functions[callee].signature.results)
            }
            (all, _) => Yields::Fixed(all.iter().map(|&it| self.single_type(op, it)).collect()),
        }
    }

    fn single_type(&self, op: Op, typed: Typed) -> Type {
        match (typed, op.immediate()) {
            (Typed::Object, _) => Object,
            (Typed::Word, _) => Word,
            (Typed::Values, _) => Values,
            (Typed::Content, Immediate::Slot(slot)) => self.slot_type(slot),
            (Typed::Content, Immediate::Variable(variable)) => self.variables[variable].ty,
            _ => unreachable!("the row of {op:?} cannot have {typed:?} there"),
        }
    }

    fn slot_type(&self, slot: SlotId) -> Type {
        self.slots[slot].representation.into()
    }
}
