//! Edits, ticking off, and two devices at once.

use futures_util::future::join_all;

use super::*;

on_every_store!(""; of_many_devices_with_one_etag_one_wins, every_filter_follows_an_items_edits);

async fn of_many_devices_with_one_etag_one_wins(setup: Setup) {
    let (one, other) = tokio::join!(setup.start(), setup.start());
    let id = filed(&one, "Admin", "buy stamps").await;
    let read = other.get(&format!("/api/inbox/{id}")).await;
    let etag = read.headers["etag"].to_str().unwrap();
    assert_eq!(read.body["etag"], etag);

    let devices: Vec<_> = [&one, &other]
        .iter()
        .cycle()
        .take(8)
        .map(|gateway| gateway.with("if-match", etag))
        .collect();
    let edits = devices
        .iter()
        .zip(0..)
        .map(|(device, number)| device.edit(&id, json!({"title": format!("No. {number}")})));
    let (won, lost): (Vec<_>, Vec<_>) =
        join_all(edits).await.into_iter().partition(|reply| reply.status == 200);
    assert_eq!((won.len(), &one.item(&id).await), (1, &won[0].body));
    lost.iter().for_each(|reply| _ = reply.refused(412, "stale"));
    devices[0].delete(&id).await.refused(412, "stale");
    devices[0].recategorize(&id, "Ideas").await.refused(412, "stale");

    let weakened = one.with("if-match", &format!("W/{}", won[0].headers["etag"].to_str().unwrap()));
    assert_eq!(weakened.edit(&id, json!({"done": false})).await.ok(), won[0].body);
    // With no condition, edits of different fields both count.
    tokio::join!(one.edit(&id, json!({"done": true})), other.edit(&id, json!({"text": "buy ink"})));
    let item = one.item(&id).await;
    assert!(item["completedAt"].is_string() && item["rawText"] == "buy ink", "{item}");
}

async fn every_filter_follows_an_items_edits(setup: Setup) {
    let gateway = setup.start().await;
    let texts =
        ["rent by Friday", "vet tomorrow", "call at 5pm tomorrow", "kayak", "tax on 5 April"];
    let mut ids = Vec::new();
    for text in texts {
        ids.push(filed(&gateway, if text == "kayak" { "Ideas" } else { "Admin" }, text).await);
    }
    let [rent, vet, call, kayak, tax] = texts;
    assert_eq!(listed(&gateway, "dueBefore=2027-04-05").await, [call, vet, rent]);

    gateway.edit(&ids[1], json!({"done": true})).await.ok();
    gateway.edit(&ids[3], json!({"due": "2027-03-01"})).await.ok();
    gateway.edit(&ids[0], json!({"due": null})).await.ok();
    gateway.delete(&ids[2]).await;
    for (query, wanted) in [
        ("done=false", &[tax, kayak, rent][..]),
        ("done=true", &[vet]),
        ("bucket=admin", &[tax, vet, rent]),
        ("bucket=admin&done=false", &[tax, rent]),
        ("status=classified", &[tax, kayak, vet, rent]),
        ("dueBefore=2028-01-01", &[kayak, vet, tax]),
        ("dueBefore=2028-01-01&done=false", &[kayak, tax]),
        ("due_before=2028-01-01&bucket=Admin&q=VET", &[vet]),
    ] {
        assert_eq!(listed(&gateway, query).await, wanted, "{query}");
    }
    assert_eq!(
        gateway.get("/api/inbox?bucket=Admin&offset=1&limit=1").await.ok()["items"][0]["rawText"],
        vet
    );
    assert_eq!(
        gateway.edit(&ids[1], json!({"done": false})).await.ok()["completedAt"],
        Value::Null
    );
    assert_eq!(gateway.get("/api/tasks").await.ok()["totalCount"], 3);
}

#[tokio::test]
async fn an_edit_keeps_what_was_sent_and_what_its_user_chose() {
    let (gateway, _) = start("").await;
    let request = mobile(1, "pay the plumer tomorrow");
    let id = gateway.run(&request).await.item_id().to_owned();
    let due = gateway.item(&id).await["due"].take();

    let item = gateway.edit(&id, json!({"text": "pay the plumber Tomorrow"})).await.ok();
    assert_eq!((&item["title"], &item["due"]), (&json!("Pay the plumber Tomorrow"), &due));
    let item = gateway
        .edit(&id, json!({"text": "pay the plumber by 2031-05-06", "title": " Gary\n"}))
        .await
        .ok();
    assert_eq!((&item["title"], &item["due"]["date"]), (&json!("Gary"), &json!("2031-05-06")));
    assert_eq!(gateway.edit(&id, json!({"text": "pay him"})).await.ok()["due"], Value::Null);

    gateway.edit(&id, json!({"due": due})).await.ok();
    let item = gateway.edit(&id, json!({"text": "pay him on 2032-01-01"})).await.ok();
    assert_eq!(
        [&item["title"], &item["due"], &item["originalText"]],
        [&json!("Gary"), &due, &json!("pay the plumer tomorrow")]
    );
    assert_eq!(
        gateway.edit(&id, json!({"title": null})).await.ok()["title"],
        "Pay him on 2032-01-01"
    );

    // A chat client sends the message again with its next one.
    let mut next = input("thread-1", "eggs");
    next["messages"].as_array_mut().unwrap().insert(0, request["messages"][0].clone());
    gateway.run(&next).await;
    assert_eq!(gateway.items().await.len(), 2);
}

