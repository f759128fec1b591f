//! A page as a query within one partition.

use azure_data_cosmos::{CosmosError, FeedScope, Query as Sql};
use futures_util::{StreamExt, TryStreamExt, future::try_join_all};

use super::{Cosmos, account, item::Item};
use crate::store::{Query, StoreError, backend::Record};

impl Cosmos {
    /// A composite index serves one value of a tag, so several are asked for apart and merged.
    pub(super) async fn read_page(
        &self,
        partition: &str,
        kind: &str,
        query: &Query,
    ) -> Result<Vec<Record>, StoreError> {
        let Some((_, first)) = query.tags.first().filter(|_| query.offset == 0) else {
            return self.run_query(partition, kind, query).await;
        };
        let read = async |value: &String| {
            let mut single = Query { alternatives: Vec::new(), ..query.clone() };
            single.tags[0].1.clone_from(value);
            self.run_query(partition, kind, &single).await
        };
        let mut records =
            try_join_all([first].into_iter().chain(&query.alternatives).map(read)).await?.concat();
        records.sort_by(|one, other| one.index.sort.cmp(&other.index.sort));
        records.dedup_by(|one, other| one.id == other.id);
        if query.descending {
            records.reverse();
        }
        records.truncate(query.limit as usize);
        Ok(records)
    }

    async fn run_query(
        &self,
        partition: &str,
        kind: &str,
        query: &Query,
    ) -> Result<Vec<Record>, StoreError> {
        let read = async |by_composite| -> Result<Vec<Record>, CosmosError> {
            let sql = select(partition, kind, query, by_composite)?;
            let scope = FeedScope::partition(partition.to_owned());
            let options = account::query_options(account::QUERY_TIMEOUT);
            let items = self.container.query_items::<Item>(sql, scope, Some(options)).await?;
            items.take(query.limit as usize).map_ok(|item| self.record(item)).try_collect().await
        };
        match read(self.has_composites).await {
            // The policy names an index some time before it is built.
            Err(error) if self.has_composites && u16::from(error.status()) == 400 => {
                Ok(read(false).await?)
            }
            result => Ok(result?),
        }
    }
}

fn select(
    partition: &str,
    kind: &str,
    query: &Query,
    by_composite: bool,
) -> Result<Sql, CosmosError> {
    let mut sql = Sql::from(
        "SELECT * FROM c WHERE c.userId = @user AND c.kind = @kind AND IS_DEFINED(c.sort)",
    )
    .with_parameter("@user", partition)?
    .with_parameter("@kind", kind)?;
    let (beyond, direction) = if query.descending { ("<", "DESC") } else { (">", "ASC") };
    let tags: Vec<_> = query.tags.iter().map(|(tag, _)| format!("tag{}", *tag as usize)).collect();
    for (rank, (name, (_, value))) in tags.iter().zip(&query.tags).enumerate() {
        sql = sql
            .append_text(&format!(" AND (c.{name} = @{name}"))
            .with_parameter(format!("@{name}"), value)?;
        for (number, value) in query.alternatives.iter().enumerate().filter(|_| rank == 0) {
            sql = sql
                .append_text(&format!(" OR c.{name} = @or{number}"))
                .with_parameter(format!("@or{number}"), value)?;
        }
        sql = sql.append_text(")");
    }
    if let Some(search) = &query.search {
        sql = sql
            .append_text(" AND CONTAINS(c.search, @search)")
            .with_parameter("@search", search)?;
    }
    if let Some(after) = &query.after {
        sql = sql
            .append_text(&format!(" AND c.sort {beyond} @after"))
            .with_parameter("@after", after)?;
    }
    // The leading fields have one value each, so they change the cost and not the order.
    let single = tags.first().filter(|_| query.alternatives.is_empty());
    let leading = ["userId", "kind"].into_iter().chain(single.map(String::as_str));
    let order = leading.filter(|_| by_composite).chain(["sort"]);
    let order: Vec<_> = order.map(|field| format!("c.{field} {direction}")).collect();
    // The service takes only offsets that fit in 31 bits.
    let (order, offset, limit) = (order.join(", "), query.offset.min(1 << 30), query.limit);
    Ok(sql.append_text(&format!(" ORDER BY {order} OFFSET {offset} LIMIT {limit}")))
}
