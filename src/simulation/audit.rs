//! The promise, checked once the faults are over.

use serde_json::{Value, json};
use tokio::time::sleep;

use super::{
    agent::{TOO_LATE, payment_in},
    client::Call,
    person::{Conversation, RESPOND, decide},
    world::{LEASE, World},
};

pub async fn audit(world: &World, conversations: &[Conversation]) {
    world.until_nothing_is_due(&["run", "question"]).await;
    sleep(2 * LEASE).await;
    let mut questions = Vec::new();
    for conversation in conversations {
        let asked =
            world.list(&format!("/api/questions?threadId={}", conversation.thread_id)).await;
        nothing_is_lost(world, conversation, &asked).await;
        asked.iter().for_each(|question| only_its_person_answered(world, conversation, question));
        questions.extend(asked);
    }
    no_agent_waits_unlisted(world, &questions);
    for run in world.documents("run") {
        let replay = world
            .insist(&Call::get(&format!("/api/runs/{}/events", run["id"].as_str().unwrap())))
            .await;
        world
            .ledger
            .expect(replay.end() != Some("deleted"), || format!("{run} has lost its journal"));
        if run["attempt"] != 1 {
            world.ledger.count("adopted runs");
        }
    }
    count(world, &questions);
    // Whatever is still open can be answered.
    for question in questions.iter().filter(|question| question["status"] == "open") {
        decide(world, question, &json!("yes"));
        let answer = json!({"question_id": question["questionId"], "response": "yes"});
        let heard = world.insist(&Call::post(RESPOND, answer)).await;
        world.ledger.expect(heard.status == 200 || heard.status == 410, || {
            format!("{question} got {heard:?}")
        });
    }
}

async fn nothing_is_lost(world: &World, conversation: &Conversation, questions: &[Value]) {
    let (ledger, Conversation { agent, thread_id, messages, answers }) =
        (&world.ledger, conversation);
    let thread =
        world.insist(&Call::get(&format!("/api/agent/{agent}/threads/{thread_id}"))).await.json;
    for text in messages {
        let copies = thread["messages"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|message| message["content"] == *text)
            .count();
        ledger.expect(copies == 1, || format!("{text} is there {copies} times in {thread}"));
    }
    for (id, answer) in answers {
        let question = questions.iter().find(|question| question["questionId"] == *id);
        let is_kept = question.is_some_and(|question| {
            question["answer"].get("payload") == Some(answer) || question["status"] == "expired"
        });
        ledger.expect(is_kept, || format!("{answer} is not the answer of {question:?}"));
    }
    if *agent == "capture" {
        let items = world.documents("item");
        let items: Vec<_> = items.iter().filter(|item| item["thread_id"] == *thread_id).collect();
        let open = questions.iter().filter(|question| question["status"] == "open").count();
        let agrees = matches!(items[..], [item] if item["status"] != "processing" && open == usize::from(item["status"] == "pending"));
        ledger.expect(agrees, || format!("{items:?} does not agree with {questions:?}"));
    }
}

/// An asking takes only an answer that was decided for it, or for one that failed before it.
fn only_its_person_answered(world: &World, conversation: &Conversation, question: &Value) {
    let Some(answer) =
        question["answer"].get("payload").filter(|_| question["answer"]["via"] != "deadline")
    else {
        return;
    };
    let is_the_same =
        |read: &Value| ["runId", "interruptId"].iter().all(|field| read[field] == question[field]);
    let was_decided = world
        .ledger
        .decisions
        .lock()
        .iter()
        .any(|(read, decided)| is_the_same(read) && decided == answer);
    let was_said = conversation.messages.iter().any(|text| answer == text);
    world.ledger.expect(was_decided || was_said, || format!("nobody gave this answer: {question}"));
}

fn no_agent_waits_unlisted(world: &World, questions: &[Value]) {
    for pause in world.payer.pauses() {
        // The newest asking of each. One whose stream was cut has none.
        let asking = |payment: &u32| {
            questions
                .iter()
                .find(|question| payment_in(&question["questionText"]) == Some(*payment))
        };
        let askings: Vec<_> = pause.iter().filter_map(asking).collect();
        let has = |status: &str| askings.iter().any(|question| question["status"] == status);
        let is_given_up = (has("cancelled") || has("expired")) && !has("held");
        world.ledger.expect(askings.is_empty() || has("open") || is_given_up, || {
            format!("the agent waits on {askings:?}")
        });
    }
}

fn count(world: &World, questions: &[Value]) {
    for question in questions {
        let kinds = [
            ("questions", true),
            ("reopened", !question["previous"].is_null()),
            ("in doubt", question["previous"]["error"]["code"] == "run_interrupted"),
            ("answered by a link", question["answer"]["via"] == "link"),
            ("answered by a deadline", question["answer"]["payload"] == TOO_LATE),
            ("superseded", question["status"] == "superseded"),
            ("expired", question["status"] == "expired"),
            (
                "handed over",
                question["agent"] == "capture" && payment_in(&question["questionText"]).is_some(),
            ),
        ];
        kinds
            .into_iter()
            .filter(|(_, applies)| *applies)
            .for_each(|(what, _)| world.ledger.count(what));
    }
}
