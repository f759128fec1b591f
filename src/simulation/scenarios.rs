//! Single stories in the simulated world, for what depends on time.

use std::time::Duration;

use futures_util::{future::join_all, join};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{
    agent::TAKE_YOUR_TIME,
    client::{Call, Heard},
    person::{RESPOND, decide, message},
    phone,
    store::Weather,
    world::{LEASE, World, simulate},
};
use crate::store::new_id;

const SECOND: Duration = Duration::from_secs(1);

async fn slow_run(world: &World, replica: usize, agent: &str, seconds: usize) -> Option<Heard> {
    world.send(replica, &message(agent, &new_id(), &format!("{TAKE_YOUR_TIME} {seconds}"))).await
}

fn each(documents: Vec<Value>, field: &str) -> Vec<Value> {
    documents.iter().map(|document| document[field].clone()).collect()
}

#[test]
fn a_store_that_stalls_for_longer_than_a_lease_costs_no_relayed_run() {
    let stalls = [
        Weather::Stalled { reads_too: false },
        Weather::Stalled { reads_too: true },
        Weather::Full,
    ];
    for (seed, (weather, seconds)) in (0..)
        .zip(stalls.into_iter().flat_map(|weather| [3, 9, 45].map(|seconds| (weather, seconds))))
    {
        simulate(seed, "", async |world| {
            // Some end during the stall, and some after it.
            let runs = join_all(
                (0..40).map(|number| slow_run(world, number % 2, "payer", 2 + number * 3 / 2)),
            );
            let (runs, ()) = join!(runs, async {
                sleep(SECOND).await;
                world.store.set(weather);
                sleep(seconds * SECOND).await;
                world.store.set(Weather::Fair);
            });
            let ends: Vec<_> = runs.iter().flatten().map(Heard::end).collect();
            assert_eq!(ends, [Some("success"); 40], "{weather:?} for {seconds} s");
            world.verdict().unwrap();
        });
    }
}

#[test]
fn a_brainstorm_turn_outlasts_any_number_of_orderly_shutdowns() {
    simulate(0, "", async |world| {
        (1..3).for_each(|replica| world.crash(replica));
        join!(slow_run(world, 0, "brainstorm", 10), async {
            for _ in 0..5 {
                sleep(SECOND).await;
                world.shut_down(0).await;
                world.start_if_down(0);
            }
        });
        world.until_no_run_is_live().await;
        let run = world.documents("run").remove(0);
        assert_eq!((&run["status"], &run["attempt"]), (&json!("finished"), &json!(6)));
    });
}

#[test]
fn a_dead_replicas_runs_are_adopted_in_parallel_and_in_about_two_leases() {
    const RUNS: usize = 1000;
    simulate(0, "", async |world| {
        world.crash(2);
        let (_, crashed) =
            join!(join_all((0..RUNS).map(|_| slow_run(world, 0, "payer", 600))), async {
                sleep(SECOND).await;
                world.crash(0);
                Instant::now()
            });
        world.until_no_run_is_live().await;
        // One at a time, the store's delays alone would add twenty seconds.
        assert!(crashed.elapsed() < 2 * LEASE + SECOND, "{:?}", crashed.elapsed());
        assert_eq!(each(world.documents("run"), "attempt"), [2; RUNS]);
    });
}

#[test]
fn adoption_stays_within_the_limit_on_runs() {
    simulate(0, "limits.runs = 10", async |world| {
        let runs = join_all((0..30).map(|number| slow_run(world, number % 3, "brainstorm", 20)));
        join!(runs, async {
            sleep(SECOND).await;
            (0..3).for_each(|replica| world.crash(replica));
        });
        world.start_if_down(0);
        sleep(10 * SECOND).await;
        assert_eq!(
            each(world.documents("run"), "attempt").iter().filter(|attempt| **attempt == 2).count(),
            10
        );
        world.until_no_run_is_live().await;
        assert_eq!(each(world.documents("run"), "status"), ["finished"; 30]);
    });
}

