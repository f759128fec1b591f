//! Spoken captures beside faster-whisper, each with whisper-base on one thread.

use std::{fs, time::Duration};

use anyhow::{Context, Result};
use reqwest::{Method, multipart::Form};
use serde_json::Value;

use super::Bench;
use crate::{
    gateway::Gateway,
    peers::{faster_whisper, speech_file},
    report::{self, Target, size, time},
    server::Server,
    system,
};

const CLIPS: usize = 60;
/// Of the longest recording, as floats at 16 kHz.
const SAMPLE_BYTES: f64 = 590.0 * 16_000.0 * 4.0;

#[derive(Clone, Copy, Default)]
struct Score {
    clips: u32,
    words: usize,
    errors: usize,
    cpu: Duration,
    peak_memory: f64,
}

impl Score {
    async fn add(&mut self, server: &Server, clip: &str) -> Result<()> {
        let said = words(&fs::read_to_string(speech_file(&format!("clips/{clip}.txt"))?)?);
        system::reset_peak_memory(server.id)?;
        let (heard, cpu) = server.cpu_for(transcribe(server, clip)).await?;
        self.clips += 1;
        self.words += said.len();
        self.errors += strsim::generic_levenshtein(&said, &words(&heard));
        self.cpu += cpu;
        self.peak_memory = self.peak_memory.max(system::peak_memory(server.id)?);
        Ok(())
    }

    fn error_rate(self) -> f64 {
        100.0 * self.errors as f64 / self.words as f64
    }

    fn row(self, recording: &str, server: &Server) -> [String; 5] {
        [
            recording.to_owned(),
            server.client.name.to_owned(),
            time(self.cpu / self.clips),
            format!("{:.1}% of {}", self.error_rate(), self.words),
            size(self.peak_memory),
        ]
    }
}

pub async fn run(bench: &Bench) -> Result<()> {
    let config = format!("speech.folder = '{}'", speech_file("model")?.display());
    let servers = [
        Gateway::configured(&config)?.start().await?,
        faster_whisper("faster-whisper, its defaults", "default", "5").await?,
        faster_whisper("faster-whisper, int8 and greedy", "int8", "1").await?,
    ];
    // It loads the models, and is not among the clips that are measured.
    for server in &servers {
        transcribe(server, "warm-up").await?;
    }

    let mut rows = Vec::new();
    let mut measure = async |recording: &str, clips: &[String]| {
        let mut scores = [Score::default(); 3];
        for clip in clips {
            for (score, server) in scores.iter_mut().zip(&servers) {
                score.add(server, clip).await?;
            }
        }
        rows.extend(
            scores.iter().zip(&servers).map(|(score, server)| score.row(recording, server)),
        );
        anyhow::Ok(scores)
    };
    let clips: Vec<_> = (0..bench.size(CLIPS, 2)).map(|clip| format!("clip-{clip:02}")).collect();
    let [ours, theirs @ ..] = measure("A sentence", &clips).await?;
    let [minute, ..] = measure("A minute", &["minute".to_owned()]).await?;
    let longest = match bench.is_quick {
        true => minute,
        false => measure("Ten minutes", &["longest".to_owned()]).await?[0],
    };
    report::table(["Recording", "Server", "CPU", "Word errors", "Peak memory"], rows);

    let least_cpu = theirs[0].cpu.min(theirs[1].cpu);
    let fewest_errors = theirs[0].error_rate().min(theirs[1].error_rate());
    let growth = (longest.peak_memory - minute.peak_memory).max(0.0);
    report::targets([
        Target::times("CPU, to the cheaper peer's", ours.cpu.div_duration_f64(least_cpu), 1.0),
        Target::points(
            "Word errors, over the better peer's",
            ours.error_rate() - fewest_errors,
            2.0,
        ),
        Target::bytes("Peak memory for ten minutes, over one", growth, SAMPLE_BYTES),
    ]);
    Ok(())
}

/// The gateway also stores the recording and files its words.
async fn transcribe(server: &Server, clip: &str) -> Result<String> {
    let form = Form::new().file("file", speech_file(&format!("clips/{clip}.m4a"))?).await?;
    let client = &server.client;
    let transcript: Value = if client.name == Gateway::NAME {
        let events = client.upload("/api/capture/voice", form).await?.rest().await?;
        let event = events.into_iter().find(|event| event["name"] == "TRANSCRIBED");
        event.with_context(|| format!("nothing was heard in {clip}"))?["value"].take()
    } else {
        let request = client.request(Method::POST, "/v1/audio/transcriptions").multipart(form);
        client.send(request).await?.json().await?
    };
    Ok(transcript["text"].as_str().context("the transcript has no text")?.to_owned())
}

fn words(text: &str) -> Vec<String> {
    let words = text.split(|sign: char| !sign.is_alphanumeric() && sign != '\'');
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}
