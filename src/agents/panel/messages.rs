//! A message that answers no question: a topic, a role, a go-ahead, or words for the model to heed.

use serde_json::{Value, json};

use super::{
    command::Command,
    documents,
    machine::{Machine, Stop},
    progress::{PHASES, Progress, Step},
    routing::{HAD_ITS_PANEL, has_analysis},
    wording::{self, GoAhead},
};
use crate::{protocol::Role, text::shorten};

impl Machine<'_> {
    pub async fn take_message(&mut self) -> Result<(), Stop> {
        let said = self.last_said();
        let (go_ahead, wants_retry) = (GoAhead::of(&said), wording::asks_for_retry(&said));
        let props = &self.run.task::<Value>()?["forwardedProps"];
        let command = Command::parse(&self.spell_role(&said), props, self.filler.prompts);
        let for_role =
            command.clone().ok().filter(|command| command.role.is_some() && go_ahead.is_none());

        let progress = &mut self.progress;
        if progress.is_done()
            || for_role.is_some()
            || (!progress.has_begun() && go_ahead != Some(GoAhead::CarryOn))
            || (wants_retry && progress.is_covered_by_retry())
        {
            progress.return_to_panel();
        }
        let (is_done, is_whole) = (progress.is_done(), progress.command.role.is_none());
        let (is_under_way, has_failures) =
            (progress.has_begun() && !is_done, !progress.failures.is_empty());
        match for_role {
            Some(command) if is_whole && is_done => {
                self.progress = std::mem::take(progress).into_single_role(command);
            }
            Some(command) if is_whole && is_under_way => {
                self.carry_on();
                self.add_role(command).await?;
            }
            Some(command) => self.begin(command),
            None if has_failures
                && (wants_retry || (is_done && go_ahead == Some(GoAhead::CarryOn))) =>
            {
                self.retry();
                self.heed(&said);
            }
            None if is_under_way
                || (!is_done && go_ahead.is_some() && !progress.heard.is_empty()) =>
            {
                let is_resent = command.is_ok_and(|sent| sent.topic == progress.command.topic);
                let topic = json!(shorten(&progress.command.topic, 80));
                self.say(format!(
                    "Carrying on with {topic}. For another topic, start a new thread."
                ));
                self.carry_on();
                if !is_resent {
                    self.heed(&said);
                }
            }
            None if is_done && is_whole && has_failures => {
                command.map_err(Stop::Saying)?;
                let failed = progress.failed_tasks();
                self.say(format!(
                    "{HAD_ITS_PANEL} To do again what failed ({failed}), send `retry`."
                ));
                self.heed(&said);
            }
            None if is_done && (is_whole || go_ahead.is_some()) => {
                command.map_err(Stop::Saying)?;
                let opening = if go_ahead.is_some() { "Nothing is left to do. " } else { "" };
                return Err(Stop::Saying(format!("{opening}{HAD_ITS_PANEL}")));
            }
            None => self.begin(command.map_err(Stop::Saying)?),
        }
        Ok(())
    }

    /// If a run ended before it had stored anything, a go-ahead stands for the message before it.
    fn last_said(&self) -> String {
        let mut history = self.run.history();
        let last = history.pop().filter(|last| last.role == Role::User).map(|last| last.text());
        let last = last.unwrap_or_default();
        if !self.progress.heard.is_empty() || GoAhead::of(&last).is_none() {
            return last;
        }
        let earlier = history.iter().filter(|message| message.role == Role::User);
        earlier
            .map(|message| message.text())
            .rfind(|text| GoAhead::of(text).is_none())
            .unwrap_or(last)
    }

    /// The role that `said` is only the name of, or else `said`. "Product manager" may well be an
    /// answer or a topic, so without its hyphen it counts only once that role has failed.
    pub fn spell_role(&self, said: &str) -> String {
        let name = wording::name_in(said);
        let panel = self.progress.panel.as_deref().unwrap_or(&self.progress);
        let is_role = self.filler.prompts.roles().contains_key(&name)
            && (panel.failures.contains_key(&name) || said.to_lowercase().contains(&name));
        if is_role { name } else { said.to_owned() }
    }

    /// What was said to unfinished work still holds if the same role is asked for anew.
    fn begin(&mut self, command: Command) {
        let earlier = std::mem::take(&mut self.progress);
        let is_same =
            !earlier.is_done() && command.role.is_some() && command.role == earlier.command.role;
        let remarks = if is_same { earlier.remarks } else { Vec::new() };
        self.progress =
            Progress { subject: earlier.subject, command, remarks, ..Progress::default() };
    }

    /// What failed in the phase that it stopped in gets another try.
    fn carry_on(&mut self) {
        if let Some((_, first)) = PHASES.get(self.progress.step.phase()) {
            self.progress.retry_from(*first);
        }
    }

    pub fn retry(&mut self) {
        self.say(format!("Trying again: {}.", self.progress.failed_tasks()));
        self.progress.retry_from(Step::Route);
    }

    /// Has a role work in a panel that is under way, as soon as there is guidance for it.
    pub async fn add_role(&mut self, command: Command) -> Result<(), Stop> {
        let (focus, Some(role)) = (command.focus(), command.role) else { return Ok(()) };
        let may_write = command.update || self.progress.failures.contains_key(&role);
        if command.session.is_some() && command.session != self.progress.session_id {
            self.say(format!("To have {role} work in another session, start a new thread."));
        } else if !may_write && self.read(&documents::analysis_path(&role)).await?.is_some() {
            self.say(has_analysis(&role));
        } else {
            self.say(if self.progress.step > Step::Analyses {
                format!("{role} writes its analysis first, and then the panel goes on.")
            } else {
                format!("{role} will write its analysis when the roles do.")
            });
            self.progress.queue_role(role);
            focus.iter().for_each(|focus| self.heed(focus));
        }
        Ok(())
    }

    /// Keeps the user's words for every later step, unless they only say to go on or pick an option.
    pub fn heed(&mut self, said: &str) {
        let waiting = self.progress.waiting.as_ref();
        if said.trim().is_empty()
            || GoAhead::of(said).is_some()
            || waiting.is_some_and(|waiting| waiting.round.own_words(&said.into()).is_empty())
        {
            return;
        }
        let reply = if self.progress.keep_remark(said.trim()) {
            "What you said is kept, and goes to every later step."
        } else {
            "That is more than the panel can keep, so it goes on without it. Say it more briefly."
        };
        self.say(reply.to_owned());
    }
}
