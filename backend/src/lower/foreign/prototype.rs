//! The low signature of a C function.

use super::{
    classify::{Classifier, Passing},
    layout::Layout,
};
use crate::{
    Architecture, FuncId, Representation,
    ir::{self, CType},
    low::{Extension, Parameter, Purpose, Signature, Type},
    lower::Unit,
};

/// A parameter or the result.
pub(super) struct Crossing {
    pub layout: Layout,
    pub passing: Passing,
}

pub(super) struct Prototype {
    pub parameters: Vec<Crossing>,
    pub result: Option<Crossing>,
    pub signature: Signature,
}

impl Prototype {
    /// The layout of the result, if the first parameter is the address of room for it.
    pub fn result_in_memory(&self) -> Option<&Layout> {
        let result = self.result.as_ref()?;
        matches!(result.passing, Passing::Address).then_some(&result.layout)
    }
}

impl<'c> Unit<'c> {
    pub(super) fn c_prototype(&self, function: FuncId) -> Prototype {
        let ir::Function { name, signature, linkage, .. } = &self.module.functions[function];
        let (target, is_export) = (self.options.target, *linkage == ir::Linkage::Export);
        let mut classifier = Classifier::new(target, signature.rest);
        // As in C, a `main` that returns nothing succeeds.
        let status = (is_export && &**name == "main").then_some(CType::Scalar(Representation::I32));
        let result = signature.c_result().or(status).map(|ty| {
            let layout = Layout::of(&ty, target);
            Crossing { passing: classifier.result(&layout), layout }
        });
        let layouts = signature.c_parameters().into_iter().map(|ty| Layout::of(&ty, target));
        let parameters: Vec<_> = layouts
            .map(|layout| Crossing { passing: classifier.argument(&layout), layout })
            .collect();

        let mut low = Signature::new([Type::Address; 0], [Type::Address; 0]);
        low.is_variadic = signature.rest;
        match &result {
            Some(Crossing { passing: Passing::Address, layout }) => {
                low.parameters
                    .push(Parameter::new(Type::Address, Purpose::StructResult(layout.size)));
            }
            Some(result) => low.results = self.low_parameters(result, is_export),
            None => {}
        }
        low.parameters.extend(parameters.iter().flat_map(|it| self.low_parameters(it, !is_export)));
        Prototype { parameters, result, signature: low }
    }

    /// Only what is sent is promised to be extended, since C compilers differ in what they send.
    fn low_parameters(
        &self,
        Crossing { layout, passing }: &Crossing,
        is_sent: bool,
    ) -> Vec<Parameter> {
        match *passing {
            Passing::Scalar => {
                let field = layout.fields[0];
                let purpose =
                    if is_sent { self.extension(field.representation) } else { Purpose::Plain };
                vec![Parameter::new(field.ty(), purpose)]
            }
            Passing::Parts(ref parts) => parts
                .iter()
                .map(|part| Parameter { count: part.count, ..part.scalar.into() })
                .collect(),
            Passing::Stack(alignment) => {
                vec![Parameter::new(
                    Type::Address,
                    Purpose::StructCopy { bytes: layout.size, alignment },
                )]
            }
            Passing::Address => vec![Type::Address.into()],
        }
    }

    /// How a narrow integer fills its register. RV64 extends the sign even of an `unsigned`.
    pub(super) fn extension(&self, representation: Representation) -> Purpose {
        use Representation::{I8, I16, I32, U8, U16, U32};
        let is_riscv = self.options.target.architecture() == Architecture::RiscV64;
        match representation {
            I8 | I16 => Purpose::Extended(Extension::Signed),
            U8 | U16 => Purpose::Extended(Extension::Unsigned),
            I32 | U32 if is_riscv => Purpose::Extended(Extension::Signed),
            _ => Purpose::Plain,
        }
    }
}
