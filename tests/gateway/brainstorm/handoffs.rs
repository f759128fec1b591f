//! What a session says of its handoff, and when that is sent again.

use futures_util::future::join_all;
use reqwest::Method;

use crate::support::{agent::*, sessions::*, *};

const DESIGN: &str = "docs/plans/seeds.md";
const OTHER: &str = "docs/other.md";

/// A gateway, its builder, and a session with two documents.
async fn ready(config: &str) -> (Gateway, MockAgent, String) {
    let (model, builder) = (MockModel::start().await, MockAgent::start().await);
    let setup = Setup::new(&format!("brainstorm.handoff = 'remote'\n{config}")).with_model(&model);
    let gateway = builder.behind(setup, "").start().await;
    let id = gateway.new_session().await;
    model.script_talk([writes(DESIGN, "# Seeds"), writes(OTHER, "# Other")]);
    gateway.say(&id, "Write them").await;
    (gateway, builder, id)
}

fn status(status: u16) -> Turn {
    Turn { status, ..Turn::raw([]) }
}

impl Client {
    /// The session, once its builder is not running.
    async fn settled(&self, id: &str) -> Value {
        eventually("the builder's run to end", async || {
            let session = self.session(id).await["session"].take();
            (session["handoff"]["status"] != "running").then_some(session)
        })
        .await
    }

    async fn retry(&self, id: &str, workflow_id: &Value) -> Reply {
        self.post(&format!("{SESSIONS}/{id}/handoff"), &json!({"retry": workflow_id})).await
    }
}

fn standing(session: &Value) -> [&Value; 2] {
    [&session["status"], &session["handoff"]["status"]]
}

#[tokio::test]
async fn a_builder_that_refuses_leaves_the_session_failed_and_a_repeat_starts_it_again() {
    let (gateway, builder, id) = &ready("").await;
    assert_eq!(gateway.session(id).await["session"]["handoff"], Value::Null);
    builder.script([status(500)]);
    let first = gateway.hand_off(id, DESIGN).await.ok();
    let failed = gateway.settled(id).await;
    let run = gateway.get(&format!("/api/runs/{}", first["workflow_id"].as_str().unwrap())).await;
    assert_eq!(
        failed["handoff"],
        json!({
            "workflow_id": first["workflow_id"], "agent": "remote", "thread_id": run.body["threadId"],
            "artifact_path": DESIGN, "status": "failed", "error": run.body["error"],
        })
    );
    gateway.setup.age_runs();
    let thread = format!("/api/agent/remote/threads/{}", run.body["threadId"].as_str().unwrap());
    assert_eq!(Reply::to(gateway.request(Method::DELETE, &thread)).await.status, 204);
    assert_eq!(gateway.get(&format!("{SESSIONS}?status=failed")).await.ok(), json!([failed]));

    let mut socket = gateway.socket(json!({"type": "subscribe", "workflow_id": id})).await;
    assert_eq!(gateway.say(id, "What now?").await.end(), "success");
    let second = gateway.hand_off(id, DESIGN).await.ok();
    assert_ne!(second["workflow_id"], first["workflow_id"]);
    assert_eq!(standing(&gateway.settled(id).await), ["completed", "finished"]);
    let events = socket.until("session_completed").await;
    assert_eq!(kinds(&events), ["text", "message_complete", "session_completed"]);

    assert_eq!(gateway.hand_off(id, DESIGN).await.ok(), second);
    assert_eq!(gateway.retry(id, &second["workflow_id"]).await.ok(), second);
    assert!(gateway.hand_off(id, OTHER).await.refused(409, "session_completed").contains(DESIGN));
    assert_eq!(builder.calls().len(), 2);
}

#[tokio::test]
async fn a_builder_that_may_have_acted_is_called_again_only_by_a_retry_and_once() {
    let (gateway, builder, id) = &ready("").await;
    gateway.retry(id, &json!("none")).await.refused(404, "not_found");
    gateway.retry(id, &Value::Null).await.refused(422, "invalid_request");
    builder.script([status(504), status(500)]);
    let first = gateway.hand_off(id, DESIGN).await.ok()["workflow_id"].take();
    gateway.settled(id).await;
    let repeat = gateway.hand_off(id, DESIGN).await.ok();
    assert_eq!(repeat, json!({"workflow_id": first, "status": "failed"}));

    let replies = join_all((0..6).map(|_| gateway.retry(id, &first))).await;
    let second = gateway.settled(id).await["workflow_id"].take();
    assert!(second != first && replies.iter().all(|reply| reply.body["workflow_id"] == second));
    let late = gateway.retry(id, &first).await.ok();
    assert_eq!(late, json!({"workflow_id": second, "status": "failed"}));
    let [one, again] = &builder.calls()[..] else { panic!("not two calls") };
    assert_eq!(again.body["forwardedProps"], one.body["forwardedProps"]);

    assert_eq!(gateway.hand_off(id, OTHER).await.ok()["status"], "created");
    assert_eq!(gateway.settled(id).await["handoff"]["artifact_path"], OTHER);
}

