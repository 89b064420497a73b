//! The places of the calls that are running.
//!
//! The C library walks the stack by its unwinding tables, so calls do nothing to prepare for this.

use crate::abi::call_sites::{AT_CALL, FOR_CALLER, FUNCTION_START, HANDLING, PLACE_SHIFT};
use crate::abi::{module, place};
use crate::context::Context;
use crate::errors::{Outcome, Site};
use crate::module::Module;
use crate::object::{Object, sort_distinct};
use crate::{print::Printer, sys};
use alloc::{vec, vec::Vec};
use core::{iter, mem};

const MOST_FRAMES: usize = 10_000;
/// A message shows this many of the innermost calls, and of the outermost.
const SHOWN: [usize; 2] = [20, 10];
/// The first walk loads the unwinder.
const STACK_BYTES: usize = 20 << 10;

/// One place in the host's source. Either name may be empty.
#[derive(Clone, Copy)]
struct Place<'a> {
    function: &'a [u8],
    file: &'a [u8],
    line: u32,
    column: u32,
}

/// The sites of the frames, innermost first.
#[derive(Default)]
struct Walk {
    sites: Vec<Site>,
    /// Where among them the innermost error that is being handled is.
    error: Option<usize>,
    is_cut_short: bool,
}

impl Site {
    /// Its own place, then those of the calls that it was inlined at.
    fn places<'a>(self) -> impl Iterator<Item = Place<'a>> {
        let module = self.module();
        // SAFETY: a site's place is its module's, and so is the caller of any such place.
        let fields_of = move |index| unsafe { module.place(index) };
        let caller = move |it: &[u32; _]| fields_of(it[place::CALLER as usize] as usize);
        iter::successors(fields_of(self.place()), caller).map(move |fields| {
            let field = |index: u32| fields[index as usize];
            // SAFETY: these two fields are offsets of names.
            let [function, file] =
                [place::FUNCTION, place::FILE].map(|it| unsafe { module.name(field(it)) });
            Place { function, file, line: field(place::LINE), column: field(place::COLUMN) }
        })
    }

    /// Prints a line for each of its places. `label` is for the first.
    pub fn print(self, printer: &mut Printer, mut label: &str) {
        for Place { function, file, line, column } in self.places() {
            printer.line(mem::replace(&mut label, "inlined at "));
            if line != 0 || !file.is_empty() {
                printer.bytes(file);
                printer.format(format_args!(":{line}:{column}"));
                printer.text(if function.is_empty() { "" } else { " in " });
            }
            printer.bytes(function);
        }
    }
}

impl Context {
    /// Prints the callers of the code that has failed at `site`.
    pub fn print_callers(&self, printer: &mut Printer, site: Site) {
        let Walk { sites, is_cut_short, .. } = self.walk(site.module(), Some(site));
        let runs: Vec<_> = sites[1..].chunk_by(|a, b| a == b).collect();
        let skipped = SHOWN[0]..runs.len().saturating_sub(if is_cut_short { 0 } else { SHOWN[1] });
        for (index, run) in runs.iter().enumerate().filter(|(it, _)| !skipped.contains(it)) {
            if index == skipped.end && !skipped.is_empty() {
                printer.line("...");
            }
            run[0].print(printer, "called from ");
            if run.len() > 1 {
                printer.format(format_args!(" ({} frames)", run.len()));
            }
        }
        if is_cut_short {
            printer.line("...");
        }
    }

    /// A vector of at most `most` places: from the innermost call on, or from the innermost error
    /// that is being handled.
    ///
    /// # Safety
    /// As for [`Self::build`].
    pub unsafe fn backtrace(&mut self, most: usize, of_error: bool) -> Outcome {
        let error = self.errors_being_handled().next().filter(|_| of_error);
        let sites = match error {
            None if of_error => Vec::new(),
            None => self.walk(self.module, None).sites,
            Some(site) if most <= site.places().count() => vec![site],
            Some(site) => match self.walk(site.module(), None) {
                Walk { mut sites, error: Some(start), .. } => sites.split_off(start),
                _ => vec![site],
            },
        };
        let make = |context: &mut Self| {
            let places = sites.iter().flat_map(|site| site.places()).take(most);
            let places =
                places.map(|it| context.describe_place(it)).collect::<Outcome<Vec<_>>>()?;
            context.vector(&places)
        };
        // SAFETY: as the caller promises.
        unsafe { self.build(make) }
    }

