//! The one loop over model calls and tools.

use super::{
    Model, ModelError, Output,
    prompt::Prompt,
    reply::{Finish, Reply},
    tool::{Handled, Tool, Toolbox},
    voice::Voice,
};
use crate::{
    protocol::{Event, Usage},
    telemetry::METRICS,
};

const CUT_OFF: &str = "Error: the call was cut off because it is too long. Make it much shorter.";
const CALL_THE_TOOL: &str = "Answer by calling the tool, with no other words.";
const CALL_REJECTED: &str = "That call was rejected. Make it again, and put this right:";
/// How much of a rejected call, and of the reason, the model is shown.
const QUOTED_CHARS: usize = 1000;

/// What the user hears of a model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// Its calls, and the prose beside them as text.
    TextAside,
    /// Its calls, and the prose beside them as reasoning.
    ReasoningAside,
    /// Everything, as it comes.
    Aloud,
    /// Nothing. It fills in a form, so only a call will do.
    Silent,
}

pub enum Decision<T> {
    /// The call that ended the loop. Its result is the caller's to send.
    Call { call_id: String, value: T },
    /// Words and no call. They have been sent only if it speaks aloud.
    Prose(String),
}

/// One speaker's exchange with a model.
pub struct Conversation<'a> {
    speaker: &'a str,
    manner: Manner,
    tools: &'a [Tool],
    pub prompt: Prompt,
    /// As the server counts them or, where it does not, by their bytes.
    pub tokens_spent: u64,
}

impl<'a> Conversation<'a> {
    pub fn new(speaker: &'a str, manner: Manner, instructions: &str, tools: &'a [Tool]) -> Self {
        Self { speaker, manner, tools, prompt: Prompt::new(instructions), tokens_spent: 0 }
    }

    /// Calls the model until `toolbox` takes one of its calls as the last, or it speaks instead.
    /// Any other call is answered, with its result or with what was wrong, for up to `rounds` replies.
    pub async fn decide<T: Send>(
        &mut self,
        model: &Model,
        output: &dyn Output,
        rounds: usize,
        toolbox: &impl Toolbox<T>,
    ) -> Result<Decision<T>, ModelError> {
        let mut ended_on_calls = false;
        for round in 0..rounds {
            let message_id = output.new_id();
            let reply = self.reply(model, output, &message_id).await?;
            ended_on_calls = !reply.calls.is_empty();
            match (&reply.finish, reply.prose(), self.manner) {
                (Some(Finish::Refused), ..) => return Err(ModelError::Refused.logged(None)),
                (Some(Finish::BadCall { generated, problem }), ..) => {
                    self.prompt.assistant(&format!("{generated:.QUOTED_CHARS$}…"));
                    self.prompt.user(&format!("{CALL_REJECTED} {problem:.QUOTED_CHARS$}"));
                    continue;
                }
                _ if ended_on_calls => {}
                (_, _, Manner::Silent) => {
                    self.prompt.reply(
                        &format!("{:.200}…", reply.prose()),
                        reply.state(),
                        Vec::new(),
                    );
                    self.prompt.user(CALL_THE_TOOL);
                    continue;
                }
                (Some(Finish::OutOfTokens), ..) => return Err(ModelError::OutOfTokens.logged(None)),
                (_, "", Manner::Aloud) if round == 0 => break,
                (_, "", Manner::Aloud) => return Ok(Decision::Prose(String::new())),
                (_, "", _) => continue,
                (_, prose, _) => {
                    self.keep_state(output, &message_id, &reply);
                    return Ok(Decision::Prose(prose.to_owned()));
                }
            }
            if let Some((call_id, value)) =
                self.take_calls(output, &message_id, reply, toolbox).await
            {
                return Ok(Decision::Call { call_id, value });
            }
        }
        let is_endless = ended_on_calls && self.manner == Manner::Aloud;
        Err(if is_endless { ModelError::Endless(rounds) } else { ModelError::Unusable }
            .logged(None))
    }

