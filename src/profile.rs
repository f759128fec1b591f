//! A user's own settings.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    due::{DateOrder, Said, ZoneName},
    ids::UserId,
    store::{Batch, Document, Store, StoreError, Versioned, retry_on_conflict},
};

const ID: &str = "own";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub time_zone: Option<ZoneName>,
    pub date_order: Option<DateOrder>,
}

impl Document for Profile {
    const KIND: &'static str = "profile";

    fn id(&self) -> String {
        ID.to_owned()
    }
}

#[derive(Clone)]
pub struct Profiles {
    pub store: Store,
    /// For users who have chosen none.
    pub usual_zone: ZoneName,
}

impl Profiles {
    pub async fn get(&self, user: &UserId) -> Result<Profile, StoreError> {
        Ok(self.store.get(user, ID).await?.map(Versioned::into_inner).unwrap_or_default())
    }

    pub async fn edit(
        &self,
        user: &UserId,
        edit: impl Fn(&mut Profile),
    ) -> Result<Profile, StoreError> {
        retry_on_conflict(|| async {
            let read = self.store.get::<Profile>(user, ID).await?;
            let (mut profile, mut batch) =
                (read.as_deref().cloned().unwrap_or_default(), Batch::default());
            edit(&mut profile);
            batch.save(read, profile.clone());
            self.store.commit(user, batch).await.map(|_| profile)
        })
        .await
    }

    /// For what `user` says at `time`, in their own zone or else in `otherwise`.
    pub async fn said(
        &self,
        user: &UserId,
        time: Timestamp,
        otherwise: Option<ZoneName>,
    ) -> Result<Said, StoreError> {
        let Profile { time_zone, date_order } = self.get(user).await?;
        let zone = time_zone.or(otherwise).unwrap_or_else(|| self.usual_zone.clone());
        Ok(Said { at: time, zone, date_order })
    }
}
