use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, mpsc};
use std::thread::{self, Scope, ScopedJoinHandle};

use anyhow::Result;

/// Each worker of a load holds a run's marks, about 10 MB, and more of them would queue for the one writer.
const MAX_WORKERS: usize = 6;

static WORKERS: LazyLock<usize> = LazyLock::new(|| {
    thread::available_parallelism()
        .map_or(1, NonZero::get)
        .min(MAX_WORKERS)
});

/// Maps on every core, keeping the order.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    if items.len() < 2 {
        return items.iter().map(work).collect();
    }
    let workers = WORKERS.min(items.len());
    let next = AtomicUsize::new(0);
    let take_all = || {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indexes
            .map_while(|index| Some((index, work(items.get(index)?))))
            .collect::<Vec<_>>()
    };
    let mut done = thread::scope(|scope| {
        let others: Vec<_> = (1..workers).map(|_| start(scope, take_all)).collect();
        let mut done = take_all();
        for other in others {
            done.extend(joined(other));
        }
        done
    });
    done.sort_unstable_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Like [`map`] for small jobs: lazily, a batch at a time, and on one core where there are few.
pub fn map_in_batches<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> impl Iterator<Item = R> {
    const BATCH: usize = 32;
    items.chunks(BATCH).flat_map(move |batch| {
        if batch.len() < BATCH / 2 {
            batch.iter().map(&work).collect()
        } else {
            map(batch, &work)
        }
    })
}

/// Does `aside` on another thread while this one does `work`.
pub fn beside<A: Send, W>(aside: impl FnOnce() -> A + Send, work: impl FnOnce() -> W) -> (A, W) {
    thread::scope(|scope| {
        let (other, done) = (start(scope, aside), work());
        (joined(other), done)
    })
}

/// Returns once the thread runs. Linux tends to queue a new thread behind its parent for milliseconds,
/// but wakes a waiting parent on an idle core.
fn start<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> ScopedJoinHandle<'scope, T> {
    let (waiting, has_started) = mpsc::sync_channel::<()>(0);
    let thread = scope.spawn(move || {
        drop(waiting);
        work()
    });
    let _ = has_started.recv();
    thread
}

fn joined<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub fn try_each<T: Sync>(items: &[T], work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    map(items, work).into_iter().collect()
}
