//! A round of questions to the user, as one interrupt, and reading its answer.

use std::{collections::HashSet, fmt, ops::RangeInclusive};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use crate::{protocol::Interrupt, store::new_id};

/// Words that take the recommendation, unless an option is called so.
const ASSENT: [&str; 5] = ["ok", "okay", "default", "recommended", "you choose"];
const MAX_QUESTION_BYTES: usize = 8 * 1024;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Poll {
    pub question: String,
    /// Its subject, in a word or two.
    pub header: String,
    /// Whether several options may be picked.
    #[serde(default, alias = "multi_select")]
    pub multi_select: bool,
    /// The one that you recommend goes first.
    #[schema(inline)]
    pub options: Vec<Choice>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(from = "GivenChoice")]
pub struct Choice {
    pub label: String,
    /// What picking it would mean, in one sentence.
    #[serde(default)]
    pub description: String,
}

/// Models often give a bare label.
#[derive(Deserialize)]
#[serde(untagged, expecting = "an option must be an object with a label")]
enum GivenChoice {
    Label(String),
    Whole {
        label: String,
        #[serde(default)]
        description: String,
    },
}

impl From<GivenChoice> for Choice {
    fn from(given: GivenChoice) -> Self {
        match given {
            GivenChoice::Label(label) => Self::new(&label, ""),
            GivenChoice::Whole { label, description } => Self::new(&label, &description),
        }
    }
}

impl Choice {
    pub fn new(label: &str, description: &str) -> Self {
        Self { label: label.trim().to_owned(), description: description.trim().to_owned() }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { label, description } = self;
        write!(formatter, "{label}{}{description}", if description.is_empty() { "" } else { ": " })
    }
}

impl Poll {
    pub fn new(
        header: &str,
        question: &str,
        multi_select: bool,
        options: impl IntoIterator<Item = Choice>,
    ) -> Self {
        Self {
            question: question.to_owned(),
            header: header.to_owned(),
            multi_select,
            options: options.into_iter().collect(),
        }
    }

    /// An error is a sentence for the model that wrote it.
    pub fn check(&self, options: RangeInclusive<usize>) -> Result<(), String> {
        let mut texts =
            self.options.iter().map(|option| &option.label).chain([&self.question, &self.header]);
        if texts.any(|text| text.trim().is_empty()) {
            Err("A question, its header and its options' labels must not be empty.".to_owned())
        } else if !options.contains(&self.options.len()) {
            Err(format!("A question takes from {} to {} options.", options.start(), options.end()))
        } else if json!(self).to_string().len() > MAX_QUESTION_BYTES {
            Err("The question is too long. Say the rest before you ask it.".to_owned())
        } else {
            Ok(())
        }
    }

    /// The labels that an answer picks, by name or by number. Any other words are kept as they are.
    fn picks(&self, answer: &Value) -> Vec<String> {
        let label = |text: &str| {
            let text = text.trim().trim_end_matches('.');
            let named = self
                .options
                .iter()
                .find(|option| option.label.trim_end_matches('.').eq_ignore_ascii_case(text));
            let numbered = || self.options.get(text.parse::<usize>().ok()?.checked_sub(1)?);
            named.or_else(numbered).map(|option| option.label.clone())
        };
        match answer {
            Value::Null => Vec::new(),
            Value::Array(answers) => answers.iter().flat_map(|answer| self.picks(answer)).collect(),
            Value::String(text) if text.trim().is_empty() => Vec::new(),
            Value::String(text) => match label(text) {
                Some(label) => vec![label],
                None if self.is_assent(text) => Vec::new(),
                None => self.several(text, label).unwrap_or_else(|| vec![text.trim().to_owned()]),
            },
            other => self.picks(&other.to_string().into()),
        }
    }

    /// Whether `text` takes the recommendation. "Yes" does so only where several options may be
    /// picked, since elsewhere it could be the answer itself.
    fn is_assent(&self, text: &str) -> bool {
        let text = text.trim().trim_end_matches(['.', '!']).to_lowercase();
        ASSENT.contains(&&*text) || (self.multi_select && text == "yes")
    }

