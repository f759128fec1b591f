//! `agui-gateway doctor`.

use super::tokens::Signer;
use crate::support::{agent::*, *};

/// Whether it passed, and for each subject its whole entry on one line.
async fn doctor(setup: &Setup) -> (bool, impl Fn(&str) -> String + use<>) {
    let output = setup.run(&["doctor"]).await;
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    let report = String::from_utf8(output.stdout).unwrap().replace("\n ", " ");
    assert!(!report.contains("hush"), "{report}");
    let entry = move |subject: &str| {
        let mut lines =
            report.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
        let is_about = |line: &String| line.split_once(' ').unwrap().1.starts_with(subject);
        lines.find(is_about).unwrap_or_else(|| panic!("no {subject} in {report}"))
    };
    (output.status.success(), entry)
}

fn assert_says(entry: String, parts: &[&str]) {
    assert!(parts.iter().all(|part| entry.contains(part)), "{entry}");
}

fn issuer(name: &str, id: &str, keys: &Receiver, more: &str) -> String {
    format!(
        "[[issuers]]\nname = '{name}'\nissuer = '{id}'\naudience = 'a'\njwks_url = '{}'\n{more}\n",
        keys.url
    )
}

#[tokio::test]
async fn all_is_well_and_nothing_is_left_behind() {
    let (model, agent) = (MockModel::start().await, MockAgent::start().await);
    model.refuse(|call| (!call.is_responses()).then_some((404, Value::Null)));
    let speech = Receiver::start(200, json!({"text": ""})).await;
    let keys = Receiver::start(200, Signer::new("k").key_set()).await;
    let config =
        format!("[speech]\nurl = '{}'\nname = 'w'\n{}", speech.url, issuer("corp", "i", &keys, ""));
    let setup = agent.behind(Setup::new(&config), "").with_model(&model);

    let (passed, entry) = doctor(&setup).await;
    assert!(passed && !setup.path("data").exists());
    assert_says(entry("model"), &["ok model scripted classified", "the Responses API"]);
    assert!(
        ["store", "speech", "issuer corp", "agent"].iter().all(|it| entry(it).starts_with("ok"))
    );
    assert_eq!(agent.calls()[0].body["messages"], json!([]));

    let _serving = setup.start().await;
    assert_says(doctor(&setup).await.1("store"), &["ok", "takes writes"]);
}

#[tokio::test]
async fn each_fault_of_a_model_is_named_with_what_to_change() {
    let model = MockModel::start().await;
    let setup = Setup::new("model = { key = 'hush-hush', retries = 0 }").with_model(&model);
    for (status, message, parts) in [
        (401, "Incorrect key hush-hush", ["API key is wrong", "AGUI_MODEL_KEY"]),
        (404, "The model does not exist", ["does not exist", "check model.name"]),
        (
            400,
            "anthropic-workspace-id is required\u{1b}[2J",
            ["id is required [2J", "model.headers"],
        ),
        (402, "Insufficient Balance", ["no credit", "add credit"]),
    ] {
        model.relent();
        model.refuse(move |_| Some((status, json!({"error": {"message": message}}))));
        let (passed, entry) = doctor(&setup).await;
        assert!(!passed && entry("model").starts_with("FAILED"));
        assert_says(entry("model"), &parts);
    }
    model.relent();
    model.script([Script::prose("Sure!")]);
    assert_says(doctor(&setup).await.1("model"), &["FAILED", "can call tools"]);
    model.cut_prompts_to(4096);
    assert_says(doctor(&setup).await.1("model"), &["warning", "OLLAMA_CONTEXT_LENGTH"]);
}

#[tokio::test]
async fn one_fault_hides_no_other() {
    let (_socket, nowhere) = closed_port();
    let denying = Receiver::start(401, json!({"error": "hush-hush is wrong"})).await;
    let missing = Receiver::start(404, Value::Null).await;
    let discovery = Receiver::start(200, json!({"jwks_uri": "there"})).await;
    let keys = Receiver::start(200, Signer::new("k").key_set()).await;
    let agents = [
        ("down", &nowhere),
        ("locked", &denying.url),
        ("lost", &missing.url),
        ("plain", &keys.url),
    ];
    let config = [
        format!(
            "store = 'sqlite:gateway.toml'\nmodel = {{ url = '{nowhere}/v1?key=hush', name = 'm', retries = 0 }}\n"
        ),
        format!("speech = {{ url = '{}', name = 'w', key = 'hush-hush' }}\n", denying.url),
        agents.map(|(name, url)| format!("agents.{name}.url = '{url}'\n")).concat(),
        issuer("found", "a", &discovery, ""),
        issuer("curved", "b", &keys, "algorithms = ['ES256']"),
        issuer("entra", "https://login.microsoftonline.com/tenant/v2.0", &keys, ""),
    ];
    let (passed, entry) = doctor(&Setup::new(&config.concat())).await;
    assert!(!passed);
    for (subject, parts) in [
        ("store", ["FAILED", "not a database", "set `store`"]),
        ("model", ["FAILED", "refused", "check model.url"]),
        ("speech", ["FAILED", "refused speech.key", "AGUI_SPEECH_KEY"]),
        ("issuer found", ["FAILED", "discovery document", "set jwks_url"]),
        ("issuer curved", ["FAILED", "ES256", "set algorithms"]),
        ("issuer entra", ["warning", "version 1", "sts.windows.net"]),
        ("agent down", ["FAILED", "could not be reached", "agents.down.url"]),
        ("agent locked", ["FAILED", "401", "agents.locked.headers"]),
        ("agent lost", ["FAILED", "404", "whole path"]),
        ("agent plain", ["FAILED", "not answer with AG-UI events", "agents.plain.url"]),
    ] {
        assert_says(entry(subject), &parts);
    }
}

#[tokio::test]
#[cfg(all(feature = "encoder", feature = "whisper"))]
async fn a_folder_without_an_embedded_models_files_is_named() {
    let setup = Setup::new("speech.folder = 'here'\nencoder.folder = 'there'");
    let (passed, entry) = doctor(&setup.env("AGUI_ENCODER_ENABLED", "true")).await;
    assert!(!passed);
    assert_says(entry("speech"), &["FAILED", "here/tokenizer.json", "[speech]"]);
    assert_says(entry("encoder"), &["FAILED", "there/tokenizer.json", "[encoder]"]);
}
