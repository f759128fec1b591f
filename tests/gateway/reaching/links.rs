//! Answer links.

use super::*;

fn pays(message: &str) -> Turn {
    let call = [
        json!({"type": "TOOL_CALL_START", "toolCallId": "c", "toolCallName": "<b>pay"}),
        json!({"type": "TOOL_CALL_ARGS", "toolCallId": "c", "delta": r#"{"to": "<img src=x>Al", "sum": 40}"#}),
        json!({"type": "TOOL_CALL_END", "toolCallId": "c"}),
    ];
    Turn::of(call)
        .pause(json!([{"id": "a", "reason": "tool_call", "toolCallId": "c", "message": message}]))
}

async fn parked(
    config: &str,
    turns: impl IntoIterator<Item = Turn>,
) -> (Gateway, MockAgent, Value) {
    let (gateway, agent) = start_relay(config).await;
    agent.script(turns);
    gateway.remote(&input("t", "A secret of the thread")).await;
    let url = gateway.pending().await[0]["answerUrl"].clone();
    (gateway, agent, url)
}

async fn until_idle(gateway: &Gateway) {
    let running = async || gateway.walk("/api/runs?status=running").await.is_empty().then_some(());
    eventually("the runs to end", running).await;
}

#[tokio::test]
async fn the_page_shows_what_is_approved_as_text_and_fetching_it_answers_nothing() {
    let (gateway, agent, url) = parked("", [pays("<script>alert(1)</script> \u{202e}Pay?")]).await;
    for path in ["?response=Yes", "/"] {
        let previewer = Client::new(url.as_str().unwrap());
        for method in [Method::HEAD, Method::GET] {
            assert_eq!(Reply::to(previewer.request(method, path)).await.status, 200);
        }
    }
    let page = Page::at(&url, None).await;
    page.says(
        200,
        &["&lt;script&gt;alert(1)", "&lt;b&gt;pay", "&lt;img src=x&gt;Al", "40", r#"value="Yes""#],
    );
    assert!(!["<script", "<img", "\u{202e}", "A secret"].iter().any(|it| page.html.contains(it)));
    assert_eq!(
        (&page.headers["referrer-policy"], &page.headers["cache-control"]),
        (&"no-referrer".parse().unwrap(), &"no-store".parse().unwrap())
    );
    assert_eq!((gateway.statuses("").await, agent.calls().len()), (vec![json!("open")], 1));

    Page::at(&url, Some("response=No")).await.says(200, &["Answered:", ">No<"]);
    until_idle(&gateway).await;
    assert_eq!(agent.resumes(), [r#"a={"approved":false}"#]);
    let question = gateway.questions("").await.remove(0);
    assert_eq!(
        (&question["answer"]["via"], &question["answerUrl"]),
        (&json!("link"), &Value::Null)
    );
    let token = url.as_str().unwrap().rsplit('/').next().unwrap();
    assert!(!gateway.setup.log().contains(token) && !gateway.setup.store_holds(token));
}

#[tokio::test]
async fn the_page_shows_what_came_beside_the_text() {
    let listed = json!([{"memo": "long ".repeat(100), "to": "Mallory"}]);
    let metadata = json!({"to": "Mallory", "framework": {"history": "A secret"}});
    let messages = json!({"type": "array", "items": {"type": "object"}});
    for turn in [
        Turn::of(says("m", "Anything else, Mallory?"))
            .pause(json!([{"id": "a", "reason": "r", "responseSchema": messages}])),
        Turn::of([json!({"type": "CUSTOM", "name": "on_interrupt", "value": listed})]).finish(),
        Turn::of([])
            .pause(json!([{"id": "a", "reason": "r", "message": "Pay?", "metadata": metadata}])),
    ] {
        let (_gateway, _agent, url) = parked("", [turn]).await;
        let page = Page::at(&url, None).await;
        page.says(200, &["Mallory"]);
        assert!(!page.html.contains("A secret"));
    }
}

#[tokio::test]
async fn it_answers_its_own_asking_once_and_not_the_next() {
    let (gateway, agent, url) = parked("", [pays("Pay 1?"), pays("Pay 2?")]).await;
    let presses = futures_util::future::join_all((0..5).map(|_| post(&url, json!("yes")))).await;
    assert!(presses.into_iter().all(|reply| reply.ok()["status"] == "answered"));
    until_idle(&gateway).await;

    post(&url, json!("yes")).await.ok();
    assert!(post(&url, json!("no")).await.refused(409, "already_answered").contains("yes"));
    Page::at(&url, Some("status=cancelled")).await.says(409, &["nothing was changed", ">yes<"]);
    assert!(!Page::at(&url, None).await.html.contains("Pay 2?"));
    assert_eq!(agent.resumes(), ["a=yes"]);
    assert_eq!(gateway.statuses("").await, ["open", "answered"]);
}

#[tokio::test]
async fn raced_against_the_app_or_a_deadline_one_answer_is_delivered() {
    let (gateway, agent) = start_relay("answer_within_seconds = 0.4\non_timeout = 'late'").await;
    for round in 0..12 {
        agent.script([pays("Pay?")]);
        gateway.remote(&input(&unique(), "hi")).await;
        let question = gateway.questions("").await.remove(0);
        // On a slow machine the deadline may have won already.
        let url = &question["answerUrl"];
        if url.is_null() {
            until_idle(&gateway).await;
            continue;
        }
        let closes: jiff::Timestamp = question["expiresAt"].as_str().unwrap().parse().unwrap();
        let left =
            in_seconds(0).duration_until(closes) - jiff::SignedDuration::from_millis(4 * round);
        tokio::time::sleep(left.try_into().unwrap_or_default()).await;
        let by_app =
            json!({"questionId": question["questionId"], "response": "app", "stream": false});
        let (link, app) = tokio::join!(post(url, json!("link")), gateway.post(RESPOND, &by_app));
        until_idle(&gateway).await;

        let winner = gateway.questions("").await[0]["answer"]["payload"].clone();
        assert_eq!([link.status == 200, app.status == 200], [winner == "link", winner == "app"]);
        assert_eq!(agent.resumes().pop().unwrap(), format!("a={}", winner.as_str().unwrap()));
    }
    assert_eq!(agent.resumes().len(), 12);
}

#[tokio::test]
async fn one_that_is_altered_or_whose_thread_is_deleted_says_so() {
    let (gateway, agent, url) = parked("", [pays("Pay?")]).await;
    let text = url.as_str().unwrap();
    for altered in [
        text[..text.len() - 1].to_owned(),
        format!("{text}A"),
        format!("{text}/x"),
        format!("{text}%FF"),
    ] {
        Page::at(&json!(altered), None).await.says(404, &["not valid"]);
        post(&json!(altered), json!("yes")).await.refused(404, "not_found");
    }
    for body in ["", "{", "{}", "yes"] {
        let reply = Reply::to(Client::new(text).request(Method::POST, "").body(body)).await;
        assert!([400, 422].contains(&reply.status), "{body}");
    }
    gateway.call(Method::DELETE, "/api/agent/remote/threads/t", &Value::Null).await;
    Page::at(&url, Some("response=Yes")).await.says(410, &["has been deleted"]);
    post(&url, json!("yes")).await.refused(410, "deleted");
    assert_eq!(agent.calls().len(), 1);
}

#[tokio::test]
async fn one_that_has_expired_says_so_and_its_question_gives_a_new_one() {
    let (gateway, _model) = start("notify.link_seconds = 4").await;
    let url = ask(&gateway, json!({"message": "A secret?"})).await["answerUrl"].clone();
    let expired = async || Some(Page::at(&url, None).await).filter(|page| page.status != 200);
    let page = eventually("the link to expire", expired).await;
    page.says(410, &["link has expired"]);
    assert!(!page.html.contains("secret"));
    post(&url, json!("yes")).await.refused(410, "expired");
    post(&gateway.pending().await[0]["answerUrl"], json!("yes")).await.ok();
}

#[tokio::test]
async fn an_answer_that_failed_is_not_sent_again_by_its_link() {
    let fails = Turn::of([json!({"type": "RUN_ERROR", "message": "No."})]);
    let (gateway, agent, url) = parked("", [pays("Pay?"), fails]).await;
    post(&url, json!("yes")).await.ok();
    until_idle(&gateway).await;
    assert!(
        post(&url, json!("yes")).await.refused(409, "already_answered").contains("asked again")
    );
    Page::at(&url, None).await.says(200, &["did not go through"]);
    Page::at(&gateway.pending().await[0]["answerUrl"], None)
        .await
        .says(200, &["Asked again", "Al"]);
    assert_eq!(agent.resumes(), ["a=yes"]);
}

#[tokio::test]
async fn it_needs_no_key_outlasts_a_restart_and_files_only_while_it_is_open() {
    let (gateway, _model) =
        start("keys = [{ user = 'ana', key = 'k' }]\npublic_url = 'https://notes.example/gw/'")
            .await;
    let ana = gateway.with("authorization", "Bearer k");
    let (filed, dismissed) = (ana.capture("unsure one").await, ana.capture("unsure two").await);
    let pending = ana.pending().await;
    let gateway = gateway.restart().await;
    let [second, first] = [0, 1].map(|place| {
        let url = pending[place]["answerUrl"].as_str().unwrap();
        json!(gateway.url.clone() + url.strip_prefix("https://notes.example/gw").unwrap())
    });
    Page::at(&first, None).await.says(200, &["unsure one", r#"value="People""#]);
    Page::at(&first, Some("response=People")).await.says(200, &[">People<"]);
    Page::at(&second, Some("status=cancelled")).await.says(200, &["cancelled"]);
    post(&second, json!("Admin")).await.refused(409, "already_answered");

    let ana = gateway.with("authorization", "Bearer k");
    assert_eq!(ana.item(filed.item_id()).await["classificationMeta"]["bucket"], "People");
    assert_eq!(ana.item(dismissed.item_id()).await["status"], "unresolved");
}
