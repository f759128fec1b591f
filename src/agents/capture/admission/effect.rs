//! What an answer does to its item, once the table has ruled on it.
//!
//! Choosing a bucket is the one thing that needs no open question: it files the item.

use crate::{
    agents::capture::wording,
    classify::{Answers, reader::Meaning},
    clock,
    ids::RunId,
    inbox::{Bucket, Buckets, Item, Status},
    question::{self, Answer, Question, Ruling, Target, Via},
    run::{Objection, Refusal},
    store::Versioned,
};

/// An answer, with the item that it is about and that item's questions.
pub struct Reply<'a> {
    pub item: Option<Versioned<Item>>,
    pub questions: Vec<Versioned<Question>>,
    pub answer: Answer<'a>,
    pub words: Words,
    /// It comes from the inbox, and may move an item that is already filed.
    pub refiles: bool,
    /// The chat message that carried it.
    pub message_id: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Words {
    Text(String),
    /// Meant as a bucket's name, and an error if it is none.
    Bucket(String),
    /// Any other JSON, which only a remote agent can use.
    Data(String),
    Cancel,
}

impl Words {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Bucket(text) | Self::Data(text) => Some(text),
            Self::Cancel => None,
        }
    }
}

pub enum Effect<'a> {
    File(&'a str),
    /// Classify again, or go on with the remote agent. Only an answer that version 0.1.0 left
    /// failed has no question.
    Reconsider(&'a str, Option<&'a Versioned<Question>>),
    /// Leave the item unresolved, after a cancel or an answer that came too late.
    Withdraw(&'a Versioned<Question>),
    /// The same, for an answer whose words ask for that.
    Dismiss(&'a Versioned<Question>),
    /// It was accepted before: by this run, or by a refiling that had none.
    Repeat(Option<&'a RunId>),
    /// Nothing changes. Where an error would trap the client, it gets a report instead.
    Refuse(Refusal),
}

impl Reply<'_> {
    pub fn effect<'a>(&'a self, buckets: &'a Buckets) -> Result<Effect<'a>, Refusal> {
        let Some(item) = &self.item else { return Ok(Effect::Refuse(Refusal::QuestionNotFound)) };
        let ruling = question::rule(&self.questions, &self.answer, clock::now());
        let is_accepted = matches!(ruling, Ruling::Accept(_));
        let meaning = self.meaning(item, ruling, buckets);
        let bucket = match &self.words {
            _ if let Some(Meaning::Choice(name)) = &meaning => buckets.named(name),
            Words::Data(_) if is_accepted && item.delegation.is_none() => {
                return Err(empty_answer());
            }
            Words::Bucket(name) if is_accepted => Some(buckets.require(name)?),
            // The mobile app offers the default buckets, whichever are configured.
            Words::Text(name)
                if Bucket::default_named(name).is_some() && item.delegation.is_none() =>
            {
                Some(buckets.require(name)?)
            }
            Words::Bucket(text) | Words::Text(text) => buckets.named(text),
            Words::Data(_) | Words::Cancel => None,
        };
        let said = bucket.or(self.words.text().map(str::trim));
        // A link answers its one asking, and files nothing once that has closed.
        let bucket = bucket.filter(|_| is_accepted || self.answer.via != Via::Link);
        let repeated = item.last_answer.as_ref().filter(|last| Some(last.text.trim()) == said);

        Ok(match (ruling, bucket, repeated) {
            // A late repeat must not undo a refiling.
            (_, Some(_), Some(last)) if !is_accepted => Effect::Repeat(Some(&last.run_id)),
            (_, Some(bucket), _) if item.status != Status::Classified || self.refiles => {
                Effect::File(bucket)
            }
            (_, Some(bucket), _) if item.was_filed_by_user_in(bucket) => Effect::Repeat(None),
            // Version 0.1.0 kept an answer only in its item, where the table cannot see it.
            (Ruling::Accept(_), _, Some(last))
                if self.answer.target == Target::Newest
                    && self
                        .questions
                        .iter()
                        .all(|question| question.answered_in() != Some(&last.run_id)) =>
            {
                Effect::Repeat(Some(&last.run_id))
            }
            (Ruling::Accept(question), ..) if meaning == Some(Meaning::Dismissal) => {
                Effect::Dismiss(question)
            }
            (Ruling::Accept(question), ..) => match self.words.text() {
                Some(text) if text.trim().is_empty() => return Err(empty_answer()),
                Some(text) => Effect::Reconsider(text, Some(question)),
                None => Effect::Withdraw(question),
            },
            (Ruling::Repeat(_, run_id), ..) => Effect::Repeat(run_id),
            (Ruling::Closed(question), _, Some(last))
                if question.is_from_first_release()
                    && last.failed
                    && item.status == Status::Unresolved =>
            {
                Effect::Reconsider(&last.text, None)
            }
            (Ruling::Closed(_), _, Some(last)) if !last.failed => {
                Effect::Repeat(Some(&last.run_id))
            }
            (Ruling::Expired(question), ..) if item.status == Status::Pending => {
                Effect::Withdraw(question)
            }
            (Ruling::Expired(_), ..) => Effect::Refuse(Refusal::QuestionExpired),
            (Ruling::Unknown, ..) if item.exchanges.is_empty() => {
                Effect::Refuse(Refusal::QuestionNotFound)
            }
            _ => Effect::Refuse(already_answered(item)),
        })
    }

    /// What the reader makes of the answer. It does not read an answer to a remote agent, nor a
    /// repeat, in which "the second" would refer to an earlier question.
    fn meaning(&self, item: &Item, ruling: Ruling, buckets: &Buckets) -> Option<Meaning> {
        let question = match ruling {
            _ if item.delegation.is_some() => return None,
            Ruling::Accept(_) => item.open_question(),
            Ruling::Repeat(..) => return None,
            _ => None,
        };
        let meaning = |text| Answers::read(text, question, item, buckets).meaning;
        match &self.words {
            Words::Text(text) | Words::Bucket(text) if buckets.named(text).is_some() => None,
            Words::Text(text) => Some(meaning(text)),
            // It is no error to choose a bucket that was there when the question was asked.
            Words::Bucket(name) => Some(meaning(name))
                .filter(|meaning| matches!(meaning, Meaning::Choice(gone) if gone == name && question.is_some())),
            Words::Data(_) | Words::Cancel => None,
        }
    }
}

pub fn already_answered(item: &Item) -> Refusal {
    Refusal::AlreadyAnswered(format!(
        "The question was already answered. {}",
        wording::state_of(item)
    ))
}

pub fn empty_answer() -> Refusal {
    Objection::Invalid
        .because("empty_answer", "The answer is empty. Send a bucket's name or some text.")
}
