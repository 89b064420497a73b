//! What the environment can ask of the collector.

use crate::{Failure, sys};
use alloc::string::String;
use core::ffi::CStr;

/// How a [`Mutator`](crate::Mutator) runs its heaps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// Unless zero, collect after this many allocations and poison what is freed.
    pub stress: usize,
    /// The most bytes that a heap may take. By default it is three quarters of what the machine,
    /// the control group and the resource limits leave, and at most 1 GiB on a 32-bit target.
    pub max_heap: Option<usize>,
    /// The most threads that mark, the program's own included. By default there is one for each
    /// processor, up to eight.
    pub gc_threads: Option<usize>,
    /// The bytes of each coroutine's stack. By default that is 2.5 MiB, or 512 KiB on a 32-bit target.
    pub coroutine_stack: Option<usize>,
    /// Print [`Statistics`](crate::Statistics) to standard error at the end.
    pub stats: bool,
}

impl Settings {
    /// Reads `MILKWOOD_GC_STRESS`, `MILKWOOD_GC_THREADS`, `MILKWOOD_MAX_HEAP`,
    /// `MILKWOOD_COROUTINE_STACK` and `MILKWOOD_STATS`.
    ///
    /// # Errors
    /// If one of them is set, not empty, and malformed.
    pub fn from_environment() -> Result<Self, Failure> {
        let count = |text: &str| text.parse::<usize>().ok();
        let threads = |text: &str| text.parse().ok().filter(|count| (1..=256).contains(count));
        // A size beyond the address space is no limit, so one setting suits both word sizes.
        let size = |text: &str| Some(usize::try_from(parse_size(text)?).unwrap_or(usize::MAX));
        Ok(Self {
            stress: variable(c"MILKWOOD_GC_STRESS", "a count", count)?.unwrap_or(0),
            max_heap: variable(c"MILKWOOD_MAX_HEAP", "a size such as 256M", size)?,
            gc_threads: variable(c"MILKWOOD_GC_THREADS", "a count from 1 to 256", threads)?,
            coroutine_stack: variable(c"MILKWOOD_COROUTINE_STACK", "a size such as 8M", size)?,
            stats: variable(c"MILKWOOD_STATS", "0 or 1", count)?.is_some_and(|on| on != 0),
        })
    }
}

fn variable(
    name: &CStr,
    expected: &str,
    parse: fn(&str) -> Option<usize>,
) -> Result<Option<usize>, Failure> {
    let read = |value: &[u8]| {
        let value = String::from_utf8_lossy(value);
        match value.trim_ascii() {
            "" => Ok(None),
            text => parse(text).map(Some).ok_or_else(|| {
                let name = String::from_utf8_lossy(name.to_bytes());
                Failure::of_parts(&[&name, " must be ", expected, ", not `", text, "`"])
            }),
        }
    };
    sys::with_variable(name, read).unwrap_or(Ok(None))
}

/// Reads a positive number of bytes with an optional binary unit, `K`, `M` or `G`, such as `256M`.
/// A product that is too large becomes [`u64::MAX`].
pub fn parse_size(text: &str) -> Option<u64> {
    let (digits, unit) =
        text.split_at_checked(text.bytes().take_while(u8::is_ascii_digit).count())?;
    let shift = match unit {
        "" => 0,
        "K" | "k" => 10,
        "M" | "m" => 20,
        "G" | "g" => 30,
        _ => return None,
    };
    Some(digits.parse::<u64>().ok().filter(|&n| n != 0)?.saturating_mul(1 << shift))
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn sizes_take_a_binary_unit() {
        assert_eq!(parse_size("4096"), Some(4096));
        assert_eq!(parse_size("64k"), Some(64 << 10));
        assert_eq!(parse_size("256M"), Some(256 << 20));
        assert_eq!(parse_size("99999999999999G"), Some(u64::MAX));
        for malformed in ["M", "0", "-1", "1.5G", "12 M", "1T"] {
            assert_eq!(parse_size(malformed), None, "{malformed}");
        }
    }
}
