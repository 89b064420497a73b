//! Hash tables in the heap, from objects as singleton types compare them.

use crate::{context::Context, errors::Outcome, object::Object};

/// A vector: the number of entries, then a power of two of keys and values, at most half of them
/// in use. A vacant value is `#f`.
#[derive(Clone, Copy)]
pub(super) struct Map(pub Object);

impl Map {
    pub fn with_room(context: &mut Context, entries: usize) -> Outcome<Self> {
        let pairs = (2 * entries).next_power_of_two();
        let vector = context.filled_vector(1 + 2 * pairs, Object::FALSE)?;
        context.store_element(vector, 0, Object::count(0));
        Ok(Self(vector))
    }

    pub fn len(self) -> usize {
        self.0.element(0).untagged() as usize
    }

    fn pairs<'a>(self) -> &'a [[Object; 2]] {
        self.0.elements()[1..].as_chunks().0
    }

    pub fn entries(self) -> impl Iterator<Item = [Object; 2]> {
        self.pairs().iter().copied().filter(|[_, value]| *value != Object::FALSE)
    }

    /// The pair that has `key`, or else the vacant one where it would go.
    #[inline]
    fn position(self, key: Object) -> usize {
        let (pairs, identity) = (self.pairs(), key.identity());
        let mask = pairs.len() - 1;
        let mut index = identity.hash() & mask;
        loop {
            let [other, value] = pairs[index];
            if other == key || value == Object::FALSE || other.identity() == identity {
                return index;
            }
            index = (index + 1) & mask;
        }
    }

    #[inline]
    pub fn get(self, key: Object) -> Option<Object> {
        self.pairs()[self.position(key)][1].present()
    }

    /// Returns the map to use from now on.
    pub fn insert(self, context: &mut Context, key: Object, value: Object) -> Outcome<Self> {
        let is_new = self.get(key).is_none();
        if is_new && 2 * (self.len() + 1) > self.pairs().len() {
            let mut larger = Self::with_room(context, self.len() + 1)?;
            for [key, value] in self.entries().chain([[key, value]]) {
                larger = larger.insert(context, key, value)?;
            }
            return Ok(larger);
        }
        let index = 1 + 2 * self.position(key);
        context.store_element(self.0, index, key);
        context.store_element(self.0, index + 1, value);
        context.store_element(self.0, 0, Object::count(self.len() + usize::from(is_new)));
        Ok(self)
    }
}
