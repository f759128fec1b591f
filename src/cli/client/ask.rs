//! `agui-gateway ask`.

use std::{
    io::{self, IsTerminal, Write},
    process::ExitCode,
    time::Duration,
};

use anyhow::{Context, ensure};
use clap::Args;
use jiff::{Span, SpanRelativeTo};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{Api, api::Passing, inert, read_standard_input};
use crate::cli::{say, stop_signal};

const DECLINED: u8 = 3;
const EXPIRED: u8 = 4;
const INTERRUPTED: u8 = 130;
const RETRY: Duration = Duration::from_secs(2);
/// How long after its timeout a gateway that is away is still waited for.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Args)]
#[command(
    after_help = "Exits with 0 for an answer, 3 if it was dismissed or --confirm got a no, 4 if its time ran out, and 1 for an error."
)]
pub struct AskArguments {
    /// The question [default: standard input]
    message: Vec<String>,
    /// An answer that it takes. Give it once for each
    #[arg(long = "option", short, value_name = "TEXT")]
    options: Vec<String>,
    /// Offer yes and no, and succeed only on a yes
    #[arg(long, conflicts_with = "options")]
    confirm: bool,
    /// How long to wait, in seconds or as 10m or 2h [default: for ever]
    #[arg(long, value_name = "TIME", value_parser = read_timeout)]
    timeout: Option<Duration>,
    /// Print the closed question as JSON
    #[arg(long)]
    json: bool,
}

fn read_timeout(text: &str) -> Result<Duration, &'static str> {
    let text = text.to_lowercase();
    let span = text.parse::<Span>().or_else(|_| format!("{text}s").parse());
    let exact = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let timeout = exact.ok().filter(|it| it.is_positive()).map(|it| it.unsigned_abs());
    timeout.ok_or("give seconds, or a time such as 10m, 2h or 1d")
}

pub async fn ask(api: &Api, arguments: AskArguments) -> anyhow::Result<ExitCode> {
    let AskArguments { message, options, confirm, timeout, json } = arguments;
    let message = match message.is_empty() || message == ["-"] {
        true => read_standard_input()?,
        false => message.join(" "),
    };
    ensure!(!message.trim().is_empty(), "the question is empty");
    let options = if confirm { json!(["yes", "no"]) } else { json!(options) };
    let seconds = timeout.map(|timeout| timeout.as_secs_f64());
    let body =
        json!({"message": message.trim_end(), "options": options, "timeoutSeconds": seconds});
    let interruption = stop_signal()?;
    let asked = api.post("api/ask", &body).await?;
    let id = asked["questionId"]
        .as_str()
        .context("the answer names no question; is --url a gateway?")?;
    // Anything else that reads standard error is likely a log, where a link must not be.
    if let Some(url) = asked["answerUrl"].as_str().filter(|_| io::stderr().is_terminal()) {
        say(format_args!("Waiting for an answer: {}", inert(url)));
    }
    let question = tokio::select! {
        question = until_closed(api, id, timeout) => question?,
        () = interruption => {
            // Nobody would hear the answer now, so the person is spared the question.
            let cancel = json!({"questionId": id, "status": "cancelled", "stream": false});
            api.post("api/ag-ui/respond", &cancel).await.context("cannot withdraw the question")?;
            return Ok(INTERRUPTED.into());
        }
    };
    let (status, payload) = (question["status"].as_str(), &question["answer"]["payload"]);
    match (status, payload.as_str()) {
        _ if json => writeln!(io::stdout(), "{question}")?,
        (Some("answered"), Some(text)) => writeln!(io::stdout(), "{}", inert(text))?,
        (Some("answered"), None) => writeln!(io::stdout(), "{payload}")?,
        (Some("expired"), _) => say(format_args!("No answer came in time.")),
        _ => say(format_args!("The question was dismissed.")),
    }
    Ok(match status {
        Some("answered") if !confirm || payload == "yes" => ExitCode::SUCCESS,
        Some("expired") => EXPIRED.into(),
        _ => DECLINED.into(),
    })
}

/// The question is stored, so this waits through a gateway's restarts.
async fn until_closed(api: &Api, id: &str, timeout: Option<Duration>) -> anyhow::Result<Value> {
    let began = Instant::now();
    let may_wait = || timeout.is_none_or(|timeout| began.elapsed() < timeout + GRACE);
    let mut is_away = false;
    loop {
        match api.get(&format!("api/questions/{id}"), &[("wait", "30")]).await {
            Ok(question) if question["status"] != "open" => return Ok(question),
            Ok(_) => is_away = false,
            Err(error) if error.is::<Passing>() && may_wait() => {
                if !std::mem::replace(&mut is_away, true) {
                    say(format_args!("Still waiting, though the gateway does not answer."));
                }
                sleep(RETRY).await;
            }
            Err(error) if error.is::<Passing>() => {
                return Ok(json!({"questionId": id, "status": "expired"}));
            }
            Err(error) => return Err(error),
        }
    }
}
