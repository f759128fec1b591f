//! A capture that the Orchestrator hands to another agent.

use std::collections::HashSet;

use crate::{
    inbox::{Delegation, Item},
    protocol::{
        Event, Message, ResumeEntry, Role,
        pause::{self, Delivery},
    },
    run::{Agent, Failure, Run, Subtask, Verdict},
    store::digest,
};

/// Starts or continues the subtask, and returns how it stands. An item has one open question at a
/// time, so several interrupts are asked in turn and answered together.
pub async fn delegate(agent: &dyn Agent, run: &Run, item: &Item) -> (Delegation, Verdict) {
    let first = || Delegation {
        messages: vec![Message::user(item.message_id.clone(), &item.raw_text)],
        ..Delegation::to(agent.name())
    };
    let mut delegation = item.delegation.clone().unwrap_or_else(first);
    if delegation.unanswered().is_some() {
        return (delegation, Verdict::Paused(Vec::new()));
    }
    let mut answered = delegation.asked.iter().zip(&delegation.answers);
    if answered.any(|(interrupt, answer)| interrupt.is_spoiled_by(answer)) {
        return (delegation, Verdict::Failed(Failure::new("invalid_request", pause::YES_OR_NO)));
    }
    run.emit(delegation.state.clone().map(|snapshot| Event::StateSnapshot { snapshot }));
    let before = run.transcript();
    let (mut messages, answers) =
        (delegation.messages.clone(), delegation.asked.iter().zip(delegation.answers.clone()));
    for (interrupt, ResumeEntry { status, payload, .. }) in answers.clone() {
        if let Some(result) = pause::result_of(interrupt, status, payload.as_ref(), run.new_id()) {
            pause::place_result(&mut messages, result);
        }
    }
    let subtask = Subtask {
        // Remote agents already know their threads by this digest, so its inputs must not change.
        thread_id: digest(&["errand", &run.user, &item.id]),
        messages: messages.clone(),
        state: before.state.clone(),
        answers: Delivery::of(answers),
    };
    let verdict = run.hand_to(agent, subtask).await;
    match &verdict {
        Verdict::Done => delegation = Delegation::to(agent.name()),
        Verdict::Paused(interrupts) => {
            let after = run.transcript();
            let held: HashSet<_> = before.messages.iter().map(|message| &message.id).collect();
            let added = after
                .messages
                .iter()
                .filter(|message| !held.contains(&message.id) && message.role != Role::Activity);
            delegation.messages = messages.into_iter().chain(added.cloned()).collect();
            (delegation.state, delegation.asked, delegation.answers) =
                (after.state, interrupts.clone(), Vec::new());
        }
        // After a failure the delegation is unchanged, so that its question can be asked again.
        _ => {}
    }
    (delegation, verdict)
}
