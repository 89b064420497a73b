//! The C functions that `abi::Service` describes.

use crate::abi::{Cause, Service, Synchroniser};
use crate::context::{Context, Home};
use crate::errors::{Fault, Outcome, Site};
use crate::instances::invalid_size;
use crate::model::{self, Layout, Types};
use crate::module::Module;
use crate::object::{NATIVE, Object, items};
use crate::views::Symbol;
use crate::{coroutines, entries, fibres, heap::Reason, marks, roots, shims, sys, threads};
use core::ptr::NonNull;

/// The name and address of every function that generated code or `milkwood.h` refers to.
pub fn exports() -> impl Iterator<Item = (&'static str, usize)> {
    let others: [(_, *const ()); _] = [
        (crate::abi::ENTER, entries::mw_enter as _),
        ("mw_catch", shims::mw_catch as _),
        ("mw_throw", shims::mw_throw as _),
        ("mw_resume", coroutines::mw_resume as _),
        ("mw_yield", coroutines::mw_yield as _),
        ("mw_close", coroutines::mw_close as _),
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        (crate::abi::quick::ENTER, crate::adapters::mw_enter_quick as _),
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        (crate::abi::quick::LEAVE, crate::adapters::mw_leave_quick as _),
        ("mw_root_new", roots::mw_root_new as _),
        ("mw_root_get", roots::mw_root_get as _),
        ("mw_root_set", roots::mw_root_set as _),
        ("mw_root_free", roots::mw_root_free as _),
        ("mw_mark", marks::mw_mark as _),
        ("mw_reset", marks::mw_reset as _),
        ("mw_fibre_new", fibres::mw_fibre_new as _),
        ("mw_fibre_switch", fibres::mw_fibre_switch as _),
        ("mw_fibre_free", fibres::mw_fibre_free as _),
    ];
    let services = Service::ALL.iter().map(|&service| (service.symbol(), address(service)));
    services.chain(others).map(|(name, address)| (name, address as usize))
}

/// A result, as the word that generated code receives.
trait Reply {
    fn into_word(self, context: &mut Context) -> usize;
}

impl Reply for () {
    fn into_word(self, _: &mut Context) -> usize {
        0
    }
}

impl Reply for usize {
    fn into_word(self, _: &mut Context) -> usize {
        self
    }
}

impl Reply for Object {
    fn into_word(self, _: &mut Context) -> usize {
        self.word()
    }
}

impl<T: Reply> Reply for Outcome<T> {
    #[inline]
    fn into_word(self, context: &mut Context) -> usize {
        match self {
            Ok(reply) => reply.into_word(context),
            Err(fault) => {
                context.fail_with(fault);
                0
            }
        }
    }
}

impl Reply for Result<(), isize> {
    fn into_word(self, _: &mut Context) -> usize {
        threads::reply(self).word()
    }
}

/// Defines each function, and checks its name and parameter count against its description.
///
/// Here the runtime takes generated code at its word, so each body is an unsafe block. The caller
/// passes what the description asks for, keeps its live objects where the collector looks, and has
/// filled in those that it allocated. No other service is running.
macro_rules! services {
    ($context:ident; $($service:ident $symbol:ident($($name:ident: $ty:ty),*) $body:block)*) => {
        $(
            #[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
            pub(crate) unsafe extern "C" fn $symbol($context: &mut Context, $($name: $ty),*) -> usize {
                const {
                    let names: &[&str] = &[$(stringify!($name)),*];
                    assert!(Service::$service.parameters().len() == names.len());
                    assert!(Service::$service.symbol().eq_ignore_ascii_case(stringify!($symbol)));
                }
                #[allow(unused_unsafe)]
                // SAFETY: as above.
                let reply = unsafe { $body };
                Reply::into_word(reply, $context)
            }
        )*

        fn address(service: Service) -> *const () {
            match service {
                $(Service::$service => $symbol as *const (),)*
                Service::Unwind => mw_unwind as *const (),
                Service::Arrive => mw_arrive as *const (),
            }
        }
    };
}

