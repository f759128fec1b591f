//! Somebody who captures, talks and answers, through a client that retries.

use futures_util::future::join;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{agent::payment_in, client::Call, random_time, world::World};
use crate::store::new_id;

pub const RESPOND: &str = "/api/ag-ui/respond";

/// A thread, and what its person was told had been taken.
#[derive(Clone)]
pub struct Conversation {
    pub agent: &'static str,
    pub thread_id: String,
    pub messages: Vec<String>,
    /// By question id.
    pub answers: Vec<(String, Value)>,
}

pub struct Person<'a> {
    world: &'a World,
    conversation: Conversation,
    /// Their latest answer, which their client may send again at any time.
    last_answer: Option<Call>,
}

pub fn message(agent: &str, thread_id: &str, text: &str) -> Call {
    let messages = json!([{"id": new_id(), "role": "user", "content": text}]);
    let body = json!({"threadId": thread_id, "runId": new_id(), "protocolVersion": "1.0", "messages": messages});
    Call::post(&format!("/api/agent/{agent}/run"), body)
}

/// Notes that `question` is being answered with `answer`.
pub fn decide(world: &World, question: &Value, answer: &Value) {
    world.ledger.decisions.lock().push((question.clone(), answer.clone()));
    if let Some((payment, answer)) = payment_in(&question["questionText"]).zip(answer.as_str()) {
        world.ledger.allow_sending(payment, answer);
    }
}

impl<'a> Person<'a> {
    /// Has one conversation after another, until closing time.
    pub async fn live(world: &'a World) -> Vec<Conversation> {
        let mut conversations = Vec::new();
        while !world.closing_time.is_cancelled() {
            let agent = fastrand::choice(["capture", "payer", "payer", "brainstorm"]).unwrap();
            let conversation = Conversation {
                agent,
                thread_id: new_id(),
                messages: Vec::new(),
                answers: Vec::new(),
            };
            let mut person = Self { world, conversation, last_answer: None };
            person.converse().await;
            conversations.push(person.conversation);
        }
        conversations
    }

    async fn converse(&mut self) {
        self.say().await;
        for _ in 0..fastrand::u8(2..9) {
            sleep(random_time(0..900)).await;
            let open = self
                .world
                .list(&format!(
                    "/api/questions?status=open&threadId={}",
                    self.conversation.thread_id
                ))
                .await;
            match (fastrand::u8(..10), &self.last_answer, fastrand::choice(&open)) {
                (0..3, Some(answer), _) => drop(self.world.insist(answer).await),
                (0..9, _, Some(question)) => self.answer(question).await,
                _ if self.conversation.agent == "capture" => {}
                _ => self.say().await,
            }
        }
    }

    async fn say(&mut self) {
        let Conversation { agent, thread_id, messages, .. } = &mut self.conversation;
        let text = format!("{} {}", fastrand::choice(["pay", "unsure", "hmm"]).unwrap(), new_id());
        let heard = self.world.insist(&message(agent, thread_id, &text)).await;
        self.world.ledger.expect(heard.status == 200, || format!("{text} got {heard:?}"));
        self.world.ledger.count("messages");
        // To a brainstorm, a message is an answer too.
        if *agent == "brainstorm" {
            self.last_answer = None;
        }
        messages.push(text);
        // What comes next is about whatever this leads to, so it must have led somewhere.
        self.world.insist(&Call::get(&format!("/api/runs/{}/events", heard.run))).await;
    }

    async fn answer(&mut self, question: &Value) {
        let (world, Conversation { agent, thread_id, .. }) = (self.world, &self.conversation);
        let (status, answer) = match fastrand::u8(..10) {
            0 => ("cancelled", Value::Null),
            1 | 2 => ("resolved", json!("no")),
            _ => ("resolved", json!("yes")),
        };
        let (question_id, interrupt_id) = (&question["questionId"], &question["interruptId"]);
        let mut call = Call::post(RESPOND, json!({"status": status, "response": answer}));
        let way = fastrand::u8(..6);
        match way {
            0 => call.body["question_id"] = question_id.clone(),
            1 => call.body["thread_id"] = json!(thread_id),
            2 | 3 => {
                (call.body["thread_id"], call.body["interrupt_id"]) =
                    (json!(thread_id), interrupt_id.clone());
                call.key = (way == 3).then(new_id);
            }
            4 if question["answerUrl"].is_string() => {
                call = Call::to_link(&question["answerUrl"], call.body)
            }
            _ => {
                let thread = world
                    .insist(&Call::get(&format!("/api/agent/{agent}/threads/{thread_id}")))
                    .await;
                // A client that has read on to the next question shows that one.
                let asked = format!("/api/questions/{}", question_id.as_str().unwrap());
                if world.insist(&Call::get(&asked)).await.json["answer"]["via"] == "deadline" {
                    return;
                }
                call = message(agent, thread_id, "");
                call.body["messages"] = thread.json["messages"].clone();
                call.body["resume"] =
                    json!([{"interruptId": interrupt_id, "status": status, "payload": answer}]);
            }
        }
        decide(world, question, &answer);
        world.ledger.count("answers");
        // An impatient client sends it twice at once.
        let twin = async {
            if fastrand::u8(..4) == 0 {
                drop(world.insist(&call).await)
            }
        };
        let (heard, ()) = join(world.insist(&call), twin).await;
        if heard.status == 200 && (way == 0 || call.path.starts_with("/answer")) {
            self.conversation.answers.push((question_id.as_str().unwrap().to_owned(), answer));
        }
        // One that was refused is no retry if it comes again.
        self.last_answer = (heard.status == 200).then_some(call);
    }
}
