//! The lock around a cache's objects. Readers cannot starve its writer, and may still hold several at once.
//!
//! A fair lock makes a new reader queue behind a waiting writer. That would deadlock a thread which reads the same
//! cache twice, as for two seeds that are one cluster, and two threads which read two caches in opposite order. So each
//! thread keeps a list of what it is reading, and jumps the queue only where waiting could be for ever.

use std::{cell::RefCell, ops::Deref, ptr, time::Duration};

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};

/// How long a thread that holds another lock queues, before it suspects a deadlock. It outlasts a scan of the fleet.
const NESTED_PATIENCE: Duration = Duration::from_millis(100);

thread_local! {
    /// The addresses of the locks that this thread reads. A guard cannot move to another thread.
    static HELD: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

/// A read-write lock whose readers wait for a writer that came first, unless that could deadlock.
pub(super) struct FairLock<T>(RwLock<T>);

/// Shared access to what a [`FairLock`] holds.
pub(super) struct ReadGuard<'a, T> {
    guard: RwLockReadGuard<'a, T>,
    address: usize,
}

impl<T> FairLock<T> {
    /// An unlocked lock around `value`.
    pub fn new(value: T) -> Self {
        Self(RwLock::new(value))
    }

    /// Waits for shared access.
    pub fn read(&self) -> ReadGuard<'_, T> {
        let address = ptr::from_ref(self).addr();
        HELD.with_borrow_mut(|held| {
            let guard = if held.is_empty() {
                self.0.read()
            } else if held.contains(&address) {
                self.0.read_recursive()
            } else {
                self.0.try_read_for(NESTED_PATIENCE).unwrap_or_else(|| self.0.read_recursive())
            };
            held.push(address);
            ReadGuard { guard, address }
        })
    }

    /// Waits until the present readers have ended. The writer must take no other lock.
    pub fn write(&self) -> RwLockWriteGuard<'_, T> {
        self.0.write()
    }
}

impl<T> Deref for ReadGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> Drop for ReadGuard<'_, T> {
    fn drop(&mut self) {
        HELD.with_borrow_mut(|held| {
            if let Some(position) = held.iter().position(|address| *address == self.address) {
                held.swap_remove(position);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::Barrier, thread};

    use super::*;

    fn until_a_writer_waits(lock: &FairLock<u32>) {
        while lock.0.try_read().is_some() {
            thread::yield_now();
        }
    }

    #[test]
    fn a_reader_that_comes_after_a_waiting_writer_sees_its_write() {
        let lock = FairLock::new(0);
        thread::scope(|scope| {
            let first_reader = lock.read();
            scope.spawn(|| *lock.write() = 1);
            until_a_writer_waits(&lock);
            let later_readers: Vec<_> = (0..8).map(|_| scope.spawn(|| *lock.read())).collect();
            // This gives them the chance to jump the queue. The test does not depend on their taking it.
            thread::sleep(NESTED_PATIENCE * 2);
            drop(first_reader);
            assert!(later_readers.into_iter().all(|reader| reader.join().unwrap() == 1));
        });
    }

    #[test]
    fn a_thread_reads_twice_although_a_writer_waits() {
        let lock = FairLock::new(0);
        thread::scope(|scope| {
            let outer = lock.read();
            scope.spawn(|| *lock.write() = 1);
            until_a_writer_waits(&lock);
            assert_eq!([*outer, *lock.read()], [0, 0]);
        });
        assert!(HELD.with_borrow(Vec::is_empty));
    }

    #[test]
    fn two_threads_read_two_locks_in_opposite_order_although_writers_wait() {
        let [one, other] = &[FairLock::new(0), FairLock::new(0)];
        let both_wait = &Barrier::new(2);
        thread::scope(|scope| {
            for (outer, inner) in [(one, other), (other, one)] {
                scope.spawn(move || {
                    let _outer = outer.read();
                    scope.spawn(move || *outer.write() = 1);
                    until_a_writer_waits(outer);
                    both_wait.wait();
                    drop(inner.read());
                });
            }
        });
        assert_eq!([*one.read(), *other.read()], [1, 1]);
    }
}
