//! Words to the panel that are no answer, and what it recommends.

use super::{
    panel::{RUN, analyses, paths, run},
    panel_tasks::{fail, statuses, tasks},
};
use crate::support::{sessions::*, *};

const GUIDANCE: &str = "guidance-specification.md";

fn questions(stream: &Stream) -> &Value {
    &stream.last()["outcome"]["interrupts"][0]["metadata"]["questions"]
}

async fn reply(gateway: &Client, parked: &Stream, payload: Value) -> Stream {
    gateway.open(RUN, &resume(parked, payload)).await.finish().await
}

/// Takes the recommendations up to the round with this header, or to the end.
async fn agree_until(gateway: &Client, mut stream: Stream, header: &str) -> Stream {
    while stream.end() == "interrupt" && questions(&stream)[0]["header"] != header {
        stream = reply(gateway, &stream, json!("ok")).await;
    }
    stream
}

async fn park_at(gateway: &Client, header: &str) -> Stream {
    agree_until(gateway, run(gateway, "t", "e-commerce").await, header).await
}

#[tokio::test]
async fn a_question_about_the_question_is_explained_and_never_recorded() {
    let (gateway, model) = start("").await;
    let parked = park_at(&gateway, "H1").await;
    let by_chat = run(&gateway, "t", "what does the second question mean?").await;
    let by_resume = reply(&gateway, &by_chat, json!({"H1": "Second", "H2": "help"})).await;
    let response = json!({"interrupt_id": by_resume.interrupt_id(), "response": "help"});
    let by_respond = gateway.answer(response).await;
    for stream in [&by_chat, &by_resume, &by_respond] {
        assert!(stream.text().starts_with("It means this."), "{}", stream.text());
        assert_eq!(questions(stream), questions(&parked));
    }
    fail(&model, &["explain_question"]);
    for (words, said) in
        [("I don't understand", "Nothing is recorded"), ("Carry on", "needs an answer")]
    {
        let stream = run(&gateway, "t", words).await;
        assert!(stream.text().contains(said) && questions(&stream) == questions(&parked));
    }

    model.fill_forms(|call| {
        let answer = Script::call("explain_question", json!({"is_answer": true}));
        (call.form() == "explain_question").then_some(answer)
    });
    agree_until(&gateway, run(&gateway, "t", "By post, maybe?").await, "").await;
    let guidance = gateway.artifact("t", GUIDANCE).await;
    assert!(guidance.contains("**By post, maybe?**"), "{guidance}");
    for words in ["second question", "help", "understand", "Carry on", "Second"] {
        assert!(!guidance.contains(words), "{guidance}");
    }
}

#[tokio::test]
async fn a_role_named_during_a_question_is_queued_or_run_and_the_question_comes_back() {
    let (gateway, model) = start("").await;
    let parked = park_at(&gateway, "Non-goals").await;
    assert!(run(&gateway, "t", "ux-expret").await.text().contains("There is no role"));
    let queued = run(&gateway, "t", "scrum-master").await;
    assert_eq!(questions(&queued), questions(&parked));

    fail(&model, &["product-manager"]);
    let parked = agree_until(&gateway, queued, "F-001").await;
    assert_eq!(analyses(&model, "scrum-master").len(), 1);
    let failed_again = run(&gateway, "t", "product-manager").await;
    assert_eq!(questions(&failed_again), questions(&parked));
    fail(&model, &[]);
    let ran = reply(&gateway, &failed_again, json!({"F-001": ["`product-manager`"]})).await;
    assert_eq!(questions(&ran), questions(&parked));
    assert_eq!(
        statuses(&tasks(&gateway, "t").await),
        "completed completed completed completed completed in_progress"
    );

    assert!(reply(&gateway, &ran, json!("2")).await.text().contains("The panel is done."));
    let spec = gateway.artifact("t", "feature-specs/F-001-lend-seeds.md").await;
    assert!(spec.contains("## Improvements\n\n- Ratings\n\n") && spec.contains("product-manager"));
    assert!(gateway.artifact("t", GUIDANCE).await.contains("- Payments\n- Shipping"));
}

#[tokio::test]
async fn a_retry_during_a_question_may_ask_its_own_first() {
    let (gateway, model) = start("").await;
    fail(&model, &["sketch_interface"]);
    let parked = park_at(&gateway, "F-001").await;
    fail(&model, &[]);
    let sketched = run(&gateway, "t", "Try again").await;
    assert_eq!(questions(&sketched)[0]["header"], "Interface");
    let again = reply(&gateway, &sketched, json!("2")).await;
    assert_eq!(questions(&again), questions(&parked));
    assert!(model.calls().last().unwrap().body.to_string().contains("2-look-2.html"));
    assert!(reply(&gateway, &again, json!("ok")).await.text().contains("The panel is done."));
}

#[tokio::test]
async fn words_after_a_failure_reach_every_later_step_but_a_go_ahead_does_not() {
    let (gateway, model) = start("").await;
    fail(&model, &["define_terms"]);
    for said in ["A seed library -y --ui-explore", "Carry on"] {
        assert_eq!(run(&gateway, "t", said).await.end(), "model_unavailable");
    }
    fail(&model, &[]);
    let before = model.calls().len();
    assert_eq!(run(&gateway, "t", "use simpler terms, it is for children").await.end(), "success");
    assert_eq!(model.calls().len() - before, 15);
    for call in &model.calls()[before..] {
        let body = call.body.to_string();
        assert!(body.contains("for children") && !body.contains("Carry on"), "{}", call.form());
    }
}

#[tokio::test]
async fn the_recommended_roles_are_marked_and_an_empty_list_takes_them() {
    let (gateway, model) = start("").await;
    let parked = park_at(&gateway, "Roles").await;
    assert_eq!(
        json!(each(&questions(&parked)[0]["options"], "recommended")),
        json!([true, true, true, null, null])
    );
    agree_until(&gateway, reply(&gateway, &parked, json!({"Roles": []})).await, "").await;
    let written = json!(paths(&gateway, "t").await).to_string();
    assert_eq!(written.matches("/analysis.md").count(), 3);
    assert!(
        model
            .calls()
            .iter()
            .all(|call| !call.body["tools"].to_string().contains("\"recommended\""))
    );
}