    /// Reads "1 and 3", "Red, Blue", "all", "all but 2" and "the first 3".
    fn several(&self, text: &str, label: impl Fn(&str) -> Option<String>) -> Option<Vec<String>> {
        let text = text.trim().to_lowercase();
        if let Some(count) = first_few(&text).filter(|_| self.multi_select) {
            return Some(
                self.options.iter().take(count).map(|option| option.label.clone()).collect(),
            );
        }
        let left_out = ["all but ", "all except "]
            .iter()
            .find_map(|start| text.strip_prefix(start))
            .or((text == "all").then_some(""));
        let named: Vec<_> = listed(left_out.unwrap_or(&text))
            .into_iter()
            .map(label)
            .collect::<Option<_>>()
            .filter(|_| self.multi_select)?;
        let all = self.options.iter().map(|option| option.label.clone());
        Some(if left_out.is_some() {
            all.filter(|label| !named.contains(label)).collect()
        } else {
            named
        })
    }

    /// Each pick with its option's description, for a reader who did not see the options.
    pub fn explain(&self, picks: &[String]) -> Vec<String> {
        let option = |pick: &String| self.options.iter().find(|option| option.label == *pick);
        picks
            .iter()
            .map(|pick| option(pick).map_or_else(|| pick.clone(), Choice::to_string))
            .collect()
    }

    fn schema(&self) -> Value {
        let labels: Vec<_> = self.options.iter().map(|option| &option.label).collect();
        let one = json!({"type": "string", "examples": labels});
        let mut schema =
            if self.multi_select { json!({"type": "array", "items": one}) } else { one };
        schema["title"] = json!(self.question);
        schema
    }
}

fn first_few(text: &str) -> Option<usize> {
    let count = text.trim_start_matches("the ").strip_prefix("first ")?;
    let count = count.trim_end_matches('.').trim_end_matches(" are recommended");
    let spelt = (2..).zip(["two", "three", "four", "five"]).find(|(_, word)| *word == count);
    spelt.map(|(number, _)| number).or(count.parse().ok())
}

