//! Which users may use which agents.

use std::collections::BTreeMap;

use crate::ids::UserId;

/// An agent that is not listed is open to every user.
#[derive(Clone, Debug, Default)]
pub struct Access(BTreeMap<String, Vec<String>>);

impl Access {
    /// A last `*` in a user's name stands for anything.
    pub fn limit(&mut self, agent: &str, users: Option<Vec<String>>) {
        self.0.extend(users.map(|users| (agent.to_owned(), users)));
    }

    pub fn allows(&self, user: &UserId, agent: &str) -> bool {
        let covers = |name: &String| {
            name.strip_suffix('*').map_or(*name == **user, |start| user.starts_with(start))
        };
        self.0.get(agent).is_none_or(|users| users.iter().any(covers))
    }
}
