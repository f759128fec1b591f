//! Reaching a container: its address, the credential, and the SDK's settings.

use std::{fmt, str::FromStr, sync::Arc, time::Duration};

use azure_core::credentials::Secret;
use azure_data_cosmos::{
    AccountReference, ContainerClient, CosmosClient, CosmosRuntime, FeedScope, RoutingStrategy,
    options::{
        BinaryEncodingOptions, ConnectionPoolOptions, EndToEndOperationLatencyPolicy,
        OperationOptionsBuilder, QueryOptions, ReadConsistencyStrategy,
    },
};
use futures_util::{Stream, TryStreamExt};
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;

use crate::{entra::Identity, outbound::is_loopback, store::StoreError};

/// Left alone, the SDK retries a throttled request for over four minutes.
pub const OPERATION_TIMEOUT: Duration = Duration::from_secs(4);
/// The service may work on one page of a query for five seconds.
pub const QUERY_TIMEOUT: Duration = Duration::from_secs(9);
/// An import would rather wait than start again.
const IMPORT_TIMEOUT: Duration = Duration::from_secs(120);
/// Any Base64 will do for an emulator that does not check signatures.
const PLACEHOLDER_KEY: &str = "bG9vcGJhY2s=";

#[derive(Clone)]
pub struct Address {
    endpoint: Url,
    pub(super) database: String,
    pub(super) container: String,
    pub credential: Option<Credential>,
}

#[derive(Clone)]
pub enum Credential {
    Key(SecretString),
    Identity(Identity),
}

impl Address {
    /// Every item of a container that need not be ours. It only reads.
    pub async fn read_all(
        &self,
    ) -> Result<impl Stream<Item = Result<Value, StoreError>> + use<>, StoreError> {
        let options =
            query_options(IMPORT_TIMEOUT).with_feed_options(super::across_partitions(100));
        let items = self
            .container()
            .await?
            .query_items("SELECT * FROM c", FeedScope::full_container(), Some(options))
            .await?;
        Ok(items.map_err(Into::into))
    }

    pub(super) async fn container(&self) -> Result<ContainerClient, StoreError> {
        let container = self
            .client()
            .await?
            .database_client(&self.database)
            .container_client(&self.container, None)
            .await;
        container.map_err(|error| match error.status().is_not_found() {
            true => StoreError::Invalid(
                "the container does not exist; `agui-gateway store init` creates one".into(),
            ),
            false => error.into(),
        })
    }

    pub(super) async fn client(&self) -> Result<CosmosClient, StoreError> {
        let options = OperationOptionsBuilder::new()
            // Session consistency holds for one client only, and replicas must see each other's writes.
            .with_read_consistency_strategy(ReadConsistencyStrategy::LatestCommitted)
            .with_end_to_end_latency_policy(EndToEndOperationLatencyPolicy::new(OPERATION_TIMEOUT))
            // A hedged read would go to another region, which may lag.
            .with_hedging_enabled(false)
            .build();
        // Gateway V2 is another protocol on another port, which the SDK would change to by itself.
        let pool = ConnectionPoolOptions::builder().with_gateway_v2_disabled(true).build()?;
        let builder = CosmosClient::builder()
            .with_runtime(CosmosRuntime::builder().with_connection_pool(pool).build().await?)
            .with_default_operation_options(options)
            .with_binary_encoding_options(BinaryEncodingOptions::new().with_enabled(false));
        // With no preference, reads go to the write region.
        Ok(builder.build(self.account()?, RoutingStrategy::PreferredRegions(Vec::new())).await?)
    }

    fn account(&self) -> Result<AccountReference, StoreError> {
        let endpoint = self.endpoint.clone().into();
        match &self.credential {
            None if self.endpoint.scheme() == "http" => {
                Ok(AccountReference::with_authentication_key(endpoint, PLACEHOLDER_KEY))
            }
            None => Err(StoreError::Invalid(
                "it needs a credential: set AGUI_COSMOS_KEY, or cosmos.identity".into(),
            )),
            Some(Credential::Key(key)) => {
                let key = Secret::new(key.expose_secret().to_owned());
                Ok(AccountReference::with_authentication_key(endpoint, key))
            }
            Some(Credential::Identity(identity)) => {
                identity.kind.credential().map_err(|error| {
                    StoreError::Invalid(format!("cosmos.identity cannot be used: {error}"))
                })?;
                Ok(AccountReference::with_credential(endpoint, Arc::new(identity.clone())))
            }
        }
    }
}

/// `timeout` is for each page.
pub fn query_options(timeout: Duration) -> QueryOptions {
    let policy = EndToEndOperationLatencyPolicy::new(timeout);
    let options = OperationOptionsBuilder::new().with_end_to_end_latency_policy(policy).build();
    QueryOptions::default().with_operation_options(options)
}

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "must look like cosmos:https://HOST/DATABASE/CONTAINER";
        let mut endpoint: Url =
            text.strip_prefix("cosmos:").and_then(|url| url.parse().ok()).ok_or(FORM)?;
        let is_safe = endpoint.scheme() == "https"
            || (endpoint.scheme() == "http"
                && endpoint.host().is_some_and(|host| is_loopback(&host)));
        let is_bare = endpoint.query().is_none()
            && endpoint.username().is_empty()
            && endpoint.password().is_none();
        let names = endpoint.path().split('/').filter(|name| !name.is_empty());
        let names: Vec<String> =
            names.map(|name| percent_decode_str(name).decode_utf8_lossy().into()).collect();
        let [database, container] =
            names.try_into().ok().filter(|_| is_safe && is_bare).ok_or(FORM)?;
        endpoint.set_path("/");
        Ok(Self { endpoint, database, container, credential: None })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "cosmos:{}{}/{}", self.endpoint, self.database, self.container)
    }
}
