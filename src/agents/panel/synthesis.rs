//! Merging the analyses into a spec for each feature.

use futures_util::FutureExt;
use heck::ToKebabCase;
use serde_json::json;

use super::{
    documents::{self, GUIDANCE},
    forms::{Review, Standing, Synthesis, hold_to},
    machine::{Machine, Stop},
    progress::{Purpose, Report, Step},
    redo::REVIEW,
};
use crate::agents::brainstorm::round::Poll;

pub const NO_SPEC: &str = "has no spec";
pub const NO_REVIEW: &str = "The specs were not reviewed";
/// Past this, only the roles' main documents are read.
const READING_BYTES: usize = 100_000;
/// Room for the instructions and the form.
const PROMPT_BYTES: usize = 4096;
const QUESTIONS_IN_A_ROUND: usize = 4;
/// From this many features on, or with a conflict left open, the specs are reviewed.
const COMPLEX: usize = 5;

impl Machine<'_> {
    pub async fn synthesise(&mut self) -> Result<Step, Stop> {
        let (material, filler) = (self.reading().await?, self.filler);
        let analysed: Vec<_> = self.progress.analysed().cloned().collect();
        let accept = |synthesis: &mut Synthesis| {
            synthesis.roles = analysed
                .iter()
                .filter(|role| synthesis.roles.iter().any(|named| named.to_kebab_case() == **role))
                .cloned()
                .collect();
            hold_to(
                &mut synthesis.roles,
                &format!("roles out of {}", json!(analysed)),
                1..=analysed.len(),
            )
        };
        let progress = &self.progress;
        let is_redone = progress.step > Step::Synthesis;
        let open = progress.features.iter().filter(|feature| {
            let id = &feature.id;
            let is_missing =
                !progress.syntheses.contains_key(id) || progress.failures.contains_key(id);
            progress.redo.holds(id) || (is_missing && !is_redone)
        });
        let jobs = open.map(|feature| {
            let (task, material, accept) =
                (format!("The feature: {}", json!(feature)), &material, &accept);
            (feature.id.clone(), async move { filler.fill(&task, material, accept).await }.boxed())
        });
        let mut failure = None;
        self.in_parallel(jobs.collect(), |machine, id, synthesis| {
            let progress = &mut machine.progress;
            progress.redo.features.remove(id);
            let earlier = progress.syntheses.get(id);
            match synthesis {
                Ok(synthesis) => {
                    let picked = earlier.map(|earlier| earlier.picked.clone()).unwrap_or_default();
                    progress.syntheses.insert(id.to_owned(), Synthesis { picked, ..synthesis });
                    progress.failures.remove(id);
                    progress.review = None;
                }
                Err(error) => {
                    let lack = if earlier.is_some() { "keeps its earlier spec" } else { NO_SPEC };
                    let sentence = format!("{id} {lack}, because {error}.");
                    // Once a second run has failed on it too, it no longer holds up the rest.
                    let is_second = progress.failures.contains_key(id);
                    if is_redone || (is_second && !progress.syntheses.is_empty()) {
                        machine.fail(id, sentence);
                    } else {
                        progress.failures.insert(id.to_owned(), sentence);
                        failure = Some(error);
                    }
                }
            }
        })
        .await?;
        failure.map_or(Ok(Step::Improvements(0)), |error| Err(error.into()))
    }

    async fn reading(&mut self) -> Result<String, Stop> {
        let mut documents = Vec::new();
        for report in self.progress.reports.values() {
            let Report::Done { paths, .. } = report else { continue };
            for (position, path) in paths.iter().enumerate() {
                documents.extend(self.read(path).await?.map(|text| (position == 0, text)));
            }
        }
        let decisions = format!("The user's decisions: {}", json!(self.progress.decisions));
        let preamble = [self.read(GUIDANCE).await?.unwrap_or_default(), decisions].join("\n\n");
        let preamble = self.with_remarks(&preamble);
        let room = self.filler.model.context_bytes().saturating_sub(preamble.len() + PROMPT_BYTES);
        let bytes = |documents: &[(bool, String)]| {
            documents.iter().map(|(_, text)| text.len()).sum::<usize>()
        };
        if bytes(&documents) > READING_BYTES.min(room) {
            documents.retain(|(is_main, _)| *is_main);
        }
        if bytes(&documents) > room {
            let share = (room / documents.len()).max(PROMPT_BYTES / 4);
            documents
                .iter_mut()
                .for_each(|(_, text)| text.truncate(text.floor_char_boundary(share)));
            self.warn(format!("To fit model.context_tokens, synthesis reads only the first {share} bytes of each analysis."));
        }
        Ok([preamble]
            .into_iter()
            .chain(documents.into_iter().map(|(_, text)| text))
            .collect::<Vec<_>>()
            .join("\n\n"))
    }

    pub fn offer_improvements(&mut self) -> Step {
        let progress = &self.progress;
        let offers =
            progress.offers().filter(|(feature, _)| !progress.offered.contains(&feature.id));
        let polls = offers.take(QUESTIONS_IN_A_ROUND).map(|(feature, options)| {
            let question = format!("Which improvements should go into {}?", feature.name);
            (feature.id.clone(), Poll::new(&feature.id, &question, true, options.to_vec()))
        });
        let (ids, polls): (Vec<_>, Vec<_>) = polls.unzip();
        if polls.is_empty() {
            return Step::Specs;
        }
        self.progress.offered.extend(ids.clone());
        self.ask(Purpose::Improvements(ids), 1, polls);
        Step::Improvements(self.progress.offered.len())
    }

    pub fn write_specs(&mut self) -> Step {
        self.files.extend(documents::specs(&self.progress));
        self.files.push(documents::index(&self.progress));
        Step::Review
    }

    /// The specs are stored by now, and nothing that the review finds or fails at changes them.
    pub async fn review(&mut self) -> Result<Step, Stop> {
        let conflicts = self.progress.syntheses.values().flat_map(|synthesis| &synthesis.conflicts);
        let unresolved =
            conflicts.filter(|conflict| conflict.status == Standing::Unresolved).count();
        self.progress.failures.remove(REVIEW);
        let is_complex = unresolved > 0 || self.progress.features.len() >= COMPLEX;
        if is_complex && self.progress.review.is_none() {
            let specs: Vec<_> =
                documents::specs(&self.progress).into_iter().map(|(_, spec)| spec).collect();
            match self.fill::<Review>("", &specs.join("\n\n"), |_| Ok(())).await {
                Ok(Ok(review)) => self.progress.review = Some(review.notes),
                Ok(Err(error)) => self.fail(REVIEW, format!("{NO_REVIEW}, because {error}.")),
                Err(_) => {
                    self.fail(REVIEW, format!("{NO_REVIEW}, because the token budget is spent."))
                }
            }
        }
        self.files.push(documents::changelog(&self.progress));
        self.say(documents::summary(&self.progress, unresolved));
        Ok(Step::Done)
    }
}
