//! One reply from a model: adapted to its server, with time-outs and bounded retries.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use backon::{BackoffBuilder, ExponentialBuilder};
use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use tokio::time::{sleep, timeout};

use super::{
    Api, ModelError, Redactor, Rejection, Settings, Tool,
    adaptation::Negotiation,
    endpoint,
    profile::Profile,
    prompt::Prompt,
    receive::receive,
    reply::{Failure, Reply},
    request::Request,
    voice::Voice,
};
use crate::outbound::{Connect, Endpoint};

/// No server is known to cut a prompt to fewer tokens. A lower count is more likely made up.
const SHORTEST_CUT: usize = 2000;

pub struct Model {
    chat: Route,
    responses: Route,
    /// What has been learnt of the server since the gateway started.
    profile: Mutex<Profile>,
    context_bytes: AtomicUsize,
    settings: Settings,
}

struct Route {
    server: Box<dyn Endpoint>,
    /// What the model is called there.
    model: String,
}

impl Model {
    pub fn new(settings: Settings, connect: Connect) -> reqwest::Result<Self> {
        let route = |api| {
            let (url, model) = endpoint::route(&settings.url, &settings.name, api);
            connect(url).map(|server| Route { server, model })
        };
        let api = settings.api.unwrap_or_else(|| endpoint::likely_api(&settings.url));
        Ok(Self {
            chat: route(Api::Chat)?,
            responses: route(Api::Responses)?,
            profile: Mutex::new(Profile::new(api)),
            context_bytes: settings.context_bytes.into(),
            settings,
        })
    }

    pub fn name(&self) -> &str {
        &self.settings.name
    }

    /// How much text one request may hold.
    pub fn context_bytes(&self) -> usize {
        self.context_bytes.load(Ordering::Relaxed)
    }

    /// How it is spoken to by now, such as "Chat Completions, leaving out temperature".
    pub fn dialect(&self) -> String {
        let Profile { api, adaptations } = &*self.profile.lock();
        adaptations.iter().fold(api.to_string(), |all, adaptation| format!("{all}, {adaptation}"))
    }

    #[tracing::instrument(name = "model", skip_all)]
    pub(super) async fn complete(
        &self,
        prompt: &Prompt,
        tools: &[Tool],
        must_call: bool,
        mut voice: Option<&mut Voice<'_>>,
    ) -> Result<Reply, ModelError> {
        let Settings { url, credentials, parameters, api, retries, .. } = &self.settings;
        let request = Request { prompt, tools, must_call, parameters };
        let headers = credentials
            .headers(url)
            .await
            .map_err(|reason| ModelError::SignIn { reason }.logged(None))?;
        let reason =
            |it: &Rejection| it.reason(&Redactor::new(&headers, url, prompt.private_texts()));
        let explain = |rejection: &Rejection| {
            let reason = reason(rejection);
            rejection.to_error(credentials, reason.clone()).logged(Some(&reason))
        };
        let start = self.profile.lock().clone();
        let mut negotiation = Negotiation::new(start.clone(), api.is_none());
        let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(200));
        let mut pauses = backoff.with_jitter().with_max_times(*retries).build();
        loop {
            let profile = &negotiation.profile;
            let result = self.attempt(&request, profile, &headers, voice.as_deref_mut()).await;
            // Words that have been sent on would be doubled by another try.
            let has_spoken = voice.as_ref().is_some_and(|voice| voice.has_spoken());
            let error = match result {
                Ok(reply) => {
                    self.remember(&start, profile);
                    let was_cut = self.notice_cut(prompt, &reply);
                    return if was_cut && !has_spoken {
                        Err(ModelError::TooLong)
                    } else {
                        Ok(reply)
                    };
                }
                Err(Failure::Rejected(rejection)) if rejection.is_bad_call() => {
                    tracing::info!("the model's server rejected a call of the model's");
                    return Ok(Reply::bad_call(*rejection));
                }
                Err(Failure::Rejected(rejection)) if has_spoken => explain(&rejection),
                Err(Failure::Rejected(rejection)) => {
                    let Err(reported) = negotiation.adapt(&rejection, &request) else {
                        tracing::info!(
                            status = rejection.status,
                            reason = reason(&rejection),
                            "the model's server wants another form of request"
                        );
                        continue;
                    };
                    explain(&reported)
                }
                Err(Failure::Other(error)) => error.logged(None),
            };
            match (pauses.next().filter(|_| error.may_pass() && !has_spoken), error) {
                (Some(_), ModelError::Status { retry_after: Some(wait), .. }) => sleep(wait).await,
                (Some(pause), _) => sleep(pause).await,
                (None, ModelError::TooLong) if has_spoken => return Err(ModelError::OutOfTokens),
                (None, error) => return Err(error),
            }
        }
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        profile: &Profile,
        headers: &HeaderMap,
        voice: Option<&mut Voice<'_>>,
    ) -> Result<Reply, Failure> {
        let route = if profile.api == Api::Chat { &self.chat } else { &self.responses };
        let body = request.body(&route.model, profile).map_err(|_| ModelError::Unusable)?;
        let sent = timeout(self.settings.silence, route.server.post(headers.clone(), body.into()));
        let sent = sent.await.map_err(|_| ModelError::Silent)?;
        let response = sent.map_err(|error| ModelError::Unreachable { reason: error.cause })?;
        if !response.status().is_success() {
            return Err(Failure::Rejected(Box::new(Rejection::of_response(response).await)));
        }
        let mut reply = receive(response, profile.api, &self.settings, voice).await?;
        self.name().clone_into(&mut reply.state.model);
        Ok(reply)
    }

    fn remember(&self, start: &Profile, worked: &Profile) {
        let news = self.profile.lock().learn(start, worked);
        news.iter().for_each(|change| tracing::info!("adapted to the model's server by {change}"));
    }

    /// Ollama drops what its context has no room for, and tells of it only by its count of tokens.
    /// Returns whether that happened. Later prompts are then fitted to the context that it seems to have.
    fn notice_cut(&self, prompt: &Prompt, reply: &Reply) -> bool {
        let Some(tokens) = reply.tokens else { return false };
        let read = tokens.input as usize;
        if read < SHORTEST_CUT || read + tokens.cached as usize >= prompt.fewest_tokens() {
            return false;
        }
        let context = read.next_power_of_two();
        let room = super::context_bytes(context).min(prompt.bytes() * 3 / 4);
        if self.context_bytes.fetch_min(room, Ordering::Relaxed) > room {
            tracing::warn!(
                advice = "raise the server's context (OLLAMA_CONTEXT_LENGTH), and set model.context_tokens to it",
                "the model's server cut a prompt to {read} tokens; adapted by fitting prompts to {context}"
            );
        }
        true
    }
}
