//! Divides all objects of a program into abstract objects, numbered so that subclasses are
//! neighbours.

use super::{
    lattice::Test,
    sets::{Images, Set, Sets},
};
use crate::{
    Builtin, ClassId, ConstId, Constant, FuncId, Representation,
    ir::{Hierarchy, Module},
    optimise::program::Program,
};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{cell::RefCell, ops::Range, rc::Rc};

/// The site of everything that is emitted as data.
const LITERALS: u32 = 1;
/// The site of the vector of arguments that a failed dispatch reports.
const FAILED_ARGUMENTS: u32 = 2;
/// The site of the shared empty vector. Many slots start with it, so it must not link their types.
const EMPTY: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AbstractObject {
    /// Stands for every raw value.
    Raw,
    /// The instances of a class that belong to no other abstract object.
    Instances,
    /// The vectors or exits that one instruction makes.
    Site,
    /// One object.
    Constant(ConstId),
    /// Whatever function follows this method in a chain.
    Next(FuncId),
    /// The instances of classes that are made at run time, or that only other modules know.
    Foreign,
}

pub(crate) struct Universe {
    pub sets: Sets,
    abstract_objects: Vec<(ClassId, AbstractObject)>,
    /// The abstract objects of each class's direct instances. Sites count from the first.
    direct: SecondaryMap<ClassId, Range<u32>>,
    direct_sets: SecondaryMap<ClassId, Set>,
    constants: FxHashMap<ConstId, u32>,
    next_methods: FxHashMap<FuncId, u32>,
    rest_sites: FxHashMap<FuncId, u32>,
    pub objects: Set,
    pub functions: Set,
    /// Objects that are never on the heap, or not always.
    pub immediates: Set,
    pub boxed_numbers: Set,
    /// Objects that may have objects as elements.
    pub containers: Set,
    /// Abstract objects whose run-time class has no id in the module.
    pub classless: Set,
    /// Closures, cells and all else whose class the program cannot name.
    pub hidden: Set,
    /// The objects of built-in classes, but for vectors.
    pub runtime_objects: Set,
    pub(super) integer: u32,
    whole_classes: Images,
    kinds: Images,
    families: RefCell<FxHashMap<ClassId, Set>>,
    pub(super) class_objects: Images,
    pub(super) tests: RefCell<SecondaryMap<ConstId, Option<Rc<Test>>>>,
}

/// What decides the abstract objects of each class.
#[derive(Default)]
struct Allocations {
    made: EntitySet<ClassId>,
    sites: SecondaryMap<ClassId, u32>,
    unique: SecondaryMap<ClassId, Vec<ConstId>>,
    rest_sites: FxHashMap<FuncId, u32>,
    methods: Vec<FuncId>,
}

impl Allocations {
    fn new(program: &mut Program) -> Self {
        let mut allocations = Self::default();
        for function in program.functions() {
            let mut body = program.module.functions[function].body.take();
            for inst in
                body.iter_mut().flat_map(|body| body.blocks.values_mut()).flat_map(|b| &mut b.insts)
            {
                let class = inst.op.allocated_class();
                inst.provenance.allocation_site =
                    class.map_or(0, |class| allocations.count(program, class));
            }
            program.module.functions[function].body = body;
            let data = &program.module.functions[function];
            if data.signature.rest && program.is_address_taken(function) {
                let site = allocations.count(program, Builtin::Vector.into());
                allocations.rest_sites.insert(function, site);
            }
            allocations.methods.extend(data.uses_next.then_some(function));
        }
        allocations.count_constants(program);
        allocations.made.extend(program.usage.listed_methods.iter().copied());
        allocations
    }

    fn count(&mut self, program: &Program, class: ClassId) -> u32 {
        self.made.insert(class);
        if !has_sites(program, class) {
            return 0;
        }
        let count = &mut self.sites[class];
        *count = EMPTY.max(*count) + 1;
        *count
    }

    fn count_constants(&mut self, program: &Program) {
        let module = &program.module;
        let constants = program.usage.constants.iter().copied();
        let singled_out: FxHashSet<_> = constants
            .clone()
            .filter_map(|ty| {
                if let Constant::Singleton(object) = module[ty] { Some(object) } else { None }
            })
            .collect();
        for constant in constants {
            let Some(class) = module.class_of(constant) else { continue };
            let unique = match module[constant] {
                Constant::Class(_) | Constant::Symbol(_) | Constant::Generic(_) => true,
                Constant::Object(object) => {
                    program.hierarchy.repeated(class).is_none()
                        && (module.objects[object].slots.is_empty()
                            || singled_out.contains(&constant))
                }
                _ => false,
            };
            if unique {
                self.unique[class].push(constant);
            } else {
                self.made.insert(class);
            }
        }
    }
}

