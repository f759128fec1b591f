//! A page as a query within one partition.

use azure_data_cosmos::{CosmosError, FeedScope, Query as Sql};
use futures_util::{StreamExt, TryStreamExt};

use super::{Cosmos, account, item::Item};
use crate::store::{Query, StoreError, backend::Record};

impl Cosmos {
    pub(super) async fn read_page(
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
    for (name, (_, value)) in tags.iter().zip(&query.tags) {
        sql = sql
            .append_text(&format!(" AND c.{name} = @{name}"))
            .with_parameter(format!("@{name}"), value)?;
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
    let leading = ["userId", "kind"].into_iter().chain(tags.first().map(String::as_str));
    let order = leading.filter(|_| by_composite).chain(["sort"]);
    let order: Vec<_> = order.map(|field| format!("c.{field} {direction}")).collect();
    // The service takes only offsets that fit in 31 bits.
    let (order, offset, limit) = (order.join(", "), query.offset.min(1 << 30), query.limit);
    Ok(sql.append_text(&format!(" ORDER BY {order} OFFSET {offset} LIMIT {limit}")))
}
