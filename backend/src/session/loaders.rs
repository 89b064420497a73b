//! Functions with which running code compiles and loads more code.

use super::{Inner, Session, lock};
use crate::{Builtin, ConstId, Error, FuncId, Module, Signature, Type, Value, VarId};
use milkwood_runtime::Resident;
use std::{
    cell::RefCell,
    ffi::{CString, c_char},
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Mutex, Weak},
};

/// The name under which the JIT knows [`load`].
const LOAD: &str = "milkwood_session_load";

type Load = extern "C" fn(*const Weak<Inner>, usize, *const u8, usize) -> *const c_char;
type Translate = dyn Fn(&mut Module, &[u8]) -> Result<ConstId, Error> + Send + Sync;

/// Each with the thread variable in which an entry leaves its result.
pub(super) type Loaders = Mutex<Vec<(Arc<Translate>, VarId)>>;

thread_local! {
    /// Why the last one failed. Its code copies this at once.
    static MESSAGE: RefCell<CString> = RefCell::default();
}

impl Session {
    /// Adds a function with which running code loads more code, as `eval` does.
    ///
    /// The function takes a string. It has `translate` build an entry from the bytes, and runs that
    /// entry's initialisers. It returns the constant that `translate` gave and `#f`, or else `#f`
    /// and the message of the error. Let that constant be a function, and have the program call it:
    /// its errors and exits then behave as those of any other call.
    ///
    /// ```
    /// use milkwood::{Constant, Session, Signature};
    ///
    /// let session = Session::default();
    /// let load = session.add_loader(|module, text| {
    ///     let name = module.fresh_name("loaded");
    ///     let function = module.function(&name, Signature::objects(0));
    ///     module.define(function, |_, _| milkwood::Value::integer(text.len() as i64));
    ///     Ok(module.constant(Constant::Function(function)))
    /// })?;
    /// let eval = |b: &mut milkwood::Builder| {
    ///     let text = b.string("four");
    ///     let function = b.call(load, &[text.into()]);
    ///     b.call(function, &[])
    /// };
    /// // SAFETY: the entries use no unchecked primitive and no C function.
    /// assert_eq!(unsafe { session.evaluate(eval) }?.as_integer(), Some(4));
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn add_loader(
        &self,
        translate: impl Fn(&mut Module, &[u8]) -> Result<ConstId, Error> + Send + Sync + 'static,
    ) -> Result<FuncId, Error> {
        // The code can outlive the session.
        let session = Arc::new(Arc::downgrade(&self.0));
        self.engine()?.keep(session.clone());
        self.jit().register(LOAD, load as Load);
        let address = Arc::as_ptr(&session).expose_provenance();
        let function = self.add(|module| {
            let mut loaders = lock(&self.0.loaders);
            let (function, result) = define(module, address, loaders.len());
            loaders.push((Arc::new(translate), result));
            Ok(function)
        })?;
        Ok(function)
    }

    /// # Safety
    ///
    /// As for [`Self::run`].
    unsafe fn load(&self, index: usize, text: &[u8]) -> Result<(), Error> {
        let (translate, result) = lock(&self.0.loaders)[index].clone();
        let build = |module: &mut Module| {
            let value = translate(module, text)?;
            // It comes last, since the other initialisers may load code too.
            let name = module.fresh_name("loaded");
            let deliver = module.function(&name, Signature::objects(0));
            module.define(deliver, |b, _| b.write(result, value.into()));
            module.add_initialiser(deliver);
            Ok(())
        };
        // SAFETY: as the caller promises.
        unsafe {
            // The host's entries are not for a thread of the program's to start.
            if !Resident::is_in_started_thread() {
                self.run()?;
            }
            let ((), entry) = self.append(&self.0.options, build, |_, entry| entry)?;
            self.engine()?.start(entry)
        }
    }
}

fn define(module: &mut Module, session: usize, index: usize) -> (FuncId, VarId) {
    let (name, result) = (module.fresh_name("load"), module.fresh_name("loaded"));
    let function = module.function(&name, Signature::objects(1));
    let result = module.thread_variable(&result, ConstId::FALSE);
    let parameters = [Type::Pointer, Type::Word, Type::Pointer, Type::Word];
    let load = module.c_function(LOAD, Signature::new(parameters, [Type::Pointer]));
    module.define(function, |b, text| {
        let string = b.class_type(Builtin::String);
        let text = b.check(text[0], string);
        let session = b.op("cast-raw-as-pointer", &[Value::word(session as i64)]);
        let (bytes, count) = (b.op("string-as-raw", &[text]), b.op("string-size", &[text]));
        let message = b.call(load, &[session, Value::word(index as i64), bytes, count]);
        let address = b.op("cast-pointer-as-raw", &[message]);
        let has_loaded = b.op("machine-word-equal?", &[address, Value::word(0)]);
        b.when(has_loaded, |b| {
            let value = b.read(result);
            b.ret(&[value, Value::FALSE])
        });
        let message = b.op("raw-as-string", &[message]);
        b.ret(&[Value::FALSE, message])
    });
    (function, result)
}

/// Returns null, or the message of an error. Only the code of [`define`] calls this.
extern "C" fn load(
    session: *const Weak<Inner>,
    index: usize,
    bytes: *const u8,
    count: usize,
) -> *const c_char {
    // SAFETY: the JIT keeps the first, and the others are a string's. It is copied, since nothing
    // may hold it while the entry runs.
    let (session, text) = unsafe { (&*session, std::slice::from_raw_parts(bytes, count).to_vec()) };
    let Some(session) = session.upgrade().map(Session) else {
        return c"the session has ended".as_ptr();
    };
    // SAFETY: whoever ran the calling code has vouched for the session's entries.
    let load = AssertUnwindSafe(|| unsafe { session.load(index, &text) });
    let message = match panic::catch_unwind(load) {
        Ok(Ok(())) => return std::ptr::null(),
        Ok(Err(error)) => error.to_string().replace('\0', "\\0"),
        Err(_) => "the host's compiler has panicked".into(),
    };
    if Arc::strong_count(&session.0) == 1 {
        return c"the session has ended".as_ptr();
    }
    MESSAGE.with_borrow_mut(|kept| {
        *kept = CString::new(message).expect("it has no zero byte");
        kept.as_ptr()
    })
}
