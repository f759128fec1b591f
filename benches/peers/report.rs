//! Figures, as Markdown.

use std::{cmp::Ordering, time::Duration};

use crate::gateway::Gateway;

pub fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    println!("| {} |\n|{}", head.join(" | "), "---|".repeat(N));
    for row in rows {
        println!("| {} |", row.join(" | "));
    }
    println!();
}

/// A figure and the most that it may be.
pub struct Target {
    what: String,
    figure: f64,
    limit: f64,
    aim: Option<f64>,
    show: fn(f64) -> String,
}

impl Target {
    pub fn times(what: impl Into<String>, figure: f64, limit: f64) -> Self {
        Self { what: what.into(), figure, limit, aim: None, show: |ratio| format!("{ratio:.2}×") }
    }

    pub fn fraction(what: impl Into<String>, figure: f64, limit: f64) -> Self {
        let show = |ratio: f64| format!("1/{}", (10.0 / ratio).round() / 10.0);
        Self { show, ..Self::times(what, figure, limit) }
    }

    pub fn excess(what: &str, ours: Duration, theirs: Duration, limit: Duration) -> Self {
        let figure = ours.as_secs_f64() - theirs.as_secs_f64();
        Self { show: difference, ..Self::times(what, figure, limit.as_secs_f64()) }
    }

    /// Both are in percentage points.
    pub fn points(what: impl Into<String>, figure: f64, limit: f64) -> Self {
        Self { show: |points| format!("{points:+.1} points"), ..Self::times(what, figure, limit) }
    }

    pub fn bytes(what: impl Into<String>, figure: f64, limit: f64) -> Self {
        Self { show: size, ..Self::times(what, figure, limit) }
    }

    pub fn wait(what: &str, figure: Duration, limit: Duration) -> Self {
        let show = |seconds| time(Duration::from_secs_f64(seconds));
        Self { show, ..Self::times(what, figure.as_secs_f64(), limit.as_secs_f64()) }
    }

    pub fn number(what: &str, figure: usize, limit: usize) -> Self {
        Self {
            show: |number| count(number as usize),
            ..Self::times(what, figure as f64, limit as f64)
        }
    }

    pub fn aim(self, aim: f64) -> Self {
        Self { aim: Some(aim), ..self }
    }
}

/// Each server's figure, by its name.
pub struct Figures(pub Vec<(&'static str, f64)>);

impl Figures {
    /// The gateway's figure to that of `peer`, if that was measured.
    pub fn to(&self, peer: &str) -> Option<f64> {
        let of = |server: &str| Some(self.0.iter().find(|(name, _)| *name == server)?.1);
        Some(of(Gateway::NAME)? / of(peer)?)
    }

    /// No figure may be worse than it was.
    pub fn regression(&self, what: &str) -> Option<Target> {
        Some(Target::times(
            format!("{what}, to the released version's"),
            self.to(Gateway::RELEASED)?,
            1.0,
        ))
    }
}

pub fn targets(targets: impl IntoIterator<Item = Target>) {
    let row = |Target { what, figure, limit, aim, show }| {
        let result = match aim {
            Some(aim) if figure <= aim => "met, and the aim too",
            _ if figure <= limit => "met",
            _ => "**missed**",
        };
        let aim = aim.map(|aim| format!("; aim for {}", show(aim))).unwrap_or_default();
        [what, show(figure), format!("at most {}{aim}", show(limit)), result.to_owned()]
    };
    table(["Measure", "This run", "Target", "Result"], targets.into_iter().map(row));
}

pub fn percentile<T: Copy + PartialOrd>(values: &[T], percent: usize) -> T {
    let mut values = values.to_vec();
    let rank = (values.len() * percent).div_ceil(100) - 1;
    *values.select_nth_unstable_by(rank, |a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal)).1
}

pub fn median<T: Copy + PartialOrd>(values: &[T]) -> T {
    percentile(values, 50)
}

pub fn time(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..1e-3 => format!("{:.1} µs", seconds * 1e6),
        seconds @ ..1.0 => format!("{:.2} ms", seconds * 1e3),
        seconds => format!("{seconds:.2} s"),
    }
}

pub fn difference(seconds: f64) -> String {
    format!("{:+.3} ms", seconds * 1e3)
}

pub fn size(bytes: f64) -> String {
    match bytes / 1024.0 {
        kibibytes @ ..1024.0 => format!("{kibibytes:.1} KiB"),
        kibibytes => format!("{:.1} MiB", kibibytes / 1024.0),
    }
}

pub fn count(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}
