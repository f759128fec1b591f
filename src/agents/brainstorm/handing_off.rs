//! Handing a document to the agent that builds it: once, unless that has failed.

use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{
    AGENT, Artifact, Handoff, Session, Sessions, builder::supersede_questions, handoff::Order,
    sessions::missing,
};
use crate::{
    admit::Submission,
    clock,
    ids::{RunId, ThreadId},
    protocol::Message,
    run::{Objection, Refusal, RunStatus},
    store::{Batch, Versioned, new_id, retry_on_conflict},
    thread::Parent,
};

const NO_BUILDER: &str = "No agent takes handoffs. Name one in brainstorm.handoff.";

#[derive(Deserialize, ToSchema)]
#[schema(as = Handoff)]
pub struct HandoffRequest {
    /// Only a `retry` needs none.
    #[serde(alias = "artifactPath")]
    artifact_path: Option<String>,
    /// The artifact's title unless given.
    #[serde(alias = "issueTitle")]
    issue_title: Option<String>,
    #[serde(alias = "issueDescription")]
    issue_description: Option<String>,
    /// The `workflow_id` of a handoff that failed. It is started once more, however often this is
    /// sent, and with the same document, title and description unless others are given.
    #[schema(value_type = Option<String>)]
    retry: Option<RunId>,
}

impl HandoffRequest {
    fn order<'a>(&self, session: &'a Session) -> Result<(&'a Artifact, Order), Refusal> {
        let earlier = session.handoff.iter().flat_map(|handoff| &handoff.earlier);
        let mut known = earlier.chain(&session.workflow_id);
        if self.retry.as_ref().is_some_and(|retry| known.all(|id| id != retry)) {
            return Err(missing("handoff to retry"));
        }
        let retried = session.handoff.as_ref().filter(|_| self.retry.is_some());
        let retried = retried.map(|handoff| &handoff.order);
        let path = self.artifact_path.as_ref().or(retried.map(|order| &order.path));
        let message = "The body is not valid: missing field `artifact_path`.";
        let path = path.ok_or_else(|| Objection::Invalid.because("invalid_request", message))?;
        let artifact = session.artifact(path).ok_or_else(|| missing("artifact"))?;
        let same = retried.filter(|order| order.path == artifact.path).cloned().unwrap_or_default();
        let order = Order {
            path: artifact.path.clone(),
            title: self.issue_title.clone().or(same.title),
            description: self.issue_description.clone().or(same.description),
        };
        Ok((artifact, order))
    }

    /// The handoff that this request only repeats, with its status. Nothing if it is to start one.
    fn repeats(&self, session: &Session, path: &str) -> Result<Option<HandedOff>, Refusal> {
        let Some(workflow_id) = session.workflow_id.clone() else { return Ok(None) };
        let Some(last) = &session.handoff else {
            return Ok(Some(HandedOff { workflow_id, status: None }));
        };
        let is_same = last.order.path == path;
        let is_repeat = match &self.retry {
            _ if session.is_handed_off() && !is_same => {
                let message = format!("The session was handed off with {}.", last.order.path);
                return Err(Objection::Conflict.because("session_completed", message));
            }
            _ if session.is_handed_off() => true,
            Some(retry) => *retry != workflow_id,
            None => is_same && last.may_have_acted,
        };
        Ok(is_repeat.then_some(HandedOff { workflow_id, status: Some(last.status) }))
    }
}

pub struct HandedOff {
    pub workflow_id: RunId,
    /// Unknown for a handoff of version 0.1.0 whose run is no longer kept.
    pub status: Option<RunStatus>,
}

impl Sessions {
    /// Starts the run that builds a document, in the commit that completes its session.
    pub async fn hand_off(
        &self,
        submission: &Submission,
        id: &ThreadId,
        request: &HandoffRequest,
    ) -> Result<HandedOff, Refusal> {
        retry_on_conflict(|| async {
            let session = &self.get(&submission.user, id).await?;
            let (artifact, order) = request.order(session)?;
            match request.repeats(session, &order.path)? {
                Some(earlier) => Ok(earlier),
                None => self.start_builder(submission, session, artifact, order).await,
            }
        })
        .await
    }

    async fn start_builder(
        &self,
        submission: &Submission,
        read: &Versioned<Session>,
        artifact: &Artifact,
        order: Order,
    ) -> Result<HandedOff, Refusal> {
        let (store, user) = (&self.engine.store, &submission.user);
        let unset = || Objection::Conflict.because("handoff_not_configured", NO_BUILDER);
        let agent = self.settings.handoff.as_ref().ok_or_else(unset)?;
        if read.is_busy(store, user, "").await? {
            return Err(Refusal::ThreadBusy);
        }
        let (run_id, thread_id) = (RunId::fresh(), ThreadId::from(new_id()));
        let content = self.read(user, read, &order.path).await?;
        let mut body = builders_input(read, artifact, &order, &content);
        body["threadId"] = json!(thread_id);

        let (mut session, mut writes) = (Session::clone(read), Batch::default());
        let mut earlier = Vec::new();
        if let Some(failed) = session.handoff.take() {
            // Answering the failed handoff's question would build the document twice, so it is
            // closed.
            supersede_questions(store, user, &failed.thread_id, &[&failed.agent], &mut writes)
                .await?;
            earlier = failed.earlier;
        }
        earlier.extend(session.workflow_id.replace(run_id.clone()));
        session.handoff = Some(Handoff {
            agent: agent.clone(),
            thread_id,
            order,
            at: clock::now(),
            status: RunStatus::Running,
            error: None,
            may_have_acted: false,
            earlier,
        });
        session.complete(store, user, &mut writes).await?;
        session.save(Some(read.clone()), &mut writes);
        let parent = Parent { agent: AGENT.to_owned(), thread_id: read.id.clone() };
        self.admitter.open(submission, agent, body, &run_id, parent, writes).await?;
        Ok(HandedOff { workflow_id: run_id, status: Some(RunStatus::Running) })
    }
}

/// The document as a message, and its parts for a program to read.
fn builders_input(session: &Session, artifact: &Artifact, order: &Order, content: &str) -> Value {
    let mut titles = [&order.title, &artifact.title].into_iter().flatten();
    let title = titles.find(|title| !title.trim().is_empty()).unwrap_or(&artifact.path);
    let description = order.description.as_deref().unwrap_or_default();
    let paragraphs: Vec<_> =
        [title, description, content].into_iter().filter(|part| !part.is_empty()).collect();
    let parts = json!({
        "sessionId": session.id,
        "path": artifact.path,
        "title": title,
        "description": description,
        "content": content,
    });
    let message = Message::user(new_id(), &paragraphs.join("\n\n"));
    json!({"messages": [message], "forwardedProps": {"handoff": parts}})
}