/// The entries of a list as people type one. Only numbers may be parted by spaces alone.
fn listed(text: &str) -> Vec<&str> {
    let has_words = text.replace(" and ", " ").contains(char::is_alphabetic);
    let entries = text.split(" and ").flat_map(|part| {
        part.split(|letter| ",;\n".contains(letter) || (letter == ' ' && !has_words))
    });
    entries.filter(|entry| !entry.trim().is_empty()).collect()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Round {
    pub id: String,
    pub polls: Vec<Poll>,
}

impl Round {
    /// Answers are keyed by header, so a repeated one is numbered.
    pub fn new(mut polls: Vec<Poll>) -> Self {
        for position in 1..polls.len() {
            if polls[..position].iter().any(|earlier| earlier.header == polls[position].header) {
                polls[position].header += &format!(" ({})", position + 1);
            }
        }
        Self { id: new_id(), polls }
    }

    pub fn interrupt(&self) -> Interrupt {
        self.interrupt_recommending(0)
    }

    /// With the first `count` options of each question marked as those that are taken by default.
    pub fn interrupt_recommending(&self, count: usize) -> Interrupt {
        let marked = self.polls.iter().map(|poll| {
            let mut poll = json!(poll);
            let options = poll["options"].as_array_mut().into_iter().flatten();
            options.take(count).for_each(|option| option["recommended"] = true.into());
            poll
        });
        let fields: Map<_, _> =
            self.polls.iter().map(|poll| (poll.header.clone(), poll.schema())).collect();
        let questions: Vec<_> = self.polls.iter().map(|poll| &*poll.question).collect();
        Interrupt {
            id: self.id.clone(),
            reason: "input_required".to_owned(),
            message: Some(questions.join("\n")),
            response_schema: Some(json!({"type": ["object", "string"], "properties": fields})),
            metadata: Some(json!({"questions": marked.collect::<Vec<_>>()})),
            ..Interrupt::default()
        }
    }

    /// The questions as a message, for the history and for clients that show only text.
    pub fn text(&self) -> String {
        let option = |(number, choice): (usize, &Choice)| format!("\n{number}. {choice}");
        let poll = |poll: &Poll| {
            format!(
                "{}\n{}",
                poll.question,
                (1..).zip(&poll.options).map(option).collect::<String>()
            )
        };
        let hints = [
            (self.polls.len() > 1, "Answer each on a line of its own."),
            (self.polls.iter().any(|poll| poll.multi_select), "You may pick several, as in: 1, 2"),
        ];
        let hints =
            hints.into_iter().filter(|(applies, _)| *applies).map(|(_, hint)| hint.to_owned());
        self.polls
            .iter()
            .map(poll)
            .chain(hints)
            .collect::<Vec<_>>()
            .join("\n\n")
            .trim_end()
            .to_owned()
    }

    /// What an answer picks for each question, or nothing for one that it leaves out. Typed text
    /// answers a line each, or else is taken whole for every question.
    pub fn picks(&self, answer: &Value) -> Vec<Option<Vec<String>>> {
        let answer = answer.get("answers").or(answer.get("text")).unwrap_or(answer);
        let text = answer.as_str().unwrap_or_default();
        let mut lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        if lines.len() < self.polls.len() && !text.contains(char::is_alphabetic) {
            lines = listed(text);
        }
        let part = |position: usize, poll: &Poll| match answer {
            Value::Object(fields) => {
                fields.get(&poll.header).or(fields.get(&poll.question)).cloned().unwrap_or_default()
            }
            Value::Array(answers) if self.polls.len() > 1 => {
                answers.get(position).cloned().unwrap_or_default()
            }
            _ if lines.len() == self.polls.len() => lines[position].into(),
            whole => whole.clone(),
        };
        let picks = self.polls.iter().enumerate().map(|(position, poll)| {
            let part = part(position, poll);
            // An empty list is an answer: none of them.
            Some(poll.picks(&part))
                .filter(|picks| !picks.is_empty() || (poll.multi_select && part.is_array()))
        });
        picks.collect()
    }

    /// The words in an answer that pick no option, each once.
    pub fn own_words(&self, answer: &Value) -> Vec<String> {
        let mut seen = HashSet::new();
        let own = self.polls.iter().zip(self.picks(answer)).flat_map(|(poll, picks)| {
            let picks = picks.into_iter().flatten();
            picks.filter(|pick| poll.options.iter().all(|option| option.label != *pick))
        });
        own.filter(|words| seen.insert(words.clone())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_read_as_a_form_or_as_people_type_it() {
        let options = || ["Red", "Blue, dark"].map(|label| Choice::new(label, ""));
        let round = Round::new(vec![
            Poll::new("Colour", "One?", false, options()),
            Poll::new("Colour", "More?", true, options()),
        ]);
        let cases = [
            (
                json!({"Colour": "red", "Colour (2)": ["Blue, dark", "teal"]}),
                json!([["Red"], ["Blue, dark", "teal"]]),
            ),
            (json!({"More?": []}), json!([null, []])),
            (json!("2.\r\n\r\n1, 2\r\n"), json!([["Blue, dark"], ["Red", "Blue, dark"]])),
            (json!([1, null]), json!([["Red"], null])),
            (json!("2 1"), json!([["Blue, dark"], ["Red"]])),
            (json!("OK\nall but 1"), json!([null, ["Blue, dark"]])),
            (json!("yes\n2 and red"), json!([["yes"], ["Blue, dark", "Red"]])),
            (json!("1\nThe first two"), json!([["Red"], ["Red", "Blue, dark"]])),
            (json!("cheap, above all"), json!([["cheap, above all"], ["cheap, above all"]])),
        ];
        for (answer, picks) in cases {
            assert_eq!(json!(round.picks(&answer)), picks, "{answer}");
        }
    }
}