fn has_sites(program: &Program, class: ClassId) -> bool {
    let holds_objects = |slot| program.module.slots[slot].representation == Representation::Object;
    class == Builtin::Exit.into() || program.hierarchy.repeated(class).is_some_and(holds_objects)
}

impl Universe {
    /// Also numbers the allocation sites in the program's bodies.
    pub fn new(program: &mut Program) -> Self {
        let allocations = Allocations::new(program);
        let mut universe = Self {
            sets: Sets::new(),
            abstract_objects: vec![(Builtin::Object.into(), AbstractObject::Raw)],
            direct: SecondaryMap::new(),
            direct_sets: SecondaryMap::new(),
            constants: FxHashMap::default(),
            next_methods: FxHashMap::default(),
            rest_sites: allocations.rest_sites.clone(),
            objects: Set::EMPTY,
            functions: Set::EMPTY,
            immediates: Set::EMPTY,
            boxed_numbers: Set::EMPTY,
            containers: Set::EMPTY,
            classless: Set::EMPTY,
            hidden: Set::EMPTY,
            runtime_objects: Set::EMPTY,
            integer: 0,
            whole_classes: Images::default(),
            kinds: Images::default(),
            families: RefCell::default(),
            class_objects: Images::default(),
            tests: RefCell::default(),
        };
        for class in program.hierarchy.depth_first(&program.module) {
            universe.add_class(program, &allocations, class);
        }
        use Builtin::*;
        let of = |classes: &[Builtin]| universe.of_classes(classes.iter().map(|&c| c.into()));
        let immediates = of(&[ByteCharacter, False, True, Unbound, Integer, UnicodeCharacter]);
        let boxed = of(&[DoubleFloat, SingleFloat, MachineWord, DoubleInteger, CPointer]);
        (universe.immediates, universe.boxed_numbers, universe.classless) =
            (immediates, boxed, of(&[Object, Function]));
        universe.objects = universe.sets.range(1..universe.abstract_objects.len() as u32);
        universe.functions = universe.of_classes(program.hierarchy.descendants(Function.into()));
        let holds = |&class: &ClassId| class != Exit.into() && has_sites(program, class);
        let holders = universe.of_classes(program.module.classes.keys().filter(holds));
        universe.containers =
            universe.sets.difference(holders, universe.of_site(Vector.into(), EMPTY));
        let classes = &program.module.classes;
        universe.hidden = universe.of_classes(classes.keys().filter(|&it| classes[it].hidden));
        let builtins = Builtin::ALL.iter().filter(|&&class| class != Vector);
        universe.runtime_objects = universe.of_classes(builtins.map(|&class| class.into()));
        universe.integer = universe.direct[Integer.into()].start;
        universe
    }

    fn add_class(&mut self, program: &Program, allocations: &Allocations, class: ClassId) {
        let (data, extends) = (&program.module.classes[class], program.usage.extends_classes);
        let mut abstract_objects = Vec::new();
        match class.builtin() {
            Some(Builtin::False) => abstract_objects.push(AbstractObject::Constant(ConstId::FALSE)),
            Some(Builtin::True) => abstract_objects.push(AbstractObject::Constant(ConstId::TRUE)),
            Some(Builtin::Unbound) => {
                abstract_objects.push(AbstractObject::Constant(ConstId::UNBOUND))
            }
            Some(Builtin::Object) => {
                abstract_objects.extend(extends.then_some(AbstractObject::Foreign))
            }
            Some(Builtin::Function) => {
                abstract_objects
                    .extend(allocations.methods.iter().copied().map(AbstractObject::Next));
                abstract_objects
                    .extend(program.module.is_open().then_some(AbstractObject::Foreign));
            }
            _ if data.is_abstract => {}
            None if !allocations.made.contains(class)
                && (data.hidden || !extends)
                && !program.module.may_meet(class) => {}
            _ => {
                abstract_objects.push(AbstractObject::Instances);
                let sites =
                    if has_sites(program, class) { allocations.sites[class].max(EMPTY) } else { 0 };
                abstract_objects.extend((0..sites).map(|_| AbstractObject::Site));
            }
        }
        abstract_objects
            .extend(allocations.unique[class].iter().copied().map(AbstractObject::Constant));
        let start = self.abstract_objects.len() as u32;
        for (number, abstract_object) in (start..).zip(abstract_objects) {
            self.abstract_objects.push((class, abstract_object));
            match abstract_object {
                AbstractObject::Constant(constant) => self.constants.insert(constant, number),
                AbstractObject::Next(method) => self.next_methods.insert(method, number),
                _ => None,
            };
        }
        self.direct[class] = start..self.abstract_objects.len() as u32;
        self.direct_sets[class] = self.sets.range(self.direct[class].clone());
    }

