//! Large values, stored as immutable parts that are written before the record that names them.

use super::{
    Batch, Document, Index, Store, StoreError,
    backend::{Expect, Record},
    digest,
    spill::{MARK, PART_BYTES, Spill},
    time_key,
    write::new_version,
};
use crate::clock;

/// Small enough that the several documents of a batch fit in one request, even when escaped.
const INLINE_BYTES: usize = 96 * 1024;

/// A damaged record could name any number of parts.
const MOST_RESERVED: usize = 256 * PART_BYTES;
pub(super) const PART_KIND: &str = "part";

impl Document for Spill {
    const KIND: &'static str = "spill";

    fn id(&self) -> String {
        digest(&[&self.kind, &self.id, &self.version])
    }

    fn index(&self) -> Index {
        Index::default().sweep(Some(time_key(clock::now())))
    }
}

impl Spill {
    fn part_ids(&self) -> impl Iterator<Item = String> + use<> {
        let id = self.id();
        (0..self.parts).map(move |number| format!("{id}.{number}"))
    }
}

impl Store {
    /// Deletes the parts unless their record still names them.
    pub async fn release_if_unused(
        &self,
        partition: &str,
        spill: &Spill,
    ) -> Result<(), StoreError> {
        let owner = self.get_record(partition, &spill.kind, &spill.id).await?;
        if owner.is_none_or(|owner| owner.version != spill.version) {
            self.release(partition, spill).await?;
        }
        Ok(())
    }

    pub(super) async fn spill_if_large(
        &self,
        partition: &str,
        version: &str,
        record: &mut Record,
    ) -> Result<Option<Spill>, StoreError> {
        if record.body.len() <= INLINE_BYTES {
            return Ok(None);
        }
        let body = std::mem::take(&mut record.body);
        let mut rest = body.as_str();
        let parts: Vec<&str> = std::iter::from_fn(|| {
            let (part, tail) = rest.split_at(rest.floor_char_boundary(PART_BYTES));
            rest = tail;
            (!part.is_empty()).then_some(part)
        })
        .collect();
        record.body = format!("{MARK}{}", parts.len());
        let spill = Spill {
            kind: record.kind.clone(),
            id: record.id.clone(),
            version: version.to_owned(),
            parts: parts.len(),
        };
        let mut batch = Batch::default();
        batch.overwrite(&spill);
        for (id, part) in spill.part_ids().zip(parts) {
            batch.put_raw(PART_KIND, id, Index::default(), part.to_owned(), Expect::Anything);
            self.commit_as(partition, version, std::mem::take(&mut batch)).await?;
        }
        Ok(Some(spill))
    }

    /// `record` with its whole body, or a later version if it was replaced meanwhile.
    pub(super) async fn gather(
        &self,
        mut record: Record,
    ) -> Result<Option<(Record, Option<Spill>)>, StoreError> {
        while let Some(spill) = Spill::of(&record) {
            if let Some(body) = self.read_parts(&record.partition, &spill).await? {
                return Ok(Some((Record { body, ..record }, Some(spill))));
            }
            match self.get_record(&record.partition, &record.kind, &record.id).await? {
                Some(later) if later.version != record.version => record = later,
                Some(_) => {
                    return Err(StoreError::Invalid(format!(
                        "a part of the stored {} {} is missing",
                        record.kind, record.id
                    )));
                }
                None => return Ok(None),
            }
        }
        Ok(Some((record, None)))
    }

    /// A failure here loses nothing, since a job comes back for the parts.
    pub(super) async fn release_all(&self, partition: &str, spills: &[Spill]) {
        for spill in spills {
            if let Err(error) = self.release(partition, spill).await {
                tracing::warn!(%error, "left the parts of a large value for later");
            }
        }
    }

    async fn read_parts(
        &self,
        partition: &str,
        spill: &Spill,
    ) -> Result<Option<String>, StoreError> {
        let mut body = String::with_capacity(spill.most_bytes().min(MOST_RESERVED));
        for id in spill.part_ids() {
            let Some(part) = self.get_record(partition, PART_KIND, &id).await? else {
                return Ok(None);
            };
            body.push_str(&part.body);
        }
        Ok(Some(body))
    }

    async fn release(&self, partition: &str, spill: &Spill) -> Result<(), StoreError> {
        for (kind, id) in
            spill.part_ids().map(|id| (PART_KIND, id)).chain([(Spill::KIND, spill.id())])
        {
            let mut batch = Batch::default();
            batch.discard(kind, id);
            self.commit_as(partition, &new_version(), batch).await?;
        }
        Ok(())
    }
}
