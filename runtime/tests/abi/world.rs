//! A module made by hand, and the operations that the lowering would emit.

use milkwood_runtime::abi::{
    CALLER_TESTS_STACK, Cause, Service, class_flags, class_record, context, module, wind,
};
use milkwood_runtime::model::{Builtin, Layout, Representation, WordSize, field, word};
use milkwood_runtime::{Failure, Mutator, Settings, exports};
use std::collections::HashMap;
use std::{hint, mem, panic, sync::LazyLock};

pub const WORD: usize = size_of::<usize>();
pub const FALSE: usize = word::FALSE as usize;
pub const TRUE: usize = word::TRUE as usize;
pub const ELEMENTS: usize = field::ELEMENTS as usize;
pub const VARIABLES: usize = 8;
/// Stand-ins for the addresses of the resolve entry and the first dispatch entry.
pub const RESOLVE_ENTRY: usize = 99;
pub const DISPATCH_ENTRY: usize = 100;

/// The cause, the value and the detail.
pub type Fault = (Cause, usize, usize);

static EXPORTS: LazyLock<HashMap<&str, usize>> = LazyLock::new(|| exports().collect());
static SERVICES: LazyLock<Vec<usize>> =
    LazyLock::new(|| Service::ALL.iter().map(|service| EXPORTS[service.symbol()]).collect());

/// Calls a function of the runtime. Every target's C convention lets it ignore extra words.
fn call(address: usize, arguments: [usize; 6]) -> usize {
    type Function = extern "C" fn(usize, usize, usize, usize, usize, usize) -> usize;
    let [a, b, c, d, e, f] = arguments;
    // SAFETY: each test passes what the function's description asks for.
    unsafe { mem::transmute::<usize, Function>(address)(a, b, c, d, e, f) }
}

pub fn integer(n: isize) -> usize {
    (n << word::TAG_BITS) as usize | word::INTEGER_TAG as usize
}

pub fn get(object: usize, index: impl TryInto<usize>) -> usize {
    let index = index.try_into().ok().expect("an index");
    // SAFETY: the tests read only words that their objects have.
    unsafe { (object as *const usize).add(index).read_volatile() }
}

pub fn put(object: usize, index: impl TryInto<usize>, value: usize) {
    let index = index.try_into().ok().expect("an index");
    // SAFETY: as in `get`.
    unsafe { (object as *mut usize).add(index).write_volatile(value) }
}

pub fn header(class: u32, flags: u8) -> usize {
    WordSize::NATIVE.header(class, flags) as usize
}

pub fn class_of(object: usize) -> u32 {
    match object as u64 & word::TAG_MASK {
        word::INTEGER_TAG => Builtin::Integer.id(),
        word::BYTE_CHARACTER_TAG => (object >> word::SPECIAL_SHIFT) as u32,
        _ => (get(object, 0) >> WordSize::NATIVE.class_shift()) as u32,
    }
}

pub fn id_of(class: usize) -> u32 {
    (get(class, field::FIRST) >> word::TAG_BITS) as u32
}

pub fn elements(vector: usize) -> Vec<usize> {
    (0..get(vector, field::LENGTH) >> word::TAG_BITS).map(|i| get(vector, ELEMENTS + i)).collect()
}

fn leak(words: Vec<usize>) -> usize {
    words.leak().as_mut_ptr() as usize
}

/// An object that is emitted as data.
pub fn constant(class: impl Into<Class>, words: &[usize]) -> usize {
    let Class(id, flags) = class.into();
    leak([&[header(id, flags | word::STATIC | word::WATCHED)], words].concat())
}

/// A class id, and the flags that its instances have.
#[derive(Clone, Copy)]
pub struct Class(pub u32, pub u8);

impl From<Builtin> for Class {
    fn from(class: Builtin) -> Self {
        Self(class.id(), if class.parent() == Some(Builtin::Function) { word::CALLABLE } else { 0 })
    }
}

pub fn vector(elements: &[usize]) -> usize {
    constant(Builtin::Vector, &[&[integer(elements.len() as isize)], elements].concat())
}

pub fn string(bytes: impl AsRef<[u8]>) -> usize {
    let mut padded = bytes.as_ref().to_vec();
    padded.resize((padded.len() + 1).next_multiple_of(WORD), 0);
    let mut words = vec![integer(bytes.as_ref().len() as isize)];
    words.extend(padded.as_chunks().0.iter().map(|&chunk| usize::from_le_bytes(chunk)));
    constant(Builtin::String, &words)
}

