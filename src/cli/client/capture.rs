//! `agui-gateway capture` and `answer`.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};
use clap::Args;
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    Api,
    api::Payload,
    inert,
    item::full_id,
    print::{self, Id},
    read_standard_input,
};
use crate::{cli::say, protocol::VERSION};

const RESPOND: &str = "api/ag-ui/respond";

#[derive(Args)]
pub struct CaptureArguments {
    /// The thought [default: standard input]
    text: Vec<String>,
    /// A recording of the thought, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "text")]
    audio: Option<PathBuf>,
    /// Print each event as a line of JSON, and ask nothing
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct AnswerArguments {
    /// The item's id, as `inbox` shows it
    item: String,
    /// A bucket's name, or other words
    #[arg(required = true)]
    text: Vec<String>,
    /// Print each event as a line of JSON, and ask nothing
    #[arg(long)]
    json: bool,
}

pub async fn capture(
    api: &Api,
    CaptureArguments { text, audio, json }: CaptureArguments,
) -> anyhow::Result<()> {
    if let Some(path) = audio {
        return capture_recording(api, &path, json).await;
    }
    let is_piped = text.is_empty() || text == ["-"];
    let text = if is_piped {
        if io::stdin().is_terminal() {
            say(format_args!("Type the thought, and then Ctrl-D on a line of its own."));
        }
        read_standard_input()?.trim_end_matches(['\r', '\n']).to_owned()
    } else {
        text.join(" ")
    };
    let body = Payload::Json(
        json!({"text": text, "protocolVersion": VERSION, "timeZone": api.zone().await}),
    );
    converse(api, "api/capture", body, json, is_piped).await
}

async fn capture_recording(api: &Api, path: &Path, as_json: bool) -> anyhow::Result<()> {
    let (is_piped, mut bytes) = (path == "-", Vec::new());
    match is_piped {
        true => io::stdin().read_to_end(&mut bytes),
        false => File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
    }
    .with_context(|| format!("cannot read {}", path.display()))?;
    converse(
        api,
        "api/voice-capture",
        Payload::Recording(bytes.into(), api.zone().await),
        as_json,
        is_piped,
    )
    .await
}

pub async fn answer(
    api: &Api,
    AnswerArguments { item, text, json }: AnswerArguments,
) -> anyhow::Result<()> {
    let body = Payload::Json(
        json!({"inboxItemId": full_id(api, &item).await?, "response": text.join(" ")}),
    );
    converse(api, RESPOND, body, json, false).await
}

/// Runs a request, and then the answer to each question that follows, until one is left open.
async fn converse(
    api: &Api,
    mut path: &str,
    mut body: Payload,
    as_json: bool,
    input_is_spent: bool,
) -> anyhow::Result<()> {
    loop {
        let mut filed = Vec::new();
        let note = |event: &Value| {
            let id = event["value"]["inboxItemId"]
                .as_str()
                .filter(|_| event["name"] == "CLASSIFIED" && !as_json);
            filed.extend(id.map(str::to_owned));
            drop(show(event, as_json));
        };
        let last = api.run(path, &body, note).await?;
        // Each filed item is printed, so that the user sees a misread date and the id to edit.
        for id in filed {
            if let Ok(item) = api.item(Method::GET, &id, None).await {
                say(format_args!("{}", print::row(&item, Id::Short)));
            }
        }
        if let Some(message) = last["message"].as_str() {
            bail!(inert(message));
        }
        let interrupt = &last["outcome"]["interrupts"][0];
        let Some(item) = interrupt["metadata"]["inboxItemId"].as_str().filter(|_| !as_json) else {
            return Ok(());
        };
        let Some(answer) = ask(interrupt, input_is_spent) else {
            say(format_args!(
                "It is saved. To answer later: agui-gateway answer {} BUCKET",
                inert(item)
            ));
            return Ok(());
        };
        path = RESPOND;
        body = Payload::Json(json!({"interruptId": interrupt["id"], "response": answer}));
    }
}

/// Steps go to standard error, so that standard output holds just what was said.
fn show(event: &Value, as_json: bool) -> io::Result<()> {
    let (mut out, field) =
        (io::stdout(), |name: &str| inert(event[name].as_str().unwrap_or_default()));
    match event["type"].as_str() {
        _ if as_json => writeln!(out, "{event}"),
        Some("STEP_STARTED") => writeln!(io::stderr(), "· {}", field("stepName")),
        Some("CUSTOM") if event["name"] == "TRANSCRIBED" => {
            writeln!(out, "“{}”", inert(event["value"]["text"].as_str().unwrap_or_default()))
        }
        Some("TEXT_MESSAGE_CONTENT") => {
            write!(out, "{}", field("delta")).and_then(|()| out.flush())
        }
        Some("TEXT_MESSAGE_END") => writeln!(out),
        _ => Ok(()),
    }
}

/// Reads an answer from the terminal. Gives `None` if there is no terminal, or the line is empty.
fn ask(interrupt: &Value, input_is_spent: bool) -> Option<String> {
    // Piped input is never an answer: in a shell's loop it holds the thoughts that come next.
    let mut keyboard: Box<dyn BufRead> = match io::stdin().is_terminal() {
        true => Box::new(io::stdin().lock()),
        false => Box::new(BufReader::new(
            File::open("/dev/tty").ok().filter(|_| input_is_spent && io::stderr().is_terminal())?,
        )),
    };
    let buckets =
        interrupt.pointer("/responseSchema/properties/bucket/enum").and_then(Value::as_array);
    let buckets: Vec<_> = buckets.into_iter().flatten().filter_map(Value::as_str).collect();
    let menu: String =
        (1..).zip(&buckets).map(|(number, name)| format!("{number} {}, ", inert(name))).collect();
    let _ = write!(io::stderr(), "{menu}your own words, or Enter for later\n> ");

    let mut line = String::new();
    keyboard.read_line(&mut line).ok()?;
    let picked =
        line.trim().parse::<usize>().ok().and_then(|number| buckets.get(number.checked_sub(1)?));
    Some(picked.copied().unwrap_or(line.trim()).to_owned()).filter(|answer| !answer.is_empty())
}
