//! The syntax that declares a primitive.

/// Declares a primitive, as a [`Descriptor`](crate::Descriptor) of the family `host`.
///
/// ```
/// use milkwood_primitives::{Cause, Folded, Table, WordSize, fold, primitive};
///
/// let mut table = Table::standard();
/// let half = table.register(primitive! {
///     /// Half of `x`, which must be even.
///     "exact-half"(x: Word) -> Word, [Stateless, DynamicExtent, CanSignal],
///     |e| {
///         let odd = e.has_any(x, 1);
///         e.signal_when(odd, Cause::Overflow);
///         e.shift_right(x, 1)
///     }
/// })?;
/// let half_of = |x| fold(&table[half], WordSize::Bits32, &[Some(x)]);
/// assert_eq!(half_of(0xffff_fffe), Folded::Values([0xffff_ffff][..].into()));
/// assert_eq!(half_of(7), Folded::Signals(Cause::Overflow));
/// # Ok::<(), milkwood_primitives::DuplicatePrimitive>(())
/// ```
///
/// | Part | Form |
/// | --- | --- |
/// | Summary | A doc comment, or `#[doc = expression]` |
/// | Name | A string, or an expression in braces |
/// | Parameters | Names, each with a [`Kind`](crate::Kind) |
/// | Results | Nothing, `-> Kind` or `-> (Kind, Kind)` |
/// | Attributes | A list of [`Attribute`](crate::Attribute)s |
/// | Role, if any | `role: Inspects,`; see [`Role`](crate::Role) |
/// | Result classes, if any | `classes: [Integer],`; see [`Builtin`](crate::Builtin) |
/// | Template | A closure over the [`Emitter`](crate::emitter::Emitter) |
///
/// The template sees each parameter as a [`Val`](crate::emitter::Val), and returns nothing, one, or
/// a tuple. A `Boolean` result is one bit; every `Object` or `Boolean` argument is a word.
#[macro_export]
macro_rules! primitive {
    (
        $(#[doc = $summary:expr])+
        $($name:literal)? $({ $computed:expr })? ($($parameter:ident: $kind:ident),*)
        $(-> $results:tt)?, [$($attribute:ident),*],
        $(role: $role:expr,)? $(classes: [$($class:expr),*],)?
        $(instruction $instruction:ident)? $(|$e:pat_param| $body:expr)?
    ) => {
        $crate::Descriptor {
            name: ::std::borrow::Cow::from($($name)? $($computed)?),
            family: "host",
            summary: [$($summary.trim()),+].join(" ").into(),
            parameters: ::std::vec![$((stringify!($parameter), $crate::Kind::$kind)),*],
            results: $crate::primitive!(@results $($results)?),
            attributes: $crate::Attributes::of(&[$($crate::Attribute::$attribute),*]),
            role: $crate::primitive!(@role $($role)?),
            result_classes: &[$($({
                #[allow(unused_imports)]
                use $crate::Builtin::*;
                $class
            }),*)?],
            implementation: $crate::primitive!(
                @implement ($($parameter),*) $($instruction)? $(|$e| $body)?
            ),
        }
    };
    (@results) => { ::std::vec::Vec::new() };
    (@results ($($kind:ident),*)) => { ::std::vec![$($crate::Kind::$kind),*] };
    (@results $kind:ident) => { ::std::vec![$crate::Kind::$kind] };
    (@role) => { $crate::Role::Opaque };
    (@role $role:expr) => {{
        #[allow(unused_imports)]
        use $crate::{Builtin::*, Role::*};
        $role
    }};
    (@implement $parameters:tt $instruction:ident) => {
        $crate::Implementation::Instruction($crate::Instruction::$instruction)
    };
    (@implement ($($parameter:ident),*) |$e:pat_param| $body:expr) => {
        $crate::Implementation::Template(::std::sync::Arc::new(move |$e, arguments| {
            let &[$($parameter),*] = arguments else {
                panic!("a template needs one argument for each parameter")
            };
            let results = $body;
            $crate::emitter::Results::into_vals(results)
        }))
    };
}
