//! The outbox: word that a run has parked, committed with the pause and kept until it is delivered.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    clock,
    ids::RunId,
    jobs,
    question::Question,
    store::{Batch, Document, Index, time_key},
};

/// It holds only ids, so deleting a question leaves nothing of it here.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notice {
    pub run_id: RunId,
    /// The ids of the questions that the run asked.
    pub questions: Vec<String>,
    pub parked_at: Timestamp,
    pub tries: u32,
    pub due_at: Timestamp,
}

impl Notice {
    pub fn of_pause(run_id: &RunId, questions: &[Question]) -> Self {
        let (questions, now) = (questions.iter().map(Question::id).collect(), clock::now());
        Self { run_id: run_id.to_owned(), questions, parked_at: now, tries: 0, due_at: now }
    }

    pub fn add_to(&self, batch: &mut Batch) {
        jobs::wake::<Self>(batch.insert(self));
    }
}

impl Document for Notice {
    const KIND: &'static str = "notice";

    fn id(&self) -> String {
        self.run_id.to_string()
    }

    fn index(&self) -> Index {
        Index::default().sweep(Some(time_key(self.due_at)))
    }
}
