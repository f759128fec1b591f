//! A back end in memory, for the simulation.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;

use super::{
    Backend, Hints, LogEntry, Query, StoreError,
    backend::{Commit, Expect, Record, Scan, ScanPage, Scope, Write},
};

/// By kind, and then by partition and id.
type Records = BTreeMap<String, BTreeMap<(String, String), Record>>;

#[derive(Default)]
pub struct Memory {
    records: Mutex<Records>,
    hints: Hints,
}

impl Memory {
    /// Every record of a kind.
    pub fn all(&self, kind: &str) -> Vec<Record> {
        self.select(kind, |_| true)
    }

    /// Makes the body of each record of a kind unreadable.
    pub fn damage(&self, kind: &str, which: impl Fn(&Record) -> bool) {
        let mut records = self.records.lock();
        let records = records.entry(kind.to_owned()).or_default().values_mut();
        records.filter(|record| which(record)).for_each(|record| record.body.truncate(9));
    }

    fn select(&self, kind: &str, matches: impl Fn(&Record) -> bool) -> Vec<Record> {
        let records = self.records.lock();
        records
            .get(kind)
            .into_iter()
            .flat_map(BTreeMap::values)
            .filter(|record| matches(record))
            .cloned()
            .collect()
    }
}

#[async_trait]
impl Backend for Memory {
    async fn get(
        &self,
        partition: &str,
        kind: &str,
        id: &str,
    ) -> Result<Option<Record>, StoreError> {
        Ok(self
            .records
            .lock()
            .get(kind)
            .and_then(|all| all.get(&(partition.to_owned(), id.to_owned())))
            .cloned())
    }

    async fn commit(&self, commit: &Arc<Commit>) -> Result<(), StoreError> {
        let Commit { partition, writes, entry, .. } = &**commit;
        let mut records = self.records.lock();
        for write in writes {
            let (kind, id) = write.key();
            let stored =
                records.get(kind).and_then(|all| all.get(&(partition.clone(), id.to_owned())));
            let holds = match write {
                Write::Put { expect: Expect::Absent, .. } => stored.is_none(),
                Write::Put { expect: Expect::Version(version), .. }
                | Write::Delete { version: Some(version), .. } => {
                    stored.is_some_and(|stored| stored.version == *version)
                }
                _ => true,
            };
            if !holds {
                return Err(StoreError::Conflict);
            }
        }
        for write in writes {
            let (kind, id) = write.key();
            let (all, key) =
                (records.entry(kind.to_owned()).or_default(), (partition.clone(), id.to_owned()));
            match write {
                Write::Put { record, .. } => all.insert(key, record.clone()),
                Write::Delete { .. } => all.remove(&key),
            };
        }
        if let Some(entry) = entry {
            let all = records.entry(entry.kind.clone()).or_default();
            let mut own =
                all.range((partition.clone(), String::new())..(partition.clone(), "~".into()));
            let entry = LogEntry::numbered(entry, own.next_back().map(|(_, last)| &*last.id));
            all.insert((partition.clone(), entry.id.clone()), entry);
        }
        Ok(())
    }

    async fn page(
        &self,
        partition: &str,
        kind: &str,
        query: &Query,
    ) -> Result<Vec<Record>, StoreError> {
        let mut found = self.select(kind, |Record { partition: theirs, index, .. }| {
            let is_beyond = |after: &String| {
                if query.descending {
                    index.sort.as_ref() < Some(after)
                } else {
                    index.sort.as_ref() > Some(after)
                }
            };
            theirs == partition
                && index.sort.is_some()
                && query.tags.iter().enumerate().all(|(rank, (tag, value))| {
                    index.tags[*tag as usize].as_ref().is_some_and(|own| {
                        own == value || (rank == 0 && query.alternatives.contains(own))
                    })
                })
                && query
                    .search
                    .iter()
                    .all(|text| index.search.as_ref().is_some_and(|search| search.contains(text)))
                && query.after.iter().all(is_beyond)
        });
        found.sort_by(|one, other| one.index.sort.cmp(&other.index.sort));
        if query.descending {
            found.reverse();
        }
        Ok(found.into_iter().skip(query.offset as usize).take(query.limit as usize).collect())
    }

    async fn scan(&self, scan: &Scan) -> Result<ScanPage, StoreError> {
        let [_, partition, kind, id] = scan.position();
        let is_beyond = |record: &Record| {
            (&record.kind, &record.partition, &record.id) > (&kind, &partition, &id)
        };
        let is_within = |record: &Record| match &scan.within {
            Scope::Everything => true,
            Scope::Partition(partition) => record.partition == *partition,
            Scope::Sweep(_, keys) => {
                record.index.sweep.as_ref().is_some_and(|key| keys.contains(key))
            }
            Scope::Due(_, end) => record.index.sweep.as_ref().is_some_and(|key| key < end),
        };
        let records = self.records.lock();
        let kinds = records.iter().filter(|(kind, _)| match &scan.within {
            Scope::Sweep(wanted, _) => wanted == *kind,
            Scope::Due(wanted, _) => wanted.contains(kind),
            Scope::Everything | Scope::Partition(_) => true,
        });
        let found = kinds
            .flat_map(|(_, all)| all.values())
            .filter(|record| is_within(record) && is_beyond(record));
        Ok(scan.page_of(found.take(scan.limit as usize).cloned().collect()))
    }

    fn hints(&self) -> &Hints {
        &self.hints
    }
}

mod tests {
    use std::sync::Arc;

    crate::store::contract::suite!([] async { (Arc::new(super::Memory::default()), ()) });
}
