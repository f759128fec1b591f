//! Telling a dead replica from one that a stalled store kept from renewing its lease.
//!
//! A lapsed lease alone proves nothing. A replica is judged only after it has stayed silent for a
//! whole lease in which this one could write. That time is counted in rounds and not read off a
//! clock, so a write that hangs for a minute counts as one round.

use std::{collections::HashMap, time::Duration};

use jiff::Timestamp;

use super::lease::Lease;

pub const ROUNDS_PER_LEASE: u32 = 5;

/// The leases that are overdue, by replica.
#[derive(Default)]
pub struct Suspects(HashMap<String, Suspect>);

struct Suspect {
    expires_at: Timestamp,
    /// How many of our writes have gone through in a row since its lease was seen to be overdue.
    writes: u32,
}

impl Suspects {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Notes how this round's write went. A failure may be why the others are silent too.
    pub fn note_write(&mut self, went_through: bool) {
        for suspect in self.0.values_mut() {
            suspect.writes = if went_through { suspect.writes.saturating_add(1) } else { 0 };
        }
    }

    /// Notes the leases as they were read after this round's write.
    pub fn note_leases<'a>(
        &mut self,
        leases: impl Iterator<Item = &'a Lease>,
        term: Duration,
        now: Timestamp,
    ) {
        // A replica that is well renews with half of its lease still to go.
        let overdue =
            leases.filter(|lease| !lease.is_released && lease.expires_at < now + term / 3);
        let suspects = overdue.map(|Lease { replica, expires_at, .. }| {
            let known = self.0.remove(replica).filter(|known| known.expires_at == *expires_at);
            (replica.clone(), known.unwrap_or(Suspect { expires_at: *expires_at, writes: 0 }))
        });
        self.0 = suspects.collect();
    }

    pub fn is_dead(&self, replica: &str, now: Timestamp) -> bool {
        self.0
            .get(replica)
            .is_some_and(|suspect| suspect.writes > ROUNDS_PER_LEASE && suspect.expires_at <= now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TERM: Duration = Duration::from_secs(15);

    /// Each letter is a round: our write went through (w) or failed (f), or the other renewed (r).
    fn is_dead_after(rounds: &str) -> bool {
        let (mut suspects, mut now) = (Suspects::default(), Timestamp::UNIX_EPOCH);
        let mut lease = Lease { replica: "other".into(), expires_at: now, is_released: false };
        for round in rounds.chars() {
            // However long each round hangs.
            now += 2 * TERM;
            suspects.note_write(round != 'f');
            if round == 'r' {
                lease.expires_at = now;
            }
            suspects.note_leases([&lease].into_iter(), TERM, now);
        }
        suspects.is_dead("other", now)
    }

    #[test]
    fn a_replica_is_dead_only_after_a_whole_lease_of_our_own_writes() {
        for (rounds, is_dead) in [
            ("wwwwwww", true),
            ("wwwwww", false),
            ("wffffffffffw", false),
            ("wwwwwfwwwww", false),
            ("wwwwwfwwwwww", true),
            ("wwwwwrwwwww", false),
        ] {
            assert_eq!(is_dead_after(rounds), is_dead, "{rounds}");
        }
    }
}
