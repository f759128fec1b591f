//! Writing every user's documents out.

use std::{collections::HashSet, io::Write, pin::pin};

use anyhow::Context;
use futures_util::TryStreamExt;

use super::{FORMAT, Line, kinds::typed};
use crate::{
    agents::{brainstorm::Content, panel::Progress},
    inbox::{Item, search},
    protocol::json,
    recording::{Part, Unowned},
    run::{RunRecord, Segment, StoredSpec},
    store::{Document, Record, Store, Tag},
    thread::{History, LogPage, Thread},
};

/// A gateway may be writing meanwhile, and not every store can be read at one instant. So a document
/// is read in a pass before those that it refers to, which are then at least as new as it is.
const PASSES: u32 = 3;

/// Calls `progress` after each document, and returns how many there were.
pub async fn export(
    store: &Store,
    mut out: impl Write,
    progress: impl Fn(),
) -> anyhow::Result<u64> {
    let format = if store.is_outdated() { 1 } else { FORMAT };
    writeln!(out, "{}", json::to_line(&Line::Header { agui_gateway_export: format }))?;
    let mut count = 0;
    let mut owners = HashSet::new();
    let mut recordings = Vec::new();
    for pass in 0..PASSES {
        owners.extend(recordings.drain(..));
        let is_due = |record: &Record| {
            let (due, owner) = place(record);
            if pass == 0 && record.kind == Thread::KIND {
                owners.extend(
                    record.index.sort.as_deref().and_then(Thread::subject_in).map(str::to_owned),
                );
            } else if pass == 0 && record.kind == RunRecord::KIND {
                owners.insert(record.id.clone());
            }
            due == pass && owner.is_none_or(|owner| owners.contains(owner))
        };
        let mut records = pin!(store.dump(is_due));
        while let Some(record) = records.try_next().await? {
            let document = json::parse(record.body.as_bytes(), super::import::MAX_DEPTH)
                .with_context(|| {
                    format!(
                        "the {} {:?} of the user {:?} is damaged",
                        record.kind, record.id, record.partition
                    )
                })?;
            if record.kind == Item::KIND
                && let Ok(item) = typed::<Item>(&document)
            {
                recordings.extend(item.recordings().map(|recording| recording.id.clone()));
            }
            let line = Line::Document { user: record.partition, kind: record.kind, document };
            writeln!(out, "{}", json::to_line(&line))?;
            count += 1;
            progress();
        }
    }
    writeln!(out, "{}", json::to_line(&Line::Trailer { end_of_export: count }))?;
    out.flush()?;
    Ok(count)
}

/// The pass in which a record is written, and the thread, run or recording without which it is left out.
fn place(record: &Record) -> (u32, Option<&str>) {
    let tag = |tag: Tag| record.index.tags[tag as usize].as_deref();
    match &*record.kind {
        History::KIND => (1, tag(History::THREAD)),
        StoredSpec::KIND => (1, Some(&record.id)),
        Segment::KIND => (1, tag(Segment::RUN)),
        Part::KIND => (1, tag(Part::RECORDING)),
        // Never exported: an item may own the recording by now, and an import would remove it.
        Unowned::KIND => (PASSES, None),
        // Never exported: these refer to this store's change log, which is not exported either.
        search::Backlog::KIND | search::Progress::KIND => (PASSES, None),
        Content::KIND | Progress::KIND => (1, None),
        LogPage::KIND => (2, tag(LogPage::SUBJECT)),
        _ => (0, None),
    }
}