#[test]
fn a_damaged_input_or_lease_stops_no_recovery() {
    simulate(0, "", async |world| {
        join!(join_all((0..3).map(|_| slow_run(world, 0, "capture", 3))), async {
            sleep(SECOND).await;
            (0..3).for_each(|replica| world.crash(replica));
        });
        let first = world.store.memory.all("brief").remove(0).id;
        world.store.memory.damage("brief", |record| record.id == first);
        world.store.memory.damage("lease", |_| true);
        world.start_if_down(0);
        world.until_no_run_is_live().await;
        let statuses = each(world.documents("item"), "status");
        assert_eq!(statuses.iter().filter(|status| **status == "classified").count(), 2);
        assert_eq!(world.list("/api/pending?").await.len(), 1, "its capture is put to the user");
    });
}

#[test]
fn a_damaged_document_stops_no_expiry() {
    simulate(0, "runs.retention_seconds = 60", async |world| {
        for _ in 0..3 {
            world.insist(&message("capture", "t", "milk")).await;
        }
        let runs = world.store.memory.all("run");
        world.store.memory.damage("brief", |record| record.id == runs[0].id);
        world.store.memory.damage("run", |record| record.id == runs[1].id);
        sleep(130 * SECOND).await;
        let left: Vec<_> =
            world.store.memory.all("brief").into_iter().map(|record| record.id).collect();
        assert_eq!(left, [&*runs[1].id]);
    });
}

#[test]
fn a_replica_is_not_ready_while_its_store_takes_no_write() {
    simulate(0, "", async |world| {
        let status = async |call: Call| world.send(0, &call).await.unwrap().status;
        assert_eq!(status(Call::get("/ready")).await, 200);
        world.store.set(Weather::Full);
        sleep(SECOND).await;
        assert_eq!(
            [status(Call::get("/ready")).await, status(Call::get("/api/inbox")).await],
            [503, 200]
        );
        assert_eq!(status(message("capture", "t", "milk")).await, 503);
        world.store.set(Weather::Fair);
        sleep(6 * SECOND).await;
        assert_eq!(status(Call::get("/ready")).await, 200);
    });
}

#[test]
fn a_question_expires_on_time_and_the_answers_held_for_it_are_sent() {
    simulate(0, "runs.lease_seconds = 600", async |world| {
        // The agent's script is random, so this waits for the pause that is wanted.
        let (lasting, fleeting) = loop {
            let thread_id = new_id();
            world.insist(&message("payer", &thread_id, "hi")).await;
            let open =
                world.list(&format!("/api/questions?status=open&threadId={thread_id}")).await;
            if let [fleeting, lasting] = &open[..]
                && lasting["interrupt"]["expiresAt"].is_null()
                && fleeting["interrupt"]["expiresAt"]
                    .as_str()
                    .is_some_and(|time| crate::clock::until(time.parse().unwrap()) > SECOND)
            {
                break (lasting.clone(), fleeting.clone());
            }
        };
        decide(world, &lasting, &json!("yes"));
        world
            .insist(&Call::post(
                RESPOND,
                json!({"question_id": lasting["questionId"], "response": "yes"}),
            ))
            .await;
        let read = async |question: &Value| {
            world
                .insist(&Call::get(&format!(
                    "/api/questions/{}",
                    question["questionId"].as_str().unwrap()
                )))
                .await
                .json
        };
        assert_eq!(read(&lasting).await["status"], "held");
        sleep(3 * SECOND).await;
        assert_eq!(
            [&read(&lasting).await["status"], &read(&fleeting).await["status"]],
            ["answered", "expired"]
        );
        // The agent reports a resume that lacks the cancel as a fault.
        world.verdict().unwrap();
    });
}

