//! The Classifier as a model with two tools. Only validated arguments decide, never its prose.

use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use serde_json::{Map, Value, json};

use super::{
    Ask, CLASSIFIER, CLASSIFY_TOOL, Case, Classifier, Guess, JUNK_TOOL, Judgement, Opinion,
    model_due, model_parts, title, wording,
};
use crate::{
    inbox::{Bucket, Buckets, Correction, Embedder, Item},
    model::{Conversation, Decision, Manner, Model, ModelError, Output, Tool, ToolCall},
    text::shorten,
};

const INSTRUCTIONS: &str = include_str!("prompts/classifier.md");
/// A bad call gets one corrective retry.
const ROUNDS: usize = 2;
/// Nobody is asked about a part, so it needs more than a whole capture does.
const SURE_OF_A_PART: f64 = 0.8;
const CORRECTIONS_SHOWN: u32 = 12;
const EXAMPLES_SHOWN: usize = 5;
const HABITS: &str = include_str!("prompts/habits.md");

pub struct ModelClassifier {
    model: Arc<Model>,
    buckets: Buckets,
    threshold: f64,
    instructions: String,
    tools: [Tool; 2],
    splitting_tools: [Tool; 2],
}

impl Embedder for ModelClassifier {}

#[async_trait]
impl Classifier for ModelClassifier {
    fn threshold(&self) -> f64 {
        self.threshold
    }

    fn corrections_wanted(&self) -> u32 {
        CORRECTIONS_SHOWN
    }

    async fn classify(&self, output: &dyn Output, case: &Case<'_>) -> Result<Opinion, ModelError> {
        let Case { item, corrections, may_split, .. } = *case;
        let mut conversation = Conversation::new(
            CLASSIFIER,
            Manner::ReasoningAside,
            &self.instructions(item, corrections),
            if may_split { &self.splitting_tools } else { &self.tools },
        );
        conversation.prompt.user(&item.raw_text);
        for exchange in &item.exchanges {
            if let Some(answer) = &exchange.answer {
                conversation.prompt.assistant(&exchange.question);
                conversation.prompt.user(answer);
            }
        }
        let decision = conversation
            .decide(&self.model, output, ROUNDS, &|call: &ToolCall| self.validate(call, case))
            .await?;
        let (judgement, call_id) = match decision {
            Decision::Call { call_id, value } => (value, Some(call_id)),
            Decision::Prose(prose) => (Judgement::Question(wording::short_question(&prose)), None),
        };
        Ok(Opinion { judgement, threshold: self.threshold, call_id })
    }
}

impl ModelClassifier {
    pub fn new(model: Arc<Model>, buckets: Buckets, threshold: f64) -> Self {
        Self {
            model,
            instructions: general_instructions(&buckets, threshold),
            tools: tools(&buckets, false),
            splitting_tools: tools(&buckets, true),
            buckets,
            threshold,
        }
    }

    /// Users' texts go in as JSON strings, so that each stays on its line and reads as a quotation.
    fn instructions(&self, item: &Item, corrections: &[Correction]) -> String {
        let quote = |correction: &Correction| {
            Some(format!(
                "- {} → {}\n",
                json!(shorten(&correction.text, 200)),
                self.buckets.named(&correction.bucket)?
            ))
        };
        let time = item.said.as_ref().map(model_due::instructions).unwrap_or_default();
        match corrections.iter().filter_map(quote).collect::<String>() {
            habits if habits.is_empty() => format!("{}{time}", self.instructions),
            habits => format!("{}{time}\n{HABITS}{habits}", self.instructions),
        }
    }

    /// An error is what the model is told, so that it can correct itself.
    fn validate(&self, call: &ToolCall, case: &Case<'_>) -> Result<Judgement, String> {
        match &*call.name {
            JUNK_TOOL => Ok(Judgement::Junk),
            CLASSIFY_TOOL => {
                let (arguments, text) = (call.parse_arguments()?, &*case.item.raw_text);
                let whole = Guess {
                    due: model_due::read(&arguments, case.item),
                    ..self.guess(&arguments, text)?
                };
                let sure = |part: &Value, text: &str| {
                    self.guess(part, text)
                        .ok()
                        .filter(|guess| guess.is_sure(self.threshold.max(SURE_OF_A_PART)))
                };
                let parts =
                    case.may_split.then(|| model_parts::read(&arguments["parts"], text, sure));
                Ok(parts.flatten().map_or(Judgement::Guess(whole), Judgement::Split))
            }
            _ => Err(format!("There is no such tool. Call {CLASSIFY_TOOL} or {JUNK_TOOL}.")),
        }
    }

