//! The definitions of a generated program.

use crate::{choices::Choices, support::Support};
use milkwood::{
    Builtin, ClassId, ConstId, Constant, FuncId, Module, Parameter, Representation, Results,
    Signature, SlotId, Type, VarId, WordSize,
};

/// What an expression is meant to give. An object may be something else, which a check then finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Word,
    F64,
    Integer,
    Double,
    Single,
    Boolean,
    Instance(ClassId),
    Vector(Item),
    /// It takes and returns its item.
    Function(Item),
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Integer,
    Double,
    Any,
}

pub const KEYWORDS: [&str; 3] = ["a", "b", "c"];

pub struct World {
    pub word: WordSize,
    pub support: Support,
    pub classes: Vec<Class>,
    pub slots: Vec<Slot>,
    pub variables: Vec<(VarId, Sort)>,
    /// Each may call those before it.
    pub callables: Vec<Callable>,
    /// No two of them have the same members. Each has the sort of its members.
    pub types: Vec<(ConstId, Sort)>,
    /// One expression in so many has the wrong sort.
    pub mistakes: usize,
}

pub struct Class {
    pub id: ClassId,
    pub precedence: Vec<ClassId>,
    pub constant: ConstId,
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub id: SlotId,
    pub owner: ClassId,
    pub sort: Sort,
    pub is_repeated: bool,
}

/// The parameters and results of a function.
#[derive(Clone)]
pub struct Shape {
    pub required: Vec<Sort>,
    pub signature: Signature,
    /// Of the first result.
    pub result: Sort,
    /// Of the further arguments.
    pub item: Item,
}

pub struct Callable {
    pub shape: Shape,
    pub kind: Kind,
}

pub enum Kind {
    /// A recursive one takes the remaining depth first.
    Function {
        id: FuncId,
        is_recursive: bool,
    },
    Generic {
        object: ConstId,
        methods: Vec<(FuncId, Shape)>,
    },
}

impl Sort {
    pub fn ty(self) -> Type {
        match self {
            Self::Word => Type::Word,
            Self::F64 => Type::F64,
            _ => Type::Object,
        }
    }

    pub fn is_object(self) -> bool {
        self.ty() == Type::Object
    }

    /// What stands for it in a call of a function object.
    pub fn boxed(self) -> Self {
        match self {
            Self::Word => Self::Integer,
            Self::F64 => Self::Double,
            _ => self,
        }
    }

    pub fn item(self) -> Option<Item> {
        [Item::Integer, Item::Double, Item::Any].into_iter().find(|item| item.sort() == self)
    }

    pub fn class(self) -> ClassId {
        match self.boxed() {
            Self::Instance(class) => class,
            Self::Integer => Builtin::Integer.into(),
            Self::Double => Builtin::DoubleFloat.into(),
            Self::Single => Builtin::SingleFloat.into(),
            Self::Boolean => Builtin::Boolean.into(),
            Self::Vector(_) => Builtin::Vector.into(),
            Self::Function(_) => Builtin::Function.into(),
            _ => Builtin::Object.into(),
        }
    }
}

impl Item {
    pub fn random(c: &Choices) -> Self {
        c.pick(&[Self::Integer, Self::Integer, Self::Double, Self::Any])
    }

    pub fn sort(self) -> Sort {
        match self {
            Self::Integer => Sort::Integer,
            Self::Double => Sort::Double,
            Self::Any => Sort::Any,
        }
    }
}

impl World {
    pub fn new(module: &mut Module, c: &Choices, word: WordSize) -> Self {
        let mut world = Self {
            word,
            support: Support::declare(module),
            classes: Vec::new(),
            slots: Vec::new(),
            variables: Vec::new(),
            callables: Vec::new(),
            types: Vec::new(),
            mistakes: c.pick(&[30, 100, 300, 100_000]),
        };
        for _ in 0..1 + c.below(5) {
            world.add_class(module, c);
        }
        world.add_types(module, c);
        for index in 0..1 + c.below(3) {
            let sort = world.sort(c);
            let initial = world.constant(module, c, sort);
            world.variables.push((module.variable(&format!("v{index}"), initial), sort));
        }
        for index in 0..2 + c.below(6) {
            let callable = match c.one_in(3) {
                true => world.generic(module, c, &format!("g{index}")),
                false => world.function(module, c, &format!("f{index}")),
            };
            world.callables.push(callable);
        }
        world
    }