    pub fn abstract_object(&self, number: u32) -> AbstractObject {
        self.abstract_objects[number as usize].1
    }

    pub fn class(&self, number: u32) -> ClassId {
        self.abstract_objects[number as usize].0
    }

    /// The direct instances of a class.
    pub fn of_class(&self, class: impl Into<ClassId>) -> Set {
        self.direct_sets[class.into()]
    }

    pub fn of_classes(&self, classes: impl IntoIterator<Item = ClassId>) -> Set {
        self.sets.ranges(classes.into_iter().map(|class| self.direct[class].clone()))
    }

    /// The instances of a class and of its subclasses.
    pub fn of_family(&self, hierarchy: &Hierarchy, class: ClassId) -> Set {
        let family = || self.of_classes(hierarchy.descendants(class));
        *self.families.borrow_mut().entry(class).or_insert_with(family)
    }

    /// The classes of its abstract objects, each once.
    pub fn classes(&self, set: Set) -> impl Iterator<Item = ClassId> {
        let from = move |number| self.sets.first_from(set, number).map(|first| self.class(first));
        std::iter::successors(from(0), move |&class| from(self.direct[class].end))
    }

    /// Whether its abstract objects belong to more than `count` classes.
    pub fn has_more_classes(&self, set: Set, count: usize) -> bool {
        self.sets.len(set) > count && self.classes(set).nth(count).is_some()
    }

    /// All direct instances of the classes of its abstract objects.
    pub fn whole_classes(&self, set: Set) -> Set {
        self.sets.image(set, &self.whole_classes, &|member| self.of_class(self.class(member)))
    }

    /// What is like its abstract objects: the same built-in class, or all closures, all cells or
    /// all other instances.
    pub fn kinds_of(&self, set: Set) -> Set {
        let side = |of, member, kind| match self.sets.contains(of, member) {
            true => self.sets.intersection(kind, of),
            false => self.sets.difference(kind, of),
        };
        self.sets.image(set, &self.kinds, &|member| match self.class(member) {
            _ if member == 0 => Set::EMPTY,
            class if class.builtin().is_some() => self.of_class(class),
            _ => {
                let builtins =
                    self.sets.union(self.runtime_objects, self.of_class(Builtin::Vector));
                let others = self.sets.difference(self.objects, builtins);
                side(self.functions, member, side(self.hidden, member, others))
            }
        })
    }

    /// What an allocation makes. One that is newer than the universe may belong to any site.
    pub fn of_site(&self, class: ClassId, site: u32) -> Set {
        let Range { start, end } = self.direct[class];
        match site {
            0 if start + 1 < end && self.abstract_object(start + 1) == AbstractObject::Site => {
                self.of_class(class)
            }
            _ => self.sets.one(start + site),
        }
    }

    pub fn of_rest_vector(&self, function: FuncId) -> Set {
        self.of_site(Builtin::Vector.into(), self.rest_sites.get(&function).copied().unwrap_or(0))
    }

    /// The vectors that only instructions make.
    pub fn own_vectors(&self) -> Set {
        let Range { start, end } = self.direct[Builtin::Vector.into()];
        let sites = start + EMPTY + 1..end;
        let others = self.rest_sites.keys().map(|&function| self.of_rest_vector(function));
        others.fold(self.sets.range(sites), |own, other| self.sets.difference(own, other))
    }

    pub fn failed_arguments(&self) -> u32 {
        self.direct[Builtin::Vector.into()].start + FAILED_ARGUMENTS
    }

    pub fn of_next_method(&self, method: FuncId) -> Set {
        self.next_methods
            .get(&method)
            .map_or(Set::EMPTY, |&abstract_object| self.sets.one(abstract_object))
    }

    pub fn of_constant(&self, module: &Module, constant: ConstId) -> Set {
        if let Some(&abstract_object) = self.constants.get(&constant) {
            return self.sets.one(abstract_object);
        }
        let Some(class) = module.class_of(constant) else { return Set::ZERO };
        let Range { start, end } = self.direct[class];
        match module[constant] {
            Constant::Undefined => Set::EMPTY,
            _ if constant == ConstId::EMPTY_VECTOR => self.of_site(class, EMPTY),
            // A link of a chain of methods, made since the universe was.
            Constant::Function(_) if start == end => self.of_class(Builtin::Function),
            _ if start + 1 < end && self.abstract_object(start + 1) == AbstractObject::Site => {
                self.sets.one(start + LITERALS)
            }
            _ => self.sets.one(start),
        }
    }

    pub fn is_unique(&self, constant: ConstId) -> bool {
        self.constants.contains_key(&constant)
    }
}
