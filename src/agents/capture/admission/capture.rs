//! A new capture, and what its request says of how to file it.

use serde::Deserialize;
use serde_json::Value;

use super::{Captures, runs::run_of};
use crate::{
    admit::{Request, Source},
    agents::capture::{
        filing::follow_directions,
        task::{Job, Task},
    },
    clock,
    due::{BadTime, Said, ZoneName},
    inbox::Item,
    protocol::Message,
    run::{NewRun, Objection, Refusal},
    store::Batch,
};

pub struct Capture {
    pub message_id: String,
    pub text: String,
}

impl Capture {
    pub fn of(message: &Message) -> Self {
        Self { message_id: message.id.clone(), text: message.text() }
    }
}

/// Read from `forwardedProps`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    pub bucket: Option<String>,
    pub split: Option<bool>,
    #[serde(alias = "captured_at")]
    captured_at: Option<String>,
    #[serde(alias = "time_zone")]
    time_zone: Option<String>,
}

impl Options {
    pub fn of(request: &Request<'_>) -> Result<Self, Refusal> {
        let props @ Value::Object(_) = &request.body["forwardedProps"] else {
            return Ok(Self::default());
        };
        let mut options: Self = serde_path_to_error::deserialize(props).map_err(|error| {
            let message =
                format!("The body is not valid: forwardedProps.{:.200}.", error.to_string());
            Objection::Invalid.because("invalid_request", message)
        })?;
        for field in [&mut options.bucket, &mut options.captured_at, &mut options.time_zone] {
            field.take_if(|text| text.trim().is_empty());
        }
        Ok(options)
    }
}

impl Captures {
    /// A capture that says where it goes is filed as it is admitted, and its run only reports that.
    pub(super) async fn run_for_capture(
        &self,
        request: &Request<'_>,
        Capture { message_id, text }: &Capture,
        options: &Options,
        alongside: Vec<String>,
    ) -> Result<NewRun, Refusal> {
        let buckets = &self.inbox.buckets;
        let given = options.bucket.as_deref().map(|name| buckets.require(name)).transpose()?;
        let may_split = self.may_split(request, options);
        let mut whole = Item::captured(text, &request.input.thread(), message_id, request.run_id);
        whole.said = Some(self.said(request, options).await?);
        if matches!(request.submission.source, Source::Dictated) {
            whole.source = Item::VOICE.to_owned();
        }
        let (mut writes, mut first) = (Batch::default(), whole.clone());
        for part in follow_directions(&mut first, given, may_split, buckets).iter().chain([&first])
        {
            self.engine.settings.notify.note_if_filed(part, writes.insert(part));
        }
        let job = if first.filing().is_some() { Job::Report } else { Job::Classify };
        let task = Task { may_split, ..Task::new(job, Some(whole.id.clone()), alongside) };
        Ok(run_of(request, task, Some(&whole), writes))
    }

    pub(super) async fn said(
        &self,
        request: &Request<'_>,
        options: &Options,
    ) -> Result<Said, Refusal> {
        let refuse = |field: &str, error: BadTime| {
            Objection::Invalid.because("invalid_request", format!("{field} {error}."))
        };
        let given = options.captured_at.as_deref();
        let mut said = self
            .inbox
            .profiles
            .said(request.user, clock::now(), given.and_then(ZoneName::written_in))
            .await?;
        if let Some(zone) = &options.time_zone {
            said.zone = zone.parse().map_err(|error| refuse("timeZone", error))?;
        }
        if let Some(time) = given {
            said.at = said.zone.read_instant(time).map_err(|error| refuse("capturedAt", error))?;
        }
        Ok(said)
    }

    /// People say several things in one breath, so speech is split unless its request says not to.
    pub(super) fn may_split(&self, request: &Request<'_>, options: &Options) -> bool {
        let is_spoken = !matches!(request.submission.source, Source::Typed);
        options.split.unwrap_or(self.settings.split || is_spoken)
    }
}
