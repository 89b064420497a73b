//! Values of a wanted type, from the scope or from the constants.

use super::Script;
use milkwood::{Builder, ConstId, Signature, Type, Value};

pub(super) const TYPES: [Type; 10] = {
    use Type::{F32, F64, Object, Pointer, Word};
    [Object, Object, Object, Object, Object, Word, Word, F64, Pointer, F32]
};
const WORDS: [i64; 12] = [0, 1, 2, 3, 0, 1, -1, 31, 64, 70_000, 0x1fff_ffff, -0x2000_0000];

impl Script<'_> {
    pub(super) fn value(&mut self, b: &mut Builder, ty: Type) -> Value {
        let choice = self.below(256);
        let fits = |value: &Value| b.type_of(*value) == ty;
        let locals: Vec<_> = self.scope.values.iter().rev().copied().filter(fits).collect();
        if choice % 4 != 3 && !locals.is_empty() {
            let most_recent = if choice.is_multiple_of(4) { 64 } else { 3 };
            return locals[choice / 4 % locals.len().min(most_recent)];
        }
        match ty {
            Type::Word => Value::word(self.one_of(&WORDS)),
            Type::Pointer => self.constant(|s| &s.pointers),
            Type::F32 => Value::f32(0.5),
            Type::F64 => Value::f64(self.one_of(&[1.0, -0.0, f64::NAN, 1e300])),
            Type::Values if choice >= 64 => {
                let objects = self.objects(b);
                b.values(&objects)
            }
            _ => match self.below(8) {
                0 => Value::FALSE,
                1..4 => Value::integer(self.one_of(&WORDS)),
                4 => self.constant(|s| &s.types),
                _ => self.constant(|s| &s.objects),
            },
        }
    }

    pub(super) fn constant(&mut self, among: impl Fn(&Self) -> &[ConstId]) -> Value {
        self.pick(among).map_or(Value::FALSE, Value::from)
    }

    pub(super) fn values(
        &mut self,
        b: &mut Builder,
        types: impl IntoIterator<Item = Type>,
    ) -> Vec<Value> {
        types.into_iter().map(|ty| self.value(b, ty)).collect()
    }

    pub(super) fn object(&mut self, b: &mut Builder) -> Value {
        self.value(b, Type::Object)
    }

    pub(super) fn objects(&mut self, b: &mut Builder) -> Vec<Value> {
        let count = self.one_of(&[1, 2, 0, 3, 1, 6]);
        self.values(b, vec![Type::Object; count])
    }

    /// An object that the optimiser knows nothing about.
    pub(super) fn unknown(&mut self, b: &mut Builder) -> Value {
        let source = b.c_function("source", Signature::objects(0).returning([Type::Object]));
        b.call(source, &[])
    }

    /// Hands a value to C, so that the code which makes it stays.
    pub(super) fn observe(&mut self, b: &mut Builder, value: Value) {
        let sink = b.c_function("sink", Signature::objects(1).returning_nothing().with_rest());
        b.call(sink, &[Value::FALSE, value]);
    }
}

pub(super) fn is_object(ty: Type) -> bool {
    matches!(ty, Type::Object | Type::Values)
}
