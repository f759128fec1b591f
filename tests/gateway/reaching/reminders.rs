//! Reminders.

use super::*;
use crate::support::stores::on_every_store;

on_every_store!(""; tomorrow_and_done_each_act_once);

async fn tomorrow_and_done_each_act_once(setup: Setup) {
    let (gateway, ntfy) = with_ntfy(setup.env("AGUI_TIME_ZONE", "UTC"), 20).await;
    let due = in_seconds(1);
    let id = chore(&gateway, "Water the <fern>", due).await;
    let before = gateway.item(&id).await;
    let message = messages(&ntfy, 1).await.remove(0);
    assert_eq!(gateway.item(&id).await, before);
    Page::at(&message["click"], None).await.says(200, &["&lt;fern&gt;", r#"value="Tomorrow""#]);

    let (one, other) = tokio::join!(press(&message, "Tomorrow"), press(&message, "Tomorrow"));
    assert_eq!(one.ok(), other.ok());
    let moved: jiff::Timestamp =
        gateway.item(&id).await["due"]["datetime"].as_str().unwrap().parse().unwrap();
    assert_eq!(moved.as_second() - due.as_second(), 86_400);
    assert!(
        press(&message, "Done").await.refused(409, "already_answered").contains("It is due on")
    );

    gateway.edit(&id, json!({"due": in_seconds(0)})).await.ok();
    let again = messages(&ntfy, 2).await.remove(1);
    press(&message, "Done").await.refused(409, "already_answered");
    Page::at(&again["click"], Some("response=Done")).await.says(200, &["It is done."]);
    assert_eq!(press(&again, "Done").await.ok()["done"], true);
    gateway.delete(&id).await;
    press(&again, "Done").await.refused(410, "deleted");
}

#[tokio::test]
async fn none_comes_for_what_is_past_done_moved_or_deleted() {
    let (gateway, ntfy) = with_ntfy(Setup::new(""), 20).await;
    chore(&gateway, "past", in_seconds(-3600)).await;
    for edit in [json!({"done": true}), json!({"due": null}), json!({"due": in_seconds(3600)})] {
        gateway.edit(&chore(&gateway, "settled", in_seconds(3)).await, edit).await.ok();
    }
    gateway.delete(&chore(&gateway, "deleted", in_seconds(3)).await).await;
    let id = chore(&gateway, "wanted", in_seconds(4)).await;
    for is_done in [true, false] {
        gateway.edit(&id, json!({"done": is_done})).await.ok();
    }
    assert!(messages(&ntfy, 1).await[0]["message"].as_str().unwrap().contains("wanted"));
    until_sent(&gateway.setup).await;
    assert_eq!(ntfy.received().len(), 1);
}

#[tokio::test]
async fn a_days_reminder_follows_its_user_to_another_zone() {
    let gateway = Setup::new("time_zone = 'UTC'").start().await;
    chore(&gateway, "Vote", "2100-07-01").await;
    let waiting = "SELECT body ->> '$.reminder.waiting' FROM agui_documents WHERE kind = 'item'";
    assert_eq!(gateway.setup.query::<String>(waiting), "2100-07-01T09:00:00Z");
    edit_me(&gateway, json!({"timeZone": "America/New_York"})).await.ok();
    assert_eq!(gateway.setup.query::<String>(waiting), "2100-07-01T13:00:00Z");
}

#[tokio::test]
async fn joining_a_split_capture_keeps_the_reminder_of_its_open_part() {
    let (gateway, ntfy) = with_ntfy(Setup::new(""), 20).await;
    let body =
        json!({"text": "Admin: pay the fine. People: ring Bo", "split": true, "stream": false});
    let parts = sessions::each(&gateway.post("/api/capture", &body).await.ok()["items"], "id");
    let [first, second] = [0, 1].map(|place| parts[place].as_str().unwrap());
    gateway.edit(first, json!({"due": in_seconds(1), "done": true})).await.ok();
    gateway.edit(second, json!({"due": in_seconds(3)})).await.ok();
    gateway.post(&format!("/api/inbox/{first}/unsplit"), &Value::Null).await.ok();
    assert!(messages(&ntfy, 1).await[0]["message"].as_str().unwrap().contains("ring Bo"));
}
