//! Due dates, in the user's zone and from when it was said.

use super::*;

#[tokio::test]
async fn a_date_is_counted_from_when_and_where_it_was_said() {
    let gateway = Setup::new(r#"time_zone = "Asia/Tokyo""#).start().await;
    let due = async |text: &str, fields| {
        captured(&gateway, &format!("Admin: {text}"), fields).await["due"].take()
    };
    let set = async |settings| gateway.call(Method::PATCH, "/api/me", &settings).await;
    assert_eq!(
        due("dentist tomorrow at 3pm", json!({})).await,
        json!({"date": "2027-03-25", "datetime": "2027-03-25T06:00:00.000000Z", "string": "tomorrow at 3pm"})
    );
    let late = json!({"capturedAt": "2027-03-24T23:30:00-07:00"});
    assert_eq!(due("bins tomorrow", late.clone()).await["date"], "2027-03-25");
    assert_eq!(due("report by 5/6", json!({})).await, Value::Null);

    let me = set(json!({"time_zone": "europe/lisbon", "dateOrder": "dmy"})).await.ok();
    assert_eq!(
        me,
        json!({"user": "default", "timeZone": "Europe/Lisbon", "defaultTimeZone": "Asia/Tokyo", "dateOrder": "dmy", "ntfyTopic": null, "ntfyUrl": null, "digestAt": null})
    );
    assert_eq!(due("bins tomorrow", late).await["date"], "2027-03-26");
    assert_eq!(due("report by 5/6", json!({})).await["date"], "2027-06-05");
    let abroad = json!({"capturedAt": "2027-03-24 23:30", "timeZone": "Pacific/Auckland"});
    assert_eq!(due("ring in an hour", abroad).await["datetime"], "2027-03-24T11:30:00.000000Z");

    let count = gateway.items().await.len();
    for (field, value) in [
        ("timeZone", "Mars/Olympus"),
        ("capturedAt", "yesterday"),
        ("capturedAt", "9999-12-30T00:00Z"),
    ] {
        let refused = try_capture(&gateway, "milk", json!({field: value})).await;
        assert!(refused.refused(422, "invalid_request").starts_with(field));
    }
    set(json!({"timeZone": "Mars", "dateOrder": null})).await.refused(422, "invalid_request");
    assert_eq!((gateway.items().await.len(), gateway.get("/api/me").await.ok()), (count, me));
    let unset = set(json!({"timeZone": null})).await.ok();
    assert_eq!(unset["dateOrder"], "dmy");
    assert_eq!(set(json!({"timeZone": ""})).await.ok(), unset);
}

#[tokio::test]
async fn a_models_date_counts_if_it_is_sound() {
    let (gateway, model) = start(r#"time_zone = "UTC""#).await;
    for (text, due, words, wanted) in [
        (
            "factura antes del viernes",
            json!("2027-03-26"),
            json!("antes del Viernes"),
            json!("2027-03-26"),
        ),
        (
            "bill by friday, I mean the one after",
            json!("2027-04-02T09:00"),
            Value::Null,
            json!("2027-04-02"),
        ),
        ("bill by friday", json!("2023-03-26"), json!("by friday"), json!("2027-03-26")),
        ("bill by friday", json!("2072-03-26"), json!("by friday"), json!("2027-03-26")),
        ("bill by friday", json!(["soon"]), Value::Null, json!("2027-03-26")),
        ("bill", json!("2027-03-25"), json!("tomorrow"), Value::Null),
    ] {
        model.script([Script::file(
            json!({"bucket": "Admin", "confidence": 0.9, "due": due, "due_words": words}),
        )]);
        assert_eq!(captured(&gateway, text, json!({})).await["due"]["date"], wanted, "{due}");
    }
    assert!(model.classifier_calls()[0].body.to_string().contains("Wednesday 2027-03-24 at 10:00"));
}

#[tokio::test]
async fn a_spoken_date_is_read_once_it_is_heard() {
    use reqwest::multipart::{Form, Part};

    let (gateway, _speech, _model) =
        crate::voice::listening(Setup::new(""), "Vet on Friday at half past nine.").await;
    let form =
        Form::new().part("file", Part::bytes(crate::voice::clip("errand.ogg")).file_name("a"));
    let form = form.text("captured_at", SAID).text("timeZone", "+01:00").text("stream", "false");
    let reply =
        Reply::to(gateway.request(Method::POST, "/api/voice-capture").multipart(form)).await.ok();
    assert_eq!(reply["items"][0]["due"]["datetime"], "2027-03-26T08:30:00.000000Z");
}

#[tokio::test]
async fn an_edited_hour_stays_on_its_day_and_an_edited_day_is_counted_from_now() {
    let (gateway, _) = start(r#"time_zone = "UTC""#).await;
    let thursday = json!({"capturedAt": "2026-01-01T09:00", "timeZone": "America/Los_Angeles"});
    let item = captured(&gateway, "vet Friday at 3pm", thursday).await;
    let due_after = async |text: &str| {
        gateway.edit(item["id"].as_str().unwrap(), json!({"text": text})).await.ok()["due"].take()
    };
    assert_eq!(due_after("vet Friday at 4pm").await["datetime"], "2026-01-03T00:00:00.000000Z");
    let moved = due_after("vet tomorrow at 4pm").await;
    assert!(moved["date"].as_str() > Some("2026-01-03"), "{moved}");
    assert_eq!(due_after("the vet tomorrow at 5pm").await["date"], moved["date"]);

    let parked = gateway.capture("unsure").await;
    gateway.respond(parked.item_id(), "a chore, by 2031-05-06").await;
    assert_eq!(
        gateway.edit(parked.item_id(), json!({"text": "sure"})).await.ok()["due"]["date"],
        "2031-05-06"
    );
}
