//! What a capture run is to do. It is stored with the run, so a later attempt can do it again.

use serde::{Deserialize, Serialize};

use crate::{question::Cue, recording::Recording};

#[derive(Debug, Serialize, Deserialize)]
pub struct Task {
    pub job: Job,
    /// Absent if the request named a question that does not exist.
    pub item_id: Option<String>,
    /// Other items that the same request answered. Each has a run of its own, and this one waits
    /// to report them too.
    pub alongside: Vec<String>,
    #[serde(default)]
    pub may_split: bool,
    #[serde(default)]
    pub cue: Cue,
    /// What is to be transcribed before the job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speech: Option<Speech>,
}

impl Task {
    pub fn new(job: Job, item_id: Option<String>, alongside: Vec<String>) -> Self {
        Self { job, item_id, alongside, may_split: false, cue: Cue::default(), speech: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    /// Route and classify a new capture.
    Classify,
    /// Classify again in the light of an answer. `typed` if the client can only be asked to type.
    Reconsider { typed: bool },
    /// Say what is stored, and change nothing.
    Report,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Speech {
    /// The item's own recording, and the bucket that its request named.
    Capture { bucket: Option<String> },
    /// An answer to the question that was open when it came, if one was.
    Answer { recording: Recording, question_id: Option<String> },
}
