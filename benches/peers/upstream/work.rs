//! What an agent sends besides its reply: steps, tool calls, state, and a snapshot of the thread.

use serde_json::{Value, json};

use crate::{client::new_id, seed};

pub const TOOL_CALLS: usize = 3;
const FRAGMENT_BYTES: usize = 8;

pub struct Work {
    messages: Vec<Value>,
    state: Value,
}

impl Work {
    pub fn on(messages: Vec<Value>) -> Self {
        Self { messages, state: json!({"notes": prose(300), "done": []}) }
    }

    pub fn before_reply(&mut self) -> Vec<Value> {
        let state = json!({"type": "STATE_SNAPSHOT", "snapshot": self.state});
        [state].into_iter().chain((0..TOOL_CALLS).flat_map(|_| self.use_tool())).collect()
    }

    pub fn after_reply(mut self, id: &str, reply: &str) -> [Value; 2] {
        self.messages.push(json!({"id": id, "role": "assistant", "content": reply}));
        [
            json!({"type": "STATE_SNAPSHOT", "snapshot": self.state}),
            json!({"type": "MESSAGES_SNAPSHOT", "messages": self.messages}),
        ]
    }

    fn use_tool(&mut self) -> Vec<Value> {
        let [call, caller, reply] = [(); 3].map(|()| new_id());
        let (arguments, result) = (json!({"query": prose(20)}).to_string(), prose(300));
        let function = json!({"name": "search", "arguments": arguments});
        self.messages.extend([
            json!({"id": caller, "role": "assistant", "toolCalls": [{"id": call, "type": "function", "function": function}]}),
            json!({"id": reply, "role": "tool", "toolCallId": call, "content": result}),
        ]);
        self.state["done"].as_array_mut().into_iter().for_each(|done| done.push(json!(call)));

        let mut events = vec![
            json!({"type": "STEP_STARTED", "stepName": "search"}),
            json!({"type": "TOOL_CALL_START", "toolCallId": call, "toolCallName": "search", "parentMessageId": caller}),
        ];
        let fragments = arguments.as_bytes().chunks(FRAGMENT_BYTES).map(String::from_utf8_lossy);
        events
            .extend(fragments.map(
                |delta| json!({"type": "TOOL_CALL_ARGS", "toolCallId": call, "delta": delta}),
            ));
        events.extend([
            json!({"type": "TOOL_CALL_END", "toolCallId": call}),
            json!({"type": "TOOL_CALL_RESULT", "messageId": reply, "toolCallId": call, "content": result}),
            json!({"type": "STATE_DELTA", "delta": [{"op": "add", "path": "/done/-", "value": call}]}),
            json!({"type": "STEP_FINISHED", "stepName": "search"}),
        ]);
        events
    }
}

fn prose(words: usize) -> String {
    seed::words(fastrand::usize(..), words)
}
