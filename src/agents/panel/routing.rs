//! Choosing between the whole panel and one role, finding the session, and acting on answers.

use heck::ToKebabCase;
use serde_json::Value;

use super::{
    documents::{self, GUIDANCE},
    machine::{Machine, Stop},
    progress::{Decision, Purpose, Step, Waiting},
};
use crate::{
    agents::brainstorm::{
        Session,
        round::{Choice, Poll},
    },
    store::{Query, Versioned},
    text::{shorten, words},
};

const ONE_ROLE: &str = "One role";
pub const FALLBACK_ROLE: &str = "product-manager";
const NO_SESSION: &str =
    "A single role needs a session, and there is none. Run auto mode first: send `TOPIC --yes`.";
pub const HAD_ITS_PANEL: &str = "This session has had its panel. Name a role to add its analysis, or start a new thread for a new topic.";
const SESSIONS_OFFERED: usize = 8;

pub fn has_analysis(role: &str) -> String {
    format!("That session has an analysis by {role}. Add --update to revise it.")
}

impl Machine<'_> {
    pub fn route(&mut self) -> Step {
        if self.progress.command.role.is_some() {
            return Step::PickSession;
        }
        let options = [
            Choice::new(
                "The whole panel",
                "Questions first, then several roles at once, then feature specs.",
            ),
            Choice::new(ONE_ROLE, "Add one role's analysis to a session that exists."),
        ];
        self.ask(
            Purpose::Mode,
            1,
            vec![Poll::new("Mode", "How should this be analysed?", false, options)],
        );
        Step::OpenSession
    }

    pub fn pick_role(&mut self) -> Step {
        let roles = self
            .filler
            .prompts
            .roles()
            .iter()
            .map(|(role, template)| Choice::new(role, &template.description));
        self.ask(Purpose::Role, 0, vec![Poll::new("Role", "Which role?", false, roles)]);
        Step::PickSession
    }

    pub async fn pick_session(&mut self) -> Result<Step, Stop> {
        let (store, user) = (&self.panel.store, &self.run.user);
        if self.progress.command.session.is_some()
            || Session::get(store, user, &self.run.thread_id).await?.is_some()
        {
            return Ok(Step::OpenSession);
        }
        let mut sessions = store.list::<Session>(user, &Query::last(50)).await?;
        sessions.retain(|session| session.check_open().is_ok());
        sessions.truncate(SESSIONS_OFFERED);
        match &sessions[..] {
            [] => return Err(Stop::Saying(NO_SESSION.to_owned())),
            [only] => self.progress.command.session = Some(only.id.to_string()),
            several => {
                let label =
                    |session: &Session| shorten(session.topic.as_deref().unwrap_or("No topic"), 60);
                let option = |(number, session): (usize, &Versioned<Session>)| {
                    let topic = label(session);
                    let is_shared =
                        several.iter().filter(|other| label(other) == topic).count() > 1;
                    Choice::new(
                        &if is_shared { format!("{topic} ({number})") } else { topic },
                        &session.id,
                    )
                };
                let poll = Poll::new(
                    "Session",
                    "Which session is this for?",
                    false,
                    (1..).zip(several).map(option),
                );
                self.ask(
                    Purpose::Session(
                        several.iter().map(|session| session.id.to_string()).collect(),
                    ),
                    1,
                    vec![poll],
                );
            }
        }
        Ok(Step::OpenSession)
    }

    pub async fn open_session(&mut self) -> Result<Step, Stop> {
        let command = &mut self.progress.command;
        let id = command.session.clone().unwrap_or_else(|| self.run.thread_id.to_string());
        let session = Session::get(&self.panel.store, &self.run.user, &id).await?;
        let has =
            |path: &str| session.as_ref().is_some_and(|session| session.artifact(path).is_some());
        let mut roles = command.role.iter().chain(&self.progress.redo.roles);
        let analysed = roles.find(|role| has(&documents::analysis_path(role)) && !command.update);
        let refusal = match (&command.role, &session) {
            (None, _) if has(GUIDANCE) => Some(HAD_ITS_PANEL.to_owned()),
            (Some(_), None) => Some(format!("There is no session `{id:.80}`.")),
            (Some(_), _) if analysed.is_some() => analysed.map(|role| has_analysis(role)),
            (_, session) => session
                .as_ref()
                .and_then(|session| session.check_open().err())
                .map(|refusal| refusal.to_string()),
        };
        refusal.map_or(Ok(()), |refusal| Err(Stop::Saying(refusal)))?;
        self.progress.session_id = Some(id);
        let Some(role) = &command.role else { return Ok(Step::Terms) };

        self.progress.roles = vec![role.clone()];
        let asks = command.questions.unwrap_or(!has(GUIDANCE) && !command.update);
        let topic = session.and_then(|session| session.into_inner().topic).unwrap_or_default();
        command.topic = format!("{topic}\n\n{}", command.topic).trim().to_owned();
        Ok(if asks { Step::RoleQuestions(0) } else { Step::Analyses })
    }

    /// Acts on the answer to the round that waits. What it leaves out gets the recommendation.
    pub fn hear(&mut self, answer: &Value) {
        let Some(Waiting { round, purpose, recommended, .. }) = self.progress.waiting.take() else {
            return;
        };
        self.progress.waiting = self.progress.set_aside.take();
        for (position, (poll, picks)) in round.polls.iter().zip(round.picks(answer)).enumerate() {
            let advised = poll.options.iter().take(recommended).map(|option| option.label.clone());
            // A panel of no roles is no answer.
            let picks =
                picks.filter(|picks| !picks.is_empty() || !matches!(purpose, Purpose::Roles));
            let picks = picks.unwrap_or_else(|| advised.collect());
            let first = picks.first().map_or("", String::as_str);
            match &purpose {
                Purpose::Mode if first == ONE_ROLE => self.progress.step = Step::PickRole,
                Purpose::Mode
                    if self.filler.prompts.roles().contains_key(&first.to_kebab_case()) =>
                {
                    (self.progress.command.role, self.progress.step) =
                        (Some(first.to_kebab_case()), Step::PickSession);
                }
                Purpose::Mode => round.own_words(answer).iter().for_each(|words| self.heed(words)),
                Purpose::Role => {
                    self.progress.command.role = self.roles_among(&picks, poll).into_iter().next()
                }
                Purpose::Session(ids) => {
                    let picked =
                        poll.options.iter().zip(ids).find(|(option, _)| option.label == first);
                    self.progress.command.session =
                        Some(picked.map_or(first, |(_, id)| id).to_owned());
                }
                Purpose::NonGoals => self.progress.non_goals = picks,
                Purpose::Roles => self.progress.roles = self.roles_among(&picks, poll),
                Purpose::Decisions => self.progress.decisions.push(Decision {
                    question: poll.question.clone(),
                    answer: poll.explain(&picks).join("; "),
                }),
                Purpose::Improvements(ids) => {
                    if let Some(synthesis) =
                        ids.get(position).and_then(|id| self.progress.syntheses.get_mut(id))
                    {
                        synthesis.picked = poll.explain(&picks);
                    }
                }
            }
        }
    }

    /// The roles that an answer names, in their own words or in the user's. Never none.
    fn roles_among(&mut self, picks: &[String], poll: &Poll) -> Vec<String> {
        let mut roles = roles_in(&picks.join(" "), self.filler.prompts.roles().keys(), poll);
        if roles.is_empty() {
            self.warn(format!("No role was picked, so {FALLBACK_ROLE} takes it."));
            roles.push(FALLBACK_ROLE.to_owned());
        }
        roles
    }
}

