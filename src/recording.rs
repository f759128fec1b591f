//! Recordings in the store. Each is many small documents, so that it streams in and out.
//!
//! The parts are written before the item that owns them, and removed after it. Whenever they have
//! no owner an [`Unowned`] marker names them, so that a crash leaves nothing behind for good.

use std::{io, ops::Range, pin::pin, time::Duration};

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use futures_util::{Stream, TryStreamExt};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncSeekExt, AsyncWriteExt};

use crate::{
    clock,
    ids::UserId,
    jobs::Job,
    speech::{Clip, Format},
    store::{Batch, Document, Index, Store, StoreError, Tag, Versioned, new_id, time_key},
};

/// In Base64 it is still small enough to be stored in one piece.
const PART_BYTES: u64 = 64 * 1024;
const PARTS_PER_COMMIT: usize = 16;
/// How long an upload may take to be stored and admitted.
const GRACE: Duration = Duration::from_secs(3600);

/// What an item keeps of a recording that it owns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recording {
    pub id: String,
    pub format: Format,
    pub bytes: u64,
    pub seconds: f64,
    pub sha256: String,
}

#[derive(Serialize, Deserialize)]
pub struct Part {
    recording: String,
    number: u64,
    base64: String,
}

impl Part {
    pub const RECORDING: Tag = Tag::First;

    fn id_of(recording: &str, number: u64) -> String {
        format!("{recording}.{number:06}")
    }
}

impl Document for Part {
    const KIND: &'static str = "audio";

    fn id(&self) -> String {
        Self::id_of(&self.recording, self.number)
    }

