//! A queue in which users take turns, so that one with much to do does not hold up the others.

use std::collections::VecDeque;

use indexmap::IndexMap;
use parking_lot::{Condvar, Mutex};

use crate::ids::UserId;

/// It has no bound of its own: whoever adds to it waits for the result, and runs are bounded.
pub struct FairQueue<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

struct State<T> {
    /// In the order of their turns. None is empty.
    lines: IndexMap<UserId, VecDeque<T>>,
    is_closed: bool,
}

impl<T> FairQueue<T> {
    pub fn new() -> Self {
        let state = State { lines: IndexMap::new(), is_closed: false };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    pub fn push(&self, user: &UserId, work: T) {
        self.state.lock().lines.entry(user.clone()).or_default().push_back(work);
        self.changed.notify_one();
    }

    /// Blocks until there is work, and takes one piece from each user in turn until their `cost`
    /// reaches `budget`. Returns nothing once the queue is closed.
    pub fn take(&self, budget: usize, cost: impl Fn(&T) -> usize) -> Option<Vec<T>> {
        let mut state = self.state.lock();
        self.changed.wait_while(&mut state, |state| state.lines.is_empty() && !state.is_closed);
        let (mut taken, mut spent) = (Vec::new(), 0);
        while spent < budget
            && let Some((user, mut line)) = state.lines.shift_remove_index(0)
        {
            spent += line.front().map_or(0, &cost);
            taken.extend(line.pop_front());
            if !line.is_empty() {
                state.lines.insert(user, line);
            }
        }
        (!state.is_closed).then_some(taken)
    }

    pub fn close(&self) {
        self.state.lock().is_closed = true;
        self.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newcomer_waits_for_one_piece_of_each_other_users_work() {
        let queue = FairQueue::new();
        (0..100).for_each(|number| queue.push(&"busy".into(), number));
        assert_eq!(queue.take(2, |_| 1), Some(vec![0, 1]));
        queue.push(&"other".into(), 1000);
        assert_eq!(queue.take(4, |_| 1), Some(vec![2, 1000, 3, 4]));
        assert_eq!(queue.take(4, |_| 50), Some(vec![5]));
        queue.close();
        assert_eq!(queue.take(4, |_| 1), None);
    }
}
