//! Tables that cost little to copy, so that an entry of the REPL can work on a copy of them all.

use rustc_hash::FxHashMap;
use std::{
    borrow::Borrow,
    hash::Hash,
    ops::{Deref, DerefMut, Index},
    rc::Rc,
};

/// It is copied only when it changes.
#[derive(Clone, Default)]
pub struct Shared<T>(Rc<T>);

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Clone> DerefMut for Shared<T> {
    fn deref_mut(&mut self) -> &mut T {
        Rc::make_mut(&mut self.0)
    }
}

/// A map whose changes wait beside what it shares with its copies.
#[derive(Clone)]
pub struct Overlay<K, V> {
    settled: Shared<FxHashMap<K, V>>,
    changes: FxHashMap<K, V>,
}

impl<K, V> Default for Overlay<K, V> {
    fn default() -> Self {
        Self { settled: Shared::default(), changes: FxHashMap::default() }
    }
}

impl<K: Clone + Eq + Hash, V: Copy> Overlay<K, V> {
    pub fn get_key_value<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<(&K, &V)>
    where
        K: Borrow<Q>,
    {
        self.changes.get_key_value(key).or_else(|| self.settled.get_key_value(key))
    }

    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.get_key_value(key).map(|(_, value)| value)
    }

    pub fn contains_key<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.get(key).is_some()
    }

    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        let settled = self.settled.get(&key).copied();
        self.changes.insert(key, value).or(settled)
    }

    /// This is quick once no copy is left.
    pub fn settle(&mut self) {
        self.settled.extend(std::mem::take(&mut self.changes));
    }
}

impl<K: Clone + Eq + Hash, V: Copy> Index<&K> for Overlay<K, V> {
    type Output = V;

    fn index(&self, key: &K) -> &V {
        self.get(key).expect("the map has this key")
    }
}
