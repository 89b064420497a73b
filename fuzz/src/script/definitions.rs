//! The classes, data and functions of one part.

use super::{Generic, Script, Slot};
use milkwood::{
    Builtin, ClassId, ConstId, Constant, Elements, FuncId, Module, Representation, Signature,
    SlotId, Type,
};

/// A function that still needs its body, and whether it is a method.
type Declared = (FuncId, Signature, bool);

impl Script<'_> {
    pub(super) fn part(&mut self, m: &mut Module, is_first: bool) {
        if is_first {
            self.declare_classes(m);
            self.declare_constants(m);
        } else {
            let (name, parent) = (m.fresh_name("<later>"), self.one_of(&self.classes.clone()[..5]));
            let class = m.class(&name, &[parent]);
            self.types.push(m.class_type(class));
        }
        self.declare_variables(m);
        let mut declared = self.declare_functions(m);
        declared.extend(self.declare_methods(m));
        declared.extend(self.declare_hooks(m, is_first));
        for (function, signature, is_method) in declared {
            self.misuse_module_sometimes(m);
            self.define(m, function, &signature, is_method);
            if !is_method && can_be_open(&signature) && self.one_in(3) {
                m.make_open(function);
                self.open_functions.push((function, signature));
            }
        }
        self.misuse_module_sometimes(m);
    }

    fn declare_classes(&mut self, m: &mut Module) {
        use Representation::{F32, F64, I16, Object, U8, Word};
        let base = m.class("<base>", &[]);
        let (left, other) = (m.class("<left>", &[base]), m.class("<other>", &[]));
        let (both, row) = (m.class("<both>", &[other, left]), m.class("<row>", &[base]));
        self.classes = vec![base, left, other, both, row];
        for (index, owner) in [base, left, other, row].into_iter().enumerate() {
            let storage = self.one_of(&[Object, Object, Object, Object, F64, Word, U8, I16, F32]);
            let is_repeated = owner == row;
            let add = if is_repeated { Module::repeated_slot } else { Module::slot };
            let id = add(m, owner, &format!("slot{index}"), storage);
            self.slots.push(Slot { id, owner, ty: storage.into(), is_repeated });
        }
        for (id, owner, ty) in [
            (SlotId::STRING_BYTE, Builtin::String, Type::Word),
            (SlotId::VECTOR_ELEMENT, Builtin::Vector, Type::Object),
        ] {
            self.slots.push(Slot { id, owner: owner.into(), ty, is_repeated: true });
        }
    }

    fn declare_constants(&mut self, m: &mut Module) {
        self.file =
            Some(m.file(self.one_of(&["script", "script", "", "é\0\"\n"]), Some("one\ntwo é\n")));
        let common = [Builtin::Integer, Builtin::DoubleFloat, Builtin::Object, Builtin::Vector];
        let any = self.one_of(Builtin::ALL);
        let classes = common.into_iter().chain([any]).map(ClassId::from);
        self.types = classes.chain(self.classes.clone()).map(|id| m.class_type(id)).collect();
        self.keywords = vec![m.symbol("a"), m.symbol("b")];
        let atoms = [
            Constant::Double(1.5_f64.to_bits()),
            Constant::Double(1e300_f64.to_bits()),
            Constant::Single(0),
            Constant::ByteCharacter(b'a'),
        ];
        self.objects = vec![ConstId::UNBOUND, ConstId::EMPTY_VECTOR, ConstId::TRUE, m.string("ab")];
        self.objects.extend(atoms.map(|atom| m.constant(atom)).iter().chain(&self.keywords));
        self.objects.extend([m.vector(&self.objects[2..6]), m.vector(&self.objects[4..6])]);
        let members = self.below(3);
        let types = [
            Constant::Union(self.types[..members].into()),
            Constant::Singleton(self.pick(|s| &s.objects).unwrap_or(ConstId::FALSE)),
            Constant::IntegerRange(Some(0), self.one_of(&[Some(2), Some(-1), None])),
            Constant::Subclass(self.classes[0]),
        ];
        self.types.extend(types.map(|ty| m.constant(ty)));
        let bytes = Elements::Bytes(b"bytes".as_slice().into());
        let arrays = [
            m.array("array", Representation::F64, 4),
            m.constant_array("bytes", Representation::U8, bytes),
            m.c_global("external"),
        ];
        self.pointers = vec![m.constant(Constant::Null), m.c_string("text")];
        self.pointers.extend(arrays.map(|array| m.constant(Constant::Address(array))));
    }

    fn declare_variables(&mut self, m: &mut Module) {
        let raw = m.constant(self.one_of(&[&Constant::Word(0), &Constant::F64(0)]).clone());
        for initial in [self.pick(|s| &s.objects).unwrap_or(raw), self.objects[4], raw] {
            let name = m.fresh_name("global");
            self.globals.push((m.variable(&name, initial), m[initial].ty()));
        }
    }

    fn declare_functions(&mut self, m: &mut Module) -> Vec<Declared> {
        let mut exported = self.c_signature();
        exported.required.splice(..0, [Type::Object, Type::Object, Type::Word].map(Into::into));
        let (name, c_name) = (m.fresh_name("exported"), m.fresh_name("external"));
        let mut declared = vec![(m.export(&name, exported.clone()), exported, false)];
        let external = self.c_signature();
        let external = (m.c_function(&c_name, external.clone()), external);
        self.pointers.extend([declared[0].0, external.0].map(|id| m.constant(Constant::Code(id))));
        self.functions.push(external);
        for _ in 0..self.below(4) {
            let signature = self.signature();
            declared.push(self.declare(m, signature));
        }
        self.functions.extend(declared.iter().map(|(id, signature, _)| (*id, signature.clone())));
        let function = self.pick(|s| &s.functions).map(|(id, _)| Constant::Function(id));
        self.objects.extend(function.map(|function| m.constant(function)));
        declared
    }

    fn declare_methods(&mut self, m: &mut Module) -> Vec<Declared> {
        let is_new = !self.generics.last().is_some_and(|last| last.is_open) || self.one_in(3);
        if is_new {
            let required = vec![Type::Object.into(); self.one_of(&[1, 2, 1, 2, 0, 5])];
            let outline = Signature { required, ..self.signature() };
            let name = m.fresh_name("generic");
            let id = m.generic(&name, outline.clone());
            let object = m.constant(Constant::Generic(id));
            self.objects.push(object);
            self.generics.push(Generic { id, object, outline, is_open: true });
        }
        let Some(Generic { id, outline, .. }) = self.generics.last().cloned() else {
            return vec![];
        };
        let mut methods = Vec::<Declared>::new();
        for _ in 0..self.below(6) {
            let required: Vec<_> =
                outline.required.iter().map(|_| self.pick(|s| &s.types).into()).collect();
            if methods.iter().all(|(_, other, _)| other.required != required) {
                let signature = Signature { required, results: self.results(), ..outline.clone() };
                let (method, signature, _) = self.declare(m, signature);
                match self.one_in(6) {
                    true => self.objects.push(m.constant(Constant::Function(method))),
                    false => m.add_method(id, method),
                }
                methods.push((method, signature, true));
            }
        }
        if is_new && self.one_in(3) {
            self.generics.iter_mut().for_each(|generic| generic.is_open = false);
            match &mut methods[..] {
                [(only, _, is_method)] => {
                    m.seal_method(*only);
                    *is_method = false;
                }
                _ => m.seal_generic(id),
            }
        }
        methods
    }

    /// What runs without being called by name.
    fn declare_hooks(&mut self, m: &mut Module, is_first: bool) -> Option<Declared> {
        let declared;
        match self.below(4) {
            1 if is_first => {
                declared = self.declare(m, Signature::objects(3));
                m.set_error_function(declared.0);
            }
            2 => {
                let results = self.results();
                declared = self.declare(m, Signature { results, ..Signature::objects(0) });
                m.add_initialiser(declared.0);
            }
            _ => {
                let (old, signature) = self.pick(|s| &s.open_functions)?;
                declared = self.declare(m, signature);
                m.redefine(old, declared.0);
            }
        }
        Some(declared)
    }

    fn declare(&mut self, m: &mut Module, signature: Signature) -> Declared {
        let name = m.fresh_name("f");
        let function = m.function(&name, signature.clone());
        if self.one_in(4) {
            m.forbid_inlining(function);
        }
        (function, signature, false)
    }
}

fn can_be_open(signature: &Signature) -> bool {
    let types = signature.required.iter().map(|it| it.ty).chain(super::result_types(signature));
    signature.keywords.is_none() && types.into_iter().all(super::operands::is_object)
}
