//! The runs that this process is working on.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{
    ids::{RunId, UserId},
    run::{Halt, Refusal, Run, Settings},
};

#[derive(Default)]
pub struct LiveRuns {
    state: Mutex<State>,
    room: Notify,
}

#[derive(Default)]
struct State {
    by_user: BTreeMap<UserId, BTreeMap<RunId, Arc<Run>>>,
    count: usize,
    closed: bool,
}

impl LiveRuns {
    /// Adds `run`, unless a shutdown has begun or it would pass a limit. One that is adopted was
    /// within its user's limit when it began.
    pub fn add(&self, run: Arc<Run>) -> Result<(), Refusal> {
        let mut state = self.state.lock();
        let Settings { runs_per_user, max_runs, .. } = *run.settings;
        let own = state.by_user.get(&run.user).map_or(0, BTreeMap::len);
        match run.attempt {
            _ if state.closed => return Err(Refusal::ShuttingDown),
            1 if runs_per_user > 0 && own >= runs_per_user => {
                return Err(Refusal::TooManyRuns(runs_per_user));
            }
            _ if state.count >= max_runs => return Err(Refusal::Overloaded),
            _ => state.count += 1,
        }
        state.by_user.entry(run.user.clone()).or_default().insert(run.id.clone(), run);
        Ok(())
    }

    pub fn remove(&self, run: &Run) {
        let mut state = self.state.lock();
        state.count -= 1;
        self.room.notify_one();
        if let Some(runs) = state.by_user.get_mut(&run.user) {
            runs.remove(&run.id);
            if runs.is_empty() {
                state.by_user.remove(&run.user);
            }
        }
    }

    pub async fn until_room(&self, max_runs: usize) {
        while self.state.lock().count >= max_runs {
            self.room.notified().await;
        }
    }

    pub fn get(&self, user: &UserId, id: &RunId) -> Option<Arc<Run>> {
        self.state.lock().by_user.get(user)?.get(id).cloned()
    }

    pub fn is_empty(&self) -> bool {
        self.state.lock().by_user.is_empty()
    }

    pub fn close(&self) {
        self.state.lock().closed = true;
    }

    pub fn stop(&self, user: &UserId, id: &RunId, halt: Halt) {
        if let Some(run) = self.get(user, id) {
            run.stop(halt);
        }
    }

    /// Ends the streams of the runs that could not commit an ending before the shutdown.
    pub fn end_feeds(&self) {
        for run in self.state.lock().by_user.values().flat_map(BTreeMap::values) {
            run.feed.end(Err(Halt::Shutdown.into()));
        }
    }

    pub fn stop_all(&self, halt: Halt) {
        self.state
            .lock()
            .by_user
            .values()
            .flat_map(BTreeMap::values)
            .for_each(|run| run.stop(halt));
    }
}
