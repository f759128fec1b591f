//! Creating the container, and checking that one is fit to use.

use azure_data_cosmos::{ContainerClient, CosmosError, FeedScope, models::ContainerProperties};
use futures_util::TryStreamExt;
use serde_json::{Value, json};

use super::{Address, account, across_partitions, indexes, item::Item};
use crate::store::{
    Document, FORMAT_VERSION, Index, PendingUpgrade, Purpose, SYSTEM, StoreError, backend::Record,
    new_id,
};

const PARTITION_KEY: &str = "/userId";
const FORMAT_ITEM: &str = "format";

/// Creates the database and the container. This is apart from opening them, since the service lets
/// a key create them but not an Entra ID identity.
pub async fn provision(address: &Address) -> Result<(), StoreError> {
    let client = address.client().await?;
    unless_present(client.create_database(&address.database, None).await.map(drop))?;
    let properties = ContainerProperties::new(address.container.clone(), PARTITION_KEY.into())
        .with_indexing_policy(indexes::policy());
    unless_present(
        client
            .database_client(&address.database)
            .create_container(properties, None)
            .await
            .map(drop),
    )?;
    add_missing_indexes(&address.container().await?).await
}

/// The service builds them in the background. Another program's container is left alone.
async fn add_missing_indexes(container: &ContainerClient) -> Result<(), StoreError> {
    let mut properties = container.read(None).await?.into_model()?;
    let missing = indexes::missing_from(properties.indexing_policy.as_ref());
    if missing.is_empty() {
        return Ok(());
    }
    ensure_format(container, Purpose::Reading).await?;
    match &mut properties.indexing_policy {
        Some(policy) => policy.composite_indexes.extend(missing),
        none => *none = Some(indexes::policy()),
    }
    if let Err(error) = container.replace(properties, None).await {
        tracing::warn!(%error, "the container works, but its composite indexes could not be added");
    }
    Ok(())
}

/// Returns whether it was left in format 1.
pub async fn ensure_format(
    container: &ContainerClient,
    purpose: Purpose,
) -> Result<bool, StoreError> {
    match container.read_item(SYSTEM, FORMAT_ITEM, None).await {
        Ok(response) => match response.into_model::<Value>()?["format"]
            .as_i64()
            .and_then(|found| found.try_into().ok())
        {
            Some(1) if purpose == Purpose::Reading => Ok(true),
            Some(1) => raise_format(container).await.map(|()| false),
            Some(FORMAT_VERSION) => Ok(false),
            found => Err(StoreError::newer_format(found.unwrap_or(i32::MAX))),
        },
        Err(error) if error.status().is_not_found() => claim(container).await.map(|()| false),
        Err(error) => Err(error.into()),
    }
}

/// Marks an empty container as ours. The old backend's Inbox is partitioned the same way, and
/// must be imported and not written to.
async fn claim(container: &ContainerClient) -> Result<(), StoreError> {
    if container.read(None).await?.into_model()?.partition_key.paths() != [PARTITION_KEY] {
        return Err(StoreError::Invalid(format!(
            "the container must be partitioned on {PARTITION_KEY}"
        )));
    }
    let foreign =
        "SELECT VALUE c.id FROM c WHERE NOT IS_DEFINED(c.body) AND NOT IS_DEFINED(c.format)";
    let options =
        account::query_options(account::QUERY_TIMEOUT).with_feed_options(across_partitions(1));
    if container
        .query_items::<Value>(foreign, FeedScope::full_container(), Some(options))
        .await?
        .try_next()
        .await?
        .is_some()
    {
        let problem = "the container holds another program's data; \
                       name a new one, and see `agui-gateway import`";
        return Err(StoreError::Invalid(problem.into()));
    }
    unless_present(container.create_item(SYSTEM, FORMAT_ITEM, marker(), None).await.map(drop))
}

async fn raise_format(container: &ContainerClient) -> Result<(), StoreError> {
    let note = Item::from(Record {
        partition: SYSTEM.to_owned(),
        kind: PendingUpgrade::KIND.to_owned(),
        id: PendingUpgrade::ID.to_owned(),
        version: new_id(),
        index: Index::default(),
        body: "{}".to_owned(),
    });
    container.upsert_item(SYSTEM, &note.id.clone(), note, None).await?;
    container.upsert_item(SYSTEM, FORMAT_ITEM, marker(), None).await?;
    Ok(())
}

fn marker() -> Value {
    json!({"id": FORMAT_ITEM, "userId": SYSTEM, "format": FORMAT_VERSION})
}

fn unless_present(result: Result<(), CosmosError>) -> Result<(), StoreError> {
    match result {
        Err(error) if !error.status().is_conflict() => Err(error.into()),
        _ => Ok(()),
    }
}
