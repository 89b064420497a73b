//! Tells a module's own ids from those of a larger one, which would name nothing here.

use super::{
    ClassId, ConstId, FileId, FuncId, GenericId, GlobalId, Module, ObjectId, Place, SlotId, VarId,
};
use crate::Problem;
use cranelift_entity::EntityRef;

pub(crate) trait Id: Copy {
    /// The message for one that names nothing.
    const FOREIGN: &str;

    fn is_in(self, module: &Module) -> bool;
}

macro_rules! ids {
    ($($id:ident $table:ident $noun:literal;)*) => {$(
        impl Id for $id {
            const FOREIGN: &str = concat!($noun, " belongs to another module");

            fn is_in(self, module: &Module) -> bool {
                self.index() < module.$table.len()
            }
        }
    )*};
}

ids! {
    FuncId functions "a function";
    ClassId classes "a class";
    SlotId slots "a slot";
    GenericId generics "a generic function";
    VarId variables "a variable";
    GlobalId globals "an array";
    ObjectId objects "an object";
    ConstId constants "a constant";
    FileId files "a file";
    Place places "a place";
}

impl Module {
    /// Whether `id` names something here. If not, that is kept as a mistake.
    pub(crate) fn owns<I: Id>(&mut self, id: I) -> bool {
        let is_own = id.is_in(self);
        if !is_own {
            self.mistake(Problem::Undefined, I::FOREIGN);
        }
        is_own
    }

    pub(crate) fn owns_all(&mut self, ids: &[impl Id]) -> bool {
        ids.iter().all(|&id| self.owns(id))
    }
}
