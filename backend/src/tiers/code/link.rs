//! Loads the code of a unit, after the shared routines that it calls.

use crate::{
    Error,
    driver::{
        compile::resident::{self, Object, Tier},
        jit::linker::Image,
    },
    lower::resident::{HEADER, Request, Shared},
    tiers::{State, callbacks},
};
use rustc_hash::FxHashMap;
use std::{mem, ops::Range, sync::PoisonError};

/// Code that is ready to run.
pub(super) struct Installed {
    _image: Image,
    pub root: usize,
    /// Where its functions are.
    pub extent: Range<usize>,
    pub call_sites: Vec<usize>,
    pub exports: Vec<(Box<str>, usize)>,
    pub has_objects: bool,
}

impl State {
    /// `suffix` goes after the name of each function, for profilers.
    pub(super) fn link(
        &mut self,
        object: &Object,
        externs: &FxHashMap<String, usize>,
        suffix: &str,
    ) -> Result<Installed, Error> {
        let is_missing = |it: &Shared| !self.code.shared.contains_key(it);
        let missing: Vec<_> = object.imports.iter().map(|it| it.0).filter(is_missing).collect();
        if !missing.is_empty() {
            self.compile_shared(&missing)?;
        }
        let shared =
            |name: &str| Some(self.code.shared[&object.imports.iter().find(|it| it.1 == name)?.0]);
        let own = |name: &str, is_hosts: bool| match is_hosts {
            true => externs.get(name).copied(),
            false => shared(name).or_else(|| callbacks::find(name)),
        };
        let linked = self.tenancy.link(&object.bytes, &own, (&self.options, suffix))?;

        let mut exports: Vec<_> =
            linked.exports().map(|(name, at)| (Box::from(name), at)).collect();
        let header =
            exports.extract_if(.., |it| *it.0 == *HEADER).next().expect("each unit has one").1;
        let functions =
            linked.functions().map(|(_, start, size)| start as usize..(start + size) as usize);
        let extent =
            functions.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default();
        let mut places = self.places.lock().unwrap_or_else(PoisonError::into_inner);
        let (rows, names) = (mem::take(&mut places.new_rows), mem::take(&mut places.new_names));
        // SAFETY: the header is as the lowering says, and its list of tables ends with a zero. The
        // tables are removed before the image is dropped.
        let (root, call_sites) = unsafe {
            let [root, list] = (header as *const [usize; 2]).read();
            let tables = (0..).map(|index| (list as *const usize).add(index).read());
            let tables: Vec<_> = tables.take_while(|&table| table != 0).collect();
            self.runtime.add_places(&rows, &names);
            tables.iter().for_each(|&table| self.runtime.add_call_sites(table));
            (root, tables)
        };
        let (image, has_objects) = (linked.into_image(), object.has_objects);
        Ok(Installed { _image: image, root, extent, call_sites, exports, has_objects })
    }

    pub(in crate::tiers) fn shared(&mut self, routine: Shared) -> Result<usize, Error> {
        if !self.code.shared.contains_key(&routine) {
            self.compile_shared(&[routine])?;
        }
        Ok(self.code.shared[&routine])
    }

    fn compile_shared(&mut self, wanted: &[Shared]) -> Result<(), Error> {
        let (base, shared) =
            (self.base.as_ref().expect("the first entry has been added"), &self.code.shared);
        let request = Request::Shared(wanted, &|it| shared.contains_key(&it));
        let object = resident::compile(base.view(), &request, Tier::Quick, &self.options)?;
        self.install_shared(&object)
    }

    pub(super) fn install_shared(&mut self, object: &Object) -> Result<(), Error> {
        let installed = self.link(object, &FxHashMap::default(), "")?;
        for (routine, name) in &object.definitions {
            let export = installed.exports.iter().find(|it| *it.0 == **name);
            self.code.shared.insert(*routine, export.expect("it is defined").1);
        }
        self.code.permanent.push(installed);
        for (trampoline, entry) in self.code.dispatch_entries.iter().zip(Shared::dispatch_entries())
        {
            // SAFETY: that is the entry which generic functions expect there, and it stays.
            self.code
                .shared
                .get(&entry)
                .into_iter()
                .for_each(|&code| unsafe { trampoline.retarget(code) });
        }
        Ok(())
    }

    pub(in crate::tiers) fn compile_dispatch_entries(&mut self) -> Result<(), Error> {
        self.compile_shared(&Shared::dispatch_entries())
    }
}
