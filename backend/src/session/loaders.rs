//! Functions with which running code compiles and loads more code.

use super::{Inner, Session};
use crate::{Builtin, ConstId, Error, FuncId, Module, Signature, Type, Value, VarId};
use std::{
    cell::RefCell,
    ffi::{CString, c_char},
    panic::{self, AssertUnwindSafe},
    rc::{Rc, Weak},
};

/// The name under which the JIT knows [`load`].
const LOAD: &str = "milkwood_session_load";

type Load = extern "C" fn(*const Weak<Inner>, usize, *const u8, usize) -> *const c_char;
type Translate = dyn Fn(&mut Module, &[u8]) -> Result<ConstId, Error>;

#[derive(Default)]
pub(super) struct Loaders {
    /// Each with the variable in which an entry leaves its result.
    all: RefCell<Vec<(Rc<Translate>, VarId)>>,
    /// Why the last one failed. Its code copies this at once.
    message: RefCell<CString>,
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
        translate: impl Fn(&mut Module, &[u8]) -> Result<ConstId, Error> + 'static,
    ) -> Result<FuncId, Error> {
        // The code can outlive the session.
        let session = Rc::new(Rc::downgrade(&self.0));
        self.engine()?.keep(session.clone());
        self.jit().register(LOAD, load as Load);
        let index = self.0.loaders.all.borrow().len();
        let (function, result) =
            self.add(|module| Ok(define(module, Rc::as_ptr(&session).expose_provenance(), index)))?;
        self.0.loaders.all.borrow_mut().push((Rc::new(translate), result));
        Ok(function)
    }

    /// # Safety
    ///
    /// As for [`Self::run`].
    unsafe fn load(&self, index: usize, text: &[u8]) -> Result<(), Error> {
        let (translate, result) = self.0.loaders.all.borrow()[index].clone();
        self.add(|module| {
            let value = translate(module, text)?;
            // It comes last, since the other initialisers may load code too.
            let name = module.fresh_name("loaded");
            let deliver = module.function(&name, Signature::objects(0));
            module.define(deliver, |b, _| b.write(result, value.into()));
            module.add_initialiser(deliver);
            Ok(())
        })?;
        // SAFETY: as the caller promises.
        unsafe { self.run() }
    }
}

fn define(module: &mut Module, session: usize, index: usize) -> (FuncId, VarId) {
    let (name, result) = (module.fresh_name("load"), module.fresh_name("loaded"));
    let function = module.function(&name, Signature::objects(1));
    let result = module.variable(&result, ConstId::FALSE);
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
    if Rc::strong_count(&session.0) == 1 {
        return c"the session has ended".as_ptr();
    }
    let mut kept = session.0.loaders.message.borrow_mut();
    *kept = CString::new(message).expect("it has no zero byte");
    kept.as_ptr()
}
