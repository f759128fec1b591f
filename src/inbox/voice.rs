//! What a spoken capture adds to its item.

use super::{Item, Status, Unheard, Voice};
use crate::{
    ids::{RunId, UserId},
    recording::Recording,
    store::{Batch, Store, StoreError},
};

impl Item {
    /// The `source` of what was spoken, whether it was transcribed here or on the phone.
    pub const VOICE: &str = "voice";

    /// Makes it a spoken capture that `run_id` is to transcribe. One that its user has filed stays so.
    pub fn await_transcript(&mut self, recording: Recording, run_id: &RunId) {
        self.source = Self::VOICE.to_owned();
        self.suggest_title("Recording".to_owned());
        self.voice = Some(Voice { recording, run_id: run_id.clone(), unheard: None });
        if self.status != Status::Classified {
            self.run_id = Some(run_id.clone());
            self.set_status(Status::Processing);
        }
    }

    /// The item's recording, if the item has no text yet and the recording may hold speech.
    pub fn untranscribed(&self) -> Option<&Recording> {
        let voice = self.voice.as_ref().filter(|_| self.raw_text.is_empty())?;
        (voice.unheard != Some(Unheard::NoSpeech)).then_some(&voice.recording)
    }

    pub fn leave_unheard(&mut self, unheard: Unheard) {
        let title = match unheard {
            Unheard::NoSpeech => "Recording with no speech",
            Unheard::Failed(_) => "Recording that is not transcribed",
        };
        if self.raw_text.is_empty() {
            self.suggest_title(title.to_owned());
        }
        if let Some(voice) = &mut self.voice {
            voice.unheard = Some(unheard);
        }
        if self.status == Status::Processing {
            self.set_status(Status::Unresolved);
        }
    }

    pub fn recordings(&self) -> impl Iterator<Item = &Recording> {
        self.voice.iter().map(|voice| &voice.recording).chain(&self.spoken_answers)
    }

    /// Gives up the item's recordings in the batch that deletes it. A recording that other parts
    /// share is given up with the last of them.
    pub(super) async fn disown_recordings(
        &self,
        store: &Store,
        user: &UserId,
        batch: &mut Batch,
    ) -> Result<(), StoreError> {
        self.spoken_answers.iter().for_each(|answer| answer.disown(batch));
        let Some(voice) = &self.voice else { return Ok(()) };
        match self.parts(store, user).await?.iter().find(|part| part.id != self.id) {
            // Rewriting a surviving part makes concurrent deletions of the last two parts conflict.
            // Otherwise each would leave the recording to the other.
            Some(heir) => _ = batch.update(heir),
            None => voice.recording.disown(batch),
        }
        Ok(())
    }
}
