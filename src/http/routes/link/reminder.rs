//! A link to a reminder. It acts only while nothing else has been done about that reminder.

use axum::http::StatusCode;
use jiff::Timestamp;
use maud::{Markup, html};
use serde_json::{Value, json};

use super::{
    Sent, deleted,
    page::{self, Refused},
};
use crate::{
    clock,
    due::{Due, ZoneName},
    http::{ApiError, App, body::invalid},
    inbox::{Condition, DueEdit, Edit, EditError, Item},
    notify::{ReminderAction, link::Link},
    text::inert,
};

async fn read(app: &App, Link { user, id, .. }: &Link) -> Result<(Item, ZoneName), ApiError> {
    let inbox = &app.services.inbox;
    let item = inbox.get(user, id).await?.ok_or_else(|| deleted("item"))?.into_inner();
    let own_zone = item.said.as_ref().map(|said| said.zone.clone());
    Ok((item, inbox.profiles.said(user, clock::now(), own_zone).await?.zone))
}

pub(super) async fn act(
    app: &App,
    link: &Link,
    time: Timestamp,
    sent: Sent,
) -> Result<Value, ApiError> {
    let said = match &sent {
        Sent::Response(response) => response.as_str(),
        Sent::Form(fields) => {
            fields.iter().find(|(name, _)| name == "response").map(|(_, it)| &**it)
        }
        Sent::Cancel => None,
    };
    let action = said.and_then(|said| said.trim().parse().ok());
    let action = action.ok_or_else(|| invalid("The response must be Done or Tomorrow.".into()))?;
    loop {
        let (item, zone) = read(app, link).await?;
        let tomorrow = item.due_tomorrow(clock::now(), &zone);
        if !item.is_due_as_of(time) {
            let date = |due: &Option<Due>| due.as_ref().map(|due| due.date);
            let is_so = match action {
                ReminderAction::Done => item.is_done(),
                ReminderAction::Tomorrow => {
                    !item.is_done() && item.due.is_some() && date(&item.due) == date(&tomorrow)
                }
            };
            let detail = format!("Nothing was changed. {}", state_of(&item, &zone));
            return is_so
                .then(|| json!({"done": item.is_done(), "due": item.due}))
                .ok_or_else(|| ApiError::new(StatusCode::CONFLICT, "already_answered", detail));
        }
        let edit = Edit { condition: Condition(Some(vec![item.etag()])), ..Edit::default() };
        let edit = match action {
            ReminderAction::Done => Edit { is_done: Some(true), ..edit },
            ReminderAction::Tomorrow => Edit { due: tomorrow.map(DueEdit::Set), ..edit },
        };
        match app.services.inbox.edit(&link.user, &link.id, &edit).await {
            Ok(Some(item)) => return Ok(json!({"done": item.is_done(), "due": item.due})),
            Ok(None) | Err(EditError::Stale) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

pub(super) async fn show(
    app: &App,
    link: &Link,
    time: Timestamp,
    refused: Option<Refused<'_>>,
) -> Result<Markup, ApiError> {
    let (item, zone) = read(app, link).await?;
    Ok(html! {
        p.heading { "Reminder" }
        h1 dir="auto" { (inert(item.heading())) }
        @if !item.raw_text.eq_ignore_ascii_case(item.heading()) { blockquote dir="auto" { (inert(&item.raw_text)) } }
        @if item.is_due_as_of(time) {
            p { (state_of(&item, &zone)) }
            @if let Some(refused) = refused { p.warning role="alert" { (refused.error) } }
            (page::buttons(ReminderAction::ALL.map(Into::into)))
        } @else {
            @if refused.is_some() { p.warning role="alert" { "It had been dealt with already, so nothing was changed." } }
            (page::outcome(&state_of(&item, &zone), None))
        }
    })
}

fn state_of(item: &Item, zone: &ZoneName) -> String {
    match &item.due {
        _ if item.is_done() => "It is done.".to_owned(),
        None => "It has no due date.".to_owned(),
        Some(Due { datetime: Some(time), .. }) => time
            .to_zoned_datetime(zone.rules())
            .strftime("It is due on %A %-d %B at %R.")
            .to_string(),
        Some(Due { date, .. }) => date.strftime("It is due on %A %-d %B.").to_string(),
    }
}
