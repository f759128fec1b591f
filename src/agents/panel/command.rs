//! What the user asked the panel for: typed in the message, or given in `forwardedProps`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agents::brainstorm::Prompts;

const USAGE: &str = "Send `TOPIC [--count N] [--yes] [--style-skill NAME] [--ui-explore]`, or \
    `ROLE [--session ID] [--update] [--include-questions|--skip-questions]`.";
const SWITCHES: [&str; 5] = ["yes", "ui-explore", "update", "include-questions", "skip-questions"];
const SETTINGS: [&str; 3] = ["count", "style-skill", "session"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Command {
    pub topic: String,
    /// Set for single-role mode.
    pub role: Option<String>,
    /// Ask nothing, and take the recommendations.
    pub yes: bool,
    pub count: usize,
    pub style_skill: Option<String>,
    pub ui_explore: bool,
    pub session: Option<String>,
    pub update: bool,
    pub questions: Option<bool>,
}

impl Command {
    /// What is typed beats `props`. An error is what the user is told.
    pub fn parse(text: &str, props: &Value, prompts: &Prompts) -> Result<Self, String> {
        let (typed, rest) = split_options(text)?;
        let given = |name: &str| {
            let names =
                [heck::AsLowerCamelCase(name).to_string(), heck::AsSnakeCase(name).to_string()];
            let prop = names.iter().map(|name| &props[name]).find(|value| !value.is_null());
            let typed =
                typed.iter().rfind(|(option, _)| option == name).map(|(_, value)| value.clone());
            typed
                .or(prop
                    .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
        };
        let is_on = |name: &str| given(name).is_some_and(|value| value == "true");
        let count = given("count")
            .map_or(Some(3), |count| count.parse().ok().filter(|count| (1..=9).contains(count)));
        let mut command = Self {
            topic: Some(rest)
                .filter(|rest| !rest.is_empty())
                .or_else(|| given("topic"))
                .unwrap_or_default(),
            role: None,
            yes: is_on("yes"),
            count: count.ok_or("--count takes a number from 1 to 9.")?,
            style_skill: given("style-skill"),
            ui_explore: is_on("ui-explore"),
            session: given("session"),
            update: is_on("update"),
            questions: (is_on("include-questions") || is_on("skip-questions"))
                .then(|| !is_on("skip-questions")),
        };
        command.find_role(
            given("role"),
            typed.iter().any(|(option, _)| option == "yes"),
            prompts,
        )?;
        if command.topic.is_empty() && command.role.is_none() {
            Err(format!("There is no topic. {USAGE}"))
        } else {
            Ok(command)
        }
    }

    /// Nothing unless the text begins with a role's name, or with a slip for one.
    pub fn for_role(text: &str, prompts: &Prompts) -> Option<Result<Self, String>> {
        let (name, rest) = first_word(text.trim());
        let command = (prompts.roles().contains_key(&name) || is_slip(&name, rest, prompts))
            .then(|| Self::parse(text, &Value::Null, prompts));
        command.filter(|command| !matches!(command, Ok(Self { role: None, .. })))
    }

    /// What one role is asked to look at, as a remark.
    pub fn focus(&self) -> Option<String> {
        let role = self.role.as_ref().filter(|_| !self.topic.is_empty())?;
        Some(format!("For the {role}: {}", self.topic))
    }

    fn find_role(
        &mut self,
        named: Option<String>,
        typed_yes: bool,
        prompts: &Prompts,
    ) -> Result<(), String> {
        let (first, rest) = first_word(&self.topic);
        let role = named.as_deref().map_or(first, as_name);
        let has_role_options = named.is_some()
            || (self.session.is_some() && !self.yes)
            || self.update
            || self.questions.is_some();
        if prompts.roles().contains_key(&role)
            && (has_role_options || !typed_yes || rest.is_empty())
        {
            self.topic = if named.is_some() { &self.topic } else { rest }.trim().to_owned();
            self.role = Some(role);
        } else if has_role_options || (!self.yes && is_slip(&role, rest, prompts)) {
            let roles: Vec<_> = prompts.roles().keys().map(String::as_str).collect();
            return Err(format!(
                "There is no role `{role:.60}`. The roles are {}. If it is a topic, put more words before it.",
                roles.join(", ")
            ));
        }
        Ok(())
    }
}

fn as_name(word: &str) -> String {
    word.trim_matches([':', ',', '.', '!', '`']).to_lowercase().replace('_', "-")
}

/// The first word as a role's name would be spelt, and the rest.
fn first_word(text: &str) -> (String, &str) {
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (as_name(first), rest)
}

/// One wrong letter, or one in each word. Two in a word make another, such as `project-manager`.
fn is_slip(name: &str, rest: &str, prompts: &Prompts) -> bool {
    let is_near = |typed: &str, known: &str| {
        typed.len().abs_diff(known.len()) <= 4 && strsim::osa_distance(typed, known) <= 1
    };
    prompts.roles().keys().any(|role| {
        let opens_sentence = !rest.is_empty() && name.strip_suffix('s') == Some(role);
        let (typed, known) = (name.split('-'), role.split('-'));
        let is_near_in_each = typed.clone().count() == known.clone().count()
            && typed
                .zip(known)
                .all(|(typed, known)| typed == known || (known.len() > 3 && is_near(typed, known)));
        !opens_sentence && (is_near(name, role) || is_near_in_each)
    })
}

/// The options with their values, and the text without them. A phone turns `--` into a dash, and
/// what only looks like an option is part of the topic.
fn split_options(text: &str) -> Result<(Vec<(String, String)>, String), String> {
    let unquote = |text: &str| text.trim().trim_matches(['"', '“', '”']).to_owned();
    let (mut options, mut rest) = (Vec::new(), String::new());
    let mut words = text.split_inclusive(char::is_whitespace);
    while let Some(word) = words.next() {
        let bare = word.trim();
        let option = if bare == "-y" {
            Some("yes")
        } else {
            bare.strip_prefix("--").or(bare.strip_prefix(['—', '–']))
        };
        let (name, value) = option.map_or(("", None), |option| {
            option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)))
        });
        let name = name.to_lowercase();
        if SWITCHES.contains(&&*name) {
            options.push((name, value.unwrap_or("true").to_owned()));
        } else if SETTINGS.contains(&&*name) {
            let value = value.or_else(|| words.find(|word| !word.trim().is_empty()));
            let value = unquote(value.ok_or_else(|| format!("--{name} needs a value. {USAGE}"))?);
            options.push((name, value));
        } else {
            rest.push_str(word);
        }
    }
    let is_quoted = rest.trim().starts_with(['"', '“']) && rest.trim().ends_with(['"', '”']);
    Ok((options, if is_quoted { unquote(&rest) } else { rest.trim().to_owned() }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn parse(text: &str, props: Value) -> Result<Command, String> {
        Command::parse(text, &props, &Prompts::load(None).unwrap())
    }

    #[test]
    fn options_are_read_as_people_type_them() {
        let command = parse(
            "“a --force flag\nfor rm” —Yes --count=2 --style-skill  calm",
            json!({"count": 5, "ui_explore": true}),
        )
        .unwrap();
        assert_eq!(
            (&*command.topic, command.yes, command.count, command.ui_explore),
            ("a --force flag\nfor rm", true, 2, true)
        );
        assert_eq!(command.style_skill.as_deref(), Some("calm"));
        for bad in ["tides --count 12", "tides --count", "-y", "wizard --update"] {
            assert!(parse(bad, Value::Null).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_hyphenated_word_is_a_topic_unless_it_is_a_slip_for_a_role() {
        let topics = "e-commerce|self-hosting|check-in kiosk|password-manager|file-manager for kids|\
            project-manager|tax-expert|ui-design|test-strategy|product-owners need a diary";
        for topic in topics.split('|') {
            assert_eq!(parse(topic, Value::Null).unwrap().topic, topic);
        }
        for slip in ["ux-expret", "uxexpert", "Prodcut-manger: costs", "e-commerce --update"] {
            assert!(parse(slip, Value::Null).unwrap_err().contains("no role"), "{slip}");
        }
    }

    #[test]
    fn a_role_as_the_first_word_means_one_role_unless_yes_comes_with_a_topic() {
        let role = |text| parse(text, Value::Null).unwrap().role;
        assert_eq!(role("UX-Expert: mind the gloves").as_deref(), Some("ux-expert"));
        assert_eq!((role("ux-expert hiring --yes"), role("e-bike rental")), (None, None));
    }
}
