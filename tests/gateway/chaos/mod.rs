//! Captures, relayed runs, answers and deletes at once, while the gateway is disturbed at random moments.
//!
//! `CHAOS_KILLS` and `CHAOS_SEED` make a longer or a different run.

mod crowd;
mod payments;

use std::time::Duration;

use crate::support::*;
use crowd::Crowd;
use payments::{Bank, Payers};

const CONFIG: &str =
    "runs.lease_seconds = 0.5\nlimits = { requests_per_second = 0, runs_per_user = 0 }\n";

#[tokio::test(flavor = "multi_thread")]
async fn nothing_acknowledged_is_lost_or_doubled_by_kills_at_random_moments() {
    let setting =
        |name, default: u64| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (kills, seed) = (setting("CHAOS_KILLS", 8), setting("CHAOS_SEED", 1));
    let mut random = fastrand::Rng::with_seed(seed);
    let (model, bank) = (MockModel::start().await, Bank::open().await);
    let mut gateway = Setup::new(CONFIG).and(&bank.config).with_model(&model).start().await;
    let crowd = Crowd::gather(&gateway, seed);
    let payers = Payers::gather(&bank, &crowd.target, seed);
    for kill in 0..kills {
        tokio::join!(crowd.progress(), bank.progress());
        tokio::time::sleep(Duration::from_millis(random.u64(..400))).await;
        // Chance alone might leave no run to adopt, so the first kill has one of each kind.
        if kill == 0 {
            model.hold();
            bank.hold().await;
            model.until_holding(crowd::USERS).await;
        }
        let setup = gateway.kill().await;
        model.release();
        bank.release();
        gateway = setup.start().await;
        crowd.target.send_replace(gateway.client.clone());
    }
    let (captures, payments) = tokio::join!(crowd.audit(&gateway), payers.audit(&gateway));
    println!("{kills} kills: {captures}; {payments}");

    let runs = gateway.walk("/api/runs?limit=100").await;
    for agent in ["capture", "bank"] {
        let adopted =
            runs.iter().filter(|run| run["agent"] == agent && run["attempt"] != 1).count();
        println!("{adopted} runs of {agent} were adopted");
        assert!(adopted > 0);
    }
}

#[cfg(feature = "postgres")]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn nothing_is_lost_or_doubled_when_postgresql_crashes_under_load() {
    let (setup, cluster) = stores::postgres(CONFIG).await;
    let gateway = setup.with_model(&MockModel::start().await).start().await;
    let crowd = Crowd::gather(&gateway, 1);
    for _ in 0..3 {
        crowd.progress().await;
        tokio::time::sleep(Duration::from_millis(500)).await;
        cluster.crash_and_restart().await;
    }
    crowd.progress().await;
    println!("{}", crowd.audit(&gateway).await);
}

#[cfg(feature = "cosmos")]
#[tokio::test(flavor = "multi_thread")]
async fn nothing_is_lost_or_doubled_when_cosmos_throttles_and_loses_replies() {
    let (setup, emulator) = stores::cosmos(CONFIG).await;
    let gateway = setup.with_model(&MockModel::start().await).start().await;
    let mut random = fastrand::Rng::with_seed(1);
    emulator.disturb(move |is_write| match random.u8(..10) {
        0 => Some(cosmos::Trouble::Throttled),
        1 | 2 if is_write => Some(cosmos::Trouble::LostReply),
        _ => None,
    });
    let crowd = Crowd::gather(&gateway, 1);
    eventually("enough trouble", async || (emulator.troubles() > 120).then_some(())).await;
    emulator.disturb(|_| None);
    println!("{}", crowd.audit(&gateway).await);
}
