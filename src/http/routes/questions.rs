//! The questions that agents have asked the user.

use std::time::Duration;

use axum::{Json, extract::State};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::{Listing, Time};
use crate::{
    clock,
    http::{
        ApiError, App,
        auth::Caller,
        load::OpenStream,
        params::{Id, PageParams, Params, invalid_query},
    },
    ids::UserId,
    protocol::Interrupt,
    question::{Call, Filter, Question, Status, Via},
    run::Failure,
    store::Paging,
};

const LONGEST_WAIT_SECONDS: f64 = 60.0;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PendingQuestion {
    /// New for each asking, even when its agent uses an interrupt id again.
    question_id: String,
    interrupt_id: String,
    agent: String,
    thread_id: String,
    /// The run that asked.
    run_id: Option<String>,
    inbox_item_id: Option<String>,
    question_text: Option<String>,
    created_at: Time,
    /// When it closes by itself. Null if it waits for ever.
    expires_at: Option<Time>,
    interrupt: Interrupt,
    /// What its agent is about to do.
    tool_calls: Vec<Call>,
    /// A page that answers it with no other credential, while it is open. Keep it as you would a key.
    answer_url: Option<String>,
}

impl PendingQuestion {
    fn of(app: &App, user: &UserId, question: Question) -> Self {
        let answer_url = app.services.reach.links.to_question(user, &question);
        let inbox_item_id = question.item_id().map(str::to_owned);
        let expires_at = question.closes_at().map(Time);
        let Question { id, interrupt, agent, thread_id, run_id, asked_at, calls, .. } = question;

        Self {
            question_id: id,
            interrupt_id: interrupt.id.clone(),
            agent,
            thread_id: thread_id.into(),
            run_id: run_id.map(Into::into),
            inbox_item_id,
            question_text: interrupt.message.clone(),
            created_at: Time(asked_at),
            expires_at,
            interrupt,
            tool_calls: calls,
            answer_url,
        }
    }
}

/// List open questions, newest first.
#[utoipa::path(
    get, path = "/api/pending", tag = "capture", params(PageParams),
    responses((status = 200, description = "A page of questions", body = Listing<PendingQuestion>))
)]
pub async fn list_pending(
    State(app): State<App>,
    Caller(user): Caller,
    paging: Paging,
) -> Result<Json<Listing<PendingQuestion>>, ApiError> {
    let open = Filter { status: Some(Status::Open), ..Filter::default() };
    let page = open.page(&app.services.engine.store, &user, paging).await?;
    Ok(Json(Listing::of(page, |question| PendingQuestion::of(&app, &user, question))))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Question)]
pub struct QuestionView {
    #[serde(flatten)]
    asked: PendingQuestion,
    status: Status,
    answer: Option<AnswerView>,
    /// The answer whose failure opened it again.
    previous: Option<PreviousView>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Answer)]
struct AnswerView {
    /// Null for a cancel.
    payload: Option<Value>,
    answered_at: Time,
    via: Via,
}

#[derive(Serialize, ToSchema)]
#[schema(as = FailedAnswer)]
struct PreviousView {
    payload: Option<Value>,
    error: Failure,
}

impl QuestionView {
    pub fn of(app: &App, user: &UserId, mut question: Question) -> Self {
        let status = question.status(clock::now());
        let answer = question.answer.take().zip(question.settled_at).map(|(given, time)| {
            AnswerView { payload: given.payload, answered_at: Time(time), via: given.via }
        });
        let previous = question
            .previous
            .take()
            .map(|failed| PreviousView { payload: failed.payload, error: failed.error });
        Self { asked: PendingQuestion::of(app, user, question), status, answer, previous }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct QuestionParams {
    #[param(inline)]
    status: Option<Status>,
    agent: Option<String>,
    #[serde(alias = "thread_id")]
    thread_id: Option<String>,
}

/// List questions, open or closed, newest first.
#[utoipa::path(
    get, path = "/api/questions", tag = "capture", params(QuestionParams, PageParams),
    responses((status = 200, description = "A page of questions", body = Listing<QuestionView>))
)]
pub async fn list_questions(
    State(app): State<App>,
    Caller(user): Caller,
    Params(QuestionParams { status, agent, thread_id }): Params<QuestionParams>,
    paging: Paging,
) -> Result<Json<Listing<QuestionView>>, ApiError> {
    let filter = Filter { status, agent, thread_id: thread_id.map(Into::into) };
    let page = filter.page(&app.services.engine.store, &user, paging).await?;
    Ok(Json(Listing::of(page, |question| QuestionView::of(&app, &user, question))))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WaitParams {
    /// How many seconds to wait while it is open. More than 60 counts as 60.
    #[param(minimum = 0)]
    pub wait: Option<f64>,
}

/// Read a question, or wait for it to close.
#[utoipa::path(
    get, path = "/api/questions/{id}", tag = "capture", params(("id" = String, Path), WaitParams),
    responses((status = 200, description = "The question", body = QuestionView))
)]
pub async fn get_question(
    State(app): State<App>,
    Caller(user): Caller,
    Id(id): Id,
    Params(WaitParams { wait }): Params<WaitParams>,
) -> Result<Json<QuestionView>, ApiError> {
    let wait =
        Duration::try_from_secs_f64(wait.unwrap_or_default().clamp(f64::MIN, LONGEST_WAIT_SECONDS))
            .map_err(|_| invalid_query("wait must be a number of seconds, from 0."))?;
    let (engine, _counted) = (&app.services.engine, OpenStream::new(&app, &user));
    let read = |patience| Question::until_closed(&engine.store, &user, &id, patience);
    // A shutdown ends the wait early, and the caller gets the question as it then stands.
    let question = tokio::select! {
        biased;
        question = read(wait) => question?,
        () = engine.stopped() => read(Duration::ZERO).await?,
    };
    let question = question.ok_or_else(|| ApiError::not_found("question"))?;
    Ok(Json(QuestionView::of(&app, &user, question)))
}
