//! How large a heap may get if nobody has said.

use crate::object::WORD;
use crate::sys::cgroup;
use crate::sys::memory::{self, Resource};

/// A 32-bit process needs its other addresses.
const MOST_32_BIT_BYTES: usize = 1 << 30;

/// Three quarters of the least that the machine, the control group and the resource limits leave
/// to this process. With the rest left over, a program hears of exhaustion before the kernel acts.
#[cold]
pub(super) fn default_bytes() -> usize {
    let usage = memory::read_file(&[b"/proc/self/statm"]);
    let mut pages = cgroup::split(&usage, b' ').map(cgroup::number);
    let [mapped, resident, of_files, _, _, data] =
        [(); 6].map(|()| pages.next().flatten().unwrap_or(0).saturating_mul(memory::page_bytes()));
    let room = memory::physical_bytes()
        .min(left(cgroup::memory_limit(b""), resident.saturating_sub(of_files)))
        .min(left(memory::limit_on(Resource::Addresses), mapped))
        .min(left(memory::limit_on(Resource::Data), data));
    let share = room / 4 * 3;
    if WORD == 8 { share } else { share.min(MOST_32_BIT_BYTES) }
}

/// No limit stays none. Under an emulator, the use is the emulator's, and can exceed any `usize`.
fn left(limit: usize, used: usize) -> usize {
    if limit == usize::MAX { limit } else { limit.saturating_sub(used) }
}
