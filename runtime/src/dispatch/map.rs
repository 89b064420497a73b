//! Hash tables in the heap, from objects as singleton types compare them.

use crate::views::{Vector, View};
use crate::{context::Context, errors::Outcome, object::Object};

/// A vector: the number of entries, then a power of two of keys and values, at most half of them
/// in use. A vacant value is `#f`. Only these methods store into it, a key before its value, so
/// other threads can read it meanwhile.
#[derive(Clone, Copy)]
pub(super) struct Map(Vector);

impl Map {
    pub fn with_room(context: &mut Context, entries: usize) -> Outcome<Self> {
        let pairs = (2 * entries).next_power_of_two();
        let map = Self(context.filled_vector(1 + 2 * pairs, Object::FALSE)?);
        map.set(context, 0, Object::count(0));
        Ok(map)
    }

    /// # Safety
    /// The object came from [`Self::object`].
    pub unsafe fn unchecked(object: Object) -> Self {
        // SAFETY: so it is a vector.
        Self(unsafe { Vector::unchecked(object) })
    }

    pub fn object(self) -> Object {
        self.0.object()
    }

    pub fn len(self) -> usize {
        self.0.get(0).untagged() as usize
    }

    fn capacity(self) -> usize {
        self.0.len() / 2
    }

    fn set(self, context: &mut Context, index: usize, value: Object) {
        // SAFETY: no slice borrows a map.
        unsafe { context.store_element(self.0, index, value) }
    }

    pub fn entries(self) -> impl Iterator<Item = [Object; 2]> {
        let pairs =
            (0..self.capacity()).map(move |it| [1, 2].map(|part| self.0.get(2 * it + part)));
        pairs.filter(|[_, value]| *value != Object::FALSE)
    }

    /// The index of the pair that has `key` and its value, or else of the vacant one where it would go.
    #[inline]
    fn find(self, key: Object) -> (usize, Option<Object>) {
        let (mask, identity) = (self.capacity() - 1, key.identity());
        let mut index = identity.hash() & mask;
        loop {
            // SAFETY: the map has a pair for each index up to the mask.
            let [value, other] =
                [2, 1].map(|part| unsafe { self.object().element(2 * index + part) });
            if value == Object::FALSE || other == key || other.identity() == identity {
                return (index, value.present());
            }
            index = (index + 1) & mask;
        }
    }

    #[inline]
    pub fn get(self, key: Object) -> Option<Object> {
        self.find(key).1
    }

    /// Returns the map to use from now on.
    pub fn insert(self, context: &mut Context, key: Object, value: Object) -> Outcome<Self> {
        let is_new = self.get(key).is_none();
        if is_new && 2 * (self.len() + 1) > self.capacity() {
            let mut larger = Self::with_room(context, self.len() + 1)?;
            for [key, value] in self.entries().chain([[key, value]]) {
                larger = larger.insert(context, key, value)?;
            }
            return Ok(larger);
        }
        let index = 1 + 2 * self.find(key).0;
        self.set(context, index, key);
        self.set(context, index + 1, value);
        self.set(context, 0, Object::count(self.len() + usize::from(is_new)));
        Ok(self)
    }
}
