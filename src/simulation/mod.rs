//! A whole cluster in one thread, on a paused clock, from a seed.
//!
//! The replicas are the real gateway from its router down. Only the store, the remote agent, the
//! model, ntfy and the people are made up. `SIMULATION_SEEDS=FROM..TO` picks the seeds, and `SIMULATION_TRACE=1`
//! prints what happens.

mod agent;
mod audit;
mod client;
mod ledger;
mod listener;
mod model;
mod person;
mod phone;
mod scenarios;
mod store;
mod world;

use std::{ops::Range, thread, time::Duration};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::time::sleep;

use agent::TOO_LATE;
use ledger::Tally;
use listener::Listener;
use person::Person;
use store::Weather;
use world::{LEASE, REPLICAS, World, simulate};

const PEOPLE: usize = 4;
const DISTURBANCES: usize = 14;

/// Crashes and stops replicas, and stalls and disturbs the store.
async fn disturb(world: &World) {
    for _ in 0..DISTURBANCES {
        sleep(random_time(0..1500)).await;
        let replica = fastrand::usize(..REPLICAS);
        let weather = match fastrand::u8(..10) {
            0..5 => {
                world.crash(replica);
                Weather::Fair
            }
            5 | 6 => {
                world.shut_down(replica).await;
                Weather::Fair
            }
            7 => Weather::Stalled { reads_too: fastrand::bool() },
            _ => Weather::Flaky,
        };
        trace(|| {
            format!(
                "replica {replica} is up: {}; the store is {weather:?}",
                world.replica(replica).is_some()
            )
        });
        world.store.set(weather);
        let longest = match weather {
            Weather::Fair => 600,
            // Now and then for longer than a call may take.
            Weather::Stalled { .. } if fastrand::u8(..4) == 0 => 24_000,
            _ => 2 * LEASE.as_millis() as u64,
        };
        sleep(random_time(0..longest)).await;
        world.store.set(Weather::Fair);
        world.start_if_down(replica);
    }
}

fn trace(line: impl FnOnce() -> String) {
    if std::env::var_os("SIMULATION_TRACE").is_some() {
        println!("{} {}", crate::clock::now().strftime("%M:%S%.3f"), line());
    }
}

fn random_time(milliseconds: Range<u64>) -> Duration {
    Duration::from_millis(fastrand::u64(milliseconds))
}

/// Returns what happened, with a hash of every write, or else what went wrong.
fn live(seed: u64) -> Result<Tally, Vec<String>> {
    let deadlines =
        format!("agents.payer.answer_within_seconds = 1.5\nagents.payer.on_timeout = '{TOO_LATE}'");
    simulate(seed, if seed % 3 == 2 { &deadlines } else { "" }, async |world| {
        phone::subscribe(world).await;
        let reminders = phone::keep_setting_reminders(world);
        let people = join_all((0..PEOPLE).map(|_| Person::live(world)));
        let mut listener = Listener::begin(world).await;
        let (conversations, ..) =
            futures_util::join!(people, reminders, listener.listen(), async {
                disturb(world).await;
                world.closing_time.cancel();
            });
        audit::audit(world, &conversations.concat()).await;
        world.until_no_run_is_live().await;
        sleep(4 * LEASE).await;
        listener.audit().await;
        world.until_nothing_is_due(&["item", "alert", "notification"]).await;
        phone::audit(world).await;
        world.verdict()
    })
}

fn search(usual: Range<u64>) {
    let given = std::env::var("SIMULATION_SEEDS").ok().map(|seeds| {
        let (from, to) = seeds.split_once("..").expect("SIMULATION_SEEDS must be FROM..TO");
        from.parse().unwrap()..to.parse().unwrap()
    });
    let seeds = given.unwrap_or(usual);
    let (left, total) = (Mutex::new(seeds.clone()), Mutex::new(Tally::default()));
    let next = || left.lock().next();
    let work = || {
        while let Some(seed) = next() {
            let tally = live(seed).unwrap_or_else(|faults| {
                *left.lock() = 0..0;
                panic!("{faults:#?}\nTo replay it: SIMULATION_SEEDS={seed}..{}", seed + 1)
            });
            total.lock().add(&tally);
        }
    };
    thread::scope(|scope| {
        (0..thread::available_parallelism().unwrap().get()).for_each(|_| drop(scope.spawn(work)))
    });
    let total = total.into_inner();
    println!("seeds {seeds:?}: {total}");
    if seeds.count() >= 20 {
        total.assert_eventful();
    }
}

#[test]
fn the_promise_holds_for_a_few_seeds() {
    search(0..20);
}

#[test]
#[ignore = "takes minutes"]
fn the_promise_holds_for_many_seeds() {
    search(20..300);
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..3 {
        let on_a_new_thread = thread::spawn(move || live(seed));
        assert_eq!(live(seed), on_a_new_thread.join().unwrap());
    }
}