    pub fn sort(&self, c: &Choices) -> Sort {
        match c.weighted(&[2, 1, 6, 4, 1, 1, 3, 2, 2, 3]) {
            0 => Sort::Word,
            1 => Sort::F64,
            2 => Sort::Integer,
            3 => Sort::Double,
            4 => Sort::Single,
            5 => Sort::Boolean,
            6 => c.any(&self.classes).map_or(Sort::Any, |class| Sort::Instance(class.id)),
            7 => Sort::Vector(Item::random(c)),
            8 => Sort::Function(Item::random(c)),
            _ => Sort::Any,
        }
    }

    pub fn fits(&self, given: Sort, wanted: Sort) -> bool {
        match (given, wanted) {
            (Sort::Instance(class), Sort::Instance(ancestor)) => self.inherits(class, ancestor),
            _ => given == wanted || (wanted == Sort::Any && given.is_object()),
        }
    }

    pub fn inherits(&self, class: ClassId, ancestor: ClassId) -> bool {
        self.classes.iter().any(|c| c.id == class && c.precedence.contains(&ancestor))
    }

    pub fn slots_of(&self, class: ClassId) -> impl Iterator<Item = Slot> {
        self.slots.iter().copied().filter(move |slot| self.inherits(class, slot.owner))
    }

    fn add_class(&mut self, module: &mut Module, c: &Choices) {
        let name = format!("<c{}>", self.classes.len());
        let mut parents: Vec<_> =
            (0..c.below(3)).filter_map(|_| c.any(&self.classes)).map(|c| c.id).collect();
        parents.sort_by(|a, b| b.cmp(a));
        parents.dedup();
        let id = module.class(&name, &parents);
        let precedence = module.precedence_of(id).unwrap_or_else(|_| {
            module.set_superclasses(id, &parents[..1]);
            module.precedence_of(id).expect("one superclass is always in order")
        });
        for _ in 0..c.below(3) {
            let sort = self.sort(c);
            let narrow = sort == Sort::Word && c.one_in(2);
            let stored = if narrow { c.pick(&Representation::ALL[5..]) } else { sort.ty().into() };
            let slot = module.slot(id, &format!("s{}", self.slots.len()), stored);
            self.slots.push(Slot { id: slot, owner: id, sort, is_repeated: false });
        }
        if !self.slots.iter().any(|slot| slot.is_repeated) && c.one_in(4) {
            let sort = self.sort(c);
            let slot = module.repeated_slot(id, "elements", sort.ty().into());
            self.slots.push(Slot { id: slot, owner: id, sort, is_repeated: true });
        }
        let sort_of = |id| self.slots.iter().find(|slot| slot.id == id).map(|slot| slot.sort);
        let sorts = module.slots_of(id).into_iter().filter_map(sort_of);
        let initial = |sort| match sort {
            // It must fit the narrowest slot.
            Sort::Word => module.constant(Constant::Word(c.below(128) as i128)),
            _ => self.constant(module, c, sort),
        };
        let slots: Vec<_> = sorts.map(initial).collect();
        let object = module.object(&format!("the-c{}", self.classes.len()), id);
        module.fill_object(object, &slots, milkwood::Elements::None);
        let constant = module.constant(Constant::Object(object));
        self.classes.push(Class { id, precedence, constant });
    }