services! { context;
    Leave mw_leave(record: usize) { context.leave(record) }
    Hold mw_hold(object: Object) { context.token.hold(object) }
    Depart mw_depart(stack: usize) { context.depart(stack) }
    ForgetEntries mw_forget_entries(address: usize) { context.forget_entries_below(address) }
    LeaveCoroutine mw_leave_coroutine(exit: Object, count: usize) { context.leave_coroutine(exit, count) }
    Poll mw_poll(margin: usize) { context.poll(margin, true).map_or(0, |cause| cause as usize) }
    Safepoint mw_safepoint(margin: usize, interruptible: usize) {
        context.stop_if_asked();
        context.poll(margin, interruptible != 0).map_or(0, |cause| cause as usize)
    }
    NextToStart mw_next_to_start() { context.next_to_start() }
    BeginError mw_begin_error(cause: usize, value: Object, detail: Object, module: Module, place: usize) {
        context.begin_error(Fault::new(Cause::ALL[cause], value, detail), context.site(module, place))
    }
    Unhandled mw_unhandled(cause: usize, value: Object, detail: Object, module: Module, place: usize) {
        unhandled(context, Fault::new(Cause::ALL[cause], value, detail), context.site(module, place))
    }
    Backtrace mw_backtrace(most: usize, of_error: usize) { context.backtrace(most, of_error != 0) }
    Recover mw_recover(record: usize) { context.recover(record) }

    Allocate mw_allocate(bytes: usize) { context.build(move |context| context.allocate(bytes)) }
    Remember mw_remember(object: Object, address: usize, count: usize) {
        context.remember(object, address, count)
    }
    RememberWord mw_remember_word(object: Object, address: usize, value: Object) {
        context.remember_word(object, address, value)
    }
    Collect mw_collect(full: usize) {
        context.collect(if full == 0 { Reason::AskedForYoung } else { Reason::AskedForAll });
        Object::TRUE
    }
    AllocateTraced mw_allocate_traced(count: usize) {
        context.build(|context| context.traced_block(count))
    }
    AllocateUntraced mw_allocate_untraced(bytes: usize) {
        context.build(|context| context.untraced_block(bytes))
    }
    AllocateManual mw_allocate_manual(bytes: usize) { allocate_manual(bytes) }
    Pin mw_pin(object: Object) { context.heap().pin(object) }
    Unpin mw_unpin(object: Object) { context.heap().unpin(object) }
    MakeWeak mw_make_weak(object: Object) { context.build(|context| context.weak(object)) }
    MakeEphemeron mw_make_ephemeron(key: Object, value: Object) {
        context.build(|context| context.ephemeron(key, value))
    }
    Finalise mw_finalise(object: Object) { context.heap().add_finalisable(object) }
    NextFinalisable mw_next_finalisable() { context.heap().next_finalisable().unwrap_or(Object::FALSE) }

    MakeVector mw_make_vector(address: usize, count: usize) {
        context.build(|context| context.copy_of(items(address, checked(count)?)))
    }
    MakeString mw_make_string(address: usize, count: usize) {
        context.build(|context| context.string(items(address, checked(count)?)))
    }
    Intern mw_intern(string: Object, fold: usize) {
        context.build(|context| context.intern(string, fold != 0))
    }
    ResolveSymbol mw_resolve_symbol(symbol: Symbol) { context.resolve_symbol(symbol) }
    Symbols mw_symbols() { context.build(Context::all_symbols) }
    Arguments mw_arguments() { context.build(Context::arguments) }
    Write mw_write(stream: usize, address: usize, count: usize) {
        let bytes = items(address, count);
        let write = || if stream == 2 { sys::write_error(bytes) } else { sys::write_output(bytes) };
        if context.has_company() { context.away(write) } else { write() }
    }

    CollectBuffer mw_collect_buffer(start: usize, count: usize) {
        context.build_from_buffer(count, move |context| context.vector_from_buffer(start, count))
    }
    Save mw_save(code: Object, count: usize, doubles: usize) {
        context.build_from_buffer(count, move |context| context.save_frame(code, count, doubles))
    }

    IsInstance mw_is_instance(object: Object, ty: Object) {
        usize::from(model::is_instance(&*context.classes, object, ty))
    }
    IsSubclass mw_is_subclass(class: usize, ancestor: usize) {
        usize::from(context.classes.is_subclass(class as u32, ancestor as u32))
    }
    IsSubtype mw_is_subtype(narrow: Object, wide: Object) {
        context.is_subtype(narrow, wide).map(Object::boolean)
    }
    MakeUnion mw_make_union(members: Object) { context.build(|context| context.make_union(members)) }
    MakeClass mw_make_class(name: Object, superclasses: Object, slots: Object) {
        context.alone(|context| context.build(|context| context.make_class(name, superclasses, slots)))
    }
    Precedence mw_precedence(class: Object) { context.build(|context| context.precedence(class)) }
    AllocateInstance mw_allocate_instance(class: Object, length: usize) {
        context.build(|context| context.instance(class, length))
    }
    SlotWord mw_slot_word(class: usize, owner: usize, index: usize) {
        context.classes.lineage(class as u32).slot_word(owner as u32, index).unwrap_or(0) as usize
    }

    Dispatch mw_dispatch(callee: Object, count: usize) { context.dispatch(callee, count) }
    MakeGeneric mw_make_generic(name: Object, required: usize, flags: usize) {
        context.build(|context| context.make_generic(name, required, flags))
    }
    AddMethod mw_add_method(generic: Object, function: Object, specialisers: Object) {
        context.build_at_once(|context| context.add_method(generic, function, specialisers))
    }
    RemoveMethod mw_remove_method(generic: Object, function: Object) {
        context.build_at_once(|context| context.remove_method(generic, function)).map(Object::boolean)
    }
    DispatchMisses mw_dispatch_misses() { context.program().dispatcher.lock().misses }

    MakeCoroutine mw_make_coroutine(function: Object) {
        context.build(|context| context.make_coroutine(function))
    }
    CurrentCoroutine mw_current_coroutine() { context.coroutine }

    StartThread mw_start_thread(holder: Object, function: Object, entry: threads::Entry) {
        context.build(|context| context.start_thread(holder, function, entry))
    }
    JoinThread mw_join_thread(holder: Object, any: usize) { context.join_thread(holder, any != 0) }
    DetachThread mw_detach_thread(holder: Object) { context.detach_thread(holder) }
    MakeSynchroniser mw_make_synchroniser(holder: Object, kind: Synchroniser, count: Object, most: Object) {
        context.build(|context| context.make_synchroniser(holder, kind, [count, most]))
    }
    DestroySynchroniser mw_destroy_synchroniser(holder: Object, kind: Synchroniser) {
        match kind {
            Synchroniser::Thread => context.destroy_thread(holder),
            _ => context.destroy_synchroniser(holder, kind),
        }
    }
    Acquire mw_acquire(holder: Object, kind: Synchroniser, milliseconds: Object) {
        context.acquire(holder, kind, milliseconds)
    }
    Release mw_release(holder: Object, kind: Synchroniser, wholly: usize) {
        context.release(holder, kind, wholly != 0)
    }
    Owns mw_owns(holder: Object, kind: Synchroniser) { Object::count(context.owns(holder, kind).into()) }
    Await mw_await(notification: Object, lock: Object, milliseconds: Object) {
        context.await_notification(notification, lock, milliseconds)
    }
    Notify mw_notify(notification: Object, lock: Object, all: usize) {
        context.notify(notification, lock, all != 0)
    }
    Sleep mw_sleep(milliseconds: Object) { context.sleep(milliseconds) }
    GiveWay mw_give_way() { context.away(sys::futex::give_way) }
    CurrentThread mw_current_thread() { context.thread.object }
    SetCurrentThread mw_set_current_thread(object: Object) { context.thread.object = object }
    MakeThreadVariable mw_make_thread_variable(initial: Object) { context.make_thread_variable(initial) }
    ThreadVariable mw_thread_variable(handle: usize) { &raw mut *context.thread_variable(handle) as usize }
}

