//! The Inbox documents of the Python backend that the mobile app was built for.

use std::collections::BTreeMap;

use jiff::{Timestamp, civil::DateTime, tz::Offset};
use serde::Deserialize;
use serde_json::Value;

use super::kinds::typed;
use crate::{
    ids::RunId,
    inbox::{Classification, Exchange, Item, Status},
    store::digest,
};

const QUESTION: &str = "Where should this go?";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OldItem {
    id: String,
    user_id: String,
    raw_text: String,
    status: String,
    created_at: String,
    updated_at: Option<String>,
    title: Option<String>,
    source: Option<String>,
    clarification_text: Option<String>,
    classification_meta: Option<OldMeta>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OldMeta {
    bucket: String,
    confidence: f64,
    all_scores: Option<BTreeMap<String, f64>>,
    classified_by: Option<String>,
    agent_chain: Option<Vec<String>>,
    classified_at: Option<String>,
}

/// The document's user, and the document as an item. The same document always gives the same ids.
pub fn read(document: &Value) -> Result<(String, Item), String> {
    let old: OldItem = typed(document)?;
    let status = match &*old.status {
        "classified" | "filed" => Status::Classified,
        "pending" | "low_confidence" | "misunderstood" => Status::Pending,
        "unclassified" => Status::Unclassified,
        // No run is coming for an item that the old backend was working on.
        "unresolved" | "processing" => Status::Unresolved,
        other => return Err(format!("the status {other:.40?} is unknown")),
    };
    let created_at = time(&old.created_at)?;
    let updated_at = old.updated_at.as_deref().map_or(Ok(created_at), time)?;
    let classification =
        old.classification_meta.map(|meta| classification(meta, updated_at)).transpose()?;
    let question = old.clarification_text.filter(|text| !text.trim().is_empty());
    let exchange = question
        .or_else(|| (status == Status::Pending).then(|| QUESTION.to_owned()))
        .map(|question| Exchange {
            interrupt_id: digest(&["question", &old.id]),
            question,
            offered: Vec::new(),
            asked_at: updated_at,
            wants_typing: old.status == "misunderstood",
            question_message_id: digest(&["question message", &old.id]),
            answer: None,
            answer_message_id: None,
            answered_at: None,
        });
    let blank = Item::captured(&old.raw_text, &old.id.as_str().into(), &old.id, &RunId::fresh());
    let item = Item {
        id: old.id,
        title: old.title,
        status,
        created_at,
        updated_at,
        source: old.source.unwrap_or(blank.source),
        classification,
        exchanges: exchange.into_iter().collect(),
        run_id: None,
        ..blank
    };
    Ok((old.user_id, item))
}

fn classification(meta: OldMeta, otherwise_at: Timestamp) -> Result<Classification, String> {
    Ok(Classification {
        bucket: meta.bucket,
        confidence: meta.confidence,
        all_scores: meta.all_scores.unwrap_or_default(),
        classified_by: meta.classified_by.unwrap_or_default(),
        agent_chain: meta.agent_chain.unwrap_or_default(),
        classified_at: meta.classified_at.as_deref().map_or(Ok(otherwise_at), time)?,
    })
}

/// A time with no offset is taken as UTC.
fn time(text: &str) -> Result<Timestamp, String> {
    let naive = |_| Offset::UTC.to_timestamp(text.parse::<DateTime>()?);
    text.parse().or_else(naive).map_err(|_| format!("{text:.40?} is not a time"))
}