    fn add_types(&mut self, module: &mut Module, c: &Choices) {
        use Sort::{Any, Boolean, Double, Function, Instance, Integer, Single, Vector};
        let instances = self.classes.iter().map(|class| Instance(class.id));
        let plain = [Integer, Double, Single, Boolean, Vector(Item::Any), Function(Item::Any)];
        for sort in plain.into_iter().chain(instances) {
            self.types.push((module.class_type(sort.class()), sort));
        }
        let class = c.any(&self.classes).expect("there is a class");
        let [integer, double, own] =
            [Integer, Double, Instance(class.id)].map(|s| module.class_type(s.class()));
        let mut singleton = |only| {
            let only = module.constant(only);
            module.constant(Constant::Singleton(only))
        };
        let no = singleton(Constant::Boolean(false));
        self.types.extend([
            (no, Boolean),
            (singleton(Constant::Integer(c.below(3) as i64)), Integer),
            (singleton(Constant::Double(c.pick(&[0.0, 0.5, 1e300f64]).to_bits())), Double),
            (singleton(Constant::Symbol(KEYWORDS[0].into())), Any),
        ]);
        let others = [
            (Constant::Singleton(class.constant), Instance(class.id)),
            (Constant::IntegerRange(Some(0), Some(1 + c.below(9) as i64)), Integer),
            (Constant::IntegerRange(Some(1 + c.below(3) as i64), None), Integer),
            (Constant::IntegerRange(None, Some(c.below(3) as i64 - 1)), Integer),
            (Constant::Subclass(class.id), Any),
            (Constant::Union([integer, double].into()), Any),
            (Constant::Union([no, own].into()), Any),
        ];
        self.types.extend(others.map(|(ty, sort)| (module.constant(ty), sort)));
    }

    /// A type that some or all of a sort belong to.
    pub fn type_within(&self, c: &Choices, sort: Sort) -> (ConstId, Sort) {
        let within = self.types.iter().filter(|&&(_, members)| self.fits(members, sort));
        *c.any(within).unwrap_or(&self.types[0])
    }

    pub fn integer(&self, c: &Choices) -> i64 {
        let (min, max) = (self.word.min_integer(), self.word.max_integer());
        match c.below(12) {
            0 => c.pick(&[min, min + 1, max - 1, max, max / 2, max / 2 + 1, min / 2]),
            1 => c.pick(&[-1, 1]) * (1 << c.below(self.word.bits() as usize - 3)),
            2 => -(c.below(9) as i64),
            3 => c.below(1000) as i64,
            _ => c.below(5) as i64,
        }
    }

    pub fn constant(&self, module: &mut Module, c: &Choices, sort: Sort) -> ConstId {
        let constant = match sort {
            Sort::Word => Constant::Word(crate::support::word(c, self.word).into()),
            Sort::F64 => Constant::F64(crate::support::float(c).to_bits()),
            Sort::Integer => Constant::Integer(self.integer(c)),
            Sort::Double => Constant::Double(crate::support::float(c).to_bits()),
            Sort::Single => Constant::Single((crate::support::float(c) as f32).to_bits()),
            Sort::Boolean => Constant::Boolean(c.one_in(2)),
            Sort::Function(_) => Constant::Function(self.support.identity),
            Sort::Instance(class) => {
                let fitting = self.classes.iter().filter(|c| c.precedence.contains(&class));
                return c.any(fitting).expect("the class has a constant").constant;
            }
            Sort::Vector(item) => {
                let elements =
                    (0..c.pick(&[0, 2, 3, 3, 4, 5])).map(|_| self.constant(module, c, item.sort()));
                let elements: Vec<_> = elements.collect();
                return module.vector(&elements);
            }
            Sort::Any => match (c.below(8), c.any(&self.classes)) {
                (0, _) => Constant::Symbol(c.pick(&KEYWORDS).into()),
                (1, _) => Constant::ByteCharacter(b'x'),
                (2, Some(class)) => Constant::Class(class.id),
                _ => return self.constant(module, c, self.sort(c).boxed()),
            },
        };
        module.constant(constant)
    }

