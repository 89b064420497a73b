//! The LLVM prototype of a C function, with the attributes that are part of its convention.

use super::{
    classify::{Classifier, Part, Passing},
    layout::{Field, Layout},
};
use crate::{
    Architecture, FuncId, Representation,
    ir::{self, CType},
    lower::Unit,
};
use inkwell::{
    attributes::{Attribute, AttributeLoc},
    types::{AnyType, BasicType, BasicTypeEnum, FunctionType},
};

/// A parameter or the result.
pub(super) struct Crossing {
    pub layout: Layout,
    pub passing: Passing,
}

pub(super) struct Prototype<'c> {
    pub parameters: Vec<Crossing>,
    pub result: Option<Crossing>,
    pub llvm: FunctionType<'c>,
    pub attributes: Vec<(AttributeLoc, Attribute)>,
}

impl Prototype<'_> {
    /// The layout of the result, if the first LLVM parameter is the address of room for it.
    pub fn result_in_memory(&self) -> Option<&Layout> {
        let result = self.result.as_ref()?;
        matches!(result.passing, Passing::Address).then_some(&result.layout)
    }
}

impl<'c> Unit<'c> {
    pub(super) fn c_prototype(&self, function: FuncId) -> Prototype<'c> {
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

        // Only what is sent is promised to be extended, since C compilers differ in what they send.
        let extension = |crossing: &Crossing, is_sent: bool| {
            let field = crossing.layout.fields[0];
            self.extension(field.representation).filter(|_| is_sent && !crossing.layout.is_struct)
        };
        let (mut types, mut attributes, mut returned) = (Vec::new(), Vec::new(), None);
        if let Some(result) = &result {
            if matches!(result.passing, Passing::Address) {
                types.push(self.pointer_type().into());
                attributes.push((AttributeLoc::Param(0), self.bytes_attribute("sret", result)));
            } else {
                returned = Some(match &self.llvm_types(result)[..] {
                    &[only] => only,
                    several => self.context.struct_type(several, false).into(),
                });
                attributes
                    .extend(extension(result, is_export).map(|it| (AttributeLoc::Return, it)));
            }
        }
        for parameter in &parameters {
            let at = AttributeLoc::Param(types.len() as u32);
            types.extend(self.llvm_types(parameter));
            attributes.extend(extension(parameter, !is_export).map(|it| (at, it)));
            if let Passing::Stack(alignment) = parameter.passing {
                attributes.push((at, self.bytes_attribute("byval", parameter)));
                attributes.push((at, self.attribute("align", alignment.into())));
            }
        }
        let types: Vec<_> = types.into_iter().map(Into::into).collect();
        let llvm = self.prototype(&types, returned, signature.rest);
        Prototype { parameters, result, llvm, attributes }
    }

    fn llvm_types(&self, crossing: &Crossing) -> Vec<BasicTypeEnum<'c>> {
        match &crossing.passing {
            Passing::Scalar => vec![self.field_type(crossing.layout.fields[0])],
            Passing::Parts(parts) => parts.iter().map(|&part| self.part_type(part)).collect(),
            Passing::Stack(_) | Passing::Address => vec![self.pointer_type().into()],
        }
    }

    pub(super) fn field_type(&self, field: Field) -> BasicTypeEnum<'c> {
        match field.representation {
            Representation::Pointer => self.pointer_type().into(),
            _ => self.llvm_type(field.scalar()),
        }
    }

    pub(super) fn part_type(&self, part: Part) -> BasicTypeEnum<'c> {
        let element = self.llvm_type(part.scalar);
        if part.count == 1 { element } else { element.array_type(part.count).into() }
    }

    fn bytes_attribute(&self, name: &str, crossing: &Crossing) -> Attribute {
        let bytes = self.context.i8_type().array_type(crossing.layout.size).as_any_type_enum();
        self.context.create_type_attribute(Attribute::get_named_enum_kind_id(name), bytes)
    }

    /// How a narrow integer fills its register. RV64 extends the sign even of an `unsigned`.
    pub(super) fn extension(&self, representation: Representation) -> Option<Attribute> {
        use Representation::{I8, I16, I32, U8, U16, U32};
        let is_riscv = self.options.target.architecture() == Architecture::RiscV64;
        match representation {
            I8 | I16 => Some(self.attribute("signext", 0)),
            U8 | U16 => Some(self.attribute("zeroext", 0)),
            I32 | U32 if is_riscv => Some(self.attribute("signext", 0)),
            _ => None,
        }
    }
}
