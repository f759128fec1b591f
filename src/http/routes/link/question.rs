//! A link to a question.

use std::time::Duration;

use axum::http::StatusCode;
use backon::{ConstantBuilder, Retryable};
use maud::{Markup, html};
use serde_json::{Value, json};

use super::{
    Sent, deleted,
    page::{self, Refused},
};
use crate::{
    admit::{self, Submission},
    clock,
    http::{ApiError, App, body::invalid},
    notify::{Asking, link::Link},
    protocol::ResumeStatus,
    question::{self, Address, Answer, Form, Question, Ruling, Status, Target, Via},
    run::Refusal,
    store::Versioned,
    text::inert,
};

/// The last answer to a pause may come while the run of the one before is ending.
const WHILE_BUSY: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(200)).with_max_times(15);

async fn read(app: &App, Link { user, id, .. }: &Link) -> Result<Versioned<Question>, ApiError> {
    app.services.engine.store.get(user, id).await?.ok_or_else(|| deleted("question"))
}

pub(super) async fn answer(app: &App, link: &Link, sent: Sent) -> Result<Value, ApiError> {
    let mut question = read(app, link).await?;
    let (status, payload) = match sent {
        Sent::Cancel => (ResumeStatus::Cancelled, None),
        Sent::Response(payload) => (ResumeStatus::Resolved, Some(payload)),
        Sent::Form(fields) => {
            let Asking { form, .. } = app.services.reach.askings.of(&link.user, &question).await?;
            (ResumeStatus::Resolved, Some(form.read(&fields).map_err(invalid)?))
        }
    };
    let address = Address { question_id: Some(link.id.clone()), ..Address::default() };
    let response = admit::Response { address, status, payload, via: Via::Link };
    if question.is_open() {
        let submission = Submission::on_behalf_of(&link.user);
        let agent = question.agent.clone();
        let respond = || app.services.admitter.respond(&submission, &response, &agent);
        let admitted = respond.retry(WHILE_BUSY).when(|it| matches!(it, Refusal::ThreadBusy)).await;
        question = read(app, link).await?;
        match admitted {
            Ok(follow) if question.answered_in() == Some(&follow.run_id) => {
                return Ok(summary(&question));
            }
            Err(refusal) if question.is_open() => return Err(refusal.into()),
            _ => {}
        }
    }
    // Whoever closed it, the table says whether this is the same answer again.
    let admit::Response { status, payload, .. } = response;
    let answer =
        Answer { target: Target::Question(link.id.clone()), status, payload, ..Answer::default() };
    match question::rule(std::slice::from_ref(&question), &answer, clock::now()) {
        Ruling::Repeat(..) if !question.was_closed_by_deadline() => {
            match failure(app, link, &question).await? {
                Some(failure) => {
                    Err(ApiError::new(StatusCode::CONFLICT, "already_answered", failure))
                }
                None => Ok(summary(&question)),
            }
        }
        _ if question.status(clock::now()) == Status::Expired => {
            Err(Refusal::QuestionExpired.into())
        }
        _ => Err(Refusal::AlreadyAnswered(question.decision()).into()),
    }
}

fn summary(question: &Question) -> Value {
    let answer =
        question.answer.as_ref().map(|given| json!({"payload": given.payload, "via": given.via}));
    json!({"status": question.status(clock::now()), "answer": answer})
}

/// The warning to show if this question's answer failed and the question was asked again.
async fn failure(
    app: &App,
    link: &Link,
    question: &Question,
) -> Result<Option<&'static str>, ApiError> {
    let relatives = question.relatives(&app.services.engine.store, &link.user).await?;
    let mut failures = relatives.iter().filter_map(|later| later.previous.as_ref());
    Ok(failures.find(|failed| failed.question_id == question.id).map(|failed| match failed.is_in_doubt {
        true => "The agent was cut off after this answer, and may have acted on it. The question was asked again, under a new link.",
        false => "This answer did not go through. The question was asked again, under a new link.",
    }))
}

pub(super) async fn show(
    app: &App,
    link: &Link,
    refused: Option<Refused<'_>>,
) -> Result<Markup, ApiError> {
    let question = read(app, link).await?;
    let Asking { heading, text, capture, details, is_vague, form } =
        app.services.reach.askings.of(&link.user, &question).await?;
    let failure = if question.is_open() { None } else { failure(app, link, &question).await? };
    Ok(html! {
        p.heading { (heading) }
        @if let Some(failed) = &question.previous { p.warning { (failed.warning()) } }
        @if let Some(capture) = capture { blockquote dir="auto" { (inert(&capture)) } }
        h1 dir="auto" .long[text.len() > 200] { (inert(&text)) }
        @for call in &question.calls {
            section {
                h2 { "Tool: " code { (inert(&call.name)) } }
                (page::values(&call.arguments))
                @if call.is_cut { p.warning { "This is cut short. Read the rest in the app before you approve." } }
            }
        }
        @if is_vague { p.warning { "The agent does not say which of these calls your answer is for." } }
        @if let Some(details) = details { section { h2 { "Details" } (page::values(&details)) } }
        @if question.is_open() {
            @if let Some(refused) = &refused { p.warning role="alert" { (refused.error) } }
            (page::form(&form, refused.map_or(&[], |refused| refused.fields)))
            form method="post" { button.quiet name="status" value="cancelled" { "Dismiss the question" } }
        } @else {
            @if refused.is_some() && failure.is_none() {
                p.warning role="alert" { "It had closed already, so nothing was changed." }
            }
            (decided(&question, &form))
            @if let Some(failure) = failure { p.warning { (failure) } }
        }
    })
}

fn decided(question: &Question, form: &Form) -> Markup {
    let payload = question.answer.as_ref().and_then(|given| given.payload.as_ref());
    let said = payload.map(|payload| match form.label_of(payload) {
        Some(label) => label.to_owned(),
        None => question::words(Some(payload)).join("\n"),
    });
    let (what, said) = match (question.status(clock::now()), question.was_closed_by_deadline()) {
        (Status::Superseded, _) => ("The agent has moved on, and no longer waits for this.", None),
        (Status::Expired, _) => ("This question has expired.", None),
        (_, true) if said.is_some() => ("Time ran out, so it was answered with:", said),
        (_, true) => ("Time ran out, so it was cancelled.", None),
        _ if question.was_cancelled() => ("This question was cancelled.", None),
        _ if said.is_none() => ("This question was answered.", None),
        (Status::Held, _) => {
            ("Answered, and kept until the agent's other questions are too:", said)
        }
        _ => ("Answered:", said),
    };
    page::outcome(what, said.as_deref())
}