    fn parameter(&self, module: &mut Module, c: &Choices, sort: Sort) -> Parameter {
        match c.below(16) {
            _ if !sort.is_object() => sort.ty().into(),
            0 if sort == Sort::Integer || sort == Sort::Any => self.type_within(c, sort).0.into(),
            1..6 => module.class_type(sort.class()).into(),
            _ => Type::Object.into(),
        }
    }

    /// Further arguments and results are chosen at random.
    pub fn shape(
        &self,
        module: &mut Module,
        c: &Choices,
        required: Vec<Sort>,
        result: Sort,
    ) -> Shape {
        let parameters: Vec<_> =
            required.iter().map(|&sort| self.parameter(module, c, sort)).collect();
        let mut signature = Signature::taking(parameters);
        signature.rest = c.one_in(5);
        if c.one_in(5) {
            signature = signature.with_keywords(keywords(module, c), c.one_in(3));
        }
        if !result.is_object() || c.one_in(3) {
            let mut results = vec![self.parameter(module, c, result)];
            let more = if result.is_object() && c.one_in(3) { 1 + c.below(2) } else { 0 };
            results.extend(vec![Parameter::from(Type::Object); more]);
            signature.results = Results::Fixed(results);
        }
        Shape { required, signature, result, item: Item::random(c) }
    }

    fn function(&self, module: &mut Module, c: &Choices, name: &str) -> Callable {
        let is_recursive = c.one_in(4);
        let depth = is_recursive.then_some(Sort::Word);
        let others = (0..c.pick(&[0, 1, 1, 1, 2, 2, 3, 6])).map(|_| self.sort(c));
        let shape = self.shape(module, c, depth.into_iter().chain(others).collect(), self.sort(c));
        let id = module.function(name, shape.signature.clone());
        Callable { shape, kind: Kind::Function { id, is_recursive } }
    }

    fn generic(&self, module: &mut Module, c: &Choices, name: &str) -> Callable {
        let sorts = [Sort::Any, Sort::Any, Sort::Integer, Sort::Instance(self.classes[0].id)];
        let required: Vec<_> = (0..c.pick(&[1, 1, 2, 2, 3])).map(|_| c.pick(&sorts)).collect();
        let mut shape = self.shape(module, c, required, self.sort(c).boxed());
        shape.signature.required.fill(Type::Object.into());
        let generic =
            module.generic(name, Signature { results: Results::Any, ..shape.signature.clone() });
        if c.one_in(4) {
            module.seal_generic(generic);
        }
        let mut methods = Vec::<(FuncId, Shape)>::new();
        for index in usize::from(c.one_in(6))..2 + c.below(5) {
            let own = if index == 0 { shape.clone() } else { self.method(module, c, &shape) };
            if methods.iter().all(|(_, other)| other.signature.required != own.signature.required) {
                let method = module.function(&format!("{name}-{index}"), own.signature.clone());
                module.add_method(generic, method);
                methods.push((method, own));
            }
        }
        let object = module.constant(Constant::Generic(generic));
        Callable { shape, kind: Kind::Generic { object, methods } }
    }

    pub fn method(&self, module: &mut Module, c: &Choices, generic: &Shape) -> Shape {
        let mut method = generic.clone();
        for (sort, parameter) in method.required.iter_mut().zip(&mut method.signature.required) {
            if generic.required.len() == 1 || !c.one_in(3) {
                let (ty, members) = self.type_within(c, *sort);
                (*sort, *parameter) = (members, ty.into());
            }
        }
        if method.signature.keywords.is_some() {
            method.signature = method.signature.with_keywords(keywords(module, c), c.one_in(6));
            method.signature.rest = c.one_in(2);
        }
        method
    }
}

fn keywords(module: &mut Module, c: &Choices) -> Vec<ConstId> {
    KEYWORDS.iter().filter(|_| !c.one_in(3)).map(|name| module.symbol(name)).collect()
}