/// What a module holds before it runs.
pub struct Image {
    records: Vec<[usize; class_record::WORDS as usize]>,
    pub symbols: Vec<usize>,
}

impl Image {
    pub fn new() -> Self {
        let mut image = Self { records: Vec::new(), symbols: Vec::new() };
        for &class in Builtin::ALL {
            let flags =
                if class.is_abstract() { class_flags::ABSTRACT } else { class_flags::SEALED };
            let fields = [integer(class.id() as isize), string(class.name()), FALSE, string("")];
            let object =
                constant(Builtin::Class, &[&fields[..], &[integer(flags as isize)]].concat());
            let fixed: Vec<_> = class.fields().iter().map(|field| field.representation).collect();
            image.add_record(&fixed, class.repeated(), object, 0);
        }
        for &class in Builtin::ALL {
            let parent = class.parent().map(|parent| image.class(parent));
            put(image.class(class), 3, vector(parent.as_slice()));
            if class.is_hidden() {
                image.records[class as usize][class_record::CLASS as usize] = parent.unwrap();
            }
        }
        image
    }

    fn class(&self, class: Builtin) -> usize {
        self.records[class as usize][class_record::CLASS as usize]
    }

    fn add_record(
        &mut self,
        fixed: &[Representation],
        repeated: Option<Representation>,
        class: usize,
        signature: usize,
    ) {
        let layout = Layout::new(WordSize::NATIVE, fixed.iter().copied(), repeated);
        let objects = fixed
            .iter()
            .zip(&layout.slot_words)
            .filter(|(slot, _)| **slot == Representation::Object);
        let references = objects.map(|(_, word)| 1 << word).sum();
        let repeated = repeated.map_or(0, |element| element as usize + 1);
        self.records.push([layout.fixed_words as usize, repeated, references, class, signature]);
    }

    /// The hidden class of a function that captures its next method and one more object.
    pub fn function(&mut self, required: usize, keywords: &[usize], flags: i64) -> Class {
        let types = vector(&vec![self.class(Builtin::Object); required]);
        let fields = [string("method"), types, vector(keywords), integer(flags as isize)];
        let fixed = [Representation::Pointer, Representation::Object, Representation::Object];
        self.add_record(
            &fixed,
            None,
            self.class(Builtin::Function),
            constant(Builtin::Signature, &fields),
        );
        Class(self.records.len() as u32 - 1, word::CALLABLE)
    }

    pub fn symbol(&mut self, name: &str) -> usize {
        *self.symbols.push_mut(constant(Builtin::Symbol, &[string(name)]))
    }

    /// The module record.
    pub fn link(self) -> usize {
        let variables = (0..VARIABLES).map(|_| leak(vec![FALSE])).collect();
        // Place 1 is in `inner`, which was inlined at place 2.
        let places: &[u32] = &[0, 0, 0, 0, 0, 0, 7, 3, 14, 2, 0, 13, 20, 1, 0];
        let record = leak(vec![0; module::WORDS as usize]);
        for (index, value) in [
            (module::CLASS_COUNT, self.records.len()),
            (module::CLASSES, leak(self.records.concat())),
            (module::ROOTS, leak(variables)),
            (module::ROOT_COUNT, VARIABLES),
            (module::SYMBOL_COUNT, self.symbols.len()),
            (module::SYMBOLS, leak(self.symbols)),
            (module::PLACES, places.as_ptr() as usize),
            (module::NAMES, b"a.host\0inner\0outer\0"[..].as_ptr() as usize),
            (module::EMPTY_VECTOR, vector(&[])),
            (module::RESOLVE_ENTRY, RESOLVE_ENTRY),
        ] {
            put(record, index, value);
        }
        (0..4).for_each(|i| put(record, module::DISPATCH_ENTRIES + i, DISPATCH_ENTRY + i as usize));
        record
    }

    pub fn run<R>(self, settings: Settings, body: impl FnOnce(World) -> R) -> R {
        enter(&Mutator::with_settings(settings), self.link(), body).unwrap()
    }
}

pub fn stressed(stress: usize) -> Settings {
    Settings { stress, ..Settings::default() }
}