#[tokio::test]
async fn a_stop_a_crash_a_shutdown_and_a_deletion_each_end_the_handoff() {
    let (mut gateway, builder, id) =
        ready("runs = { lease_seconds = 1, drain_seconds = 0.2 }").await;
    let mut last = Value::Null;
    for (mishap, status, code) in [
        ("stop", "cancelled", None),
        ("crash", "failed", Some("run_interrupted")),
        ("shutdown", "failed", Some("shutting_down")),
        ("deletion", "cancelled", Some("deleted")),
    ] {
        builder.script([Turn::of(says("a", "Building")).hold()]);
        let body = json!({"artifact_path": DESIGN, "retry": last});
        last = gateway.post(&format!("{SESSIONS}/{id}/handoff"), &body).await.ok()["workflow_id"]
            .take();
        gateway.rejoin(last.as_str().unwrap()).await.until_text().await;
        let session = gateway.session(&id).await["session"].take();
        assert_eq!(standing(&session), ["completed", "running"]);
        let thread_id = session["handoff"]["thread_id"].as_str().unwrap();
        match mishap {
            "stop" => drop(gateway.cancel(last.as_str().unwrap()).await),
            "crash" => gateway = gateway.restart().await,
            "shutdown" => gateway = gateway.terminate().await.start().await,
            _ => {
                let path = format!("/api/agent/remote/threads/{thread_id}");
                Reply::to(gateway.request(Method::DELETE, &path)).await;
            }
        }
        let session = gateway.settled(&id).await;
        assert_eq!(standing(&session), ["failed", status], "{mishap}");
        assert_eq!(session["handoff"]["error"]["code"], json!(code), "{mishap}");
        assert_eq!(gateway.hand_off(&id, DESIGN).await.ok()["workflow_id"], last, "{mishap}");
    }
}

#[tokio::test]
async fn later_runs_of_the_builders_thread_keep_it_true_until_one_finishes() {
    let (gateway, builder, id) = &ready("").await;
    let asks = Turn::of([]).pause(json!([{"id": "i", "reason": "confirm"}]));
    builder.script([asks, status(500), Turn::of([]).hold().finish(), status(500)]);
    let workflow_id = gateway.hand_off(id, DESIGN).await.ok()["workflow_id"].take();
    let thread_id = gateway.settled(id).await["handoff"]["thread_id"].take();
    let repeat = async || gateway.hand_off(id, DESIGN).await.ok();
    assert_eq!(repeat().await, json!({"workflow_id": workflow_id, "status": "interrupted"}));

    let answer = json!({"thread_id": thread_id, "response": "yes"});
    gateway.answer(answer.clone()).await;
    assert_eq!(standing(&gateway.settled(id).await), ["failed", "failed"]);
    // It had worked before it asked, so a repeat must not start it afresh.
    assert_eq!(repeat().await, json!({"workflow_id": workflow_id, "status": "failed"}));

    let live = gateway.open(RESPOND, &answer).await;
    assert_eq!(standing(&gateway.session(id).await["session"]), ["completed", "running"]);
    eventually("the third call", async || (builder.calls().len() == 3).then_some(())).await;
    builder.until_streaming(1).await;
    builder.release();
    live.finish().await;
    gateway.remote(&input(thread_id.as_str().unwrap(), "Thanks")).await;
    assert_eq!(standing(&gateway.settled(id).await), ["completed", "finished"]);
}

#[tokio::test]
async fn a_session_that_holds_only_its_runs_id_reports_what_that_run_says() {
    let (gateway, builder, id) = &ready("").await;
    let as_first_released = || {
        gateway.setup.query::<i64>(
            "UPDATE agui_documents SET body = json_set(json_remove(body, '$.handoff'), '$.status', 'completed')
            WHERE kind = 'session' RETURNING 1",
        )
    };
    builder.script([status(500)]);
    let first = gateway.hand_off(id, DESIGN).await.ok()["workflow_id"].take();
    let failed = gateway.settled(id).await;
    as_first_released();
    assert_eq!(gateway.settled(id).await, failed);
    assert_eq!(gateway.get(SESSIONS).await.ok(), json!([failed]));
    assert_eq!(gateway.say(id, "What now?").await.end(), "success");

    let second = gateway.retry(id, &first).await.ok();
    assert_eq!(standing(&gateway.settled(id).await), ["completed", "finished"]);
    assert_eq!(builder.last_messages()[0]["content"], "Seeds\n\nBy spring\n\n# Seeds");
    as_first_released();
    gateway.setup.query::<i64>("DELETE FROM agui_documents WHERE kind = 'run' RETURNING 1");
    assert_eq!(gateway.session(id).await["session"]["handoff"], Value::Null);
    assert_eq!(gateway.hand_off(id, DESIGN).await.ok(), second);
}
