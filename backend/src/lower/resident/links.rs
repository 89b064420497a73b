//! The links of chains of methods. A frame may take one beyond the life of its unit, so all the
//! units of a running program share them.

use crate::{ObjectId, low::Word, lower::Unit};
use milkwood_runtime::model::word;
use rustc_hash::FxHashSet;
use std::sync::PoisonError;

/// The words of each, which are the object itself.
#[derive(Default)]
pub(crate) struct Links(FxHashSet<Box<[u64]>>);

impl Unit<'_> {
    pub(in crate::lower) fn link(&mut self, object: ObjectId) -> Word {
        let link = &self.module.objects[object];
        let method = self.module.classes[link.class].calls.expect("it is a closure");
        let flags = word::STATIC | word::WATCHED | word::CALLABLE | word::LENIENT;
        let header = self.word(self.word.header(self.classes.id(link.class), flags));
        let fields = [header, self.entry_of(method)].into_iter();
        let fields = fields.chain(link.slots.iter().map(|&next| self.constant_bits(next)));
        let words: Box<[u64]> = Box::from_iter(fields.map(|it| match it {
            Word::Bits(bits) => bits,
            Word::Address(_) => unreachable!("the program has the methods already"),
        }));
        let links = &mut self.placement().links.lock().unwrap_or_else(PoisonError::into_inner).0;
        if !links.contains(&words) {
            links.insert(words.clone());
        }
        Word::Bits(links.get(&words).expect("it is there").as_ptr().expose_provenance() as u64)
    }
}
