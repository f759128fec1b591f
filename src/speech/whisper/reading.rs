//! Greedy decoding. Whisper skips whole sentences unless it is made to say when each begins and ends.

use super::{
    network::Decoding,
    vocabulary::{END, TIMES},
};

/// The first phrase begins within a second.
const FIRST_TIMES: usize = 51;

pub struct Reading {
    /// The tokens of its text.
    pub tokens: Vec<u32>,
    /// The mean of their log probabilities.
    pub certainty: f32,
    pub was_stuck: bool,
}

/// It stops at a repeat that `find_repeat` finds, and leaves that out.
pub fn read(
    mut decoding: Decoding,
    prompt: &[u32],
    spoken: &[u32],
    find_repeat: impl Fn(&[u32]) -> Option<usize>,
) -> anyhow::Result<Reading> {
    let mut logits = decoding.after(prompt)?;
    let (mut with_times, mut tokens, mut total) = (Vec::new(), Vec::new(), 0.0);
    while !decoding.is_full() && find_repeat(&tokens).is_none() {
        let token = next_token(&with_times, &logits, spoken);
        with_times.push(token);
        if !TIMES.contains(&token) {
            total += log_probability(&logits, token);
            if token == END {
                break;
            }
            tokens.push(token);
        }
        logits = decoding.after(&[token])?;
    }
    let certainty = total / (tokens.len() + 1) as f32;
    let repeat = find_repeat(&tokens);
    tokens.truncate(repeat.unwrap_or(tokens.len()));
    Ok(Reading { tokens, certainty, was_stuck: repeat.is_some() || decoding.is_full() })
}

/// Each phrase stands between two times, which never go back.
fn next_token(so_far: &[u32], logits: &[f32], spoken: &[u32]) -> u32 {
    let is_time = |token: &u32| TIMES.contains(token);
    let word = || likeliest(logits, spoken.iter().copied());
    let (earliest, other) = match so_far {
        [] => return likeliest(logits, TIMES.take(FIRST_TIMES)),
        [_] => return word(),
        [.., end, start] if is_time(end) && is_time(start) => return word(),
        [.., end] if is_time(end) => (*end, END),
        _ => (so_far.iter().copied().rfind(is_time).unwrap_or(TIMES.start) + 1, word()),
    };
    // The chance of a time is spread over many tokens.
    let times = earliest..TIMES.end;
    let odds = times.clone().map(|time| (logits[time as usize] - logits[other as usize]).exp());
    if odds.sum::<f32>() > 1.0 { likeliest(logits, times) } else { other }
}

/// Where the last of `tokens` begin to be one phrase, said `times` or more in `length` tokens or more.
pub fn repeat(tokens: &[u32], times: usize, length: usize) -> Option<usize> {
    (1..=tokens.len() / times).find_map(|phrase| {
        let start = tokens.len().checked_sub(length.max(phrase * times))?;
        (tokens[start..tokens.len() - phrase] == tokens[start + phrase..]).then_some(start)
    })
}

pub fn likeliest(logits: &[f32], among: impl Iterator<Item = u32>) -> u32 {
    let logit = |token: &u32| logits[*token as usize];
    among.max_by(|one, other| logit(one).total_cmp(&logit(other))).unwrap_or(END)
}

pub fn log_probability(logits: &[f32], token: u32) -> f32 {
    let greatest = logits.iter().copied().fold(f32::MIN, f32::max);
    let total: f32 = logits.iter().map(|logit| (logit - greatest).exp()).sum();
    logits[token as usize] - greatest - total.ln()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_ends_at_a_later_time_once_all_such_times_are_likelier_than_a_word() {
        let (word, start) = (7, TIMES.start + 100);
        let mut logits = vec![-50.0; TIMES.end as usize];
        for (token, logit) in [(word, 1.0), (start - 1, 9.0), (start + 5, 0.6), (start + 6, 0.5)] {
            logits[token as usize] = logit;
        }
        let after = |so_far: &[u32]| next_token(so_far, &logits, &[word, END]);
        assert_eq!(after(&[start]), word);
        assert_eq!(after(&[start, word]), start + 5);
        assert_eq!(after(&[start + 5, word]), word);
        assert_eq!(after(&[start, word, start + 6]), start + 6);
        assert_eq!(after(&[start, word, start + 6, start + 6]), word);
        assert_eq!(after(&[start, word, TIMES.end - 1]), END);
    }

    #[test]
    fn only_a_phrase_that_comes_again_at_once_is_a_repeat() {
        for (tokens, expected) in [
            (&[9, 1, 2, 3, 1, 2, 3][..], Some(1)),
            (&[1, 2, 1, 2], Some(0)),
            (&[9, 1, 1, 1, 1], Some(1)),
            (&[9, 8, 1, 1], None),
            (&[1, 2, 3, 9, 1, 2, 3], None),
            (&[], None),
        ] {
            assert_eq!(repeat(tokens, 2, 4), expected, "{tokens:?}");
        }
    }
}