#[tokio::test]
async fn what_is_set_while_an_item_is_being_filed_outlasts_the_classifier() {
    let (gateway, model) = start("").await;
    model.hold();
    let running =
        gateway.open("/api/ag-ui", &input("t", "unsure tomorrow")).await.until_classifier().await;
    let id = gateway.items().await[0]["id"].as_str().unwrap().to_owned();
    gateway.edit(&id, json!({"text": "x"})).await.refused(409, "item_busy");
    gateway.edit(&id, json!({"title": "Mine", "due": null})).await.ok();
    model.release();
    assert_eq!(running.finish().await.end(), "interrupt");

    let item = gateway.edit(&id, json!({"bucket": "ideas"})).await.ok();
    assert_eq!(
        [&item["title"], &item["due"], &item["status"]],
        [&json!("Mine"), &Value::Null, &json!("classified")]
    );
    assert!(gateway.pending().await.is_empty());
}

#[tokio::test]
async fn joined_parts_keep_their_edits_and_the_soonest_date() {
    let gateway = Setup::new("").start().await;
    let text = "Ideas: a kayak by Friday\nAdmin: stamps tomorrow";
    let parts =
        try_capture(&gateway, text, json!({"split": true, "timeZone": "UTC"})).await.ok()["items"]
            .take();
    assert_eq!(each(&json!(each(&parts, "due")), "date"), ["2027-03-26", "2027-03-25"]);
    let id = parts[0]["id"].as_str().unwrap();
    gateway.edit(id, json!({"text": "a canoe by Friday"})).await.ok();

    let whole = gateway.post(&format!("/api/inbox/{id}/unsplit"), &json!({})).await.ok();
    assert_eq!(
        [&whole["rawText"], &whole["originalText"]],
        ["a canoe by Friday Admin: stamps tomorrow", text]
    );
    assert_eq!(listed(&gateway, "dueBefore=2027-03-26").await, [whole["rawText"].clone()]);
}

#[tokio::test]
async fn a_bad_edit_or_filter_is_named_and_changes_nothing() {
    let gateway = Setup::new("limits.text_bytes = 100").start().await;
    let id = filed(&gateway, "Admin", "rent tomorrow").await;
    filed(&gateway, "Admin", "rates tomorrow").await;
    let before = gateway.item(&id).await;
    for (mut edit, status, cause) in [
        (json!({"due": "2027-02-30"}), 422, "due date"),
        (json!({"due": "someday"}), 422, "due date"),
        (json!({"due": "3/4"}), 422, "dateOrder"),
        (json!({"due": {"date": "2027-04-01", "datetime": SAID}}), 422, "due date"),
        (json!({"due": 7}), 422, "due date"),
        (json!({"due": {"date": "0001-01-01"}}), 422, "due date"),
        (json!({"due": "friday", "timeZone": "Mars"}), 422, "timeZone"),
        (json!({"text": " "}), 422, "empty"),
        (json!({"text": "x".repeat(101)}), 413, "text_bytes"),
        (json!({"title": "x".repeat(501)}), 422, "title"),
        (json!({"bucket": "Nowhere"}), 400, "no such bucket"),
    ] {
        edit["done"] = true.into();
        let reply = gateway.edit(&id, edit).await;
        assert!(reply.status == status && reply.body.to_string().contains(cause), "{}", reply.body);
    }
    for no_change in [json!({"titel": "x"}), json!({"timeZone": "UTC"})] {
        gateway.edit(&id, no_change).await.refused(422, "invalid_request");
    }
    assert_eq!(gateway.item(&id).await, before);

    for query in ["dueBefore=soon", "dueBefore=2027-13-01", "done=maybe"] {
        gateway.get(&format!("/api/inbox?{query}")).await.refused(400, "invalid_query");
    }
    let cursor = gateway.get("/api/inbox?limit=1").await.ok()["nextCursor"].take();
    for list in ["inbox?dueBefore=2028-01-01&cursor", "changes?since"] {
        gateway
            .get(&format!("/api/{list}={}", cursor.as_str().unwrap()))
            .await
            .refused(400, "bad_cursor");
    }
}
