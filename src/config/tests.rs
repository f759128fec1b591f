use super::*;

fn parse(text: &str, variables: &[(&str, &str)]) -> Result<Config, ConfigError> {
    let environment = |name: &str| {
        variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string())
    };
    Config::parse(text, Overrides::default(), &environment)
}

fn mistakes(text: &str, variables: &[(&str, &str)]) -> Vec<String> {
    parse(text, variables).err().expect("it was accepted").0
}

#[test]
fn flags_beat_the_environment_which_beats_the_file() {
    let file = "listen = '127.0.0.1:1'\nstore = 'sqlite:file.db'";
    let environment = |name: &str| (name == "AGUI_LISTEN").then(|| "127.0.0.1:2".to_owned());
    let flag = Overrides { listen: Some("localhost:3".into()), ..Overrides::default() };
    let port = |overrides| Config::parse(file, overrides, &environment).unwrap().listen.port();
    assert_eq!((port(flag), port(Overrides::default())), (3, 2));
    assert_eq!(parse(file, &[]).unwrap().store.to_string(), "sqlite:file.db");
}

#[test]
fn every_mistake_is_reported_by_key_and_no_value_is_quoted() {
    let file = r#"
        lisen = "hunter2"
        keys = [{ user = "ana", key = 1234567 }, { user = "ben", key = "${UNSET}" }, { user = "cy", key = " " }]
        model = { url = "ftp://hunter2", key = "hunter2" }
        capture = { threshold = 7 }
    "#;
    let found = mistakes(file, &[]).join("\n");
    for key in [
        "lisen is not",
        "keys[0].key must",
        "UNSET",
        "keys[2].key is empty",
        "model.url",
        "model.name",
        "capture.threshold",
    ] {
        assert!(found.contains(key), "{key} is not in {found}");
    }
    assert!(!found.contains("hunter2") && !found.contains("1234567"), "{found}");
}

#[test]
fn a_syntax_error_gives_its_line_and_does_not_quote_it() {
    let found = mistakes("[[keys]]\nkey = hunter2", &[]).concat();
    assert!(found.starts_with("line 2") && !found.contains("hunter2"), "{found}");
}

#[test]
fn strings_may_name_variables_and_variables_are_taken_as_they_are() {
    let file = "model = { url = 'http://${HOST}/v1', name = 'm' }\nruns.lease_seconds = '${LEASE}'";
    let config =
        parse(file, &[("HOST", "localhost:1"), ("LEASE", "3\n"), ("AGUI_MODEL_NAME", "a${b}")])
            .unwrap();
    let model = config.model.unwrap();
    assert_eq!(
        (model.url.as_str(), &*model.name, config.runs.lease.as_secs()),
        ("http://localhost:1/v1", "a${b}", 3)
    );
}

#[test]
fn listening_beyond_loopback_needs_a_real_key() {
    for file in ["listen = '0.0.0.0:1'", "listen = '[::]:1'\nkeys = []"] {
        assert!(mistakes(file, &[]).concat().contains("needs a key"));
    }
    assert_eq!(
        mistakes("listen = '0.0.0.0:1'", &[("AGUI_API_KEY", "")]),
        ["AGUI_API_KEY is empty"]
    );
    assert!(parse("listen = '0.0.0.0:1'", &[("AGUI_API_KEY", "k")]).is_ok());
}

#[test]
fn two_users_cannot_share_a_key() {
    let found = mistakes("keys = [{ user = 'ana', key = 'k' }]", &[("AGUI_API_KEY", "k")]);
    assert_eq!(found, ["keys[0].key is also the key of another user, in keys or AGUI_API_KEY"]);
}

#[test]
fn speech_takes_a_model_and_a_language_as_people_write_them() {
    let file = "speech = { model = 'openai/Whisper-small', language = 'pt-BR' }";
    let speech = parse(file, &[]).unwrap().speech;
    assert_eq!(
        (speech.embedded.size, speech.language),
        (crate::speech::Size::Small, Some("pt".into()))
    );

    let found = mistakes("speech = { model = 'large', language = 'German' }", &[]).concat();
    assert!(found.contains("speech.model must") && found.contains("speech.language must"));
    let found = mistakes("", &[("AGUI_SPEECH_KEY", "k")]).concat();
    assert!(found.contains("speech.url") && found.contains("speech.name"), "{found}");
}

/// The reference file, with every key switched on and `extra` added to each table.
#[cfg(feature = "cosmos")]
fn reference(extra: &str) -> Result<Config, ConfigError> {
    let lines = REFERENCE
        .lines()
        .map(|line| line.strip_prefix('#').filter(|rest| !rest.starts_with(' ')).unwrap_or(line));
    let lines = lines.flat_map(|line| [line, if line.starts_with('[') { extra } else { "" }]);
    let environment = |name: &str| (!name.starts_with("AGUI_")).then(|| name.repeat(2));
    let text = [extra].into_iter().chain(lines).collect::<Vec<_>>().join("\n");
    Config::parse(&text, Overrides::default(), &environment)
}

#[cfg(feature = "cosmos")]
const REFERENCE: &str = include_str!("../../deploy/gateway.toml");

#[test]
#[cfg(feature = "cosmos")]
fn the_reference_file_is_valid_and_shows_the_real_defaults() {
    let defaults = |Config { listen, store, runs, capture, http, .. }| {
        let notify = crate::notify::Rules { delay: runs.notify.delay, ..Default::default() };
        let runs = run::Settings { access: Default::default(), notify, ..runs };
        let runs = run::Settings { question_timeouts: Default::default(), ..runs };
        let capture = capture::Settings { handoffs: Vec::new(), ..capture };
        let times = (
            http.heartbeat,
            http.timeouts.headers,
            http.timeouts.write,
            http.body_time,
            http.max_audio_time,
            http.requests_per_second,
        );
        let sizes = (
            http.max_body_bytes,
            http.max_input_bytes,
            http.max_audio_bytes,
            http.max_waiting_bytes,
            http.max_json_depth,
            http.max_id_bytes,
        );
        format!("{listen} {store} {runs:?} {capture:?} {times:?} {sizes:?}")
    };
    assert_eq!(defaults(reference("").unwrap()), defaults(parse("", &[]).unwrap()));
}

#[test]
#[cfg(feature = "cosmos")]
fn the_reference_file_has_every_key() {
    for mistake in reference("no_such_key = 1").err().unwrap().0 {
        for key in mistake.split_once("the keys are ").unwrap().1.split(", ") {
            assert!(
                REFERENCE.contains(&format!("#{key} = ")) || REFERENCE.contains(&format!("[{key}")),
                "{key}"
            );
        }
    }
}

#[test]
fn a_models_stop_sequence_keeps_its_line_breaks() {
    let file =
        r#"model = { url = "http://localhost/v1", name = "m", parameters = { stop = "\n\n" } }"#;
    assert_eq!(parse(file, &[]).unwrap().model.unwrap().parameters["stop"], "\n\n");
}

#[test]
fn a_variable_without_its_braces_is_not_taken_for_the_key() {
    let text = "keys = [{ user = 'ana', key = '$ANA' }]";
    assert!(mistakes(text, &[("ANA", "k")])[0].ends_with("${ANA}"));
    assert!(parse(text, &[]).is_ok());
}