#[test]
fn three_replicas_send_a_reminder_and_a_digest_once() {
    for seed in 0..5 {
        simulate(seed, "", async |world| {
            phone::subscribe(world).await;
            // The simulated clock starts at 08:00 UTC.
            let settings = json!({"digestAt": "9:02", "timeZone": "Europe/Paris"});
            world.insist(&Call::patch("/api/me", settings)).await;
            phone::set_reminder(world, 60_000).await;
            sleep(110 * SECOND).await;
            assert_eq!(each(world.phone.received.lock().clone(), "title"), ["Reminder"]);
            sleep(60 * SECOND).await;
            let received = world.phone.received.lock().clone();
            assert_eq!(each(received.clone(), "title"), ["Reminder", "Your day"]);
            assert!(received[1]["message"].as_str().unwrap().starts_with("Due today:\n• 09:0"));
        });
    }
}

#[test]
fn a_burst_is_one_summary_of_what_still_waits() {
    for (seed, (asked, answered, title)) in (0..).zip([
        (150, 0, Some("150 questions are waiting")),
        (250, 0, Some("At least 200 questions are waiting")),
        (150, 150, None),
        (6, 5, Some("A question for you")),
    ]) {
        simulate(seed, "", async |world| {
            phone::subscribe(world).await;
            let ask = async |number: usize| {
                sleep(number as u32 * SECOND / 50).await;
                let asked =
                    world.insist(&Call::post("/api/ask", json!({"message": "Ship?"}))).await.json;
                if number < answered {
                    world
                        .insist(&Call::to_link(&asked["answerUrl"], json!({"response": "yes"})))
                        .await;
                }
            };
            join_all((0..asked).map(ask)).await;
            world.until_nothing_is_due(&["alert", "notification"]).await;
            assert_eq!(each(world.phone.received.lock().clone(), "title"), title.as_slice());
        });
    }
}

#[test]
fn questions_that_are_still_held_back_make_no_burst_of_a_reminder() {
    simulate(0, "notify.delay_seconds = 600", async |world| {
        phone::subscribe(world).await;
        for _ in 0..3 {
            world.insist(&Call::post("/api/ask", json!({"message": "Ship?"}))).await;
        }
        phone::set_reminder(world, 1).await;
        sleep(590 * SECOND).await;
        assert_eq!(each(world.phone.received.lock().clone(), "title"), ["Reminder"]);
        sleep(60 * SECOND).await;
        assert_eq!(world.phone.received.lock().len(), 4);
    });
}

#[test]
fn an_idle_replica_looks_for_all_that_is_due_in_one_request() {
    simulate(0, "runs.lease_seconds = 15", async |world| {
        (1..3).for_each(|replica| world.crash(replica));
        sleep(20 * SECOND).await;
        let before = *world.store.reads_and_writes.lock();
        sleep(300 * SECOND).await;
        let after = *world.store.reads_and_writes.lock();
        // The others are its looks for replicas that have died.
        assert_eq!([after[0] - before[0], after[1] - before[1]], [20 + 20, 0]);
    });
}

/// The figures in docs/stores.md.
#[test]
fn a_capture_costs_a_few_requests_and_an_idle_gateway_none() {
    simulate(0, "runs.lease_seconds = 3600", async |world| {
        let cost = async |call: Option<Call>| {
            let before = *world.store.reads_and_writes.lock();
            match call {
                Some(call) => assert_eq!(world.send(0, &call).await.unwrap().status, 200),
                None => sleep(500 * SECOND).await,
            }
            let after = *world.store.reads_and_writes.lock();
            [0, 1].map(|index| after[index] - before[index])
        };
        let mobile = |text: &str| {
            let messages = json!([{"id": "msg", "role": "user", "content": text}]);
            Some(Call::post(
                "/api/ag-ui",
                json!({"thread_id": text, "run_id": "run", "messages": messages}),
            ))
        };
        cost(mobile("milk, to take the lease")).await;
        assert_eq!(cost(mobile("milk")).await, [7, 2]);
        assert_eq!(cost(mobile("unsure")).await, [8, 2]);
        assert_eq!(
            cost(Some(Call::post(RESPOND, json!({"thread_id": "unsure", "response": "Ideas"}))))
                .await,
            [7, 2]
        );
        assert_eq!(cost(None).await, [0, 0]);
    });
}
