//! The Perception step, which turns a recording into the words of a capture or of an answer.

use std::sync::{Arc, Weak};

use serde_json::json;
use tokio::sync::SetOnce;

use super::{AGENT, PERCEPTION, filing::follow_directions, finalizer::Finding};
use crate::{
    admit::{Admitter, Response, Submission},
    classify::title::title,
    clock,
    inbox::{Buckets, Item, Unheard},
    protocol::{Event, Message},
    question::{Address, Cue},
    recording::Recording,
    run::{Failure, Halt, Refusal, Run},
    speech::Transcriber,
    store::{Batch, Store, StoreError, retry_on_conflict},
};

pub struct Perception {
    pub store: Store,
    pub buckets: Buckets,
    pub transcriber: Arc<dyn Transcriber>,
    /// The admitter is set late and held weakly, because it owns the engine that owns this agent.
    pub admitter: Arc<SetOnce<Weak<Admitter>>>,
}

impl Perception {
    /// Stores the item's text, or why it has none. An attempt after a crash does not repeat that
    /// work.
    pub(super) async fn hear_capture(
        &self,
        run: &Run,
        item_id: &str,
        bucket: Option<&str>,
        may_split: bool,
    ) -> Result<(), StoreError> {
        run.emit([Event::step_started(PERCEPTION)]);
        let read = async || self.store.get::<Item>(&run.user, item_id).await;
        if let Some(recording) = read().await?.as_deref().and_then(Item::untranscribed) {
            let heard = self.transcribe(run, recording, &[]).await?;
            retry_on_conflict(|| async {
                let Some(mut item) = read().await? else { return Ok(()) };
                let mut batch = Batch::default();
                match heard.clone() {
                    Ok(text) => {
                        let (rules, was_filed) = (&run.settings.notify, item.filing().is_some());
                        for part in self.take_down(run, &mut item, text, bucket, may_split) {
                            rules.note_if_filed(&part, batch.insert(&part));
                        }
                        if !was_filed {
                            rules.note_if_filed(&item, &mut batch);
                        }
                    }
                    Err(unheard) => item.leave_unheard(unheard),
                }
                batch.update(&item).announce(item_id);
                run.commit(batch).await
            })
            .await?;
        }
        if let Some(item) = read().await?.filter(|item| !item.raw_text.is_empty()) {
            let text: String = match &item.parts(&self.store, &run.user).await?[..] {
                [] => item.raw_text.clone(),
                parts => parts.iter().map(|part| &*part.raw_text).collect(),
            };
            // The transcript goes in a snapshot, since the mobile app would show a text message in
            // its toast.
            let message = Event::snapshot(vec![Message::user(item.message_id.clone(), &text)]);
            run.emit([transcribed(item_id, &text), message]);
        }
        run.emit([Event::step_finished(PERCEPTION)]);
        Ok(())
    }

    /// Returns the item's other parts, if its text labels several.
    fn take_down(
        &self,
        run: &Run,
        item: &mut Item,
        text: String,
        bucket: Option<&str>,
        may_split: bool,
    ) -> Vec<Item> {
        item.updated_at = clock::now();
        item.voice.iter_mut().for_each(|voice| voice.unheard = None);
        // The user typed the text during transcription, so the transcript is kept only as the
        // original.
        if let Some(original) = &mut item.original_text {
            *original = text;
            return Vec::new();
        }
        item.raw_text = text;
        if item.is_held_by(&run.id) {
            return follow_directions(item, bucket, may_split, &self.buckets);
        }
        // The user filed the item during transcription, so its words must not move or split it.
        item.suggest_title(title(&item.raw_text));
        item.read_due();
        Vec::new()
    }

    /// Sends the words in as a typed answer would come, so that the one table rules on them.
    pub(super) async fn hear_answer(
        &self,
        run: &Run,
        item_id: &str,
        recording: &Recording,
        question_id: Option<&str>,
    ) -> Result<Finding, StoreError> {
        run.emit([Event::step_started(PERCEPTION)]);
        let buckets: Vec<_> = self.buckets.names().collect();
        let text = match self.transcribe(run, recording, &buckets).await? {
            Ok(text) => text,
            Err(Unheard::NoSpeech) => return Ok(Finding::NoSpeech),
            Err(Unheard::Failed(cause)) => return Ok(unused("transcription_failed", &cause)),
        };
        run.emit([transcribed(item_id, &text), Event::step_finished(PERCEPTION)]);

        let Some(admitter) = self.admitter.wait().await.upgrade() else {
            return Ok(Finding::Halted(Halt::Shutdown));
        };
        let submission = Submission {
            // The run's id is the key, so that an attempt after a crash does not answer again.
            idempotency_key: Some(run.id.to_string()),
            cue: Cue::Words,
            headers: run.spec.headers.clone().unwrap_or_default(),
            ..Submission::on_behalf_of(&run.user)
        };
        let address = Address {
            question_id: question_id.map(str::to_owned),
            subject: Some(item_id.to_owned()),
            ..Address::default()
        };
        let response = Response { address, payload: Some(text.into()), ..Response::default() };
        Ok(match admitter.respond(&submission, &response, AGENT).await {
            Err(Refusal::Store(error)) => return Err(error),
            Err(Refusal::ShuttingDown) => Finding::Halted(Halt::Shutdown),
            Err(Refusal::ByAgent(_, failure)) => Finding::Failed(failure),
            Err(Refusal::TooManyRuns(_) | Refusal::Overloaded) => {
                unused("overloaded", "too many runs are under way")
            }
            // If the question was closed meanwhile, the report says how.
            _ => Finding::Nothing,
        })
    }

    async fn transcribe(
        &self,
        run: &Run,
        recording: &Recording,
        likely: &[&str],
    ) -> Result<Result<String, Unheard>, StoreError> {
        let clip = match recording.to_clip(&self.store, &run.user).await {
            Err(StoreError::Invalid(error)) => {
                tracing::error!(%error, "could not read a recording");
                return Ok(Err(Unheard::Failed("the recording could not be read".to_owned())));
            }
            clip => clip?,
        };
        Ok(match self.transcriber.transcribe(&run.user, clip, likely).await {
            Ok(text) if text.is_empty() => Err(Unheard::NoSpeech),
            Ok(text) => Ok(text),
            Err(error) => {
                tracing::warn!(%error, "could not transcribe a recording");
                Err(Unheard::Failed(error.to_string()))
            }
        })
    }
}

fn transcribed(item_id: &str, text: &str) -> Event {
    Event::custom("TRANSCRIBED", json!({"inboxItemId": item_id, "text": text}))
}

fn unused(code: &str, cause: &str) -> Finding {
    let message =
        format!("Your recording is saved, but {cause}. Send it again, or type your answer.");
    Finding::Failed(Failure::new(code, message))
}
