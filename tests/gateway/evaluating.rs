//! `agui-gateway eval`.

use crate::support::*;

fn held_out(name: &str) -> String {
    format!("{}/tests/data/{name}", env!("CARGO_MANIFEST_DIR"))
}

async fn figures(setup: &Setup, file: &str) -> Value {
    let output = setup.run(&["eval", file, "--json"]).await;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn share(figure: &Value) -> f64 {
    figure["count"].as_f64().unwrap() / figure["of"].as_f64().unwrap()
}

#[tokio::test]
async fn it_scores_the_configured_model_on_a_spreadsheet() {
    let setup = Setup::new("").with_model(&MockModel::start().await);
    let rows = "\u{feff}Label;Text\r\nadmin;\"milk; \"\"oat\"\"\r\nand eggs\"\r\nIdeas;a wrong one\r\nPeople;unsure\r\n;\r\njunk;junk\r\nnone;fits nowhere\r\nPeople|Ideas;unsure too\r\n";
    std::fs::write(setup.path("set.csv"), rows).unwrap();
    let report = figures(&setup, "set.csv").await;
    let counts = ["accuracy", "filed", "precision", "junkFiled", "unfitFiled", "ambiguousAsked"]
        .map(|name| [&report[name]["count"], &report[name]["of"]]);
    assert_eq!(json!(counts), json!([[2, 3], [2, 3], [1, 2], [0, 1], [1, 1], [1, 1]]));
    assert_eq!(report["confusion"]["Ideas"], json!({"Admin": 1}));
    assert_eq!(
        report["calibration"][1],
        json!({"from": 0.9, "meanConfidence": 0.9, "right": {"count": 1, "of": 3}})
    );
    assert!(setup.succeed(&["eval", "set.csv"]).await.contains("66.7%  (2 of 3)"));
}

#[tokio::test]
async fn a_bad_file_is_refused_with_its_place() {
    let setup = Setup::new("");
    let files = [
        (
            "{\"text\": \"a\", \"label\": \"Admin\"}\n{\"text\": \"b\", \"label\": \"Shopping\"}",
            "line 2: \"Shopping\"",
        ),
        ("text,label\na,Admin\n,Admin", "line 3"),
        ("note,label\na,Admin", "column \"text\""),
        ("text,label", "no captures"),
    ];
    for (file, cause) in files {
        std::fs::write(setup.path("set"), file).unwrap();
        let said = String::from_utf8(setup.run(&["eval", "set"]).await.stderr).unwrap();
        assert!(said.contains(cause), "{said}");
    }
}

#[tokio::test]
async fn n_grams_alone_are_right_about_most_of_what_they_file() {
    let report = figures(&Setup::new(""), &held_out("captures.jsonl")).await;
    assert!(share(&report["filed"]) > 0.5 && share(&report["precision"]) > 0.9, "{report}");
}

#[cfg(feature = "encoder")]
#[tokio::test]
#[ignore = "needs the encoder, which it downloads"]
async fn the_encoder_files_nearly_every_clear_capture_rightly_and_no_junk() {
    let report = figures(&Setup::new("").with_encoder(), &held_out("captures.jsonl")).await;
    assert!(share(&report["filed"]) >= 0.9 && share(&report["precision"]) >= 0.98, "{report}");
    assert_eq!(report["junkFiled"]["count"], 0);
}

#[cfg(feature = "encoder")]
#[tokio::test]
#[ignore = "needs the encoder, which it downloads"]
async fn the_encoder_files_most_messy_captures_rightly() {
    let report = figures(&Setup::new("").with_encoder(), &held_out("messy.jsonl")).await;
    assert!(share(&report["filed"]) >= 0.85 && share(&report["precision"]) >= 0.95, "{report}");
}

#[cfg(feature = "encoder")]
#[tokio::test]
#[ignore = "needs the encoder, which it downloads"]
async fn the_encoder_seldom_files_what_fits_none_of_a_users_buckets() {
    let setup = Setup::new(include_str!("../data/own-buckets.toml")).with_encoder();
    let report = figures(&setup, &held_out("own-buckets.jsonl")).await;
    assert!(share(&report["unfitFiled"]) <= 0.15 && share(&report["precision"]) >= 0.9, "{report}");
}

#[cfg(feature = "encoder")]
#[tokio::test]
#[ignore = "needs the multilingual encoder, which it downloads"]
async fn the_multilingual_encoder_files_most_captures_in_other_languages_rightly() {
    let setup = Setup::new("encoder.model = 'multilingual'").with_encoder();
    let report = figures(&setup, &held_out("languages.jsonl")).await;
    assert!(share(&report["filed"]) >= 0.8 && share(&report["precision"]) >= 0.9, "{report}");
}
