//! The primitives that a module can name.

use crate::{Descriptor, Role};
use indexmap::IndexMap;
use std::{
    borrow::Cow,
    ops::Index,
    sync::{Arc, LazyLock},
};

/// A primitive's position in its table. The standard ones have the same id in every table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PrimitiveId(u32);

/// The table already has a primitive of this name.
#[derive(Debug, thiserror::Error)]
#[error("the primitive `{0}` exists already")]
pub struct DuplicatePrimitive(pub String);

/// The standard primitives and those that a host has added. Cloning is cheap.
#[derive(Clone)]
pub struct Table(Arc<IndexMap<Cow<'static, str>, Descriptor>>);

static STANDARD: LazyLock<Table> = LazyLock::new(|| {
    let descriptors = crate::families::all();
    Table(Arc::new(descriptors.map(|entry| (entry.name.clone(), entry)).collect()))
});

impl Table {
    /// The primitives that milkwood comes with.
    pub fn standard() -> Self {
        STANDARD.clone()
    }

    /// Whether milkwood comes with this primitive, rather than a host.
    pub fn is_standard(&self, id: PrimitiveId) -> bool {
        (id.0 as usize) < STANDARD.0.len()
    }

    /// Adds a host's own primitive. One for threads or coroutines makes way for it, and is then
    /// called `milkwood-NAME`.
    pub fn register(&mut self, descriptor: Descriptor) -> Result<PrimitiveId, DuplicatePrimitive> {
        let makes_way = |&id: &PrimitiveId| {
            self.is_standard(id) && ["thread", "coroutine"].contains(&self[id].family)
        };
        if let Some(PrimitiveId(index)) = self.find(&descriptor.name).filter(makes_way) {
            let (table, name) =
                (Arc::make_mut(&mut self.0), format!("milkwood-{}", descriptor.name));
            if table.replace_index(index as usize, name.clone().into()).is_ok() {
                table[index as usize].name = name.into();
            }
        }
        if self.0.contains_key(&descriptor.name) {
            return Err(DuplicatePrimitive(descriptor.name.into_owned()));
        }
        let (index, _) =
            Arc::make_mut(&mut self.0).insert_full(descriptor.name.clone(), descriptor);
        Ok(PrimitiveId(index as u32))
    }

    /// The primitive called `name`.
    pub fn find(&self, name: &str) -> Option<PrimitiveId> {
        self.0.get_index_of(name).map(|index| PrimitiveId(index as u32))
    }

    /// The first primitive that has `role`.
    pub fn with_role(&self, role: Role) -> Option<PrimitiveId> {
        self.iter().find(|(_, descriptor)| descriptor.role == role).map(|(id, _)| id)
    }

    /// Every primitive, family by family.
    pub fn iter(&self) -> impl Iterator<Item = (PrimitiveId, &Descriptor)> {
        (0..).map(PrimitiveId).zip(self.0.values())
    }
}

impl Index<PrimitiveId> for Table {
    type Output = Descriptor;

    fn index(&self, id: PrimitiveId) -> &Descriptor {
        &self.0[id.0 as usize]
    }
}
