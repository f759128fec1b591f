//! Trying a model with the request that a capture makes.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, timeout};

use super::{Case, Classifier, Judgement, ModelClassifier};
use crate::{
    diagnosis::Diagnosis,
    ids::RunId,
    inbox::{Buckets, Item},
    model::{Discard, Model, ModelError, Settings},
    outbound,
};

const CAPTURE: &str = "Renew the car insurance by Friday. ";
/// This many repeats make a prompt half as long again as the 4,096 tokens that Ollama reads by
/// default.
const LONG_REPEATS: usize = 1000;

/// `deadline` is a capture's.
pub async fn diagnose_model(
    settings: &Settings,
    buckets: &Buckets,
    deadline: Duration,
) -> Diagnosis {
    let model = match Model::new(settings.clone(), &outbound::over_http) {
        Ok(model) => Arc::new(model),
        Err(error) => return Diagnosis::broken(outbound::cause(error), "check model.url"),
    };
    let classifier = ModelClassifier::new(model.clone(), buckets.clone(), 0.0);
    let began = Instant::now();
    match timeout(deadline, judge(&classifier, CAPTURE)).await {
        Err(_) => {
            let advice = "raise capture.deadline_seconds, or name a faster model";
            return Diagnosis::broken(format!("it did not answer within {deadline:?}"), advice);
        }
        Ok(Err(error)) => return Diagnosis::broken(&error, error.advice()).because(error.reason()),
        Ok(Ok(Judgement::Question(_))) => {
            let advice = "name a model that can call tools, and have the server enable them";
            return Diagnosis::broken("it answered a plain capture in words, with no call", advice);
        }
        Ok(Ok(_)) => {}
    }
    let (name, seconds, dialect) = (model.name(), began.elapsed().as_secs_f64(), model.dialect());
    let works = format!("{name} classified a capture in {seconds:.1} s, by {dialect}");

    // Hosted models refuse a prompt that is too long, and charge for one that is not.
    if settings.url.scheme() == "http" {
        let _ = timeout(deadline, judge(&classifier, &CAPTURE.repeat(LONG_REPEATS))).await;
    }
    if model.context_bytes() < settings.context_bytes {
        let advice =
            "raise its context (OLLAMA_CONTEXT_LENGTH), and set model.context_tokens to that";
        return Diagnosis::doubtful(
            format!("{works}, but its server silently cuts a long prompt short"),
            advice,
        );
    }
    Diagnosis::sound(works)
}

async fn judge(classifier: &ModelClassifier, text: &str) -> Result<Judgement, ModelError> {
    let user = &"doctor".into();
    let item = &Item::captured(text, &"doctor".into(), "", &RunId::fresh());
    let case = Case { user, item, corrections: &[], may_split: false };
    Ok(classifier.classify(&Discard, &case).await?.judgement)
}
