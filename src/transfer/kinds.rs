//! The kinds of document that can be imported. Each is read as its type, so that a damaged one is
//! refused here and not met later by a request.

use serde_json::Value;

use crate::{
    admit::Receipt,
    agents::{
        brainstorm::{Content, Session},
        capture,
        panel::Progress,
    },
    inbox::{Correction, Item, Status, search::ItemVector},
    notify::{Alert, Notice, Notification},
    profile::Profile,
    question::Question,
    recording::Part,
    run::{RunRecord, Segment, StoredSpec, Tombstone},
    store::{Batch, Document},
    thread::{History, LogPage, Thread},
};

/// One document, ready to be inserted.
pub struct Incoming {
    pub kind: &'static str,
    pub id: String,
    pub batch: Batch,
    /// An item that depends on other documents, which must be checked once all are in.
    pub item_to_reconcile: Option<String>,
    /// Set for a page of a log, whose numbers may be taken though its id is not.
    pub page: Option<LogPage>,
}

impl Incoming {
    pub fn read(kind: &str, document: &Value) -> Result<Self, String> {
        Ok(match kind {
            Item::KIND => Self::item(&typed(document)?),
            Question::KIND => {
                let question: Question = typed(document)?;
                Self {
                    item_to_reconcile: question
                        .subject
                        .clone()
                        .filter(|_| question.is_open() && question.agent == capture::AGENT),
                    ..Self::of(&question)
                }
            }
            Part::KIND => Self::of::<Part>(&typed(document)?),
            Correction::KIND => Self::of::<Correction>(&typed(document)?),
            ItemVector::KIND => Self::of::<ItemVector>(&typed(document)?),
            Profile::KIND => Self::of::<Profile>(&typed(document)?),
            RunRecord::KIND => Self::of(&typed::<RunRecord>(document)?.imported()),
            Thread::KIND => Self::of::<Thread>(&typed(document)?),
            History::KIND => Self::of::<History>(&typed(document)?),
            LogPage::KIND => {
                let page: LogPage = typed(document)?;
                let incoming = Self::of(&page);
                Self { page: Some(page), ..incoming }
            }
            StoredSpec::KIND => Self::of::<StoredSpec>(&typed(document)?),
            Segment::KIND => Self::of::<Segment>(&typed(document)?),
            Receipt::KIND => Self::of::<Receipt>(&typed(document)?),
            Notice::KIND => Self::of::<Notice>(&typed(document)?),
            Alert::KIND => Self::of::<Alert>(&typed(document)?),
            Notification::KIND => Self::of::<Notification>(&typed(document)?),
            Session::KIND => Self::of::<Session>(&typed(document)?),
            Content::KIND => Self::of::<Content>(&typed(document)?),
            Progress::KIND => Self::of::<Progress>(&typed(document)?),
            Tombstone::KIND => Self::of::<Tombstone>(&typed(document)?),
            _ => return Err(format!("this version knows no kind {kind:?}")),
        })
    }

    pub fn item(item: &Item) -> Self {
        let is_open = matches!(item.status, Status::Pending | Status::Processing);
        Self { item_to_reconcile: is_open.then(|| item.id.clone()), ..Self::of(item) }
    }

    fn of<T: Document>(document: &T) -> Self {
        let mut batch = Batch::default();
        batch.insert(document);
        Self { kind: T::KIND, id: document.id(), batch, item_to_reconcile: None, page: None }
    }
}

pub fn typed<T: serde::de::DeserializeOwned>(value: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| format!("{:.200}", error.to_string()))
}
