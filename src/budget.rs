//! Memory, counted against each user and against all of them together.
//!
//! A request or a reader has a [`Hold`], and runs [charged to](charged_to) it. Whatever it then
//! parses or reads from the store is [counted](charge) before it is built.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use parking_lot::Mutex;

use crate::{
    ids::UserId,
    offload::{self, Lane},
};

/// Memory is counted in steps of this, so that small work never takes the budget's lock.
const MEMORY_STEP: usize = 64 * 1024;

tokio::task_local! {
    static CURRENT: Arc<Hold>;
}

/// Why memory was refused. Each variant holds the key of the setting that was reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Full {
    #[error("This would take more memory than one user may have of limits.{0}.")]
    TooLarge(&'static str),
    #[error("What you have under way fills your share of limits.{0}. Wait for some of it to end.")]
    Share(&'static str),
    #[error("What is under way fills limits.{0}. Send the request again shortly.")]
    Room(&'static str),
}

#[derive(Debug)]
pub struct Budget {
    key: &'static str,
    room: usize,
    /// What one user may hold.
    share: usize,
    step: usize,
    held: Mutex<Held>,
}

#[derive(Debug, Default)]
struct Held {
    total: usize,
    by_user: HashMap<UserId, usize>,
}

impl Budget {
    /// For the bodies of requests, as they are on the wire.
    pub fn waiting(room: usize) -> Arc<Self> {
        Self::new("waiting_bytes", room, room / 4, 1)
    }

    /// For what requests, runs and readers hold.
    pub fn memory(room: usize) -> Arc<Self> {
        Self::new("memory_bytes", room, room / 2, MEMORY_STEP)
    }

    /// For the indexes that search keeps.
    pub fn search(room: usize) -> Arc<Self> {
        Self::new("search_bytes", room, room / 2, 1)
    }

    fn new(key: &'static str, room: usize, share: usize, step: usize) -> Arc<Self> {
        Arc::new(Self { key, room, share, step, held: Mutex::default() })
    }

    pub fn share(&self) -> usize {
        self.share
    }

    /// The most that one event or one thread may weigh, since work on it makes a few copies.
    pub fn heaviest(&self) -> usize {
        self.share / 4
    }

    /// A hold that may use all of the budget.
    pub fn hold(self: &Arc<Self>) -> Hold {
        Hold { budget: self.clone(), user: OnceLock::new(), quarters: 4, bytes: Mutex::new(0) }
    }

    /// A hold for what can be refused or can wait. It leaves a quarter to the runs under way.
    pub fn modest_hold(self: &Arc<Self>) -> Hold {
        let mut hold = self.hold();
        hold.quarters = 3;
        hold
    }
}

/// A part of a budget, given back when it is dropped.
#[derive(Debug)]
pub struct Hold {
    budget: Arc<Budget>,
    /// Nothing is counted until the user is known.
    user: OnceLock<UserId>,
    quarters: usize,
    bytes: Mutex<usize>,
}

impl Hold {
    pub fn of(self, user: &UserId) -> Self {
        self.assign(user);
        self
    }

    pub fn assign(&self, user: &UserId) {
        self.user.get_or_init(|| user.clone());
    }

    pub fn user(&self) -> Option<&UserId> {
        self.user.get()
    }

    pub fn bytes(&self) -> usize {
        *self.bytes.lock()
    }

    pub fn add(&self, bytes: usize) -> Result<(), Full> {
        self.set(self.bytes().saturating_add(bytes))
    }

    /// If there is no room for so much, it stays as it was.
    pub fn set(&self, bytes: usize) -> Result<(), Full> {
        self.resize(bytes, true)
    }

    /// For memory that is already taken, and for giving some back.
    pub fn force(&self, bytes: usize) {
        let _ = self.resize(bytes, false);
    }

    fn resize(&self, bytes: usize, may_refuse: bool) -> Result<(), Full> {
        let Some(user) = self.user() else { return Ok(()) };
        let Budget { key, room, share, step, held } = &*self.budget;
        let mut own = self.bytes.lock();
        let (old, new) = (*own - *own % step, bytes - bytes % step);
        if old != new {
            let held = &mut *held.lock();
            let (users, all) =
                (held.by_user.get(user).map_or(0, |users| users - old), held.total - old);
            let passes = |others: usize, limit: &usize| {
                others.saturating_add(new) > limit / 4 * self.quarters
            };
            match may_refuse && new > old {
                true if passes(0, share) => return Err(Full::TooLarge(key)),
                true if passes(users, share) => return Err(Full::Share(key)),
                true if passes(all, room) => return Err(Full::Room(key)),
                _ => held.total = all + new,
            }
            match users + new {
                0 => held.by_user.remove(user),
                users => held.by_user.insert(user.clone(), users),
            };
        }
        *own = bytes;
        Ok(())
    }

    fn lane(&self) -> Option<Lane> {
        Lane::of(self.user()?, self.bytes())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.force(0);
    }
}

/// Runs `work` with its charges going to `hold`. Once they are heavy it is off the async threads.
pub fn charged_to<F: Future>(
    hold: &Arc<Hold>,
    work: F,
) -> impl Future<Output = F::Output> + use<F> {
    let held = hold.clone();
    CURRENT.scope(hold.clone(), offload::steps(move || held.lane(), work))
}

/// Counts memory that the work at hand is about to take. Work that has no hold is not counted.
pub async fn charge(bytes: usize) -> Result<(), Full> {
    let Ok(hold) = CURRENT.try_with(Arc::clone) else { return Ok(()) };
    hold.add(bytes)?;
    if hold.lane().is_some() {
        // The next step is taken in that lane.
        tokio::task::yield_now().await;
    }
    Ok(())
}

/// Gives back what `work` was charged, if it fails. For work that is tried again.
pub async fn refunding<T, E>(work: impl Future<Output = Result<T, E>>) -> Result<T, E> {
    let before = charged();
    work.await.inspect_err(|_| settle(before))
}

/// What the work at hand has been charged so far.
pub fn charged() -> usize {
    CURRENT.try_with(|hold| hold.bytes()).unwrap_or_default()
}

/// Sets the charge of the work at hand to `bytes`, which is what it still holds.
pub fn settle(bytes: usize) {
    let _ = CURRENT.try_with(|hold| hold.force(bytes));
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1024 * 1024;

    #[test]
    fn a_user_has_a_share_and_new_work_leaves_room_for_runs() {
        let budget = Budget::memory(16 * MIB);
        let request = |user: &str| budget.modest_hold().of(&user.into());
        let (ana, bo) = (request("ana"), request("bo"));
        assert_eq!(ana.set(7 * MIB), Err(Full::TooLarge("memory_bytes")));
        assert_eq!((ana.set(6 * MIB), bo.set(6 * MIB)), (Ok(()), Ok(())));
        assert_eq!(request("ana").set(MIB), Err(Full::Share("memory_bytes")));
        assert_eq!(request("cy").set(MIB), Err(Full::Room("memory_bytes")));
        assert_eq!(request("cy").set(MEMORY_STEP - 1), Ok(()));
        assert_eq!(budget.hold().of(&"ana".into()).set(2 * MIB), Ok(()));
        drop((ana, bo));
        let held = budget.held.lock();
        assert_eq!((held.total, held.by_user.len()), (0, 0));
    }

    #[tokio::test]
    async fn work_that_fails_gets_its_charges_back() {
        let hold = Arc::new(Budget::memory(16 * MIB).modest_hold().of(&"ana".into()));
        let greedy = async {
            charge(4 * MIB).await?;
            charge(4 * MIB).await
        };
        let work = async { charge(MIB).await.and(refunding(greedy).await) };
        assert!(charged_to(&hold, work).await.is_err());
        assert_eq!(hold.bytes(), MIB);
    }
}
