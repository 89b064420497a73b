//! What a JIT offers to a program that is compiled as it runs: a heap, its C names, and the linker.

use super::{
    Definition, Handle, Jit, Shared, Start,
    linker::{self, Linked},
    load::{self, RUNTIME},
    perf_map,
    types::{Crossing, Home},
};
use crate::{
    Error, Options, Signature,
    driver::{
        compile::codegen::HOST_IMPORT,
        link::{
            inputs::{self, Input},
            symbols,
        },
    },
};
use indexmap::IndexSet;
use milkwood_runtime::Resident;
use std::{
    any::Any,
    sync::{Arc, Weak},
};

/// It does not keep the JIT alive, which keeps the tenant.
#[derive(Clone)]
pub(crate) struct Tenancy {
    jit: Weak<Shared>,
    heap: u32,
}

/// A function or an array, as C knows it.
pub(crate) struct CName<'a> {
    pub name: Arc<str>,
    pub signature: Option<&'a Signature>,
}

impl Jit {
    pub(crate) fn let_to_tenant(&self, options: &Options) -> Result<Tenancy, Error> {
        load::check_supported(options)?;
        let mut loaded = self.0.loaded();
        loaded.modules += 1;
        Ok(Tenancy { jit: Arc::downgrade(&self.0), heap: loaded.modules })
    }
}

impl Tenancy {
    fn jit(&self) -> Arc<Shared> {
        self.jit.upgrade().expect("a tenant is used only through its JIT")
    }

    /// # Safety
    ///
    /// The result is [kept](Self::keep).
    pub unsafe fn new_program(&self) -> Result<Resident, Error> {
        // SAFETY: the JIT then drops it right after its mutator.
        Ok(unsafe { Resident::new(&self.jit().mutator) }?)
    }

    pub fn keep(&self, tenant: Arc<dyn Any + Send + Sync>) {
        self.jit().loaded().tenants.push(tenant);
    }

    /// Has `function` called when the JIT next [starts](Jit::start).
    pub fn defer(&self, function: unsafe extern "C" fn(usize, usize), arguments: [usize; 2]) {
        let jit = self.jit();
        jit.defer(&mut jit.loaded(), Start { function: function as usize, arguments });
    }

    /// Calls `call` in the JIT, without starting what waits.
    ///
    /// # Safety
    ///
    /// As for [`Self::call`].
    pub unsafe fn run(&self, call: impl FnOnce()) -> Result<(), Error> {
        // SAFETY: as the caller promises.
        unsafe { self.jit().run(call) }
    }

    /// # Safety
    ///
    /// As for [`JitFunction`](crate::JitFunction)'s `call`. `call` returns an object of the tenant's
    /// heap, and holds nothing that needs dropping.
    pub unsafe fn call(&self, call: impl FnOnce() -> usize) -> Result<Handle, Error> {
        let home = Home { shared: self.jit(), module: self.heap };
        // SAFETY: as the caller promises.
        unsafe { home.shared.enter(|| Handle::from_raw(call(), &home)) }
    }

    /// Links the inputs of `options`, publishes `own`, and returns the address of each of `used`.
    /// If that fails, the JIT stays as it was.
    pub fn bind(
        &self,
        own: &[(CName, usize)],
        used: &[CName],
        options: &Options,
    ) -> Result<Vec<usize>, Error> {
        load::check_supported(options)?;
        // SAFETY: this flag has no library loaded.
        let libraries = unsafe { load::open_libraries(&options.link, libc::RTLD_NOLOAD) }?;
        let inputs = inputs::of_options(options)?;
        let objects = inputs.iter().filter_map(|input| match input {
            Input::Object { name, bytes } => Some((name.as_str(), &**bytes)),
            Input::Library(_) => None,
        });
        let objects: Vec<_> = objects.collect();
        let tables: Vec<_> = objects
            .iter()
            .map(|(name, bytes)| load::symbols_of(name, bytes))
            .collect::<Result<_, _>>()?;
        let defined: IndexSet<&str> =
            tables.iter().flat_map(|it| &it.defined).map(String::as_str).collect();

        let jit = self.jit();
        let mut loaded = jit.loaded();
        let find = |name: &str| {
            let own = own.iter().find(|it| *it.0.name == *name).map(|it| it.1);
            own.or_else(|| loaded.find(name, &libraries))
        };
        let mut missing = IndexSet::new();
        for CName { name, signature } in used.iter().filter(|it| !defined.contains(&*it.name)) {
            signature.map_or(Ok(()), |declared| loaded.check_import(name, declared, self.heap))?;
            missing.extend(find(name).is_none().then(|| name.to_string()));
        }
        let mut imports = linker::Imports::default();
        for (table, name) in tables
            .iter()
            .flat_map(|it| it.used.iter().chain(&it.used_if_defined).map(move |name| (it, name)))
        {
            match find(name) {
                _ if defined.contains(name.as_str()) || name == load::OFFSET_TABLE => {}
                Some(address) => _ = imports.insert(name, address as u64),
                None => missing.extend(table.used.contains(name).then(|| name.clone())),
            }
        }
        if !missing.is_empty() {
            return Err(Error::Undefined(missing.into_iter().collect()));
        }
        let linked = (!objects.is_empty())
            .then(|| announced(&objects, &imports, (options, "")))
            .transpose()?;
        let theirs =
            linked.iter().flat_map(Linked::exports).map(|(name, address)| (name, address, None));
        for (name, address, signature) in
            theirs.chain(own.iter().map(|(it, at)| (&*it.name, *at, it.signature)))
        {
            loaded.names.insert(
                name.into(),
                Definition { address, signature: signature.cloned(), module: self.heap },
            );
        }
        loaded.images.extend(linked.map(Linked::into_image));
        let addresses = used
            .iter()
            .map(|it| loaded.find(&it.name, &libraries).expect("none is missing"))
            .collect();
        loaded.libraries.extend(libraries);
        Ok(addresses)
    }

    /// Links one of the tenant's own objects. `own` has the first say on each name, and is told
    /// whether that is one of the host's.
    pub fn link<'a>(
        &self,
        bytes: &'a [u8],
        own: &dyn Fn(&str, bool) -> Option<usize>,
        announcement: (&Options, &str),
    ) -> Result<Linked<'a>, Error> {
        let (jit, table) = (self.jit(), symbols::read("a unit", bytes)?);
        let loaded = jit.loaded();
        let mut imports = linker::Imports::default();
        for symbol in table.used.iter().filter(|&name| name != load::OFFSET_TABLE) {
            let address = match symbol.strip_prefix(HOST_IMPORT) {
                Some(name) => own(name, true).or_else(|| loaded.find(name, &loaded.libraries)),
                None => (own(symbol, false).or_else(|| RUNTIME.get(&**symbol).copied()))
                    .or_else(|| load::find_in_process(symbol, &[])),
            };
            let name = || Error::Undefined(vec![symbol.trim_start_matches(HOST_IMPORT).into()]);
            imports.insert(symbol, address.ok_or_else(name)? as u64);
        }
        announced(&[("a unit", bytes)], &imports, announcement)
    }
}

/// Links some objects, and tells profilers and debuggers if the options say so.
pub(super) fn announced<'a>(
    objects: &[(&'a str, &'a [u8])],
    imports: &linker::Imports,
    (options, suffix): (&Options, &str),
) -> Result<Linked<'a>, Error> {
    let mut linked = linker::link(options.target.architecture(), objects, imports)?;
    if options.perf_map {
        perf_map::append(&linked, suffix)?;
    }
    if options.debug_info {
        linked.inform_debuggers();
    }
    Ok(linked)
}
