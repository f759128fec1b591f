//! Where a store is, as configuration names it.

use std::{fmt, path::PathBuf, str::FromStr, sync::Arc};

#[cfg(feature = "cosmos")]
use super::cosmos;
#[cfg(feature = "postgres")]
use super::postgres;
use super::{Backend, Purpose, StoreError, sqlite::Sqlite};

#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    #[cfg(feature = "postgres")]
    Postgres(Box<postgres::Address>),
    #[cfg(feature = "cosmos")]
    Cosmos(Box<cosmos::Address>),
}

impl Location {
    pub async fn open(&self, purpose: Purpose) -> Result<Arc<dyn Backend>, StoreError> {
        Ok(match self {
            Self::Sqlite(path) => Arc::new(Sqlite::open(path, purpose).await?),
            #[cfg(feature = "postgres")]
            Self::Postgres(address) => Arc::new(postgres::Postgres::open(address, purpose).await?),
            #[cfg(feature = "cosmos")]
            Self::Cosmos(address) => Arc::new(cosmos::Cosmos::open(address, purpose).await?),
        })
    }

    /// What to look at when it cannot be used.
    pub fn advice(&self) -> &'static str {
        match self {
            Self::Sqlite(_) => {
                "set `store` to a gateway's file, in a folder that this user can write"
            }
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => {
                "check the host, user, password, database and sslmode in `store`, and the user's grants"
            }
            #[cfg(feature = "cosmos")]
            Self::Cosmos(_) => {
                "check `store`, the key or identity in [cosmos], and the account's network rules"
            }
        }
    }

    /// Creates what opening does not. Only Cosmos DB has any such thing.
    pub async fn initialise(&self) -> Result<(), StoreError> {
        #[cfg(feature = "cosmos")]
        if let Self::Cosmos(address) = self {
            cosmos::provision(address).await?;
        }
        Ok(())
    }
}

impl FromStr for Location {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text
            .split_once(':')
            .map(|(scheme, rest)| (scheme, rest.strip_prefix("//").unwrap_or(rest)))
        {
            Some(("sqlite", "" | ":memory:")) => {
                Err("must name a file, since nothing may be lost: sqlite:data/gateway.db")
            }
            Some(("sqlite", path)) => Ok(Self::Sqlite(path.into())),
            #[cfg(feature = "postgres")]
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(Box::new(text.parse()?))),
            #[cfg(not(feature = "postgres"))]
            Some(("postgres" | "postgresql", _)) => {
                Err("needs a build with the feature `postgres`")
            }
            #[cfg(feature = "cosmos")]
            Some(("cosmos", _)) => Ok(Self::Cosmos(Box::new(text.parse()?))),
            #[cfg(not(feature = "cosmos"))]
            Some(("cosmos", _)) => Err("needs a build with the feature `cosmos`"),
            _ => Err("must start with sqlite:, postgres:// or cosmos:"),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => write!(formatter, "sqlite:{}", path.display()),
            #[cfg(feature = "postgres")]
            Self::Postgres(address) => address.fmt(formatter),
            #[cfg(feature = "cosmos")]
            Self::Cosmos(address) => address.fmt(formatter),
        }
    }
}
