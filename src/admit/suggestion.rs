//! CopilotKit's suggestions of what to say next. They are no part of any thread.

use futures_util::Stream;
use serde_json::Value;

use super::{Admitter, Submission, turns::outgoing};
use crate::{
    ids::RunId,
    protocol::{MessageList, RunInput, json, pause::Delivery},
    run::{Entry, NewRun, Refusal, RunSpec},
    thread::Snapshot,
};

/// Whether a request for a run is really one for suggestions, as CopilotKit sends it to a server
/// that has no route for those.
pub fn asks_for_suggestions(body: &Value) -> bool {
    body["forwardedProps"]["toolChoice"]["function"]["name"] == "copilotkitSuggest"
}

impl Admitter {
    /// A remote agent gets the request on a thread of its own, without any answer in it. The
    /// built-in agents store what they are told, so they have nothing to suggest.
    pub fn suggest(
        &self,
        submission: &Submission,
        agent: &str,
        input: &RunInput,
        body: &Value,
    ) -> Result<impl Stream<Item = Vec<Entry>> + use<>, Refusal> {
        let run_id = &RunId::fresh();
        let mut run = NewRun::narration(run_id, agent, None, input, &[]);
        if self.engine.agent(agent).is_some_and(|agent| agent.is_remote()) {
            let cut_calls = outgoing::cut_calls(&input.messages);
            run.spec = RunSpec {
                start: Snapshot {
                    messages: MessageList::of(&input.messages),
                    state: input.state.as_ref().map(json::to_shared),
                },
                task: outgoing::task(input, body, None, Some(Delivery::default()), &cut_calls),
                headers: Some(submission.headers.clone()),
                ..RunSpec::new(run_id)
            };
        }
        self.engine.run_unstored(&submission.user, run)
    }
}
