//! A new capture, and what its request says of how to file it.

use serde::Deserialize;
use serde_json::Value;

use super::{Captures, runs::run_of};
use crate::{
    admit::Request,
    agents::capture::task::{Job, Task},
    classify::{file_as_told, reader, title::title},
    inbox::{Item, MAX_PARTS},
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
pub struct Options {
    pub bucket: Option<String>,
    pub split: Option<bool>,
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
        options.bucket.take_if(|name| name.trim().is_empty());
        Ok(options)
    }
}

impl Captures {
    /// A capture that says where it goes is filed as it is admitted, and its run only reports that.
    pub(super) fn run_for_capture(
        &self,
        request: &Request<'_>,
        Capture { message_id, text }: &Capture,
        options: &Options,
        alongside: Vec<String>,
    ) -> Result<NewRun, Refusal> {
        let buckets = &self.inbox.buckets;
        let given = options.bucket.as_deref().map(|name| buckets.require(name)).transpose()?;
        let may_split = options.split.unwrap_or(self.settings.split) && given.is_none();
        let mut whole = Item::captured(text, &request.input.thread(), message_id, request.run_id);
        whole.title = Some(title(text));
        file_as_told(&mut whole, buckets);
        if let Some(bucket) = given {
            whole.file_by_user(bucket);
        }

        let (mut writes, mut first) = (Batch::default(), whole.clone());
        let labelled = if may_split { reader::labelled_parts(text, buckets) } else { Vec::new() };
        if matches!(labelled[..], [(0, _), _, ..]) && labelled.len() <= MAX_PARTS {
            let others =
                first.split_at(&labelled.iter().map(|(start, _)| *start).collect::<Vec<_>>());
            for mut part in [first].into_iter().chain(others) {
                file_as_told(&mut part, buckets);
                writes.insert(&part);
            }
        } else {
            writes.insert(&first);
        }
        let job = if whole.filing().is_some() { Job::Report } else { Job::Classify };
        // A classifier's parts could land in a bucket that the text rules out.
        let may_split = may_split && reader::directive(text, buckets).ruled_out.is_empty();
        let task = Task { may_split, ..Task::new(job, Some(whole.id.clone()), alongside) };
        Ok(run_of(request, task, Some(&whole), writes))
    }
}
