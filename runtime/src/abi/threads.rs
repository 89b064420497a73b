//! The numbers that the services for threads and coroutines take and give.

/// What a `<synchroniser>` is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(usize)]
pub enum Synchroniser {
    /// A lock that its holder cannot take again.
    SimpleLock = 1,
    /// One that it can.
    RecursiveLock,
    /// A count that threads wait to take from.
    Semaphore,
    /// A condition variable.
    Notification,
    /// A thread's end.
    Thread,
}

/// What an operation on one returns, as a tagged integer.
pub mod status {
    /// It has been done.
    pub const SUCCESS: isize = 0;
    /// An argument is not what the operation takes.
    pub const FAILURE: isize = -1;
    /// The time has run out.
    pub const TIMEOUT: isize = 1;
    /// The system has refused a thread.
    pub const CANNOT_START: isize = 1;
    /// The thread holds the lock that it waits for, or does not hold one that it must.
    pub const WRONG_HOLDER: isize = 2;
    /// A semaphore is at its maximum.
    pub const COUNT_EXCEEDED: isize = 3;
}

/// The `state` of a coroutine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoroutineState {
    /// It has never been resumed.
    Fresh,
    /// It has yielded.
    Suspended,
    /// It runs, or waits for one that it has resumed.
    Running,
    /// It has returned, or has been left or closed.
    Finished,
}
