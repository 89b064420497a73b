//! What a careless host does. An id of another module may well name something in this one, so
//! these take any small number for an id.

use super::{Script, operands::TYPES};
use milkwood::{
    Builder, Builtin, Callee, ClassId, ConstId, Constant, Elements, FuncId, GenericId, GlobalId,
    Module, ObjectId, Place, Representation, Signature, SlotId, Type, Value, VarId,
};

const NAMES: &[&str] = &["", "f", "main", "slot0", "<base>", "sin", "a\"\\\n", "f#2", "exported"];

impl Script<'_> {
    pub(super) fn misuse_module_sometimes(&mut self, m: &mut Module) {
        if self.misuses > 0 && self.one_in(8) {
            self.misuses -= 1;
            self.misuse_module(m);
        }
    }

    fn misuse_module(&mut self, m: &mut Module) {
        let [function, other] = [(); 2].map(|()| self.any_function());
        let [class, parent] = [(); 2].map(|()| self.any_class());
        let (constant, name, small) =
            (self.any_constant(m), self.one_of(NAMES), self.below(4) as u32);
        let storage =
            self.one_of(&[Representation::Object, Representation::U8, Representation::F64]);
        let elements = Elements::Constants(vec![constant; small as usize].into());
        match self.below(30) {
            0 => m.set_superclasses(class, &[parent]),
            1 => m.rename_class(class, name),
            2 => m.make_abstract(class),
            3 => m.seal_class(class),
            4 => _ = m.slot(class, name, storage),
            5 => _ = m.repeated_slot(class, name, storage),
            6 => self.classes.push(m.class(name, &[class, parent])),
            7 => m.add_method(GenericId::from_u32(small / 3), function),
            8 => m.seal_generic(GenericId::from_u32(small / 3)),
            9 => m.seal_method(function),
            10 => m.set_error_function(function),
            11 => m.add_initialiser(function),
            12 => m.make_open(function),
            13 => m.redefine(function, other),
            14 => m.redefine_variable(VarId::from_u32(small), constant),
            15 => m.begin_part(name),
            16 => m.fill_object(ObjectId::from_u32(small), &[], elements),
            17 => self.objects.push(m.instance(class, &vec![constant; small as usize])),
            18 => m.export_array(GlobalId::from_u32(small)),
            19 => _ = m.constant_array(name, storage, elements),
            20 => _ = m.c_global(name),
            21 => _ = m.variable(name, constant),
            22 => m.at(Place::from_u32(self.below(16) as u32)),
            23 => _ = (m.slots_of(class), m.precedence_of(class), m.verify(), m.to_string()),
            24 => _ = m.parse_more("more.mw", "func @more() { call @f#2()\nreturn }"),
            25 => {
                let signature = self.signature();
                let add = self.one_of(&[Module::c_function, Module::export, Module::function]);
                self.functions.push((add(m, name, signature.clone()), signature));
            }
            26 => m.define(function, |_, parameters| {
                parameters.first().copied().unwrap_or(Value::TRUE)
            }),
            27 => self.keywords.push(constant),
            28 => self.types.push(constant),
            _ => self.objects.push(constant),
        }
    }

    pub(super) fn misuse_builder(&mut self, b: &mut Builder) -> Option<Value> {
        self.misuses -= 1;
        let (value, other) = (self.any_value(b), self.any_value(b));
        let (slot, class) = (SlotId::from_u32(self.below(8) as u32), self.any_class());
        let (global, count) = (VarId::from_u32(self.below(4) as u32), self.below(3));
        let values = &[value, other][..count];
        let labels = [&self.scope.labels[..], &self.stale.labels, &[b.label()]].concat();
        let label = self.one_of(&labels);
        match self.below(24) {
            0 => return Some(b.load(value, slot)),
            1 => b.store(value, slot, other),
            2 => return Some(b.load_element(value, slot, other)),
            3 => return Some(b.make(class, &[(slot, value)][..count % 2], values)),
            4 => return Some(b.make_filled(class, &[], value, other)),
            5 => return Some(b.check(value, other)),
            6 => return Some(b.call_values(self.any_function(), values)),
            7 => return Some(b.tail_call(self.any_function(), values)),
            8 => return Some(b.call(Callee::Apply(value), values)),
            9 => return Some(b.ret(values)),
            10 => b.jump_with(label, values),
            11 => self.scope.values.extend(b.enter_with(label, count)),
            12 => b.branch(value, label, self.one_of(&labels)),
            13 => b.switch(value, &[(1, label), (count as i64, label)], label),
            14 => return Some(b.get(self.pick(|s| &s.stale.variables)?.0)),
            15 => b.set(self.pick(|s| &s.stale.variables)?.0, value),
            16 => self.scope.variables.push((b.mutable("v", value), b.type_of(value))),
            17 => return Some(b.bind(global, value, |b| self.arm(b, Type::Object))),
            18 => return Some(b.next_method()),
            19 => b.name(value, self.one_of(NAMES)),
            20 => {
                let signature = Signature::new([Type::Values], [Type::Values]);
                return Some(b.closure("odd", signature, |_, given| given[0]));
            }
            21 => return Some(value),
            _ => self.misuse_module(b),
        }
        None
    }

    fn any_value(&mut self, b: &mut Builder) -> Value {
        match self.below(6) {
            0 => self.pick(|s| &s.stale.values).unwrap_or(Value::UNBOUND),
            1 => self.any_constant(b).into(),
            2 => self.value(b, Type::Values),
            _ => {
                let ty = self.one_of(&TYPES);
                self.value(b, ty)
            }
        }
    }

    fn any_constant(&mut self, m: &mut Module) -> ConstId {
        let id = ConstId::from_u32(self.below(48) as u32);
        let constant = match self.below(14) {
            0 => Constant::Function(self.any_function()),
            1 => Constant::Code(self.any_function()),
            2 => Constant::Class(self.any_class()),
            3 => Constant::Subclass(self.any_class()),
            4 => Constant::Exactly([self.any_class()].into()),
            5 => Constant::Singleton(id),
            6 => Constant::Union([id].into()),
            7 => Constant::Integer(self.one_of(&[i64::MIN, i64::MAX, 1 << 40])),
            8 => Constant::Word(self.one_of(&[i128::MIN, i128::MAX, 1 << 63])),
            _ => return id,
        };
        m.constant(constant)
    }

    fn any_function(&mut self) -> FuncId {
        let last = self.functions.iter().map(|(id, _)| id.as_u32() as usize).max();
        FuncId::from_u32(self.below(last.unwrap_or(0) + 4) as u32)
    }

    /// Mostly one of the host's, or that of some closures.
    fn any_class(&mut self) -> ClassId {
        let first = if self.one_in(4) { 0 } else { Builtin::ALL.len() };
        ClassId::from_u32((first + self.below(11)) as u32)
    }
}
