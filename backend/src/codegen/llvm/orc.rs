//! The part of LLVM's ORC that links objects into this process.

use super::machine;
use crate::{Error, Level, Target, target::Processor};
use inkwell::llvm_sys::{
    core::LLVMCreateMemoryBufferWithMemoryRangeCopy,
    error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage},
    orc2::{lljit::*, *},
};
use std::{
    ffi::{CStr, CString, c_void},
    mem::ManuallyDrop,
    ptr,
    sync::mpsc::{self, Receiver, Sender},
};

/// Names with their addresses.
pub(crate) type Addresses = Vec<(String, usize)>;

/// Owns the memory of all that it has linked.
pub(crate) struct Linker {
    jit: LLVMOrcLLJITRef,
    session: LLVMOrcExecutionSessionRef,
    /// ORC reports the cause of a failure here, and would otherwise print it.
    reports: (Box<Sender<String>>, Receiver<String>),
    links: usize,
    informs_debuggers: bool,
}

impl Linker {
    pub fn new() -> Result<Self, Error> {
        // ORC compiles nothing here, so it need not find out about the processor.
        let host = Target::host();
        let machine =
            ManuallyDrop::new(machine::create(host, Level::O0, &Processor::baseline(host)));
        let (sender, receiver) = mpsc::channel();
        let (sender, mut jit) = (Box::new(sender), ptr::null_mut());
        // SAFETY: each builder takes over what it is given. The boxed sender outlives the session.
        let session = unsafe {
            let builder = LLVMOrcCreateLLJITBuilder();
            let target =
                LLVMOrcJITTargetMachineBuilderCreateFromTargetMachine(machine.as_mut_ptr());
            LLVMOrcLLJITBuilderSetJITTargetMachineBuilder(builder, target);
            check(LLVMOrcCreateLLJIT(&mut jit, builder)).map_err(Error::Internal)?;
            let session = LLVMOrcLLJITGetExecutionSession(jit);
            LLVMOrcExecutionSessionSetErrorReporter(session, on_error, erased(&*sender));
            session
        };
        Ok(Self { jit, session, reports: (sender, receiver), links: 0, informs_debuggers: false })
    }

    /// Hands the debugging information of later objects to GDB's JIT interface.
    pub fn inform_debuggers(&mut self) -> Result<(), Error> {
        if !self.informs_debuggers {
            // SAFETY: the JIT is alive.
            unsafe { check(LLVMOrcLLJITEnableDebugSupport(self.jit)) }
                .map_err(|output| Error::Tool { action: "debug code in memory".into(), output })?;
            self.informs_debuggers = true;
        }
        Ok(())
    }

    /// Links `objects` with each other and with `imports`, apart from all that came before, and
    /// finds the `wanted` names in them. A failure leaves nothing behind.
    pub fn link(
        &mut self,
        objects: &[&[u8]],
        imports: &Addresses,
        wanted: &[&str],
    ) -> Result<Addresses, Error> {
        let library = self.next_library();
        let linked = self
            .define(library, imports)
            .and_then(|()| objects.iter().try_for_each(|object| self.add(library, object)))
            .and_then(|()| self.find(library, wanted));
        linked.map_err(|outcome| {
            // SAFETY: the library is the session's, and none of its code has run.
            _ = unsafe { check(LLVMOrcJITDylibClear(library)) };
            let causes: Vec<_> = self.reports.1.try_iter().collect();
            let output = if causes.is_empty() { outcome } else { causes.join("\n") };
            Error::Tool { action: "link in memory".into(), output }
        })
    }

    fn next_library(&mut self) -> LLVMOrcJITDylibRef {
        self.links += 1;
        let name = c_string(&format!("module {}", self.links));
        // SAFETY: the session is alive, and has no library of this name.
        unsafe { LLVMOrcExecutionSessionCreateBareJITDylib(self.session, name.as_ptr()) }
    }

    fn define(&self, library: LLVMOrcJITDylibRef, imports: &Addresses) -> Result<(), String> {
        if imports.is_empty() {
            return Ok(());
        }
        let pair = |(name, address): &(String, usize)| LLVMOrcCSymbolMapPair {
            Name: self.intern(name),
            Sym: LLVMJITEvaluatedSymbol {
                Address: *address as u64,
                Flags: LLVMJITSymbolFlags { GenericFlags: 0, TargetFlags: 0 },
            },
        };
        let mut pairs: Vec<_> = imports.iter().map(pair).collect();
        // SAFETY: the unit takes over the names, and the library the unit unless it fails.
        unsafe {
            let unit = LLVMOrcAbsoluteSymbols(pairs.as_mut_ptr(), pairs.len());
            check(LLVMOrcJITDylibDefine(library, unit))
                .inspect_err(|_| LLVMOrcDisposeMaterializationUnit(unit))
        }
    }

