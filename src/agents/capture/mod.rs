//! Capture: an Orchestrator hands a thought to a Classifier, which files it or asks.
//!
//! [`Captures`] works out what a request means, and plans it. The [`CaptureAgent`] is what then runs.

mod admission;
mod agent;
mod delegation;
mod filing;
mod finalizer;
mod orchestrator;
mod perception;
mod reoffer;
mod report;
mod task;
mod wording;

use std::time::Duration;

pub use admission::Captures;
pub use agent::CaptureAgent;
pub use orchestrator::{Orchestrator, Routing};
pub use perception::Perception;
pub use reoffer::reoffer;
pub use report::open_question;

use crate::{inbox::Item, store::Batch, thread::Thread};

pub const AGENT: &str = "capture";
/// The mobile app draws the steps with exactly these names.
const PERCEPTION: &str = "Perception";
const ORCHESTRATOR: &str = "Orchestrator";

#[derive(Clone, Debug)]
pub struct Settings {
    /// A model's confidence below this asks the user.
    pub threshold: f64,
    /// The same for the embedded classifier, whose confidence is calibrated.
    pub embedded_threshold: f64,
    pub routing: Routing,
    /// Let the embedded classifier judge what the model could not.
    pub falls_back: bool,
    /// The agents that the Orchestrator may pick besides the Classifier.
    pub handoffs: Vec<String>,
    /// For all of a run's model calls together.
    pub deadline: Duration,
    /// Whether clients can show a question that needs a typed reply.
    pub typed_replies: bool,
    /// Whether a capture may become several items, unless its request says.
    pub split: bool,
    /// How long the same text from an older client counts as a retry.
    pub retry_window: Duration,
    pub max_text_bytes: usize,
}

/// Logs a change to the item's thread, which shows the item's last run even if that ran on another.
fn mention_thread(item: &Item, batch: &mut Batch) {
    batch.mention::<Thread>(Thread::log_name(AGENT, &item.thread_id));
}
