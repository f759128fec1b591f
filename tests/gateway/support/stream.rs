//! Reading a run's stream as strictly as its least forgiving client.

use reqwest::{RequestBuilder, Response};

use super::*;

/// A response that is still being read.
pub struct Live {
    pub stream: Stream,
    response: Response,
    unread: Vec<u8>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stream {
    /// The gateway's id for the run, from `Location`.
    pub run: String,
    pub ids: Vec<String>,
    pub events: Vec<Value>,
    pub comments: usize,
}

impl Live {
    pub async fn open(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        if response.status() != 200 {
            panic!("{}: {}", response.status(), response.text().await.unwrap());
        }
        Self::of(response)
    }

    pub fn of(response: Response) -> Self {
        let location = response.headers()["location"].to_str().unwrap();
        let run =
            location.strip_prefix("/api/runs/").unwrap().strip_suffix("/events").unwrap().into();
        Self { stream: Stream { run, ..Stream::default() }, ..Self::unnamed(response) }
    }

    /// For a stream that has no `Location`.
    pub fn unnamed(response: Response) -> Self {
        let header = |name| response.headers()[name].to_str().unwrap();
        assert_eq!(
            ["content-type", "cache-control", "x-accel-buffering"].map(header),
            ["text/event-stream", "no-cache", "no"]
        );
        Self { stream: Stream::default(), response, unread: Vec::new() }
    }

    /// Reads one event or comment. False at the end, or if the connection breaks.
    pub async fn read(&mut self) -> bool {
        let mut searched = 0;
        let end = loop {
            if let Some(end) = memchr::memmem::find(&self.unread[searched..], b"\n\n") {
                break searched + end;
            }
            searched = self.unread.len().saturating_sub(1);
            let Ok(Some(bytes)) = self.response.chunk().await else { return false };
            self.unread.extend_from_slice(&bytes);
        };
        let frame = String::from_utf8(self.unread[..end + 2].to_vec()).unwrap();
        self.unread.drain(..end + 2);
        assert!(!frame.contains(['\r', '\u{85}', '\u{2028}', '\u{2029}']), "{frame}");
        match frame.trim_end().split('\n').collect::<Vec<_>>()[..] {
            [comment] if comment.starts_with(':') => self.stream.comments += 1,
            [id, data] => {
                self.stream.ids.push(id.strip_prefix("id: ").unwrap().into());
                self.stream
                    .events
                    .push(serde_json::from_str(data.strip_prefix("data: ").unwrap()).unwrap());
            }
            _ => panic!("not an id line and a data line: {frame}"),
        }
        true
    }

    pub async fn until_classifier(self) -> Self {
        self.until("stepName", "Classifier").await
    }

    pub async fn until_text(self) -> Self {
        self.until("type", "TEXT_MESSAGE_CONTENT").await
    }

    async fn until(mut self, field: &str, value: &str) -> Self {
        while self.stream.events.last().is_none_or(|event| event[field] != value) {
            assert!(self.read().await, "{:?}", self.stream);
        }
        self
    }

    /// Whatever else comes, valid on its own or not.
    pub async fn rest(mut self) -> Stream {
        while self.read().await {}
        self.stream
    }

    pub async fn finish(self) -> Stream {
        let stream = self.rest().await;
        stream.assert_valid();
        stream
    }
}

impl Stream {
    #[track_caller]
    pub fn assert_valid(&self) {
        assert_eq!(validity::check(&self.events), Ok(()), "{:#?}", self.events);
        let distinct: std::collections::HashSet<_> = self.ids.iter().collect();
        assert_eq!(distinct.len(), self.ids.len(), "{:?}", self.ids);
    }

    pub fn all(&self, kind: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["type"] == kind).collect()
    }

    /// Each event's type, with the name that tells it from others of that type.
    pub fn outline(&self) -> Vec<String> {
        let line = |event: &Value| {
            let parts =
                ["type", "stepName", "toolCallName", "name"].map(|field| event[field].as_str());
            parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
        };
        self.events.iter().map(line).collect()
    }

    pub fn text(&self) -> String {
        self.all("TEXT_MESSAGE_CONTENT")
            .iter()
            .map(|event| event["delta"].as_str().unwrap())
            .collect()
    }

    pub fn last(&self) -> &Value {
        self.events.last().unwrap()
    }

    /// The type of the outcome, or the code of the error.
    pub fn end(&self) -> &str {
        self.last()["outcome"]["type"].as_str().or(self.last()["code"].as_str()).unwrap()
    }

    #[track_caller]
    pub fn custom(&self, name: &str) -> &Value {
        let event = self.all("CUSTOM").into_iter().find(|event| event["name"] == name);
        &event.unwrap_or_else(|| panic!("no {name} in {:#?}", self.events))["value"]
    }

    /// The bucket that it filed in, unless it asked or gave up.
    pub fn bucket(&self) -> Option<&str> {
        let filing = self.all("CUSTOM").into_iter().find(|event| event["name"] == "CLASSIFIED")?;
        filing["value"]["bucket"].as_str()
    }

    pub fn item_id(&self) -> &str {
        self.all("CUSTOM").last().unwrap()["value"]["inboxItemId"].as_str().unwrap()
    }

    pub fn interrupt_id(&self) -> &str {
        self.last()["outcome"]["interrupts"][0]["id"].as_str().unwrap()
    }

    pub fn snapshot(&self) -> &[Value] {
        self.all("MESSAGES_SNAPSHOT").last().unwrap()["messages"].as_array().unwrap()
    }

    pub fn mentions(&self, text: &str) -> bool {
        json!(self.events).to_string().contains(text)
    }
}