    /// One reply. If the server finds the history too long, less of it is sent.
    async fn reply(
        &mut self,
        model: &Model,
        output: &dyn Output,
        message_id: &str,
    ) -> Result<Reply, ModelError> {
        let mut room = model.context_bytes();
        loop {
            let mut voice = (self.manner == Manner::Aloud)
                .then(|| Voice::new(output, self.speaker, message_id));
            // A form filled in from part of its material would be invented, so that is never cut.
            let must_call = self.manner == Manner::Silent;
            if !must_call {
                self.prompt.fit(room);
            }
            match model.complete(&self.prompt, self.tools, must_call, voice.as_mut()).await {
                Err(ModelError::TooLong) if !must_call && self.prompt.can_shrink(room) => {
                    room = (room.min(self.prompt.bytes()) / 2).min(model.context_bytes())
                }
                result => return result.inspect(|reply| self.count_tokens(model, output, reply)),
            }
        }
    }

    /// Announces every call, and answers all but the one that ends the loop.
    async fn take_calls<T: Send>(
        &mut self,
        output: &dyn Output,
        message_id: &str,
        mut reply: Reply,
        toolbox: &impl Toolbox<T>,
    ) -> Option<(String, T)> {
        let is_heard = self.manner != Manner::Silent;
        match (reply.prose(), self.manner) {
            ("", _) | (_, Manner::Aloud | Manner::Silent) => {}
            (prose, Manner::TextAside) => output.emit(Event::text(message_id, self.speaker, prose)),
            (prose, Manner::ReasoningAside) => {
                output.emit(Event::reasoning(&output.new_id(), prose))
            }
        }
        let (mut last, mut answered) = (None, Vec::new());
        for mut call in std::mem::take(&mut reply.calls) {
            let is_cut =
                reply.finish == Some(Finish::OutOfTokens) && call.parse_arguments().is_err();
            if is_cut || call.arguments.trim().is_empty() {
                "{}".clone_into(&mut call.arguments);
            }
            // Servers reuse call ids from one reply to the next, so the stream gets our own.
            let call_id = output.new_id();
            if is_heard {
                output.emit(Event::tool_call(&call_id, message_id, &call.name, &call.arguments));
            }
            let handled = match last {
                _ if is_cut => Handled::Answer(CUT_OFF.to_owned()),
                Some(_) => {
                    Handled::Answer("Ignored, since an earlier call was accepted.".to_owned())
                }
                None => toolbox.handle(&call).await,
            };
            match handled {
                Handled::Last(value) => last = Some((call_id, value)),
                Handled::Answer(result) => {
                    output.emit(is_heard.then(|| Event::tool_result(&call_id, &result)));
                    answered.push((call, result));
                }
            }
        }
        self.keep_state(output, message_id, &reply);
        self.prompt.reply(reply.prose(), reply.state(), answered);
        last
    }

    /// Only a speaker who is heard aloud is sent its thread again, and so needs this in later turns.
    fn keep_state(&self, output: &dyn Output, message_id: &str, reply: &Reply) {
        if self.manner == Manner::Aloud && !reply.state.is_empty() {
            output.emit([reply.state.event(message_id)]);
        }
    }

    fn count_tokens(&mut self, model: &Model, output: &dyn Output, reply: &Reply) {
        let Some(tokens) = &reply.tokens else {
            self.tokens_spent += ((self.prompt.bytes() + reply.bytes()) / 4) as u64;
            return;
        };
        for (direction, count) in [("input", tokens.input), ("output", tokens.output)] {
            METRICS.model_tokens.get_or_create(&[("direction", direction)]).inc_by(count.into());
            self.tokens_spent += u64::from(count);
        }
        output.add_usage(Usage {
            model: Some(model.name().to_owned()),
            input_tokens: Some(tokens.input),
            output_tokens: Some(tokens.output),
            total_tokens: Some(tokens.input.saturating_add(tokens.output)),
            ..Usage::default()
        });
    }
}
