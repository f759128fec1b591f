//! Having the model fill in one form.

use super::forms::Form;
use crate::{
    agents::brainstorm::Prompts,
    model::{Conversation, Decision, Manner, Model, ModelError, Tool, ToolCall},
    run::Run,
};

/// A first try, and two to put it right.
const ROUNDS: usize = 3;

#[derive(Clone, Copy)]
pub struct FormFiller<'a> {
    pub model: &'a Model,
    pub run: &'a Run,
    pub prompts: &'a Prompts,
}

pub struct Filled<T> {
    pub form: Result<T, ModelError>,
    pub tokens: u64,
}

impl FormFiller<'_> {
    /// `task` adds to the form's own prompt, and `accept` to its own checks.
    pub async fn fill<T: Form>(
        self,
        task: &str,
        material: &str,
        accept: impl Fn(&mut T) -> Result<(), String> + Sync,
    ) -> Filled<T> {
        let instructions =
            [self.prompts.text("panel"), self.prompts.text(T::NAME), task].join("\n\n");
        let tools = [Tool::taking::<T>(T::NAME)];
        let mut conversation =
            Conversation::new("", Manner::Silent, instructions.trim_end(), &tools);
        conversation.prompt.user(material);
        let check = |call: &ToolCall| {
            let mut form: T = if call.name == T::NAME {
                call.read()?
            } else {
                return Err(format!("There is no such tool. Call {}.", T::NAME));
            };
            form.check().and_then(|()| accept(&mut form)).map(|()| form)
        };
        let form = match conversation.decide(self.model, self.run, ROUNDS, &check).await {
            Ok(Decision::Call { value, .. }) => Ok(value),
            Ok(Decision::Prose(_)) => Err(ModelError::Unusable),
            Err(error) => Err(error),
        };
        Filled { form, tokens: conversation.tokens_spent }
    }
}
