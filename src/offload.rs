//! Keeping slow work off the async threads, where it would hold up every other request.

use std::{
    cell::Cell,
    future::poll_fn,
    hash::{DefaultHasher, Hash, Hasher},
    sync::LazyLock,
    task::Poll,
};

use tokio::{
    runtime::{Handle, RuntimeFlavor},
    sync::{Notify, Semaphore},
};

/// Work on this much memory takes about a millisecond.
const HEAVY_BYTES: usize = 256 * 1024;

/// A user's heavy work goes one step at a time, so it cannot crowd out another's. That also bounds
/// the memory that a step takes and gives back, which no budget counts.
static LANES: [Gate; 64] = [const { Gate::new(1) }; 64];
static THREADS: LazyLock<Gate> =
    LazyLock::new(|| Gate::new(std::thread::available_parallelism().map_or(2, usize::from).max(2)));

/// Its waiters are woken to try again, and never queued. A queue would grant the turn to a waiter
/// that its task has stopped polling, as in a `select!`, and then nobody else would get one.
struct Gate {
    turns: Semaphore,
    freed: Notify,
}

struct Turn<'a>(&'a Gate);

impl Gate {
    const fn new(turns: usize) -> Self {
        Self { turns: Semaphore::const_new(turns), freed: Notify::const_new() }
    }

    fn try_enter(&self) -> Option<Turn<'_>> {
        self.turns.try_acquire().ok()?.forget();
        Some(Turn(self))
    }

    async fn until_open(&self) {
        let freed = self.freed.notified();
        if self.turns.available_permits() == 0 {
            freed.await;
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.turns.add_permits(1);
        self.0.freed.notify_waiters();
    }
}

thread_local! {
    static IS_OFF_THREAD: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy)]
pub struct Lane(usize);

impl Lane {
    /// Where work on this many bytes must wait its turn. Nowhere, if it can be done in place.
    pub fn of(user: &str, bytes: usize) -> Option<Self> {
        if bytes < HEAVY_BYTES || IS_OFF_THREAD.get() {
            return None;
        }
        let mut hasher = DefaultHasher::new();
        user.hash(&mut hasher);
        let has_threads = Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread;
        has_threads.then_some(Self(hasher.finish() as usize % LANES.len()))
    }

    /// The thread first hands its other tasks to another, so `work` may borrow and may take long.
    async fn run<T>(self, work: impl FnOnce() -> T) -> T {
        struct Reset;
        impl Drop for Reset {
            fn drop(&mut self) {
                IS_OFF_THREAD.set(false);
            }
        }
        let _turns = loop {
            LANES[self.0].until_open().await;
            THREADS.until_open().await;
            if let Some(turns) =
                LANES[self.0].try_enter().and_then(|lane| Some((lane, THREADS.try_enter()?)))
            {
                break turns;
            }
        };
        tokio::task::block_in_place(|| {
            let _reset = Reset;
            IS_OFF_THREAD.set(true);
            work()
        })
    }
}

/// Does `work`, which handles about this many bytes for `user`.
pub async fn run<T>(user: &str, bytes: usize, work: impl FnOnce() -> T) -> T {
    match Lane::of(user, bytes) {
        Some(lane) => Box::pin(lane.run(work)).await,
        None => work(),
    }
}

/// Takes each step of `future` in the lane that `lane` then names. While it waits, it holds none.
pub fn steps<F: Future>(
    lane: impl Fn() -> Option<Lane>,
    future: F,
) -> impl Future<Output = F::Output> {
    let mut future = Box::pin(future);
    async move {
        loop {
            let step = match lane() {
                None => poll_fn(|context| Poll::Ready(future.as_mut().poll(context))).await,
                Some(lane) => {
                    let waker = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
                    let poll = || future.as_mut().poll(&mut std::task::Context::from_waker(&waker));
                    Box::pin(lane.run(poll)).await
                }
            };
            match step {
                Poll::Ready(output) => return output,
                Poll::Pending => until_woken().await,
            }
        }
    }
}

async fn until_woken() {
    let mut has_waited = false;
    poll_fn(
        |_| if std::mem::replace(&mut has_waited, true) { Poll::Ready(()) } else { Poll::Pending },
    )
    .await;
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use futures_util::FutureExt;

    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn other_tasks_go_on_while_a_heavy_step_blocks() {
        let ((began, has_begun), (release, released)) =
            (tokio::sync::oneshot::channel(), mpsc::channel());
        let heavy = tokio::spawn(steps(|| Lane::of("ana", HEAVY_BYTES), async move {
            tokio::task::yield_now().await;
            began.send(()).unwrap();
            run("ana", HEAVY_BYTES, move || released.recv().unwrap()).await
        }));
        tokio::spawn(async move { release.send(has_begun.await.is_ok()) });
        assert!(heavy.await.unwrap());
    }

    #[tokio::test(flavor = "multi_thread")]
    async fn a_waiter_that_is_no_longer_polled_holds_up_nobody() {
        let lane = Lane::of("bo", HEAVY_BYTES).unwrap();
        let (taken, mut forgotten) = (LANES[lane.0].try_enter(), Box::pin(lane.run(|| ())));
        assert!((&mut forgotten).now_or_never().is_none());
        drop(taken);
        assert_eq!(lane.run(|| 7).await, 7);
    }
}
