//! Writes as statements.

use crate::store::backend::{Expect, Record, Write};

/// If it is conditional, changing no row means a conflict.
pub struct Change<'a> {
    pub text: &'static str,
    pub parameters: Vec<Option<&'a str>>,
    pub is_conditional: bool,
}

macro_rules! insert {
    ($on_conflict:literal) => {
        concat!(
            "INSERT INTO agui_documents (revision, sort, tag0, tag1, tag2, search, sweep, body, partition, kind, id)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT (partition, kind, id) DO ",
            $on_conflict
        )
    };
}

const INSERT: &str = insert!("NOTHING");
const OVERWRITE: &str = insert!(
    "UPDATE SET revision = $1, sort = $2, tag0 = $3, tag1 = $4, tag2 = $5, search = $6, sweep = $7, body = $8"
);
const UPDATE: &str = "UPDATE agui_documents
    SET revision = $1, sort = $2, tag0 = $3, tag1 = $4, tag2 = $5, search = $6, sweep = $7, body = $8
    WHERE partition = $9 AND kind = $10 AND id = $11 AND revision = $12";
const DELETE: &str = "DELETE FROM agui_documents
    WHERE partition = $1 AND kind = $2 AND id = $3 AND revision = coalesce($4, revision)";

/// Held until the commit, so that a partition's entries become visible in the order of their numbers.
const LOCK_LOG: &str = "SELECT pg_advisory_xact_lock(1095193929, hashtext($1))";
const APPEND: &str = "INSERT INTO agui_documents (revision, sweep, body, partition, kind, id, sort)
    SELECT $1, $2, $3, $4::text, $5::text, number, number FROM lpad((1 + coalesce((
        SELECT id::bigint FROM agui_documents WHERE partition = $4::text AND kind = $5::text ORDER BY agui_documents.id DESC LIMIT 1
    ), 0))::text, 18, '0') AS number
    ON CONFLICT (partition, kind, id) DO NOTHING";

impl<'a> Change<'a> {
    /// Adds a log entry. The lock has its own statement, since a single one would read the last
    /// number before it had the lock.
    pub fn appending(
        Record { version, index, body, partition, kind, .. }: &'a Record,
    ) -> [Self; 2] {
        let parameters =
            vec![Some(&**version), index.sweep.as_deref(), Some(body), Some(partition), Some(kind)];
        [
            Self { text: LOCK_LOG, parameters: vec![Some(partition)], is_conditional: false },
            Self { text: APPEND, parameters, is_conditional: true },
        ]
    }

    pub fn of(partition: &'a str, write: &'a Write) -> Self {
        match write {
            Write::Delete { kind, id, version } => Self {
                text: DELETE,
                parameters: vec![Some(partition), Some(kind), Some(id), version.as_deref()],
                is_conditional: version.is_some(),
            },
            Write::Put { record: Record { kind, id, version, index, body, .. }, expect } => {
                let [tag0, tag1, tag2] = &index.tags;
                let mut parameters = vec![Some(version.as_str())];
                parameters.extend(
                    [&index.sort, tag0, tag1, tag2, &index.search, &index.sweep]
                        .map(Option::as_deref),
                );
                parameters.extend([body, partition, kind, id].map(Some));
                let text = match expect {
                    Expect::Absent => INSERT,
                    Expect::Anything => OVERWRITE,
                    Expect::Version(expected) => {
                        parameters.push(Some(expected));
                        UPDATE
                    }
                };
                Self { text, parameters, is_conditional: true }
            }
        }
    }
}
