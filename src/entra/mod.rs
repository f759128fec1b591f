//! Signing in to Azure's services with Entra ID.

mod cache;

use std::{fmt, sync::Arc};

use async_trait::async_trait;
use azure_core::{
    credentials::{AccessToken, Secret, TokenCredential, TokenRequestOptions},
    error::ErrorKind,
};
use azure_identity::{
    ClientSecretCredential, DeveloperToolsCredential, ManagedIdentityCredential,
    ManagedIdentityCredentialOptions, UserAssignedId, WorkloadIdentityCredential,
    WorkloadIdentityCredentialOptions,
};
use secrecy::{ExposeSecret, SecretString};

pub use cache::TokenCache;

use crate::model::TokenSource;

#[derive(Clone)]
pub struct Identity {
    pub kind: Kind,
    pub cache: TokenCache,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Managed {
        client_id: Option<String>,
    },
    /// What is not given here is read from the environment.
    Workload {
        tenant_id: Option<String>,
        client_id: Option<String>,
    },
    ClientSecret {
        tenant_id: String,
        client_id: String,
        secret: SecretString,
    },
    /// Whoever is signed in to the Azure CLI.
    Developer,
}

impl Kind {
    /// It calls nobody until it is asked for a token.
    pub fn credential(&self) -> azure_core::Result<Arc<dyn TokenCredential>> {
        Ok(match self {
            Self::Managed { client_id } => {
                let user_assigned_id = client_id.clone().map(UserAssignedId::ClientId);
                let options =
                    ManagedIdentityCredentialOptions { user_assigned_id, ..Default::default() };
                ManagedIdentityCredential::new(Some(options))?
            }
            Self::Workload { tenant_id, client_id } => {
                let (tenant_id, client_id) = (tenant_id.clone(), client_id.clone());
                let options = WorkloadIdentityCredentialOptions {
                    tenant_id,
                    client_id,
                    ..Default::default()
                };
                WorkloadIdentityCredential::new(Some(options))?
            }
            Self::ClientSecret { tenant_id, client_id, secret } => {
                let secret = Secret::new(secret.expose_secret().to_owned());
                ClientSecretCredential::new(tenant_id, client_id.clone(), secret, None)?
            }
            Self::Developer => DeveloperToolsCredential::new(None)?,
        })
    }
}

impl Identity {
    async fn access_token(&self, scope: &str) -> Result<AccessToken, String> {
        // The debug form names the tenant and the client, and leaves the secret out.
        let key = format!("{:?} {scope}", self.kind);
        let (kind, scope) = (self.kind.clone(), scope.to_owned());
        let fetch = async move { kind.credential()?.get_token(&[&scope], None).await };
        self.cache.get(key, fetch).await
    }
}

#[async_trait]
impl TokenSource for Identity {
    async fn token(&self, scope: &str) -> Result<SecretString, String> {
        Ok(self.access_token(scope).await?.token.secret().into())
    }
}

#[async_trait]
impl TokenCredential for Identity {
    async fn get_token(
        &self,
        scopes: &[&str],
        _: Option<TokenRequestOptions<'_>>,
    ) -> azure_core::Result<AccessToken> {
        let token = self.access_token(&scopes.join(" ")).await;
        token.map_err(|cause| azure_core::Error::with_message(ErrorKind::Credential, cause))
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.fmt(formatter)
    }
}
