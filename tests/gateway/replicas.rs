//! Two processes on one store, with no other link between them.

use futures_util::future::join_all;

use crate::support::{stores::on_every_store, *};

on_every_store!("runs.lease_seconds = 2";
    a_question_parked_on_one_is_answered_once_on_either,
    a_run_is_followed_and_cancelled_from_the_other,
    when_one_is_killed_the_other_finishes_its_runs,
    the_inbox_is_the_same_on_both,
);

#[cfg(feature = "postgres")]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and pgbouncer"]
async fn all_of_it_holds_behind_a_pooler() {
    async fn pooled(case: impl AsyncFnOnce(Setup)) {
        let pooler = postgres::Pooler::start().await;
        let setup = Setup::new("runs.lease_seconds = 2").env("AGUI_STORE", &pooler.url);
        case(setup.clone()).await;
        assert!(!setup.log().contains("unavailable"), "{}", setup.log());
    }
    pooled(a_question_parked_on_one_is_answered_once_on_either).await;
    pooled(a_run_is_followed_and_cancelled_from_the_other).await;
    pooled(when_one_is_killed_the_other_finishes_its_runs).await;
    pooled(the_inbox_is_the_same_on_both).await;
    pooled(async |setup| {
        let (one, _other, _) = pair(setup).await;
        let noticed =
            async || (one.setup.log().matches("so replicas poll").count() == 2).then_some(());
        eventually("both to give up on LISTEN", noticed).await;
    })
    .await;
}

async fn pair(setup: Setup) -> (Gateway, Gateway, MockModel) {
    let model = MockModel::start().await;
    let setup = setup.with_model(&model);
    let (one, other) = tokio::join!(setup.start(), setup.start());
    (one, other, model)
}

async fn a_question_parked_on_one_is_answered_once_on_either(setup: Setup) {
    let (one, other, model) = pair(setup).await;
    let parked = one.capture("unsure").await;
    assert_eq!(other.pending().await[0]["interruptId"], parked.interrupt_id());

    let streams = join_all(
        [&one, &other]
            .repeat(10)
            .into_iter()
            .map(|gateway| gateway.respond(parked.item_id(), "a chore")),
    )
    .await;
    assert!(streams.iter().all(|stream| *stream == streams[0]));
    assert_eq!((&*streams[0].text(), model.classifier_calls().len()), ("Filed → Admin (0.90)", 2));
    assert!(one.pending().await.is_empty());
}

async fn a_run_is_followed_and_cancelled_from_the_other(setup: Setup) {
    let (one, other, model) = pair(setup).await;
    model.hold();
    let here = one.open("/api/ag-ui", &input("t", "milk")).await;
    let there = other.rejoin(&here.stream.run).await.until_classifier().await;
    other.cancel(&here.stream.run).await;
    let (here, there) = (here.finish().await, there.finish().await);
    assert_eq!((here.end(), &here), ("cancelled", &there));
    model.until_holding(0).await;
}

async fn when_one_is_killed_the_other_finishes_its_runs(setup: Setup) {
    let (one, other, model) = pair(setup).await;
    model.hold();
    for number in 0..5 {
        one.open("/api/ag-ui", &input("t", &number.to_string())).await;
    }
    one.kill().await;
    model.release();
    let statuses: Vec<_> =
        other.settled_items().await.iter().map(|item| item["status"].clone()).collect();
    assert_eq!(statuses, ["classified"; 5]);
}

async fn the_inbox_is_the_same_on_both(setup: Setup) {
    let (one, other, _) = pair(setup).await;
    let (filed, parked) =
        (one.capture("Große\0Straße 😀").await, other.capture("unsure 100%").await);
    assert_eq!(other.walk("/api/inbox?limit=1&q=STRASSE").await[0]["rawText"], "Große\0Straße 😀");
    assert_eq!(one.walk("/api/inbox?limit=1&q=%25").await.len(), 1);
    assert_eq!(one.walk("/api/inbox?limit=1").await, other.items().await);

    one.recategorize(parked.item_id(), "Ideas").await.ok();
    assert_eq!(other.delete(filed.item_id()).await.status, 204);
    one.get(&format!("/api/runs/{}", filed.run)).await.refused(404, "not_found");
    assert_eq!(
        (other.walk("/api/inbox?bucket=ideas").await.len(), one.items().await.len()),
        (1, 1)
    );
}