    fn index(&self) -> Index {
        Index::sorted(self.id()).tag(Self::RECORDING, Some(&self.recording))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Unowned {
    recording: String,
    remove_at: Timestamp,
}

impl Document for Unowned {
    const KIND: &'static str = "unowned_audio";

    fn id(&self) -> String {
        self.recording.clone()
    }

    fn index(&self) -> Index {
        Index::default().sweep(Some(time_key(self.remove_at)))
    }
}

/// A recording that is stored, and has no owner yet.
pub struct Upload {
    pub recording: Recording,
    marker: Versioned<Unowned>,
}

impl Upload {
    pub async fn store(
        store: &Store,
        user: &UserId,
        Clip { file, format }: Clip,
        length: Duration,
        sha256: String,
    ) -> Result<Self, StoreError> {
        let mut file = tokio::fs::File::from_std(file);
        let bytes = file.metadata().await.map_err(file_error)?.len();
        let seconds = length.as_millis() as f64 / 1000.0;
        let recording = Recording { id: new_id(), format, bytes, seconds, sha256 };
        let marker = Unowned { recording: recording.id.clone(), remove_at: clock::now() + GRACE };
        let (mut batch, mut marker) =
            (Batch::default(), Versioned::committed(marker, String::new()));
        batch.insert(&*marker);

        file.rewind().await.map_err(file_error)?;
        let count = bytes.div_ceil(PART_BYTES);
        for number in 0..count {
            let mut part = vec![0; PART_BYTES.min(bytes - number * PART_BYTES) as usize];
            file.read_exact(&mut part).await.map_err(file_error)?;
            let base64 = BASE64_STANDARD.encode(part);
            batch.overwrite(&Part { recording: recording.id.clone(), number, base64 });
            if batch.len() == PARTS_PER_COMMIT || number + 1 == count {
                let version = store.commit(user, std::mem::take(&mut batch)).await?;
                marker = Versioned::committed(marker.into_inner(), version);
                // Each batch is conditional on the marker, so no part is stored after an erasure.
                batch.update(&marker);
            }
        }
        Ok(Self { recording, marker })
    }

    /// For the batch that gives it to an item, which fails if its removal has begun.
    pub fn claim(&self, batch: &mut Batch) -> Recording {
        batch.delete(&self.marker);
        self.recording.clone()
    }
}

impl Recording {
    /// These bytes of it, a part at a time.
    pub fn read(
        &self,
        store: &Store,
        user: &UserId,
        Range { start, end }: Range<u64>,
    ) -> impl Stream<Item = Result<Bytes, StoreError>> + use<> {
        let (store, user, id) = (store.clone(), user.clone(), self.id.clone());
        async_stream::try_stream! {
            for number in start / PART_BYTES..end.div_ceil(PART_BYTES) {
                let part = store.get::<Part>(&user, &Part::id_of(&id, number)).await?;
                let offset = number * PART_BYTES;
                let wanted = start.saturating_sub(offset) as usize..PART_BYTES.min(end - offset) as usize;
                let bytes = part
                    .and_then(|part| BASE64_STANDARD.decode(&part.base64).ok())
                    .filter(|bytes| bytes.len() >= wanted.end)
                    .ok_or_else(|| StoreError::Invalid(format!("part {number} of recording {id} is missing or damaged")))?;
                yield Bytes::from(bytes).slice(wanted);
            }
        }
    }

    pub async fn to_clip(&self, store: &Store, user: &UserId) -> Result<Clip, StoreError> {
        let mut file = tokio::fs::File::from_std(tempfile::tempfile().map_err(file_error)?);
        let mut parts = pin!(self.read(store, user, 0..self.bytes));
        while let Some(part) = parts.try_next().await? {
            file.write_all(&part).await.map_err(file_error)?;
        }
        file.flush().await.map_err(file_error)?;
        Ok(Clip { file: file.into_std().await, format: self.format })
    }

    /// For the batch that deletes its last owner.
    pub fn disown(&self, batch: &mut Batch) {
        batch.overwrite(&Unowned { recording: self.id.clone(), remove_at: clock::now() });
    }

    /// Does now what the queue would do later, so a failure loses nothing.
    pub async fn remove_if_unowned(&self, store: &Store, user: &UserId) {
        let removal = async {
            match store.get(user, &self.id).await? {
                Some(marker) => RecordingRemoval(store.clone()).run(user, marker).await,
                None => Ok(()),
            }
        };
        if let Err(error) = removal.await {
            tracing::warn!(%error, "left the removal of a recording for later");
        }
    }
}

fn file_error(error: io::Error) -> StoreError {
    StoreError::Invalid(format!("a recording's temporary file cannot be used: {error}"))
}

pub struct RecordingRemoval(pub Store);

#[async_trait]
impl Job for RecordingRemoval {
    type Entry = Unowned;

    async fn run(&self, user: &UserId, marker: Versioned<Unowned>) -> Result<(), StoreError> {
        // The marker gets a new version first, so that a claim which is still on its way fails.
        let mut batch = Batch::default();
        batch.update(&marker);
        let marker = Versioned::committed(marker.into_inner(), self.0.commit(user, batch).await?);
        self.0.purge::<Part>(user, Part::RECORDING, &marker.recording).await?;
        let mut batch = Batch::default();
        batch.delete(&marker);
        self.0.commit(user, batch).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use std::{io::Write, sync::Arc};

    use super::*;
    use crate::store::memory::Memory;

    async fn uploaded(bytes: &[u8]) -> (Store, UserId, Upload) {
        let (store, user) = (Store::new(Arc::new(Memory::default())), UserId::from("ana"));
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        let clip = Clip { file, format: Format::Wav };
        let upload = Upload::store(&store, &user, clip, Duration::ZERO, String::new()).await;
        (store, user, upload.unwrap())
    }

    async fn claim(store: &Store, upload: &Upload) -> Result<String, StoreError> {
        let mut batch = Batch::default();
        upload.claim(&mut batch);
        store.commit("ana", batch).await
    }

    #[tokio::test]
    async fn any_range_comes_back_as_it_went_in() {
        let part = PART_BYTES as usize;
        let mut bytes = vec![0; 17 * part + 5];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        let (store, user, upload) = uploaded(&bytes).await;
        claim(&store, &upload).await.unwrap();
        upload.recording.remove_if_unowned(&store, &user).await;

        for range in
            [0..bytes.len(), 0..1, part - 1..part + 1, part..2 * part, 17 * part + 4..bytes.len()]
        {
            let read = upload.recording.read(&store, &user, range.start as u64..range.end as u64);
            assert!(read.try_collect::<Vec<_>>().await.unwrap().concat() == bytes[range]);
        }
    }

    #[tokio::test]
    async fn one_that_nobody_claimed_is_removed_and_cannot_be_claimed_late() {
        let (store, user, upload) = uploaded(&[7; 200_000]).await;
        upload.recording.remove_if_unowned(&store, &user).await;

        assert_eq!(claim(&store, &upload).await, Err(StoreError::Conflict));
        assert_eq!(store.dump(|_| true).try_collect::<Vec<_>>().await.unwrap().len(), 0);
    }
}
