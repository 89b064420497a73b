//! Objects whose class has been tested, so that their fields can be read safely.

use crate::model::{Builtin, field};
use crate::object::{Object, field_of, items};

/// An [`Object`] that is known to be of one built-in class, and is laid out as one.
pub(crate) trait View: Copy {
    const CLASS: Builtin;

    /// # Safety
    /// The object is of that class.
    unsafe fn unchecked(object: Object) -> Self;

    fn object(self) -> Object;

    #[inline]
    fn of(object: Object) -> Option<Self> {
        // SAFETY: it is of that class.
        object.is(Self::CLASS).then(|| unsafe { Self::unchecked(object) })
    }

    /// Word `INDEX`, which must be an object slot of the class.
    #[inline]
    fn field<const INDEX: usize>(self) -> Object {
        const {
            let representation = Self::CLASS.fields()[INDEX - 1].representation;
            assert!(matches!(representation, crate::model::Representation::Object));
        }
        // SAFETY: the class has this slot.
        unsafe { self.object().acquire(INDEX) }
    }
}

/// Defines a [`View`] of a built-in class.
macro_rules! view {
    ($(#[$doc:meta])* $visibility:vis struct $name:ident: $class:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[repr(transparent)]
        $visibility struct $name(Object);

        impl View for $name {
            const CLASS: Builtin = Builtin::$class;

            #[inline]
            unsafe fn unchecked(object: Object) -> Self {
                Self(object)
            }

            #[inline]
            fn object(self) -> Object {
                self.0
            }
        }
    };
}
pub(crate) use view;

view! {
    /// The runtime stores into some vectors, so their elements are copied out, not borrowed.
    pub(crate) struct Vector: Vector
}

impl Vector {
    #[inline]
    pub fn len(self) -> usize {
        // SAFETY: it is a vector.
        unsafe { self.0.length() }
    }

    pub fn get(self, index: usize) -> Object {
        assert!(index < self.len());
        // SAFETY: it has this element.
        unsafe { self.0.element(index) }
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = Object> {
        (0..self.len()).map(move |index| self.get(index))
    }

    pub fn to_vec(self) -> alloc::vec::Vec<Object> {
        self.iter().collect()
    }
}

view! { pub(crate) struct Text: String }

impl Text {
    /// The runtime never changes a string, so the slice lasts as an [`Object`] does.
    pub fn bytes<'a>(self) -> &'a [u8] {
        // SAFETY: a string has that many bytes.
        unsafe { items(self.0.address_of(field::ELEMENTS as usize), self.0.length()) }
    }
}

view! { pub(crate) struct Symbol: Symbol }

impl Symbol {
    pub fn name(self) -> Text {
        Text(self.field::<{ field_of(Builtin::Symbol, "name") }>())
    }
}

view! { pub(crate) struct Class: Class }

impl Class {
    #[inline]
    pub fn id(self) -> u32 {
        self.field::<{ field::FIRST as usize }>().untagged() as u32
    }

    pub fn name(self) -> Object {
        self.field::<{ field_of(Builtin::Class, "name") }>()
    }

    /// Whether it has one of `abi::class_flags`.
    pub fn has(self, flag: i64) -> bool {
        self.field::<{ field_of(Builtin::Class, "flags") }>().untagged() as i64 & flag != 0
    }

    pub fn superclasses(self) -> impl Iterator<Item = Self> {
        Vector(self.field::<{ field_of(Builtin::Class, "superclasses") }>()).iter().map(Self)
    }

    /// The code of each of its own slots.
    pub fn slot_codes<'a>(self) -> &'a [u8] {
        Text::of(self.field::<{ field_of(Builtin::Class, "slots") }>()).map_or(&[], Text::bytes)
    }
}
