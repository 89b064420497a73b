//! The low IR: SSA over machine integers, floats and addresses, for one target.
//!
//! It has no objects, classes or dispatch. The lowering has spelt them out, so a code generator is
//! a plain translation.

mod build;
mod call;
mod data;
pub(crate) mod debug;
mod function;
pub(crate) mod passes;
mod print;
mod verify;

pub(crate) use crate::cfg::Block;
pub(crate) use build::Builder;
pub(crate) use call::{
    Call, CallId, Callee, Convention, Effects, Extension, Parameter, Purpose, Signature,
    SignatureId,
};
pub(crate) use data::{Contents, Data, Word};
pub(crate) use function::{
    Access, Body, Constant, Edge, Function, Inst, Odds, Op, Race, Reference, Region, Terminator,
    Type,
};
pub(crate) use milkwood_primitives::emitter::{Scalar, Val, Vals};
pub(crate) use verify::verify;

use crate::WordSize;
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use std::ops::{Index, IndexMut};

pub(crate) struct Module {
    pub word: WordSize,
    pub symbols: PrimaryMap<Symbol, SymbolData>,
    /// The functions that have bodies, each near its first caller.
    pub order: Vec<Symbol>,
    signatures: IndexSet<Signature, FxBuildHasher>,
    /// The name of each alias region.
    pub regions: PrimaryMap<Region, String>,
    pub debug: Option<debug::Info>,
}

/// Something that has an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Symbol(u32);
entity_impl!(Symbol);

pub(crate) struct SymbolData {
    /// The linker's name for it, unless it is internal. Internal names need not be unique.
    pub name: String,
    pub linkage: Linkage,
    pub definition: Definition,
}

/// Who else can refer to a symbol. One without a body or contents is defined elsewhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Linkage {
    /// Nobody, and the symbol table leaves it out.
    Private,
    /// Nobody, but tools see its name.
    Internal,
    /// The other parts of the program, within one executable or library.
    Part,
    /// C, under a name that the host chose. The name implies nothing about what it does.
    Host,
    /// It belongs to the runtime or the C library, whatever else has that name.
    Library,
}

pub(crate) enum Definition {
    Function(Function),
    Data(Data),
    /// The code generator's list of the tables that give each [`Call::site`] an address, laid out
    /// as `abi::call_sites` says.
    CallSites,
}

impl Module {
    pub fn new(word: WordSize) -> Self {
        let (symbols, order, signatures, regions) = Default::default();
        Self { word, symbols, order, signatures, regions, debug: None }
    }

    pub fn word_type(&self) -> Type {
        Scalar::Int(self.word.bits()).into()
    }

    pub fn add(&mut self, name: String, linkage: Linkage, definition: Definition) -> Symbol {
        self.symbols.push(SymbolData { name, linkage, definition })
    }

    pub fn signature(&mut self, signature: Signature) -> SignatureId {
        SignatureId::new(self.signatures.insert_full(signature).0)
    }

    pub fn function(&self, symbol: Symbol) -> Option<&Function> {
        let Definition::Function(function) = &self[symbol].definition else { return None };
        Some(function)
    }

    pub fn function_mut(&mut self, symbol: Symbol) -> Option<&mut Function> {
        let Definition::Function(function) = &mut self[symbol].definition else { return None };
        Some(function)
    }

    pub fn body(&self, symbol: Symbol) -> Option<&Body> {
        self.function(symbol)?.body.as_deref()
    }

    /// Whether a function is not worth optimising. The slow paths that all code shares are cold too,
    /// but stay with their hot callers, whose registers they keep.
    pub fn is_seldom_run(&self, function: &Function) -> bool {
        function.is_cold
            && !function.never_returns
            && self[function.signature].convention != Convention::PreserveMost
    }

    /// The symbols that the definition of `symbol` names.
    pub fn references(&self, symbol: Symbol) -> Vec<Symbol> {
        match &self[symbol].definition {
            Definition::Function(Function { body: Some(body), .. }) => body.references().collect(),
            Definition::Data(Data { contents: Some(contents), .. }) => {
                contents.addresses.iter().map(|address| address.symbol).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl SymbolData {
    pub fn is_defined(&self) -> bool {
        match &self.definition {
            Definition::Function(function) => function.body.is_some(),
            Definition::Data(data) => data.contents.is_some(),
            Definition::CallSites => true,
        }
    }

    pub fn is_internal(&self) -> bool {
        matches!(self.linkage, Linkage::Private | Linkage::Internal)
    }
}

impl Index<Symbol> for Module {
    type Output = SymbolData;

    fn index(&self, symbol: Symbol) -> &SymbolData {
        &self.symbols[symbol]
    }
}

impl IndexMut<Symbol> for Module {
    fn index_mut(&mut self, symbol: Symbol) -> &mut SymbolData {
        &mut self.symbols[symbol]
    }
}

impl Index<SignatureId> for Module {
    type Output = Signature;

    fn index(&self, signature: SignatureId) -> &Signature {
        &self.signatures[signature.index()]
    }
}
