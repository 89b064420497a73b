//! Generic calls against a model, on seeded random hierarchies and sets of methods.

mod model;

use crate::list;
use milkwood_tests::FileTest;
use model::{Hierarchy, Object, Type};
use rand::{Rng, SeedableRng, rngs::SmallRng, seq::IndexedRandom};

const GENERICS: usize = 4;
const CALLS: usize = 150;
const CONSTANT_CALLS: usize = 6;

pub fn test(seed: u64) -> FileTest {
    let mut writer = Writer {
        random: SmallRng::seed_from_u64(seed),
        hierarchy: Hierarchy::default(),
        text: SUPPORT.into(),
    };
    writer.classes();
    for generic in 0..GENERICS {
        writer.generic(generic);
    }
    FileTest::new(format!("generated/dispatch-{seed}.mw"), writer.text)
}

struct Writer {
    random: SmallRng,
    hierarchy: Hierarchy,
    text: String,
}

impl Writer {
    fn classes(&mut self) {
        let count = self.random.random_range(4..14);
        while self.hierarchy.superclasses.len() < count {
            let parents = *[0, 1, 1, 2, 2, 3].choose(&mut self.random).unwrap();
            let parents = 0..self.hierarchy.superclasses.len().min(parents);
            let direct = parents.map(|_| self.class()).collect();
            self.hierarchy.add(direct);
        }
        for (class, direct) in self.hierarchy.superclasses.iter().enumerate() {
            let direct = match list(direct.iter().map(|&class| Object::Class(class))) {
                none if none.is_empty() => "<object>".into(),
                some => some,
            };
            self.text += &format!("class <c{class}>({direct})\n");
            for instance in [0, 1].map(|which| Object::Instance(class, which)) {
                self.text += &format!("const {instance} = <c{class}>()\n");
            }
        }
    }

    fn class(&mut self) -> usize {
        self.random.random_range(0..self.hierarchy.superclasses.len())
    }

    fn object(&mut self) -> Object {
        match self.random.random_range(0..5) {
            0 => Object::Integer(self.random.random_range(-4..5)),
            1 => Object::Class(self.class()),
            _ => Object::Instance(self.class(), self.random.random_range(0..2)),
        }
    }

    /// Early classes have more subclasses, and so make more methods apply.
    fn specialiser(&mut self, only_classes: bool) -> Type {
        let class = self.class().min(self.class());
        match self.random.random_range(0..if only_classes { 7 } else { 12 }) {
            0..2 => Type::Any,
            2 => Type::Integer,
            3..7 => Type::Class(class),
            7 | 8 => Type::Singleton(self.object()),
            9 => Type::Range(self.random.random_range(-3..1), self.random.random_range(1..4)),
            10 => Type::Subclass(class),
            _ => Type::Union(vec![Type::Class(class), self.specialiser(false)]),
        }
    }

    fn methods(&mut self, arity: usize) -> Vec<Vec<Type>> {
        let (mut methods, only_classes) = (Vec::<Vec<Type>>::new(), self.random.random_bool(0.4));
        for _ in 0..self.random.random_range(3..14) {
            let new: Vec<_> = (0..arity).map(|_| self.specialiser(only_classes)).collect();
            let covers = |a: &[Type], b: &[Type]| {
                a.iter().zip(b).all(|(a, b)| self.hierarchy.is_subtype(a, b))
            };
            if !methods.iter().any(|old| covers(old, &new) && covers(&new, old)) {
                methods.push(new);
            }
        }
        methods
    }

    /// The last generic function gets half of its methods at run time, between two rounds of calls.
    fn generic(&mut self, generic: usize) {
        let arity = [1, 2, 3, 2][generic];
        let methods = self.methods(arity);
        let initial = if generic + 1 == GENERICS { methods.len() / 2 } else { methods.len() };
        let (name, arguments) =
            (format!("@g{generic}"), list((0..arity).map(|i| format!("%a{i}"))));
        let listed = list((0..initial).map(|method| format!("{name}-{method}")));
        self.text += &format!("\ngeneric {name}({}) {{ {listed} }}\n", list(vec!["object"; arity]));
        for (method, specialisers) in methods.iter().enumerate() {
            let parameters =
                list(specialisers.iter().enumerate().map(|(i, ty)| format!("%a{i}: {ty}")));
            self.text += &format!(
                "
func {name}-{method}[next](%self, {parameters}) -> values {{
entry:
  call @printf(\"{method} \")
  %next = load %self, {name}-{method}.next
  if %next, more, done
more:
  tail invoke %next({arguments})
done:
  return #\"end\"
}}
"
            );
        }
        self.text += &format!(
            "\nfunc {name}-known({arguments}) -> values {{\n  tail invoke {name}({arguments})\n}}\n"
        );
        self.calls(&name, &methods[..initial], arity);
        if initial < methods.len() {
            let add = |method| format!("  add-method {name}, {name}-{method}, #f\n");
            let adds: String = (initial..methods.len()).map(add).collect();
            self.text +=
                &format!("; run: {name}-add()\nfunc {name}-add() {{\n{adds}  return\n}}\n");
            self.calls(&name, &methods, arity);
        }
    }

    /// Calls of which the optimiser sees nothing, the generic function, and the arguments too.
    fn calls(&mut self, name: &str, methods: &[Vec<Type>], arity: usize) {
        let tuples: Vec<Vec<_>> =
            (0..CALLS).map(|_| (0..arity).map(|_| self.object()).collect()).collect();
        let output = |tuples: &[Vec<Object>]| -> String {
            tuples
                .iter()
                .map(|t| format!("; output: {}\n", self.hierarchy.trace(methods, t)))
                .collect()
        };
        let (all, first) = (output(&tuples), output(&tuples[..CONSTANT_CALLS]));
        let round = format!("{name}-of-{}", methods.len());
        let vectors = list(tuples.iter().map(|tuple| format!("#[{}]", list(tuple))));
        self.text += &format!("\nconst {round} = #[{vectors}]\n");
        self.text += &format!("; run: @try-each({name}, {round})\n{all}");
        self.text += &format!("; run: @try-each({name}-known, {round})\n{all}");
        for (index, tuple) in tuples[..CONSTANT_CALLS].iter().enumerate() {
            let call = format!("  tail invoke {name}({})", list(tuple));
            self.text += &format!("func {round}-{index}() -> values {{\n{call}\n}}\n");
        }
        let constant_calls = list((0..CONSTANT_CALLS).map(|index| format!("#[{round}-{index}]")));
        self.text += &format!("; run: @try-each(@call, #[{constant_calls}])\n{first}");
    }
}

const SUPPORT: &str = r#"; stress: 5
extern func @printf(pointer, ...) -> i32

on-error @on-error
var @exit = #f

func @on-error(%cause, %value, %detail) {
  %exit = read @exit
  invoke %exit(%cause)
  return
}

func @call(%function) -> values {
  tail invoke %function()
}

func @try-each(%function, %tuples) {
entry:
  %count = vector-size %tuples
  jump loop(0)
loop(%i: word):
  %tuple = vector-element %tuples, %i
  %body = new @try(%function, %tuple)
  %ending = catch %body
  %name = symbol-name %ending
  %bytes = string-as-raw %name
  call @printf("%s\n", %bytes)
  %next = machine-word-add %i, 1
  %more = machine-word-less-than? %next, %count
  if %more, loop(%next), done
done:
  return
}

func @try[@function, @tuple](%self, %exit) -> values {
  write @exit, %exit
  %function = load %self, @function
  %tuple = load %self, @tuple
  tail invoke %function(...%tuple)
}

"#;
