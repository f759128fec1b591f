//! What the user sends while a round is open, which is not always an answer to it.

use heck::ToKebabCase;
use serde_json::{Value, json};

use super::{
    command::Command,
    forms::Explanation,
    machine::{Machine, Stop},
    progress::{Purpose, Waiting},
    wording::{self, GoAhead},
};
use crate::{agents::brainstorm::round::Round, store::new_id};

impl Machine<'_> {
    /// Unless it is an answer, nothing is recorded and the round is asked again.
    pub async fn take_reply(&mut self, reply: &Value) -> Result<(), Stop> {
        let Some(Waiting { round, purpose, .. }) = self.progress.waiting.clone() else {
            return Ok(());
        };
        let words = round.own_words(reply);
        let go_ahead = words.iter().find_map(|text| GoAhead::of(text));
        let picks = round.picks(reply);
        let is_all = picks.iter().flatten().flatten().all(|pick| Some(pick) == words.first());
        let is_about_roles = matches!(purpose, Purpose::Mode | Purpose::Role | Purpose::Roles);
        let role = words.iter().find_map(|text| self.role_in(text, &round));

        if go_ahead == Some(GoAhead::Retry) && !self.progress.failures.is_empty() {
            self.retry();
        } else if is_all && matches!(go_ahead, Some(GoAhead::Retry | GoAhead::CarryOn)) {
            self.say("This needs an answer first. `ok` takes the recommendation.".to_owned());
        } else if let Some(command) = role.filter(|_| !is_about_roles) {
            match command {
                Ok(command) => self.add_role(command).await?,
                Err(fault) => self.say(fault),
            }
        } else if let Some(explanation) = self.explain(&words, &round).await? {
            self.say(explanation);
        } else {
            self.hear(reply);
            return Ok(());
        }
        // The round gets a new id, or the next reply could be taken for a repeat of this one.
        if let Some(waiting) = &mut self.progress.waiting {
            waiting.round.id = new_id();
        }
        Ok(())
    }

    fn role_in(&self, text: &str, round: &Round) -> Option<Result<Command, String>> {
        let text = self.spell_role(text);
        let mut options = round.polls.iter().flat_map(|poll| &poll.options);
        if options.any(|option| option.label.to_kebab_case() == text.to_kebab_case()) {
            return None;
        }
        Command::for_role(&text, self.filler.prompts)
    }

    /// What to say to words that ask about the round. Nothing if they answer it.
    async fn explain(&mut self, words: &[String], round: &Round) -> Result<Option<String>, Stop> {
        if !words.iter().any(|text| wording::looks_like_asking(text)) {
            return Ok(None);
        }
        let open = json!({"questions_as_shown": round.text(), "the_user_typed": words});
        let material = format!("{}\n\n{open}", self.settled());
        Ok(match self.fill::<Explanation>("", &material, |_| Ok(())).await? {
            Ok(Explanation { is_answer, explanation }) => (!is_answer).then_some(explanation),
            Err(error) => Some(format!(
                "That reads like a question, which cannot be answered now, because {error}. \
                 Nothing is recorded. If it was your answer, put it as a statement."
            )),
        })
    }
}
