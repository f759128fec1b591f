//! The mobile app's task list.

use reqwest::Method;

use crate::support::{stores::on_every_store, *};

on_every_store!(""; a_task_that_is_ticked_off_leaves_the_list_and_stays_in_the_inbox);

async fn tick(gateway: &Client, id: &str) -> u16 {
    Reply::to(gateway.request(Method::DELETE, &format!("/api/tasks/{id}"))).await.status
}

async fn a_task_that_is_ticked_off_leaves_the_list_and_stays_in_the_inbox(setup: Setup) {
    let gateway = setup.start().await;
    let mut ids = Vec::new();
    for text in ["Admin: renew the passport", "Ideas: a folding kayak", "Admin: buy stamps"] {
        ids.push(gateway.capture(text).await.item_id().to_owned());
    }
    let [passport, kayak, stamps] = &ids[..] else { unreachable!() };
    let listed = gateway.get("/api/tasks").await.ok();
    let created = &gateway.item(stamps).await["createdAt"];
    assert_eq!(
        listed["tasks"][0],
        json!({"id": stamps, "name": "Buy stamps", "createdAt": created})
    );
    assert_eq!((&listed["tasks"][1]["id"], &listed["totalCount"]), (&json!(passport), &json!(2)));

    assert_eq!(tick(&gateway, stamps).await, 204);
    let done = gateway.item(stamps).await;
    assert!(done["completedAt"].is_string() && done["status"] == "classified");
    assert_eq!((tick(&gateway, stamps).await, gateway.item(stamps).await), (204, done));
    assert_eq!((tick(&gateway, kayak).await, tick(&gateway, "nothing").await), (404, 404));

    gateway.recategorize(kayak, "Admin").await.ok();
    gateway.recategorize(passport, "Projects").await.ok();
    let listed = gateway.get("/api/tasks").await.ok();
    assert_eq!((&listed["tasks"][0]["id"], &listed["totalCount"]), (&json!(kayak), &json!(1)));
    assert_eq!(gateway.walk("/api/inbox?bucket=Admin").await.len(), 2);
}