/// Calls `body` as an exported function of `module`.
pub fn enter<R>(
    mutator: &Mutator,
    module: usize,
    body: impl FnOnce(World) -> R,
) -> Result<R, Failure> {
    let exported = || {
        let mut record = [0_usize; wind::ENTRY_WORDS as usize];
        let record = record.as_mut_ptr() as usize;
        let context = call(
            EXPORTS[milkwood_runtime::abi::ENTER],
            [record, module, CALLER_TESTS_STACK as usize, 0, 0, 0],
        );
        let world = World { context, module, mutator };
        let result = panic::catch_unwind(panic::AssertUnwindSafe(|| body(world)));
        world.raw(Service::Leave, &[record]);
        result
    };
    // SAFETY: abandoning these frames only leaks.
    let result = unsafe { mutator.run(exported) }?;
    Ok(result.unwrap_or_else(|panic| panic::resume_unwind(panic)))
}

#[derive(Clone, Copy)]
pub struct World<'a> {
    pub context: usize,
    pub module: usize,
    pub mutator: &'a Mutator,
}

impl World<'_> {
    /// Calls a service that cannot fail.
    pub fn raw(self, service: Service, arguments: &[usize]) -> usize {
        assert_eq!(arguments.len(), service.parameters().len());
        let mut words = [self.context, 0, 0, 0, 0, 0];
        words[1..=arguments.len()].copy_from_slice(arguments);
        call(SERVICES[service as usize], words)
    }

    pub fn attempt(self, service: Service, arguments: &[usize]) -> Result<usize, Fault> {
        let field = |index: u32| get(self.context, index);
        match self.raw(service, arguments) {
            0 => {
                let cause = Cause::ALL[field(context::FAILURE_CAUSE)];
                Err((cause, field(context::FAILURE_VALUE), field(context::FAILURE_DETAIL)))
            }
            result => Ok(result),
        }
    }

    #[track_caller]
    pub fn ask(self, service: Service, arguments: &[usize]) -> usize {
        self.attempt(service, arguments).unwrap()
    }

    #[track_caller]
    pub fn refusal(self, service: Service, arguments: &[usize]) -> Cause {
        self.attempt(service, arguments).unwrap_err().0
    }

    pub fn class(self, class: Builtin) -> usize {
        self.class_object(class.id())
    }

    pub fn class_object(self, id: u32) -> usize {
        get(get(self.context, context::CLASSES), id * class_record::WORDS + class_record::CLASS)
    }

    pub fn make_class(self, superclasses: &[usize], slots: &[u8]) -> Result<usize, Fault> {
        self.attempt(Service::MakeClass, &[string("<made>"), vector(superclasses), string(slots)])
    }

    /// The address of a module variable.
    pub fn variable(self, index: usize) -> usize {
        get(get(self.module, module::ROOTS), index)
    }

    pub fn allocate(self, words: usize) -> Result<usize, Fault> {
        let (cursor, bytes) = (get(self.context, context::CURSOR), words * WORD);
        if cursor + bytes > get(self.context, context::LIMIT) {
            return self.attempt(Service::Allocate, &[bytes]);
        }
        put(self.context, context::CURSOR, cursor + bytes);
        Ok(cursor)
    }

    pub fn new_object(self, class: impl Into<Class>, words: &[usize]) -> usize {
        let (Class(id, flags), object) = (class.into(), self.allocate(1 + words.len()).unwrap());
        put(object, 0, header(id, flags));
        words.iter().enumerate().for_each(|(index, &word)| put(object, 1 + index, word));
        object
    }

    pub fn new_vector(self, length: usize, fill: usize) -> Result<usize, Fault> {
        let vector = self.allocate(ELEMENTS + length)?;
        put(vector, 0, header(Builtin::Vector.id(), 0));
        put(vector, field::LENGTH, integer(length as isize));
        (0..length).for_each(|index| put(vector, ELEMENTS + index, fill));
        Ok(vector)
    }

    pub fn store(self, object: usize, index: usize, value: usize) {
        put(object, index, value);
        if get(object, 0) as u8 & word::WATCHED != 0 {
            self.raw(Service::Remember, &[object, object + index * WORD, 1]);
        }
    }

    /// Collects, with no stale words from earlier calls in the frames that it uses.
    pub fn collect(self, full: bool) {
        clear_stack();
        self.ask(Service::Collect, &[usize::from(full)]);
    }
}

#[inline(never)]
fn clear_stack() {
    hint::black_box([0_usize; 4096]);
}