    fn guess(&self, arguments: &Value, text: &str) -> Result<Guess, String> {
        let bucket = self
            .buckets
            .require(arguments["bucket"].as_str().unwrap_or_default())
            .map_err(|error| error.to_string())?;
        let given = arguments["scores"].as_object().into_iter().flatten();
        let mut scores: BTreeMap<_, _> = given
            .filter_map(|(name, score)| Some((self.buckets.named(name)?.to_owned(), share(score)?)))
            .collect();
        let confidence = match &arguments["confidence"] {
            Value::Null => scores.get(bucket).copied(),
            given => share(given),
        };
        let confidence = confidence.ok_or("confidence must be a number from 0 to 1.")?;

        let offered = wording::short_question(arguments["question"].as_str().unwrap_or_default());
        let named = self.buckets.mentioned_in(&offered);
        let named_other = named.iter().copied().find(|name| *name != bucket);
        let second = Guess::runner_up(&scores, bucket).or(named_other).map(str::to_owned);
        scores.entry(bucket.to_owned()).or_insert(confidence);
        self.spread_remainder(&mut scores);
        let second = second.as_deref().or_else(|| Guess::runner_up(&scores, bucket));

        let names_just_the_two = named.len() == 2
            && named.iter().all(|name| offered.contains(name))
            && named_other == second
            && named.contains(&bucket);
        let choice = match names_just_the_two {
            true => Ask { text: offered, offered: named.into_iter().map(str::to_owned).collect() },
            false => Ask::between(bucket, second),
        };
        let title = arguments["title"].as_str().filter(|title| !title.trim().is_empty());
        Ok(Guess {
            bucket: bucket.to_owned(),
            confidence,
            title: title.map_or_else(|| title::title(text), title::tidy),
            scores,
            choice,
            doubt: None,
            due: None,
        })
    }

    /// Shares what the given scores leave over among the buckets that have none.
    fn spread_remainder(&self, scores: &mut BTreeMap<String, f64>) {
        let unscored = self.buckets.all().len() - scores.len();
        let each = (1.0 - scores.values().sum::<f64>()).max(0.0) / unscored.max(1) as f64;
        for name in self.buckets.names() {
            scores.entry(name.to_owned()).or_insert((each * 1e4).round() / 1e4);
        }
    }
}

fn general_instructions(buckets: &Buckets, threshold: f64) -> String {
    let describe = |bucket: &Bucket| match &bucket.examples
        [..bucket.examples.len().min(EXAMPLES_SHOWN)]
    {
        [] => format!("- {}: {}", bucket.name, bucket.description),
        examples => {
            format!("- {}: {} For example: {}", bucket.name, bucket.description, json!(examples))
        }
    };
    let described: Vec<_> = buckets.all().iter().map(describe).collect();
    INSTRUCTIONS
        .replace("{threshold}", &threshold.to_string())
        .replace("{buckets}", &described.join("\n"))
}

fn tools(buckets: &Buckets, may_split: bool) -> [Tool; 2] {
    let share = json!({"type": "number", "minimum": 0, "maximum": 1});
    let scores: Map<_, _> = buckets.names().map(|name| (name.to_owned(), share.clone())).collect();
    let mut parameters = json!({
        "type": "object",
        "properties": {
            "bucket": {"type": "string", "enum": buckets.names().collect::<Vec<_>>()},
            "confidence": share,
            "title": {"type": "string"},
            "scores": {"type": "object", "properties": scores},
            "question": {"type": "string"},
            "due": {"type": "string", "description": model_due::DUE},
            "due_words": {"type": "string", "description": model_due::WORDS},
        },
        "required": ["bucket", "confidence", "title"],
    });
    if may_split {
        parameters["properties"]["parts"] = model_parts::schema(&parameters["properties"]);
    }
    [
        Tool::new(CLASSIFY_TOOL, "File the note in a bucket.", parameters),
        Tool::without_parameters(
            JUNK_TOOL,
            "Keep the note without filing it, because it holds no thought.",
        ),
    ]
}

/// A number from 0 to 1, also where it is plainly written as text or as a percentage.
fn share(value: &Value) -> Option<f64> {
    let (number, is_percentage) = match value.as_str().map(str::trim) {
        Some(text) => (text.trim_end_matches(['%', ' ']).parse().ok()?, text.ends_with('%')),
        None => (value.as_f64()?, false),
    };
    // From 1 to 10 it could as well be marks out of ten.
    let share: f64 = if is_percentage || number > 10.0 { number / 100.0 } else { number };
    (0.0..=1.0).contains(&share).then_some(share.abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_confidence_is_normalised_only_where_its_meaning_is_plain() {
        for (given, expected) in [
            (json!(0.9), 0.9),
            (json!(" 0.9"), 0.9),
            (json!(85), 0.85),
            (json!("5 %"), 0.05),
            (json!(1), 1.0),
        ] {
            assert_eq!(share(&given), Some(expected), "{given}");
        }
        for given in
            [json!(1.5), json!(8), json!(101), json!(-0.1), json!("high"), json!("NaN"), json!([])]
        {
            assert_eq!(share(&given), None, "{given}");
        }
    }
}
