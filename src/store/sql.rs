//! The queries that the SQL back ends share. Values travel as parameters, never in the text.

use super::backend::{Query, Record, Scan, Scope};

pub const COLUMNS: &str =
    "partition, kind, id, revision, sort, tag0, tag1, tag2, search, sweep, body";

/// The indexes of the one table, besides that on `sort`.
/// Partial, so a document pays only for those it uses.
pub const INDEXES: &str = "
    CREATE INDEX agui_documents_by_tag0 ON agui_documents (partition, kind, tag0, sort) WHERE tag0 IS NOT NULL AND sort IS NOT NULL;
    CREATE INDEX agui_documents_by_tag1 ON agui_documents (partition, kind, tag1, sort) WHERE tag1 IS NOT NULL AND sort IS NOT NULL;
    CREATE INDEX agui_documents_by_tag2 ON agui_documents (partition, kind, tag2, sort) WHERE tag2 IS NOT NULL AND sort IS NOT NULL;
    CREATE INDEX agui_documents_by_sweep ON agui_documents (kind, sweep, partition, id) WHERE sweep IS NOT NULL;
";

const QUICK_ROWS: u32 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    #[cfg(feature = "postgres")]
    Postgres,
}

/// A query for whole records. Every parameter is text, and `$n` first appear in order.
pub struct Select {
    pub text: String,
    pub parameters: Vec<String>,
    /// Whether the same text will come again, so that it is worth keeping prepared.
    pub is_common: bool,
    /// Whether it reads only a few rows, however many there are.
    pub is_quick: bool,
}

impl Select {
    pub fn get(partition: &str, kind: &str, id: &str) -> Self {
        Self {
            is_quick: true,
            ..Self::of("partition = $1 AND kind = $2 AND id = $3", &[partition, kind, id])
        }
    }

    pub fn page(partition: &str, kind: &str, query: &Query, dialect: Dialect) -> Self {
        let mut select =
            Self::of("partition = $1 AND kind = $2 AND sort IS NOT NULL", &[partition, kind]);
        let (beyond, direction) = if query.descending { ("<", "DESC") } else { (">", "ASC") };
        for (tag, value) in query.tags.iter().skip(1) {
            // Wrapping a column hides its index, so the first tag's is the one that is used.
            let value = select.parameter(value);
            select.text += &format!(" AND coalesce(tag{}, NULL) = {value}", *tag as usize);
        }
        if let Some(search) = &query.search {
            let position_of = if dialect == Dialect::Sqlite { "instr" } else { "strpos" };
            let search = select.parameter(search);
            select.text += &format!(" AND {position_of}(search, {search}) > 0");
        }
        if let Some(after) = &query.after {
            let after = select.parameter(after);
            select.text += &format!(" AND sort {beyond} {after}");
        }
        let order = format!("ORDER BY sort {direction}");
        if let Some((tag, first)) = query.tags.first() {
            // A union is merged from the index in order, where IN would sort every match.
            let (common, most) =
                (select.text.clone(), u64::from(query.offset) + u64::from(query.limit));
            let branch = |value: &String| {
                let branch =
                    format!("{common} AND tag{} = {}", *tag as usize, select.parameter(value));
                match dialect == Dialect::Sqlite || query.alternatives.is_empty() {
                    true => branch,
                    false => format!("({branch} {order} LIMIT {most})"),
                }
            };
            let branches: Vec<_> =
                [first].into_iter().chain(&query.alternatives).map(branch).collect();
            select.text = branches.join(" UNION ALL ");
        }
        select.is_common = query.offset == 0;
        select.is_quick = select.is_common
            && query.limit <= QUICK_ROWS
            && query.search.is_none()
            && query.tags.len() <= 1;
        select.text += &format!(" {order} LIMIT {} OFFSET {}", query.limit, query.offset);
        select
    }

    pub fn scan(scan: &Scan) -> Self {
        let [sweep, partition, kind, id] = scan.position();
        let mut select = match &scan.within {
            Scope::Sweep(kind, keys) => Self::of(
                "kind = $1 AND sweep >= $2 AND sweep < $3 AND (sweep, partition, id) > ($4, $5, $6) ORDER BY sweep, partition, id",
                &[kind, (&keys.start).max(&sweep), &keys.end, &sweep, &partition, &id],
            ),
            Scope::Due(kinds, end) => Self::first_of_each(kinds, end),
            Scope::Partition(partition) => Self::of(
                "partition = $1 AND (kind, id) > ($2, $3) ORDER BY kind, id",
                &[partition, &kind, &id],
            ),
            Scope::Everything => Self::of(
                "(partition, kind, id) > ($1, $2, $3) ORDER BY partition, kind, id",
                &[&partition, &kind, &id],
            ),
        };
        select.text += &format!(" LIMIT {}", scan.limit);
        select
    }

    /// The same query, for a store that has format 1 if `is_outdated`.
    pub fn fitted(mut self, is_outdated: bool) -> Self {
        if is_outdated {
            self.text = self.text.replace("revision", "version");
        }
        self
    }

    fn first_of_each(kinds: &[String], end: &str) -> Self {
        let mut select = Self::of("sweep < $1", &[end]);
        let common = select.text.clone();
        let first = |kind: &String| {
            let kind = select.parameter(kind);
            format!("SELECT * FROM ({common} AND kind = {kind} ORDER BY sweep LIMIT 1) AS earliest")
        };
        select.text = kinds.iter().map(first).collect::<Vec<_>>().join(" UNION ALL ");
        select
    }

    fn of(condition: &str, parameters: &[&str]) -> Self {
        Self {
            text: format!("SELECT {COLUMNS} FROM agui_documents WHERE {condition}"),
            parameters: parameters.iter().map(|&parameter| parameter.to_owned()).collect(),
            is_common: true,
            is_quick: false,
        }
    }

    /// Returns its placeholder.
    fn parameter(&mut self, value: &str) -> String {
        self.parameters.push(value.to_owned());
        format!("${}", self.parameters.len())
    }
}

/// Builds a record from the [`COLUMNS`] of a row.
pub fn record<E>(mut column: impl FnMut(usize) -> Result<Option<String>, E>) -> Result<Record, E> {
    Ok(Record {
        partition: column(0)?.unwrap_or_default(),
        kind: column(1)?.unwrap_or_default(),
        id: column(2)?.unwrap_or_default(),
        version: column(3)?.unwrap_or_default(),
        index: super::Index {
            sort: column(4)?,
            tags: [column(5)?, column(6)?, column(7)?],
            search: column(8)?,
            sweep: column(9)?,
        },
        body: column(10)?.unwrap_or_default(),
    })
}
