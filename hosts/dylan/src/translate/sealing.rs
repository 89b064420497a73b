//! Sealed domains: the types for which a generic function has all the methods that it ever will.
//!
//! A sealed generic function, method or slot seals a domain too. The definitions of the same
//! program, or entry of the REPL, may still have methods there. Later ones and `add-method` may not.

use super::{Once, Phase, Translator, globals::Global, go_to};
use crate::syntax::{Expression, Form, Name, Position};
use milkwood::{Builder, Builtin, ConstId, Constant, GenericId, Module, Problem, Signature, Value};

/// The prelude's private generic functions that get methods for a program's definitions.
const EXTENDED: [&str; 4] = ["%admit", "%check-shape", "%instantiate", "%result-types"];

#[derive(Clone)]
pub struct Domain {
    generic: GenericId,
    /// The index of the form that seals it.
    form: usize,
    at: Position,
    types: Vec<Once>,
}

impl<'a> Translator<'a> {
    /// Notes the domains that the new forms seal.
    pub(super) fn find_domains(&mut self, m: &mut Module) {
        for (index, form) in self.new_forms() {
            self.form = index;
            match form {
                Form::Domain(at, name, types) => self.seal(m, *at, name, types.iter().map(Some)),
                Form::Generic(name, it) | Form::Method(name, it) if it.is_sealed => {
                    self.seal(m, it.at, name, it.parameters.required.iter().map(|p| p.ty.as_ref()))
                }
                Form::Class(class) => {
                    let [object, own] = [Builtin::Object.into(), self.classes.of_form[&index]]
                        .map(|class| Once::Constant(m.class_type(class)));
                    for slot in class.slots.iter().filter(|slot| slot.is_sealed) {
                        if self.has_methods(slot) {
                            self.add_domain(m, slot.at, &slot.name, vec![own]);
                            if let Some(setter) = &slot.setter {
                                self.add_domain(m, slot.at, setter, vec![object, own]);
                            }
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn seal(
        &mut self,
        m: &mut Module,
        at: Position,
        name: &Name,
        types: impl Iterator<Item = Option<&'a Expression>>,
    ) {
        let object = Once::Constant(m.class_type(Builtin::Object));
        let mut bound = |ty| self.once(m, name, ty);
        let types = types.map(|ty| ty.map_or(object, &mut bound)).collect();
        self.add_domain(m, at, name, types);
    }

    fn add_domain(&mut self, m: &mut Module, at: Position, name: &Name, types: Vec<Once>) {
        let is_explicit = matches!(self.forms.at(self.form), Form::Domain(..));
        let (problem, message) = match self.global(m, name) {
            Some(Global::Constant(constant)) if let Constant::Generic(generic) = m[constant] => {
                if self.shapes[&constant].required == types.len() {
                    return self.domains.push(Domain { generic, form: self.form, at, types });
                }
                (
                    Problem::Type,
                    format!("this needs one type for each required parameter of `{name}`"),
                )
            }
            // Some functions that are generic in other implementations are plain ones here.
            Some(_) if self.sees_prelude(name) => return,
            Some(_) => (Problem::Type, format!("`{name}` is not a generic function")),
            None => (Problem::Undefined, format!("`{name}` is not defined")),
        };
        // A method that does not fit is reported when it is defined.
        if is_explicit {
            self.report(m, problem, at, message);
        }
    }

    /// Refuses a method that lies in a domain which an earlier entry has sealed.
    pub(super) fn respect_domains(
        &mut self,
        m: &mut Module,
        (generic, name): (GenericId, &str),
        method: &Signature,
        at: Position,
    ) {
        let is_violated = |domain: &&Domain| {
            let mut pairs = domain.types.iter().zip(&method.required);
            (domain.generic == generic && domain.form < self.first_form)
                && pairs.all(|(&bound, parameter)| match (bound, parameter.declared) {
                    (Once::Constant(a), Some(b)) => is_within(m, a, b) || is_within(m, b, a),
                    // What was computed could be anything.
                    _ => true,
                })
        };
        if let Some(&Domain { at: sealed, .. }) = self.domains.iter().find(is_violated) {
            let place = sealed.place(m);
            let place = m.diagnostic(Problem::Structure, place, "").place;
            let place = place.map(|it| format!(" at {}:{}:{}", it.file, it.line, it.column));
            let message =
                format!("`{name}` was sealed for these types{}", place.unwrap_or_default());
            self.report(m, Problem::Structure, at, message);
        }
    }

    /// The same for a method whose specialisers are computed, which its own domains let in.
    pub(super) fn check_domains(&mut self, b: &mut Builder, generic: GenericId, types: Value) {
        self.late_generics.push(generic);
        if self.domains.iter().any(|it| it.generic == generic && it.form < self.first_form) {
            let generic = b.constant(Constant::Generic(generic)).into();
            self.call_implied(b, "%respect-domains", &[generic, types, self.unit()]);
        }
    }

    /// What tells the program or entry that is being added from others.
    fn unit(&self) -> Value {
        Value::integer(self.first_form as i64)
    }

    /// Tells the back end and the running program of the new domains.
    pub(super) fn define_domains(&mut self, m: &mut Module) {
        let late_generics = std::mem::take(&mut self.late_generics);
        let first = self.domains.partition_point(|domain| domain.form < self.first_form);
        let domains = self.domains.clone();
        for &Domain { generic, form, at, ref types } in &domains[first..] {
            if matches!(self.forms.at(form), Form::Generic(..)) && !late_generics.contains(&generic)
            {
                m.seal_generic(generic);
            }
            if self.needs_specialisers {
                self.form = form;
                go_to(m, at);
                self.at_startup(m, Phase::Run, |t, b| {
                    let types: Vec<_> = types.iter().map(|ty| ty.get(b)).collect();
                    let types = b.make(Builtin::Vector, &[], &types);
                    let generic = b.constant(Constant::Generic(generic)).into();
                    t.call_implied(b, "%seal-domain", &[generic, types, t.unit()]);
                });
            }
        }
    }

    /// Whether only the prelude, which is compiled alone, can give methods to what it calls `name`.
    pub(super) fn is_private_generic(&self, name: &str) -> bool {
        self.has_parts && self.in_prelude() && name.starts_with('%') && !EXTENDED.contains(&name)
    }
}

fn is_within(m: &mut Module, narrow: ConstId, wide: ConstId) -> bool {
    // The module does not compare the singletons of classes.
    let widened = match m[narrow] {
        Constant::Singleton(only) if let Constant::Class(class) = m[only] => {
            m.constant(Constant::Subclass(class))
        }
        _ => narrow,
    };
    narrow == wide || m.is_subtype(widened, wide) == Some(true)
}
