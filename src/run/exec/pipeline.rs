//! The way from an agent's events to numbered frames: the guard, then the echo filter.

use crate::{
    clock,
    protocol::{Backlog, Dialect, EchoFilter, Envelope, Event, Guard, Unwanted, Usage},
    run::stream::feed::Frame,
};

/// Cloned to try an ending, which must leave no trace if its commit loses a race.
#[derive(Clone, Default)]
pub struct Pipeline {
    pub guard: Guard,
    pub echo: EchoFilter,
    pub backlog: Backlog,
    pub usage: Vec<Usage>,
    /// The size of all its frames so far, as they are stored.
    pub bytes: usize,
    pub reasoning_messages: u32,
    sequence: u64,
    /// The run's own filter, while that of a visiting agent stands in for it.
    suspended: Option<Unwanted>,
}

impl Pipeline {
    pub fn new(guard: Guard, echo: EchoFilter, backlog: Backlog) -> Self {
        Self { guard, echo, backlog, ..Self::default() }
    }

    pub fn process(&mut self, events: impl IntoIterator<Item = impl Into<Envelope>>) -> Vec<Frame> {
        let mut ordered = Vec::new();
        self.guard.start(&mut ordered);
        events.into_iter().for_each(|event| self.guard.admit(event.into(), &mut ordered));
        self.number(ordered)
    }

    pub fn begin_visit(&mut self, unwanted: Unwanted) {
        self.suspended = Some(std::mem::replace(&mut self.echo.unwanted, unwanted));
    }

    pub fn is_visited(&self) -> bool {
        self.suspended.is_some()
    }

    /// Closes the visitor's step, with whatever it left open inside.
    pub fn end_visit(&mut self) -> Vec<Frame> {
        let Some(own) = self.suspended.take() else { return Vec::new() };
        let frames = self.close(Guard::close_open);
        self.echo.unwanted = own;
        frames
    }

    /// Sends the ends that `close` has the guard make.
    pub fn close(&mut self, close: fn(&mut Guard, &mut Vec<Envelope>)) -> Vec<Frame> {
        let mut closers = Vec::new();
        close(&mut self.guard, &mut closers);
        self.number(closers)
    }

    fn number(&mut self, ordered: Vec<Envelope>) -> Vec<Frame> {
        let mut frames = Vec::with_capacity(ordered.len());
        for mut envelope in ordered.into_iter().filter_map(|envelope| self.echo.pass(envelope)) {
            if matches!(envelope.event(), Event::StepStarted { .. } | Event::StepFinished { .. }) {
                envelope.stamp_if_own(clock::now().as_millisecond());
            }
            self.reasoning_messages +=
                u32::from(matches!(envelope.event(), Event::ReasoningMessageStart { .. }));
            self.sequence += 1;
            let varies = Dialect::varies(envelope.event());
            let frame =
                Frame { sequence: self.sequence, varies, json: self.backlog.push(envelope) };
            self.bytes += frame.json.len();
            frames.push(frame);
        }
        frames
    }
}
