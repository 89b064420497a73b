//! A signature as C sees it. Inside the module a struct is only its fields, one value each, so no
//! pass knows about structs and no host computes an offset.

use super::{Narrow, Parameter, Results, Signature, Type};
use milkwood_runtime::model::Representation;

/// How deep structs may nest.
pub(crate) const MAX_STRUCT_DEPTH: usize = 100;

/// One parameter or the result of a C function.
#[derive(Clone, Debug)]
pub(crate) enum CType {
    Scalar(Representation),
    Struct(Vec<CType>),
}

impl Parameter {
    /// The parameters or results that an exported or external function passes as one C struct, by
    /// value. Its body and its callers in the module see one value for each field. A field that
    /// is a struct is the result of another call, and an array is so many fields.
    ///
    /// ```
    /// use milkwood::{Module, Narrow::I32, Parameter, Signature};
    ///
    /// // div_t div(int, int), where div_t is struct { int quot, rem; }
    /// let mut module = Module::new();
    /// let div = module.c_function("div", Signature::new([I32; 2], Parameter::c_struct([I32; 2])));
    /// let remainder = module.export("c_remainder", Signature::new([I32; 2], [I32]));
    /// module.define(remainder, |b, n| b.call_results(div, n, 2)[1]);
    /// # module.verify()?;
    /// # Ok::<(), milkwood::Error>(())
    /// ```
    pub fn c_struct(fields: impl IntoIterator<Item = impl Into<Self>>) -> Vec<Self> {
        let mut fields: Vec<Self> = fields.into_iter().map(Into::into).collect();
        if let Some(last) = fields.len().checked_sub(1) {
            fields[0].opens = fields[0].opens.saturating_add(1);
            fields[last].closes = fields[last].closes.saturating_add(1);
        }
        fields
    }

    /// The same, as a field of no struct.
    pub(crate) fn alone(self) -> Self {
        Self { opens: 0, closes: 0, ..self }
    }

    fn representation(self) -> Representation {
        match self.narrow {
            Some(Narrow::I8) => Representation::I8,
            Some(Narrow::U8) => Representation::U8,
            Some(Narrow::I16) => Representation::I16,
            Some(Narrow::U16) => Representation::U16,
            Some(Narrow::I32) => Representation::I32,
            Some(Narrow::U32) => Representation::U32,
            None => self.ty.into(),
        }
    }
}

impl CType {
    /// There are none if a struct is incomplete or nests too deep.
    pub fn list(parameters: &[Parameter]) -> Option<Vec<Self>> {
        let (mut outer, mut current) = (Vec::new(), Vec::new());
        for parameter in parameters {
            outer.extend((0..parameter.opens).map(|_| std::mem::take(&mut current)));
            if outer.len() > MAX_STRUCT_DEPTH {
                return None;
            }
            current.push(Self::Scalar(parameter.representation()));
            for _ in 0..parameter.closes {
                let fields = std::mem::replace(&mut current, outer.pop()?);
                current.push(Self::Struct(fields));
            }
        }
        outer.is_empty().then_some(current)
    }
}

/// For exported and external functions that the verifier has accepted.
impl Signature {
    pub(crate) fn c_parameters(&self) -> Vec<CType> {
        CType::list(&self.required).expect("the structs are whole")
    }

    /// Of any number of results, C sees the first.
    pub(crate) fn c_result(&self) -> Option<CType> {
        match &self.results {
            Results::Fixed(results) => CType::list(results).expect("the structs are whole").pop(),
            Results::Any => Some(CType::Scalar(Representation::Object)),
        }
    }

    pub(crate) fn passes_objects(&self) -> bool {
        self.results == Results::Any || self.crossing().any(|it| it.ty == Type::Object)
    }

    /// The same for a function that C does not call.
    pub(crate) fn without_c_types(&self) -> Self {
        let plain = |list: &[Parameter]| {
            list.iter().map(|it| Parameter { narrow: None, ..it.alone() }).collect()
        };
        let results = match &self.results {
            Results::Fixed(results) => Results::Fixed(plain(results)),
            Results::Any => Results::Any,
        };
        Self { required: plain(&self.required), results, ..self.clone() }
    }
}
