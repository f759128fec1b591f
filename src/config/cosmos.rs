//! The `[cosmos]` table: how to sign in to Cosmos DB.

use super::{
    credentials,
    section::{Environment, Section},
    values::credential,
};
use crate::store::{Location, cosmos::Credential};

/// Gives `store` its credential, and returns the one for the source of an import.
pub fn read(
    mut cosmos: Section,
    store: &mut Location,
    environment: Environment,
) -> Option<Credential> {
    cosmos.replace("key", environment("AGUI_COSMOS_KEY"));
    cosmos.replace("source_key", environment("AGUI_COSMOS_SOURCE_KEY"));
    let [key, source_key] = ["key", "source_key"].map(|name| cosmos.parsed(name, credential));
    let identity = credentials::identity(&mut cosmos).map(Credential::Identity);
    // A key wins, so that `store init` can be given one for a store that otherwise has an identity.
    let credential = key.map(Credential::Key).or(identity);
    if let Location::Cosmos(address) = store {
        address.credential.clone_from(&credential);
    }
    source_key.map(Credential::Key).or(credential)
}
