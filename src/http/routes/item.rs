//! An inbox item as clients see it.

use std::collections::BTreeMap;

use axum::{
    Json,
    http::header,
    response::{IntoResponse, Response},
};
use serde::Serialize;
use utoipa::ToSchema;

use super::Time;
use crate::{
    inbox::{Classification, Exchange, Item, Status, Unheard},
    recording::Recording,
};

/// An absent value is null.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct InboxItem {
    pub id: String,
    /// Exactly what the user sent, or what was heard in their recording, until they edit it.
    raw_text: String,
    /// That capture, once it has been edited.
    original_text: Option<String>,
    title: Option<String>,
    status: Status,
    created_at: Time,
    updated_at: Time,
    source: String,
    /// The last question, until the item is filed.
    clarification_text: Option<String>,
    /// Where it is filed or, until then, the best guess.
    classification_meta: Option<ClassificationMeta>,
    clarifications: Vec<Clarification>,
    /// The remote agent that it was handed to.
    delegated_to: Option<String>,
    /// Set if it is one part of a capture that was split.
    split: Option<Split>,
    /// Set if it came as a recording, which `/api/inbox/{id}/audio` plays.
    audio: Option<Audio>,
    /// Why that recording is not transcribed. Sending it again has it tried again.
    transcription_error: Option<String>,
    spoken_answers: Vec<Audio>,
    completed_at: Option<Time>,
    due: Option<Due>,
    /// When it was said, which may be before it arrived.
    captured_at: Time,
    /// The thread of the agent `capture` that it was sent on.
    thread_id: String,
    /// For `If-Match`, as in the `ETag` header.
    etag: String,
}

impl InboxItem {
    pub fn heading(&self) -> &str {
        self.title.as_ref().unwrap_or(&self.raw_text)
    }
}

impl IntoResponse for InboxItem {
    fn into_response(self) -> Response {
        ([(header::ETAG, self.etag.clone())], Json(self)).into_response()
    }
}

#[derive(Serialize, ToSchema)]
struct Due {
    /// In its user's zone.
    #[schema(format = Date)]
    date: String,
    /// Set if a time of day was given.
    datetime: Option<Time>,
    /// The words that said so.
    string: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Audio {
    content_type: &'static str,
    seconds: f64,
}

impl From<&Recording> for Audio {
    fn from(recording: &Recording) -> Self {
        Self { content_type: recording.format.content_type(), seconds: recording.seconds }
    }
}

/// The parts of one capture share the id. Their texts, in the order of the index, are that capture.
#[derive(Serialize, ToSchema)]
struct Split {
    id: String,
    index: usize,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct Clarification {
    interrupt_id: String,
    question: String,
    asked_at: Time,
    answer: Option<String>,
    answered_at: Option<Time>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ClassificationMeta {
    bucket: String,
    confidence: f64,
    all_scores: BTreeMap<String, f64>,
    classified_by: String,
    agent_chain: Vec<String>,
    classified_at: Time,
}

impl From<Classification> for ClassificationMeta {
    fn from(classification: Classification) -> Self {
        let Classification {
            bucket,
            confidence,
            all_scores,
            classified_by,
            agent_chain,
            classified_at,
        } = classification;
        Self {
            bucket,
            confidence,
            all_scores,
            classified_by,
            agent_chain,
            classified_at: Time(classified_at),
        }
    }
}

impl From<Exchange> for Clarification {
    fn from(exchange: Exchange) -> Self {
        let Exchange { interrupt_id, question, asked_at, answer, answered_at, .. } = exchange;
        Self {
            interrupt_id,
            question,
            asked_at: Time(asked_at),
            answer,
            answered_at: answered_at.map(Time),
        }
    }
}

impl From<Item> for InboxItem {
    fn from(item: Item) -> Self {
        let last_question = item.exchanges.last().filter(|_| item.status != Status::Classified);
        Self {
            etag: format!("\"{}\"", item.etag()),
            captured_at: Time(item.said.as_ref().map_or(item.created_at, |said| said.at)),
            due: item.due.map(|due| Due {
                date: due.date.to_string(),
                datetime: due.datetime.map(Time),
                string: due.string,
            }),
            original_text: item.original_text,
            clarification_text: last_question.map(|exchange| exchange.question.clone()),
            id: item.id,
            thread_id: item.thread_id.into(),
            audio: item.voice.as_ref().map(|voice| (&voice.recording).into()),
            transcription_error: match item.voice.and_then(|voice| voice.unheard) {
                Some(Unheard::Failed(cause)) => Some(cause),
                Some(Unheard::NoSpeech) | None => None,
            },
            spoken_answers: item.spoken_answers.iter().map(Into::into).collect(),
            completed_at: item.completed_at.map(Time),
            delegated_to: item.delegation.map(|delegation| delegation.agent),
            split: item.split.map(|split| Split { id: split.id().to_owned(), index: split.index }),
            raw_text: item.raw_text,
            title: item.title,
            status: item.status,
            created_at: Time(item.created_at),
            updated_at: Time(item.updated_at),
            source: item.source,
            classification_meta: item.classification.map(Into::into),
            clarifications: item.exchanges.into_iter().map(Into::into).collect(),
        }
    }
}
