//! The lock, the condition variable, and the pool in which markers share their work.

use crate::lock::{Condition, Lock, RawLock};
use crate::{Plain, check, pool::Pool};

#[test]
fn a_lock_admits_one_thread_and_leaves_none_asleep() {
    let add: fn(&Lock<Plain>) = |lock| lock.lock().add(1);
    check(3, || Lock::new(Plain::default()), &[add; 3], |lock| assert_eq!(lock.lock().get(), 3));
}

#[test]
fn a_thread_that_gives_up_on_a_lock_takes_no_wake_up_from_another() {
    type State = (RawLock, Plain);
    let add: fn(&State) = |(lock, count)| {
        lock.acquire();
        count.add(1);
        lock.release();
    };
    let try_to_add = |(lock, count): &State| {
        if lock.acquire_before(Some(())) {
            count.add(2);
            lock.release();
        }
    };
    check(3, State::default, &[add, add, try_to_add], |it| assert!([2, 4].contains(&it.1.get())));
}

#[test]
fn a_condition_loses_no_wake_up() {
    type State = (Lock<Plain>, Condition);
    let take: fn(&State) = |(lock, condition)| {
        let mut stock = lock.lock();
        while stock.get() % 10 == stock.get() / 10 {
            stock.wait(condition);
        }
        stock.add(10);
    };
    let give = |(lock, condition): &State| {
        for _ in 0..2 {
            let stock = lock.lock();
            stock.add(1);
            condition.wake_one();
        }
    };
    check(2, State::default, &[give, take, take], |it| assert_eq!(it.0.lock().get(), 22));
}

#[test]
fn a_pool_has_each_share_done_once_before_any_thread_leaves() {
    type State = (Pool<usize>, [Plain; 3]);
    let work: fn(&State) = |(pool, done)| {
        pool.work(|first| {
            for (index, share) in done.iter().enumerate().skip(first) {
                let mut rest = Some(index + 1);
                share.add(1);
                pool.offer(|| rest.take());
                if rest.is_none() {
                    break;
                }
            }
        });
        assert!(done.iter().all(|share| share.get() == 1));
    };
    check(3, || (Pool::new(vec![0], 2), Default::default()), &[work; 2], |_| ());
}