/// Has a result type, which a service needs.
///
/// # Safety
/// As for [`Context::unhandled`].
unsafe fn unhandled(context: &mut Context, fault: Fault, site: Site) {
    // SAFETY: as the caller promises.
    unsafe { context.unhandled(fault, site) }
}

/// [`Service::Unwind`]. Generated code runs before it ends, so it cannot borrow the context
/// throughout, as the others do.
#[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
unsafe extern "C" fn mw_unwind(
    context: *mut Context,
    record: usize,
    frame: usize,
    saved: usize,
    onward: unsafe extern "C" fn(usize) -> !,
) -> ! {
    const { assert!(Service::Unwind.parameters().len() == 4) };
    // SAFETY: the caller is done with the frames below `frame`, and its block is still running.
    unsafe {
        (*context).begin_cleanup(record, frame);
        shims::continue_on(context as usize, onward, frame, saved)
    }
}

/// [`Service::Arrive`]. Until it has, the context is not its own.
#[cfg_attr(milkwood_standalone, unsafe(no_mangle))]
unsafe extern "C" fn mw_arrive(context: NonNull<Context>) -> usize {
    // SAFETY: it is the thread's context.
    unsafe { Home::of(context) }.arrive();
    0
}

/// A slice may not be formed from a length that no object can have.
fn checked(length: usize) -> Outcome<usize> {
    if length as u64 > Layout::max_length(NATIVE) { Err(invalid_size(length)) } else { Ok(length) }
}

fn allocate_manual(bytes: usize) -> Outcome<usize> {
    if isize::try_from(bytes).is_err() {
        return Err(invalid_size(bytes));
    }
    match sys::malloc(bytes.max(1)) as usize {
        0 => Err(Fault::HEAP_EXHAUSTED),
        address => Ok(address),
    }
}
