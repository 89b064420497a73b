//! Control flow that returns its values.

use super::{CEffects, Emitter, Machine, Scalar, Val, Vals};
use milkwood_runtime::{abi::Cause, model::word};

/// What a template, an arm or a loop yields: nothing, one value, or a tuple of them.
pub trait Results: Copy {
    /// The values, in order.
    fn into_vals(self) -> Vals;
    /// The inverse of [`Results::into_vals`].
    fn from_vals(values: &[Val]) -> Self;
}

impl Results for Val {
    fn into_vals(self) -> Vals {
        Vals::from_slice(&[self])
    }

    fn from_vals(values: &[Val]) -> Self {
        values[0]
    }
}

impl Results for () {
    fn into_vals(self) -> Vals {
        Vals::new()
    }

    fn from_vals(_: &[Val]) {}
}

impl Results for (Val, Val) {
    fn into_vals(self) -> Vals {
        Vals::from_slice(&[self.0, self.1])
    }

    fn from_vals(values: &[Val]) -> Self {
        (values[0], values[1])
    }
}

impl Results for (Val, Val, Val) {
    fn into_vals(self) -> Vals {
        Vals::from_slice(&[self.0, self.1, self.2])
    }

    fn from_vals(values: &[Val]) -> Self {
        (values[0], values[1], values[2])
    }
}

impl dyn Emitter + '_ {
    /// The results of the arm that the bit `condition` chooses.
    pub fn if_else<R: Results>(
        &mut self,
        condition: Val,
        yes: impl FnMut(&mut dyn Emitter) -> R,
        no: impl FnMut(&mut dyn Emitter) -> R,
    ) -> R {
        self.choose(condition, None, yes, no)
    }

    /// Like `if_else`, with `no` kept out of the way.
    pub fn if_likely<R: Results>(
        &mut self,
        condition: Val,
        yes: impl FnMut(&mut dyn Emitter) -> R,
        no: impl FnMut(&mut dyn Emitter) -> R,
    ) -> R {
        self.choose(condition, Some(true), yes, no)
    }

    fn choose<R: Results>(
        &mut self,
        condition: Val,
        likely: Option<bool>,
        mut yes: impl FnMut(&mut dyn Emitter) -> R,
        mut no: impl FnMut(&mut dyn Emitter) -> R,
    ) -> R {
        let merged =
            self.branch(condition, likely, &mut |e| yes(e).into_vals(), &mut |e| no(e).into_vals());
        R::from_vals(&merged)
    }

    /// Passes `state` through `step` for each index from 0 below the unsigned word `count`.
    pub fn count_up<R: Results>(
        &mut self,
        count: Val,
        state: R,
        mut step: impl FnMut(&mut dyn Emitter, Val, R) -> R,
    ) -> R {
        let mut round = |e: &mut dyn Emitter, values: &[Val]| {
            let (&index, state) = values.split_last().expect("the index comes last");
            let mut next = step(e, index, R::from_vals(state)).into_vals();
            let index = e.add(index, 1);
            next.push(index);
            (e.unsigned_less(index, count), next)
        };
        let mut initial = state.into_vals();
        initial.push(self.word(0));
        let any = self.not_equal(count, 0);
        self.if_else(any, |e| R::from_vals(&e.repeat(&initial, &mut round)), |_| state)
    }

    /// Calls a function of the C library that returns a value of type `ty`.
    pub fn call_for(
        &mut self,
        symbol: &str,
        effects: CEffects,
        arguments: &[Val],
        ty: Scalar,
    ) -> Val {
        self.call_c(symbol, effects, arguments, Some(ty)).expect("the call has a result type")
    }

    /// Keeps `object` from the collector up to here.
    pub fn keep_alive(&mut self, object: Val) {
        self.machine(Machine::KeepAlive, &[object]);
    }

    /// Signals if `condition` is set, with neither a value nor a detail.
    pub fn signal_when(&mut self, condition: Val, cause: Cause) {
        let nothing = self.word(word::FALSE);
        self.signal_if(condition, cause, nothing, nothing);
    }
}
