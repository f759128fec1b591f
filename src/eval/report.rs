//! The figures of an evaluation.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::Serialize;

use super::{JUNK, Trial, UNFIT};

const NO_GUESS: &str = "(none)";
/// Where each band of confidence starts.
const BANDS: [f64; 5] = [0.0, 0.5, 0.7, 0.9, 0.99];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    threshold: f64,
    /// Of the clear captures, those whose best guess is right.
    accuracy: Share,
    /// Of the clear captures, those filed without asking.
    filed: Share,
    /// Of those, the ones in the right bucket.
    precision: Share,
    called_junk: Share,
    junk_filed: Share,
    unfit_filed: Share,
    ambiguous_asked: Share,
    /// Of the clear and the ambiguous captures together, those filed without asking.
    all_filed: Share,
    /// Of those, the ones in a bucket that fits.
    all_precision: Share,
    pub failed: Share,
    median_milliseconds: f64,
    /// For each label, how often each guess was made.
    confusion: BTreeMap<String, BTreeMap<String, usize>>,
    calibration: Vec<Band>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Share {
    pub count: usize,
    of: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Band {
    from: f64,
    mean_confidence: f64,
    right: Share,
}

fn share(trials: &[&Trial], counts: impl Fn(&Trial) -> bool) -> Share {
    Share { count: trials.iter().filter(|trial| counts(trial)).count(), of: trials.len() }
}

fn those<'a>(trials: &[&'a Trial], wanted: impl Fn(&Trial) -> bool) -> Vec<&'a Trial> {
    trials.iter().copied().filter(|trial| wanted(trial)).collect()
}

impl Trial {
    fn is_right(&self) -> bool {
        self.guess.as_ref().is_some_and(|guess| self.labels.contains(guess))
    }

    fn is_called_junk(&self) -> bool {
        self.guess.as_deref() == Some(JUNK)
    }
}

impl Report {
    pub(super) fn of(trials: &[Trial], threshold: f64) -> Self {
        let all: Vec<&Trial> = trials.iter().collect();
        let (ambiguous, single): (Vec<&Trial>, Vec<&Trial>) =
            all.iter().partition(|trial| trial.labels.len() > 1);
        let junk = those(&single, |trial| trial.labels == [JUNK]);
        let unfit = those(&single, |trial| trial.labels == [UNFIT]);
        let clear = those(&single, |trial| trial.labels != [JUNK] && trial.labels != [UNFIT]);
        let real = [&clear[..], &ambiguous].concat();
        let is_filed = |trial: &Trial| trial.is_filed;

        let mut confusion: BTreeMap<String, BTreeMap<String, usize>> = BTreeMap::new();
        for trial in &single {
            let guess = trial.guess.as_deref().unwrap_or(NO_GUESS);
            *confusion
                .entry(trial.labels.concat())
                .or_default()
                .entry(guess.to_owned())
                .or_default() += 1;
        }
        let mut times: Vec<_> = trials.iter().map(|trial| trial.time).collect();
        times.sort();
        Self {
            threshold,
            accuracy: share(&clear, Trial::is_right),
            filed: share(&clear, is_filed),
            precision: share(&those(&clear, is_filed), Trial::is_right),
            called_junk: share(&clear, Trial::is_called_junk),
            junk_filed: share(&junk, is_filed),
            unfit_filed: share(&unfit, is_filed),
            ambiguous_asked: share(&ambiguous, |trial| !trial.is_filed && !trial.is_called_junk()),
            all_filed: share(&real, is_filed),
            all_precision: share(&those(&real, is_filed), Trial::is_right),
            failed: share(&all, |trial| trial.has_failed),
            median_milliseconds: times
                .get(times.len() / 2)
                .map_or(0.0, |time| time.as_secs_f64() * 1000.0),
            confusion,
            calibration: BANDS.into_iter().filter_map(|from| band(&single, from)).collect(),
        }
    }
}

fn band(trials: &[&Trial], from: f64) -> Option<Band> {
    let start_of = |confidence: f64| BANDS.into_iter().rfind(|start| confidence >= *start);
    let inside = those(trials, |trial| trial.confidence.and_then(start_of) == Some(from));
    let mean_confidence =
        inside.iter().filter_map(|trial| trial.confidence).sum::<f64>() / inside.len() as f64;
    (!inside.is_empty()).then(|| Band {
        from,
        mean_confidence,
        right: share(&inside, Trial::is_right),
    })
}

impl fmt::Display for Share {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.of {
            0 => write!(out, "     -"),
            of => write!(
                out,
                "{:5.1}%  ({} of {of})",
                100.0 * self.count as f64 / of as f64,
                self.count
            ),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = [
            ("Clear captures: best guess right", self.accuracy),
            ("  filed without asking", self.filed),
            ("  of those, right", self.precision),
            ("  taken for junk", self.called_junk),
            ("Junk filed", self.junk_filed),
            ("Captures that fit no bucket filed", self.unfit_filed),
            ("Ambiguous captures asked about", self.ambiguous_asked),
            ("Clear and ambiguous ones filed", self.all_filed),
            ("  of those, in a bucket that fits", self.all_precision),
            ("No answer from the classifier", self.failed),
        ];
        rows.iter().try_for_each(|(name, share)| writeln!(out, "{name:34}{share}"))?;
        writeln!(
            out,
            "Threshold {}, median {:.1} ms a capture",
            self.threshold, self.median_milliseconds
        )?;

        let guesses: BTreeSet<&String> =
            self.confusion.values().flat_map(BTreeMap::keys).chain(self.confusion.keys()).collect();
        let width = guesses.iter().map(|name| name.chars().count()).max().unwrap_or_default() + 2;
        write!(out, "\nLabel (down) by best guess (across)\n{:width$}", "")?;
        guesses.iter().try_for_each(|guess| write!(out, "{guess:>width$}"))?;
        for (label, counts) in &self.confusion {
            write!(out, "\n{label:width$}")?;
            guesses
                .iter()
                .try_for_each(|guess| write!(out, "{:width$}", counts.get(*guess).unwrap_or(&0)))?;
        }
        writeln!(out, "\n\nConfidence   mean   right")?;
        self.calibration.iter().try_for_each(|band| {
            writeln!(out, "from {:.2}    {:.2}  {}", band.from, band.mean_confidence, band.right)
        })
    }
}
