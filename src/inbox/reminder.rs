//! An item's due date, and when its user is to be reminded of it. That time is the item's sweep key,
//! so a reminder that waits costs nothing.

use jiff::{SignedDuration, Timestamp, civil::Time};

use super::{Filter, Inbox, Item, Reminder};
use crate::{
    clock,
    due::{Due, Said, ZoneName},
    ids::UserId,
    store::{Batch, StoreError, retry_on_conflict},
};

/// When to remind of an item that has a due date but no time.
const MORNING: Time = Time::constant(9, 0, 0, 0);
/// A time that is set as it passes still counts.
const GRACE: SignedDuration = SignedDuration::from_mins(1);
const PAGE: u32 = 100;

impl Item {
    pub fn suggest_due(&mut self, due: Option<Due>) {
        if !self.is_due_chosen && self.due != due {
            self.due = due;
            let zone = self.said.as_ref().map(|said| said.zone.clone());
            self.set_reminder(&zone.unwrap_or_else(ZoneName::of_this_machine));
        }
    }

    /// Takes its due date from its text.
    pub fn read_due(&mut self) {
        self.suggest_due(self.said.as_ref().and_then(|said| Due::find(&self.raw_text, said)));
    }

    /// Reads the due date of an item that was stored before dates were read. Returns whether it
    /// found one.
    pub fn read_due_late(&mut self, zone: &ZoneName) -> bool {
        if self.said.is_some() || self.is_due_chosen || self.due.is_some() {
            return false;
        }
        let said = Said { at: self.created_at, zone: zone.clone(), date_order: None };
        self.due = Due::find(&self.raw_text, &said);
        self.said = self.due.is_some().then_some(said);
        self.set_reminder(zone);
        self.due.is_some()
    }

    /// Call this after any change to the due date, or to whether the item is done. A time that has
    /// already passed gets no reminder.
    pub fn set_reminder(&mut self, zone: &ZoneName) {
        let time_of = |due: &Due| {
            due.datetime.or_else(|| zone.rules().to_timestamp(due.date.to_datetime(MORNING)).ok())
        };
        self.reminder = match self.due.as_ref().filter(|_| !self.is_done()).and_then(time_of) {
            Some(time) if self.reminder == Some(Reminder::Sent(time)) => self.reminder,
            Some(time) if self.reminds_at() == Some(time) || time > clock::now() - GRACE => {
                Some(Reminder::Waiting(time))
            }
            _ => None,
        };
    }

    /// Whether the reminder for `time` went out, and nothing has been done about it since.
    pub fn is_due_as_of(&self, time: Timestamp) -> bool {
        self.reminder == Some(Reminder::Sent(time))
    }

    /// Its date put off to the day after `now`, at the same time on the clock.
    pub fn due_tomorrow(&self, now: Timestamp, zone: &ZoneName) -> Option<Due> {
        let local = |time: Timestamp| time.to_zoned_datetime(zone.rules());
        let date = local(now).date().tomorrow().ok()?;
        let at_the_same_time =
            |time| zone.rules().to_timestamp(date.to_datetime(local(time).time()));
        let datetime = self.due.as_ref()?.datetime.map(at_the_same_time).transpose().ok()?;
        Some(Due { date, datetime, string: None })
    }
}

impl Inbox {
    /// Moves the reminders of items that have no due time to the morning in `zone`.
    pub async fn move_reminders(&self, user: &UserId, zone: &ZoneName) -> Result<(), StoreError> {
        let earliest = clock::now() - SignedDuration::from_hours(48);
        let (mut after, from) = (None, earliest.to_zoned_datetime(zone.rules()).date());
        loop {
            let page = Filter::due_from(self.store(), user, from, after, PAGE).await?;
            let is_for_a_day = |item: &&Item| item.due.iter().all(|due| due.datetime.is_none());
            for Item { id, .. } in page.items.iter().filter(is_for_a_day) {
                retry_on_conflict(|| self.move_reminder(user, id, zone)).await?;
            }
            after = page.next;
            if after.is_none() {
                return Ok(());
            }
        }
    }

    async fn move_reminder(
        &self,
        user: &UserId,
        id: &str,
        zone: &ZoneName,
    ) -> Result<(), StoreError> {
        let Some(mut item) = self.get(user, id).await? else { return Ok(()) };
        let Some(before) = item.reminds_at() else { return Ok(()) };
        item.set_reminder(zone);
        // Where that morning has passed, the reminder is late and not lost.
        item.reminder.get_or_insert(Reminder::Waiting(clock::now()));
        if item.reminds_at() != Some(before) {
            self.store().commit(user, Batch::of(|batch| batch.update(&item))).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ids::RunId;

    fn item(date: &str, datetime: Option<&str>) -> Item {
        let datetime = datetime.map(|time| time.parse().unwrap());
        let due = Some(Due { date: date.parse().unwrap(), datetime, string: None });
        Item { due, ..Item::captured("", &"t".into(), "m", &RunId::fresh()) }
    }

    #[test]
    fn a_days_reminder_is_at_nine_on_either_side_of_a_change_of_the_clocks() {
        for (date, expected) in [
            ("2100-03-27", Some("2100-03-27T09:00:00Z")),
            ("2100-03-28", Some("2100-03-28T08:00:00Z")),
            ("2020-03-28", None),
        ] {
            let mut item = item(date, None);
            item.set_reminder(&"Europe/London".parse().unwrap());
            assert_eq!(item.reminds_at().map(|time| time.to_string()).as_deref(), expected);
        }
    }

    #[test]
    fn tomorrow_keeps_the_time_on_the_clock() {
        for (due, expected) in [
            ("2027-03-27T15:00:00Z", "2027-03-28T14:00:00Z"),
            ("2027-10-30T14:00:00Z", "2027-10-31T15:00:00Z"),
            // Half past one does not come that night.
            ("2027-03-27T01:30:00Z", "2027-03-28T01:30:00Z"),
        ] {
            let zone = "Europe/London".parse().unwrap();
            let moved = item(&due[..10], Some(due)).due_tomorrow(due.parse().unwrap(), &zone);
            assert_eq!(moved.unwrap().datetime.unwrap().to_string(), expected);
        }
    }
}