    fn describe_place(&mut self, Place { function, file, line, column }: Place) -> Outcome {
        let mut text =
            |bytes: &[u8]| if bytes.is_empty() { Ok(Object::FALSE) } else { self.string(bytes) };
        let [line, column] = [line, column].map(|number| Object::count(number as usize));
        let fields = [text(function)?, text(file)?, line, column];
        self.vector(&fields)
    }

    /// `failed` is the site of an error that the innermost frames are reporting.
    fn walk(&self, module: Module, failed: Option<Site>) -> Walk {
        let mut walk = Walk { sites: Vec::from_iter(failed), ..Walk::default() };
        if self.stack.room() < STACK_BYTES {
            return walk;
        }
        let mut addresses = vec![0; MOST_FRAMES];
        let depth = sys::return_addresses(&mut addresses);
        walk.is_cut_short = depth == MOST_FRAMES;
        let index =
            Index::new(&[&self.parts.later[..], &[module.first()]].concat(), &addresses[..depth]);
        let mut errors = self.errors_being_handled();
        let (mut has_no_site, mut is_at_call) = (false, false);
        for &address in &addresses[..depth] {
            let (module, word) = index.find(address).unwrap_or((module, 0));
            if word & HANDLING != 0 {
                walk.error.get_or_insert(walk.sites.len());
                walk.sites.extend(errors.next());
                is_at_call = false;
            }
            is_at_call |= word & AT_CALL != 0;
            // SAFETY: the word is zero, or from that module's tables.
            let site = unsafe { Site::new(module, (word >> PLACE_SHIFT) as usize) };
            if !mem::replace(&mut has_no_site, word & FOR_CALLER != 0) && site.place() != 0 {
                // The call that was refused is shown already, unless it was a tail call.
                let is_shown = mem::take(&mut is_at_call) && walk.sites.last() == Some(&site);
                walk.sites.extend((!is_shown).then_some(site));
            }
        }
        walk
    }
}

/// The nearest entry of the modules' tables for each of some return addresses.
struct Index {
    addresses: Vec<usize>,
    nearest: Vec<Option<(usize, Module, u32)>>,
}

impl Index {
    fn new(modules: &[Module], addresses: &[usize]) -> Self {
        let mut addresses = addresses.to_vec();
        sort_distinct(&mut addresses);
        let mut nearest = vec![None; addresses.len()];
        for &module in modules {
            for (address, word) in entries(module) {
                // A call that never returns may end just where the next function starts.
                let rank = |address, word| (address, word == FUNCTION_START);
                let below = addresses.partition_point(|&it| it <= address).checked_sub(1);
                if let Some(known) = below.map(|index| &mut nearest[index])
                    && known.is_none_or(|(at, _, its)| rank(address, word) < rank(at, its))
                {
                    *known = Some((address, module, word));
                }
            }
        }
        Self { addresses, nearest }
    }

    /// A call that has an entry has no other return address before that.
    fn find(&self, address: usize) -> Option<(Module, u32)> {
        let (_, module, word) = self.nearest[self.addresses.binary_search(&address).ok()?]?;
        (word != FUNCTION_START).then_some((module, word))
    }
}

/// Each address in the tables of `module`, with its site.
fn entries(module: Module) -> impl Iterator<Item = (usize, u32)> {
    let list = module.get(module::CALL_SITES) as *const *const [u32; 2];
    // SAFETY: the list ends with a zero, and each table with a distance of zero.
    let table = move |index| (!list.is_null()).then(|| unsafe { list.add(index).read() });
    let tables = (0..).map_while(move |index| table(index).filter(|it| !it.is_null()));
    tables.flat_map(|table| {
        (0..).map_while(move |index| {
            // SAFETY: as above.
            unsafe {
                let entry = table.add(index).cast::<i32>();
                let distance = Some(entry.read()).filter(|&it| it != 0)?;
                Some((
                    entry.addr().wrapping_add_signed(distance as isize),
                    entry.add(1).read() as u32,
                ))
            }
        })
    })
}
