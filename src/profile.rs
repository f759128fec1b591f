//! A user's own settings.

use jiff::{Timestamp, ToSpan, civil::Time};
use serde::{Deserialize, Serialize};

use crate::{
    clock,
    due::{DateOrder, Said, ZoneName},
    ids::UserId,
    notify::push::Devices,
    store::{Batch, Document, Index, Store, StoreError, Versioned, retry_on_conflict, time_key},
};

const ID: &str = "own";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub time_zone: Option<ZoneName>,
    pub date_order: Option<DateOrder>,
    pub ntfy_topic: Option<String>,
    pub devices: Devices,
    /// When the daily digest is sent, in the user's time zone.
    pub digest_at: Option<Time>,
    next_digest: Option<Timestamp>,
}

impl Profile {
    pub async fn read(store: &Store, user: &UserId) -> Result<Self, StoreError> {
        Ok(store.get(user, ID).await?.map(Versioned::into_inner).unwrap_or_default())
    }

    /// Counts in days and not in hours, so that a change of the clocks neither moves it nor repeats it.
    pub fn schedule_digest(&mut self, after: Timestamp, zone: &ZoneName) {
        let zone = zone.rules();
        let days = after.to_zoned_datetime(zone.clone()).date().series(1.day());
        self.next_digest = self.digest_at.and_then(|time| {
            let mut times = days.map_while(|day| zone.to_timestamp(day.to_datetime(time)).ok());
            times.find(|time| *time > after)
        });
    }
}

impl Document for Profile {
    const KIND: &'static str = "profile";

    fn id(&self) -> String {
        ID.to_owned()
    }

    fn index(&self) -> Index {
        Index::default().sweep(self.next_digest.map(time_key))
    }

    fn is_urgent(&self) -> bool {
        self.next_digest.is_some()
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
        Profile::read(&self.store, user).await
    }

    pub fn zone_of<'a>(&'a self, profile: &'a Profile) -> &'a ZoneName {
        profile.time_zone.as_ref().unwrap_or(&self.usual_zone)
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
            let before = (profile.digest_at, profile.time_zone.clone());
            edit(&mut profile);
            if before != (profile.digest_at, profile.time_zone.clone()) {
                let zone = self.zone_of(&profile).clone();
                profile.schedule_digest(clock::now(), &zone);
            }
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
        let Profile { time_zone, date_order, .. } = self.get(user).await?;
        let zone = time_zone.or(otherwise).unwrap_or_else(|| self.usual_zone.clone());
        Ok(Said { at: time, zone, date_order })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_comes_once_on_the_days_when_its_time_is_skipped_or_repeated() {
        let zone = "America/New_York".parse().unwrap();
        for (time, start, expected) in [
            ("02:30", "2027-03-13T00:00:00Z", ["03-13 07:30", "03-14 07:30", "03-15 06:30"]),
            ("01:30", "2027-11-06T00:00:00Z", ["11-06 05:30", "11-07 05:30", "11-08 06:30"]),
        ] {
            let (digest_at, next_digest) = (time.parse().ok(), start.parse().ok());
            let mut profile = Profile { digest_at, next_digest, ..Profile::default() };
            for expected in expected {
                profile.schedule_digest(profile.next_digest.unwrap(), &zone);
                assert_eq!(profile.next_digest.unwrap().strftime("%m-%d %R").to_string(), expected);
            }
        }
    }
}
