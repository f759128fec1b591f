//! Connections to one server that wait to be used again.

use std::{collections::VecDeque, io::ErrorKind, mem::MaybeUninit, sync::Arc};

use parking_lot::Mutex;
use socket2::SockRef;
use tokio::{
    net::TcpStream,
    time::{Instant, sleep_until},
};

use super::{IDLE_CONNECTIONS, IDLE_TIME};

#[derive(Clone, Default)]
pub struct Idle(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// Oldest first, each with the time when it is closed.
    sockets: VecDeque<(TcpStream, Instant)>,
    has_closer: bool,
}

impl Idle {
    /// The newest one that its server has neither closed nor written to.
    pub fn take(&self) -> Option<TcpStream> {
        // The system is asked, since the runtime may not have heard of a close yet.
        let is_quiet = |socket: &TcpStream| {
            let peeked = SockRef::from(socket).peek(&mut [MaybeUninit::uninit()]);
            peeked.is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
        };
        std::iter::from_fn(|| self.0.lock().sockets.pop_back())
            .find(|(socket, closes_at)| *closes_at > Instant::now() && is_quiet(socket))
            .map(|(socket, _)| socket)
    }

    pub fn put(&self, socket: TcpStream) {
        let mut state = self.0.lock();
        if state.sockets.len() < IDLE_CONNECTIONS {
            state.sockets.push_back((socket, Instant::now() + IDLE_TIME));
        }
        if !std::mem::replace(&mut state.has_closer, true) {
            tokio::spawn(self.clone().close_in_time());
        }
    }

    async fn close_in_time(self) {
        while let Some(next) = self.close_overdue() {
            sleep_until(next).await;
        }
    }

    /// Returns when the next is due, if any is left.
    fn close_overdue(&self) -> Option<Instant> {
        let (mut state, now) = (self.0.lock(), Instant::now());
        state.sockets.retain(|(_, closes_at)| *closes_at > now);
        state.has_closer = !state.sockets.is_empty();
        state.sockets.front().map(|(_, closes_at)| *closes_at)
    }
}
