//! Finding the form of request that a server takes, from what it refuses.
//!
//! An adaptation is a guess until a request that has it succeeds. Only then is it remembered, so a
//! misread error changes nothing for later requests.

use super::{
    Api, Rejection,
    profile::{Adaptation, Profile},
    request::Request,
};

/// Fields that only tune a reply, so that any complaint about one is a reason to do without it.
const TUNING: [&str; 15] = [
    "frequency_penalty",
    "include",
    "logit_bias",
    "logprobs",
    "parallel_tool_calls",
    "presence_penalty",
    "reasoning",
    "reasoning_effort",
    "seed",
    "stop",
    "stream_options",
    "temperature",
    "tool_choice",
    "top_k",
    "top_p",
];
/// Phrases by which a server says that it does not know a field. Only then is a field outside
/// `TUNING` dropped, since it may carry the operator's policy.
const UNKNOWN: [&str; 8] = [
    "unknown",
    "unrecognized",
    "unrecognised",
    "unsupported",
    "not supported",
    "not permitted",
    "extra forbidden",
    "unexpected keyword",
];
/// This field holds OpenRouter's privacy policy, and most of its errors also contain the word.
const NEVER_OMITTED: &str = "provider";
const MISSING: [&str; 5] =
    ["missing", "passed back", "required", "must be provided", "must include"];

/// One request's search for a form that is taken. It tries each change once, so it ends.
pub struct Negotiation {
    pub profile: Profile,
    may_switch: bool,
    /// Where to go back to, if the other API turns out to be no better.
    before_switch: Option<(Profile, Rejection)>,
}

impl Negotiation {
    pub fn new(profile: Profile, may_switch: bool) -> Self {
        Self { profile, may_switch, before_switch: None }
    }

    /// Changes the profile to meet `rejection`, or else gives the rejection that is to be reported.
    pub fn adapt(
        &mut self,
        rejection: &Rejection,
        request: &Request,
    ) -> Result<(), Box<Rejection>> {
        if rejection.may_be_about_form() {
            if self.may_switch && wants_other_api(rejection, self.profile.api) {
                self.may_switch = false;
                self.before_switch = Some((self.profile.clone(), rejection.clone()));
                self.profile.api =
                    if self.profile.api == Api::Chat { Api::Responses } else { Api::Chat };
                return Ok(());
            }
            if let Some(adaptation) = remedy(rejection, request, &self.profile) {
                self.profile.adaptations.push(adaptation);
                return Ok(());
            }
        }
        // A key may be good for one API only.
        let is_no_better = match rejection.status {
            401 | 403 | 501 => true,
            200 | 500 => false,
            _ => rejection.may_be_about_form(),
        };
        match self.before_switch.take_if(|_| is_no_better) {
            Some((profile, first)) => {
                // Report the second API's error, unless it only says that the server lacks that
                // API.
                let is_second_better = !matches!(rejection.status, 404 | 405 | 501);
                self.profile = profile;
                let adapted = self.adapt(&first, request);
                adapted.map_err(
                    |first| if is_second_better { rejection.clone().into() } else { first },
                )
            }
            None => Err(rejection.clone().into()),
        }
    }
}

fn wants_other_api(rejection: &Rejection, api: Api) -> bool {
    let is_no_route = matches!(rejection.status, 404 | 405)
        && !rejection.says(&["model", "deployment", "endpoints found", "item with id"]);
    let refuses_chat = rejection.says(&[
        "/responses",
        "responses api",
        "not a chat model",
        "operationnotsupported",
        "operation is unsupported",
    ]);
    is_no_route || (api == Api::Chat && (refuses_chat || refuses_reasoning_with_tools(rejection)))
}

fn refuses_reasoning_with_tools(rejection: &Rejection) -> bool {
    rejection.names("reasoning_effort") && rejection.says(&["tool", "function"])
}

