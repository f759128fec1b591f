//! The brainstorm model's tools.

use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::{
    Session,
    draft::Draft,
    round::{Choice, Poll},
};
use crate::{
    inbox::{
        Item,
        search::{Request, Search},
    },
    model::{Handled, Tool, ToolCall, Toolbox},
    run::Run,
    store::{Store, StoreError, retry_on_conflict},
    text::shorten,
};

pub const WRITE_FILE: &str = "write_file";
const MAX_OPTIONS: usize = 12;
const MATCHES: usize = 10;

/// Ask the user one question and wait for the answer. Give options whenever there are a few likely answers.
#[derive(Deserialize, ToSchema)]
struct AskUser {
    question: String,
    /// The one that you recommend goes first.
    #[serde(default)]
    #[schema(inline)]
    options: Vec<Choice>,
    /// Whether several options may be picked.
    #[serde(default, alias = "multiSelect")]
    multi_select: bool,
}

/// Search the notes that the user has captured.
#[derive(Deserialize, ToSchema)]
struct SearchInbox {
    /// A few words on what the notes would be about.
    query: String,
}

/// Read one of this session's files.
#[derive(Deserialize, ToSchema)]
struct ReadFile {
    path: String,
}

/// Save a document in this session, replacing any that has the same path.
#[derive(Deserialize, ToSchema)]
pub struct WriteFile {
    /// Relative, such as docs/plans/garden-design.md
    #[serde(alias = "file_path")]
    pub path: String,
    /// The whole document.
    pub content: String,
}

pub fn all() -> [Tool; 4] {
    [
        Tool::taking::<AskUser>("ask_user"),
        Tool::taking::<SearchInbox>("search_inbox"),
        Tool::taking::<ReadFile>("read_file"),
        Tool::taking::<WriteFile>(WRITE_FILE),
    ]
}

pub struct Tools<'a> {
    pub store: &'a Store,
    pub search: &'a Search,
    pub run: &'a Run,
}

enum Fault {
    /// For the model to read, and put right.
    Call(String),
    Store(StoreError),
}

impl From<String> for Fault {
    fn from(fault: String) -> Self {
        Self::Call(fault)
    }
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

/// A question ends the model's turn, and so does a store that fails.
impl Toolbox<Result<Poll, StoreError>> for Tools<'_> {
    async fn handle(&self, call: &ToolCall) -> Handled<Result<Poll, StoreError>> {
        let handled = async {
            Ok(Handled::Answer(match &*call.name {
                "ask_user" => return Ok(Handled::Last(Ok(poll(call.read()?)?))),
                "search_inbox" => self.search(call.read()?).await?,
                "read_file" => self.read(call.read()?).await?,
                WRITE_FILE => self.write(call.read()?).await?,
                _ => return Err(Fault::Call("There is no such tool.".to_owned())),
            }))
        };
        handled.await.unwrap_or_else(|fault| match fault {
            Fault::Call(fault) => Handled::Answer(format!("Error: {fault}")),
            Fault::Store(error) => Handled::Last(Err(error)),
        })
    }
}

fn poll(AskUser { question, options, multi_select }: AskUser) -> Result<Poll, String> {
    let poll = Poll { question, header: "Answer".to_owned(), multi_select, options };
    poll.check(0..=MAX_OPTIONS).map(|()| poll)
}

impl Tools<'_> {
    async fn search(&self, SearchInbox { query }: SearchInbox) -> Result<String, Fault> {
        let request =
            Request { text: query.trim().to_owned(), limit: MATCHES, ..Request::default() };
        let found = self.search.find(&self.run.user, request).await?;
        let note = |item: &Item| {
            let bucket = item.filing().map(|filing| &filing.bucket);
            json!({"id": item.id, "text": shorten(&item.raw_text, 500), "bucket": bucket})
        };
        Ok(json!(found.items.iter().map(note).collect::<Vec<_>>()).to_string())
    }

    async fn read(&self, ReadFile { path }: ReadFile) -> Result<String, Fault> {
        let Run { user, thread_id, .. } = self.run;
        let session = Session::get(self.store, user, thread_id).await?.ok_or_else(gone)?;
        let missing = || format!("This session has no such file. It has {}.", session.paths());
        Ok(session.read(self.store, user, &path).await?.ok_or_else(missing)?)
    }

    async fn write(&self, file: WriteFile) -> Result<String, Fault> {
        let written = retry_on_conflict(|| async {
            let Some(mut draft) = Draft::of(self.store, self.run, &self.run.thread_id).await?
            else {
                return Ok(Err(gone()));
            };
            let written = draft.write(&file.path, &file.content).await?;
            if written.is_ok() {
                draft.commit().await?;
            }
            Ok::<_, StoreError>(written)
        });
        Ok(format!("Saved {}.", written.await??))
    }
}

fn gone() -> String {
    "The session was deleted.".to_owned()
}