    fn add(&self, library: LLVMOrcJITDylibRef, object: &[u8]) -> Result<(), String> {
        let (start, name) = (object.as_ptr().cast(), c"object".as_ptr());
        // SAFETY: the bytes are copied, and the JIT takes over the copy whatever happens.
        unsafe {
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(start, object.len(), name);
            check(LLVMOrcLLJITAddObjectFile(self.jit, library, buffer))
        }
    }

    /// Asking for a name is what makes ORC link the object that has it.
    fn find(&self, library: LLVMOrcJITDylibRef, names: &[&str]) -> Result<Addresses, String> {
        let mut order = [LLVMOrcCJITDylibSearchOrderElement {
            JD: library,
            JDLookupFlags: LLVMOrcJITDylibLookupFlags::LLVMOrcJITDylibLookupFlagsMatchAllSymbols,
        }];
        let element = |name: &&str| LLVMOrcCLookupSetElement {
            Name: self.intern(name),
            LookupFlags: LLVMOrcSymbolLookupFlags::LLVMOrcSymbolLookupFlagsRequiredSymbol,
        };
        let mut names: Vec<_> = names.iter().map(element).collect();
        let (sender, answer) = mpsc::channel::<Result<Addresses, String>>();
        // SAFETY: the lookup takes over the names, and `on_found`, which runs once, the sender.
        unsafe {
            LLVMOrcExecutionSessionLookup(
                self.session,
                LLVMOrcLookupKind::LLVMOrcLookupKindStatic,
                order.as_mut_ptr(),
                order.len(),
                names.as_mut_ptr(),
                names.len(),
                on_found,
                Box::into_raw(Box::new(sender)).cast(),
            );
        }
        answer.recv().map_err(|error| error.to_string())?
    }

    fn intern(&self, name: &str) -> LLVMOrcSymbolStringPoolEntryRef {
        // SAFETY: the session is alive, and copies the name.
        unsafe { LLVMOrcExecutionSessionIntern(self.session, c_string(name).as_ptr()) }
    }
}

impl Drop for Linker {
    fn drop(&mut self) {
        // SAFETY: whatever can call the code keeps the linker alive.
        _ = unsafe { check(LLVMOrcDisposeLLJIT(self.jit)) };
    }
}

extern "C" fn on_error(sender: *mut c_void, error: LLVMErrorRef) {
    // SAFETY: the error is ours now, and the pointer is the one from `Linker::new`.
    unsafe {
        if let Err(message) = check(error) {
            _ = (*sender.cast::<Sender<String>>()).send(message);
        }
    }
}

extern "C" fn on_found(
    error: LLVMErrorRef,
    pairs: LLVMOrcCSymbolMapPairs,
    count: usize,
    sender: *mut c_void,
) {
    // SAFETY: the error is ours now, without one there are `count` pairs, and the pointer is the
    // box from `Linker::find`.
    unsafe {
        let entry = |index| {
            let pair = &*pairs.add(index);
            let name = CStr::from_ptr(LLVMOrcSymbolStringPoolEntryStr(pair.Name));
            (name.to_string_lossy().into_owned(), pair.Sym.Address as usize)
        };
        let sender = Box::from_raw(sender.cast::<Sender<Result<Addresses, String>>>());
        _ = sender.send(check(error).map(|()| (0..count).map(entry).collect()));
    }
}

/// # Safety
///
/// `error` is null, or an error that nothing else will use.
unsafe fn check(error: LLVMErrorRef) -> Result<(), String> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: getting the message consumes the error, and the message is then ours to free.
    unsafe {
        let message = LLVMGetErrorMessage(error);
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(message);
        Err(text)
    }
}

fn erased<T>(reference: &T) -> *mut c_void {
    ptr::from_ref(reference).cast_mut().cast()
}

fn c_string(name: &str) -> CString {
    CString::new(name).expect("the names come from symbol tables, which end them at a zero")
}