/// The first change that the rejection calls for and that would alter the request.
fn remedy(rejection: &Rejection, request: &Request, profile: &Profile) -> Option<Adaptation> {
    let fields = request.optional_fields(profile);
    let is_chat = profile.api == Api::Chat;
    let (is_unknown, is_missing) = (rejection.says(&UNKNOWN), rejection.says(&MISSING));
    let sends_state =
        request.prompt.entries().iter().any(|entry| entry.state_for(profile).is_some());
    let blames_state = sends_state
        && !rejection.names("include")
        && rejection.says(&[
            "reasoning content",
            "reasoning details",
            "extra content",
            "encrypted content",
            "signature",
            "'reasoning'",
            "item with id",
        ]);
    let is_refused = |name: &&String| {
        let is_our_remedy = *name == "reasoning_effort" && profile.has(&Adaptation::ReasoningOff);
        let may_go = match TUNING.contains(&name.as_str()) {
            true => !is_our_remedy,
            false => is_unknown && matches!(rejection.status, 400 | 422) && *name != NEVER_OMITTED,
        };
        may_go && rejection.names(name)
    };
    let refused_field = fields.keys().find(is_refused).cloned().map(Adaptation::Omit);
    let reasons_unasked = rejection.names("reasoning_effort") && refused_field.is_none();

    let for_chat = [
        (refuses_reasoning_with_tools(rejection) || reasons_unasked, Adaptation::ReasoningOff),
        (
            fields.contains_key("max_tokens") && rejection.says(&["max completion tokens"]),
            Adaptation::RenameMaxTokens,
        ),
        (
            rejection.says(&["properties"])
                && rejection.says(&["empty"])
                && request.tools.iter().any(|tool| !tool.has_parameters()),
            Adaptation::OmitEmptyParameters,
        ),
        (is_missing && rejection.says(&["reasoning content"]), Adaptation::FillReasoning),
        (is_missing && rejection.says(&["thought signature"]), Adaptation::SignCalls),
        (rejection.says(&["must alternate"]), Adaptation::Alternate),
    ];
    let for_both = [
        (blames_state && is_unknown, Adaptation::OmitReasoning),
        (blames_state, Adaptation::OmitStaleReasoning),
    ];
    (for_chat.into_iter().filter(|_| is_chat).chain(for_both))
        .filter_map(|(applies, adaptation)| applies.then_some(adaptation))
        .chain(refused_field)
        .find(|adaptation| !profile.has(adaptation))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{Adaptation::*, *};
    use crate::model::prompt::Prompt;

    const TOOLS: &str = "Function tools with reasoning_effort are not supported; use /v1/responses";

    /// The profile after these refusals, or the status that is reported.
    fn negotiate(parameters: Value, refusals: &[(u16, &str)]) -> Result<Profile, u16> {
        let (prompt, parameters) = (&Prompt::new(""), parameters.as_object().unwrap());
        let request = Request { prompt, tools: &[], must_call: false, parameters };
        let mut negotiation = Negotiation::new(Profile::new(Api::Chat), true);
        for (status, message) in refusals {
            let rejection = Rejection::new(*status, &json!({"error": {"message": message}}));
            negotiation.adapt(&rejection, &request).map_err(|rejection| rejection.status)?;
        }
        Ok(negotiation.profile)
    }

    fn chat(adaptations: &[Adaptation]) -> Result<Profile, u16> {
        Ok(Profile { api: Api::Chat, adaptations: adaptations.to_vec() })
    }

    #[test]
    fn reasoning_is_turned_off_only_where_there_is_no_responses_api() {
        assert_eq!(negotiate(json!({}), &[(400, TOOLS)]), Ok(Profile::new(Api::Responses)));
        for lack in [(404, "Not Found"), (401, "Missing scopes"), (400, "Not in this region")] {
            assert_eq!(negotiate(json!({}), &[(400, TOOLS), lack]), chat(&[ReasoningOff]));
        }
        assert_eq!(negotiate(json!({}), &[(400, TOOLS), (429, "Slow down")]), Err(429));
        assert_eq!(negotiate(json!({}), &[(400, TOOLS), (200, "It failed")]), Err(200));
        let stuck = [(400, TOOLS), (404, ""), (400, "reasoning_effort does not support 'none'")];
        assert_eq!(negotiate(json!({}), &stuck), Err(400));
    }

    #[test]
    fn a_wrong_address_or_name_is_reported_and_not_adapted_to() {
        assert_eq!(negotiate(json!({}), &[(404, "The model m does not exist")]), Err(404));
        assert_eq!(negotiate(json!({}), &[(404, "Not Found"), (405, "")]), Err(404));
        assert_eq!(negotiate(json!({}), &[(404, "Not Found"), (401, "")]), Err(401));
    }

    #[test]
    fn a_field_that_may_be_a_policy_goes_only_if_the_server_does_not_know_it() {
        let parameters = json!({"provider": {"zdr": true}, "user": "u", "temperature": 0});
        let after = |message| negotiate(parameters.clone(), &[(400, message)]);
        assert_eq!(after("Temperature may only be 1"), chat(&[Omit("temperature".into())]));
        assert_eq!(after("Unrecognized argument: user"), chat(&[Omit("user".into())]));
        assert_eq!(after("The user is blocked"), Err(400));
        assert_eq!(after("Provider returned error: unsupported image"), Err(400));
        assert_eq!(after("top_p is out of range"), Err(400));
    }

    #[test]
    fn each_change_is_tried_once() {
        assert_eq!(negotiate(json!({}), &[(400, "Unknown field stream_options"); 2]), Err(400));
    }

    #[test]
    fn a_request_that_began_before_a_switch_does_not_undo_it() {
        let (mut shared, old) = (Profile::new(Api::Responses), Profile::new(Api::Chat));
        let worked = Profile { adaptations: vec![OmitStaleReasoning], ..old.clone() };
        assert!(shared.learn(&old, &worked).is_empty());
        assert_eq!(shared, Profile::new(Api::Responses));
    }
}
