//! Tells a module's own ids from those of a larger one, which would name nothing here.

use super::{
    ClassId, ConstId, FileId, FuncId, GenericId, GlobalId, Module, ObjectId, Place, SlotId, VarId,
};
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
