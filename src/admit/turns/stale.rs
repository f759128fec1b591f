//! What a client gets for answers that are not sent on.

use crate::{
    clock,
    question::{Question, Ruling, Status},
    run::Refusal,
};

/// For an answer that came on its own.
pub fn refusal(ruling: Ruling) -> Refusal {
    match ruling {
        Ruling::Closed(question) => Refusal::AlreadyAnswered(decision(question)),
        Ruling::Expired(_) => Refusal::QuestionExpired,
        Ruling::Ambiguous => Refusal::AmbiguousQuestion,
        _ => Refusal::QuestionNotFound,
    }
}

/// For one that came by `resume`, whose client an error would trap.
pub fn explain(ruling: &Ruling) -> String {
    match ruling {
        Ruling::Repeat(question, _) if question.status(clock::now()) == Status::Cancelled => {
            "That question was already cancelled.".to_owned()
        }
        Ruling::Repeat(..) => {
            "That answer was already given, so nothing was done again.".to_owned()
        }
        Ruling::Closed(question) if question.is_held() => {
            format!(
                "That question was already answered. {} Nothing was sent, so answer the others again.",
                decision(question)
            )
        }
        Ruling::Closed(question) => {
            format!("That question was already answered. {}", decision(question))
        }
        Ruling::Expired(_) => "That question has expired, so the answer was not sent.".to_owned(),
        Ruling::Ambiguous => Refusal::AmbiguousQuestion.to_string(),
        _ => "That question is no longer open, so nothing was changed.".to_owned(),
    }
}

fn decision(question: &Question) -> String {
    match (
        question.status(clock::now()),
        question.answer.as_ref().and_then(|given| given.payload.as_ref()),
    ) {
        (Status::Superseded, _) => {
            "The agent has moved on, so this answer was not sent.".to_owned()
        }
        (Status::Cancelled, _) | (_, None) => "It was cancelled.".to_owned(),
        (_, Some(payload)) => format!("The answer was {:.200}.", payload.to_string()),
    }
}
