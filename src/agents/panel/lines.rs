//! What a run has put in the chat. It is stored, since an attempt after a restart begins with none of it.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    agents::brainstorm::tools::WRITE_FILE,
    protocol::{Event, Role},
    run::Run,
};

const SPEAKER: &str = "Panel";

/// One assistant message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Line {
    Said { speaker: String, text: String },
    Wrote { path: String },
}

impl Line {
    pub fn of_panel(text: String) -> Self {
        Self::Said { speaker: SPEAKER.to_owned(), text }
    }

    pub fn events(&self, run: &Run) -> Vec<Event> {
        let id = run.new_id();
        match self {
            Self::Said { speaker, text } => Event::text(&id, speaker, text).into(),
            Self::Wrote { path } => {
                let arguments = json!({"path": path}).to_string();
                let call = Event::tool_call(&id, &run.new_id(), WRITE_FILE, &arguments);
                let result = Event::tool_result(&id, &format!("Saved {path}."));
                call.into_iter().chain([result]).collect()
            }
        }
    }
}

/// The events for those of the run's stored `lines` that this attempt has not sent.
pub fn unsent(lines: &[Line], run: &Run) -> Vec<Event> {
    let messages = run.transcript().messages;
    let sent = messages
        .iter()
        .filter(|message| message.role == Role::Assistant && message.id.starts_with(&*run.id));
    lines.iter().skip(sent.count()).flat_map(|line| line.events(run)).collect()
}
