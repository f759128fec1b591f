//! The words and buttons of a notification, made from what is stored when it is sent.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::wording::{LINE_CHARS, counted, listed};
use super::{
    Asking, Askings, Cause, ReminderAction, alert::MOST_CAUSES, cause::Waiting, digest, link::Links,
};
use crate::{
    ids::UserId,
    inbox::Item,
    profile::{Profile, Profiles},
    question::{Call, Question},
    store::StoreError,
    text::{inert, shorten},
};

/// A notification older than this is stale, and is no longer tried.
pub(super) const LIFETIME: Duration = Duration::from_secs(86_400);
/// ntfy and the push services take 4,096, and encryption needs some of those.
const MAX_BYTES: usize = 3900;
/// A body may double in length when it is escaped as JSON, and must still fit `MAX_BYTES`.
const BODY_BYTES: usize = 1400;
const MAX_BUTTONS: usize = 3;
const LABEL_CHARS: usize = 40;

pub struct Message {
    pub title: String,
    pub body: String,
    /// What a tap opens, and where a button posts.
    pub url: String,
    pub buttons: Vec<Button>,
}

pub struct Button {
    pub label: String,
    /// The body that it posts.
    pub request: String,
}

impl Button {
    fn new(label: &str, response: &Value) -> Self {
        Self { label: label.to_owned(), request: json!({"response": response}).to_string() }
    }
}

impl Message {
    /// As `encode` writes it, within what a service takes. One that is cut has no buttons, so that
    /// nobody approves what they were not shown.
    pub(super) fn fitted(mut self, encode: impl Fn(&Self) -> Value) -> String {
        self.buttons.truncate(MAX_BUTTONS);
        // Labels that are cut may look alike, so the body has them whole.
        for (number, Button { label, .. }) in (1..).zip(&mut self.buttons) {
            if label.chars().count() > LABEL_CHARS {
                self.body += &format!("\n{number}. {label}");
                *label = shorten(&format!("{number}. {label}"), LABEL_CHARS);
            }
        }
        self.body = inert(&self.body);
        if self.body.len() > BODY_BYTES {
            self.body.replace_range(self.body.floor_char_boundary(BODY_BYTES).., "…");
            self.buttons.clear();
        }
        if encode(&self).to_string().len() > MAX_BYTES {
            self.buttons.clear();
        }
        encode(&self).to_string()
    }
}

pub struct Composer {
    pub profiles: Profiles,
    pub askings: Arc<Askings>,
    pub links: Links,
}

impl Composer {
    /// Nothing if there is no longer anything to say.
    pub(super) async fn compose(
        &self,
        user: &UserId,
        profile: &Profile,
        causes: &[Cause],
    ) -> Result<Option<Message>, StoreError> {
        let store = &self.profiles.store;
        match causes {
            [Cause::Test] => {
                return Ok(Some(
                    self.plain("It works", "Questions and reminders will come here.".into()),
                ));
            }
            [Cause::Digest] => {
                let body = digest::write(store, user, self.profiles.zone_of(profile)).await?;
                return Ok(body.map(|body| self.plain("Your day", body)));
            }
            _ => {}
        }
        let mut waiting = Vec::new();
        for cause in causes {
            waiting.extend(cause.waiting(store, user).await?);
        }
        Ok(match &waiting[..] {
            [] => None,
            [Waiting::Question(question)] => self.of_question(user, question).await?,
            [Waiting::Reminder(item, time)] => self.of_reminder(user, item, *time),
            several => Some(self.summary(several, causes.len() >= MOST_CAUSES)),
        })
    }

    async fn of_question(
        &self,
        user: &UserId,
        question: &Question,
    ) -> Result<Option<Message>, StoreError> {
        let Asking { heading, text, capture, details, is_vague, form } =
            self.askings.of(user, question).await?;
        let again = question.previous.as_ref().map(|failed| failed.warning().to_owned());
        let capture = capture.map(|text| format!("“{}”", shorten(&text, 3 * LINE_CHARS)));
        let call = |Call { name, arguments, .. }: &Call| format!("{name} {arguments}");
        let lines = again.into_iter().chain(capture).chain([text]);
        let lines =
            lines.chain(question.calls.iter().map(call)).chain(details.as_ref().map(by_line));
        let is_clear = !is_vague && question.calls.iter().all(|call| !call.is_cut);
        let choices = form.choices.iter().filter(|_| is_clear);
        Ok(self.links.to_question(user, question).map(|url| Message {
            title: heading,
            body: lines.collect::<Vec<_>>().join("\n"),
            url,
            buttons: choices.map(|choice| Button::new(&choice.label, &choice.payload)).collect(),
        }))
    }

    fn of_reminder(&self, user: &UserId, item: &Item, time: Timestamp) -> Option<Message> {
        let button =
            |action: ReminderAction| Button::new(action.into(), &<&str>::from(action).into());
        Some(Message {
            title: "Reminder".to_owned(),
            body: shorten(
                if item.is_title_chosen { item.heading() } else { &item.raw_text },
                3 * LINE_CHARS,
            ),
            url: self.links.to_reminder(user, &item.id, time)?,
            buttons: ReminderAction::ALL.map(button).into(),
        })
    }

    fn summary(&self, waiting: &[Waiting], has_more: bool) -> Message {
        let questions = waiting.iter().filter(|one| matches!(one, Waiting::Question(_))).count();
        let counts =
            [counted(questions, "question"), counted(waiting.len() - questions, "reminder")];
        let counts = counts.into_iter().flatten().collect::<Vec<_>>().join(" and ");
        let title = format!("{}{counts} are waiting", if has_more { "At least " } else { "" });
        let lines = waiting.iter().map(|one| match one {
            Waiting::Question(question) => {
                question.interrupt.message.as_ref().unwrap_or(&question.agent)
            }
            Waiting::Reminder(item, _) => item.heading(),
        });
        self.plain(&title, listed(lines))
    }

    fn plain(&self, title: &str, body: String) -> Message {
        Message {
            title: title.to_owned(),
            body,
            url: self.links.to_console("inbox"),
            buttons: Vec::new(),
        }
    }
}

fn by_line(details: &Value) -> String {
    let Value::Object(fields) = details else { return details.to_string() };
    let line = |(name, value): (&String, &Value)| {
        format!("{name}: {}", value.as_str().unwrap_or(&value.to_string()))
    };
    fields.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_that_does_not_fit_loses_its_buttons() {
        let long = |text: &str| text.repeat(5000);
        for (body, response, buttons) in [
            ("Pay?".into(), "yes".into(), 3),
            (long("\"😀"), "yes".into(), 0),
            ("Pay?".into(), long("y"), 0),
        ] {
            let all = (0..4).map(|_| Button::new("Yes", &json!(response))).collect();
            let message = Message { title: String::new(), body, url: String::new(), buttons: all };
            let sent = message.fitted(|message| {
                json!([
                    message.body,
                    message.buttons.iter().map(|it| &it.request).collect::<Vec<_>>()
                ])
            });
            assert!(sent.len() <= MAX_BYTES);
            assert_eq!(sent.parse::<Value>().unwrap()[1].as_array().unwrap().len(), buttons);
        }
    }
}