/// The roles that `said` asks for. If it only leaves some out, they are the rest of those offered.
fn roles_in<'a>(said: &str, known: impl Iterator<Item = &'a String>, poll: &Poll) -> Vec<String> {
    let (mut wanted, mut unwanted, mut is_wanted) = (Vec::new(), Vec::new(), true);
    for word in words(&said.to_lowercase()) {
        match word {
            "but" => is_wanted = !is_wanted,
            "not" | "no" | "except" | "without" | "skip" => is_wanted = false,
            "only" | "just" => is_wanted = true,
            _ if is_wanted => wanted.push(word.to_owned()),
            _ => unwanted.push(word.to_owned()),
        }
    }
    let (wanted, unwanted) = (wanted.join("-"), unwanted.join("-"));
    let place = |words: &str, role: &str| words.find(&role.to_kebab_case());
    let mut roles: Vec<_> = known.filter(|role| place(&wanted, role).is_some()).cloned().collect();
    roles.sort_by_key(|role| place(&wanted, role));
    let offered = || poll.options.iter().map(|option| &option.label);
    if roles.is_empty() && offered().any(|role| place(&unwanted, role).is_some()) {
        roles.extend(offered().filter(|role| place(&unwanted, role).is_none()).cloned());
    }
    roles
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_that_is_named_to_be_left_out_is_not_taken() {
        let known = ["architect", "ux-expert", "tester"].map(String::from);
        let poll = Poll::new("Roles", "?", true, known.iter().map(|role| Choice::new(role, "")));
        for (said, roles) in [
            ("the tester and the UX expert", "tester ux-expert"),
            ("all but ux expert", "architect tester"),
            ("Everyone except UX_expert or the tester", "architect"),
            ("not the tester but the architect", "architect"),
            ("no tester, just the architect", "architect"),
            ("the architect but not the tester", "architect"),
            ("no idea", ""),
        ] {
            assert_eq!(roles_in(said, known.iter(), &poll).join(" "), roles, "{said}");
        }
    }
}
