//! Counts and lists, as a notification has them.

use crate::text::shorten;

pub(super) const LINE_CHARS: usize = 80;
const MAX_LINES: usize = 5;

/// Such as "2 questions", or `None` for a count of zero.
pub(super) fn counted(count: usize, noun: &str) -> Option<String> {
    (count > 0).then(|| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }))
}

/// The first few, a line each.
pub(super) fn listed(all: impl ExactSizeIterator<Item = impl AsRef<str>>) -> String {
    let more = Some(all.len().saturating_sub(MAX_LINES)).filter(|more| *more > 0);
    let lines = all.take(MAX_LINES).map(|text| format!("• {}", shorten(text.as_ref(), LINE_CHARS)));
    lines.chain(more.map(|more| format!("and {more} more"))).collect::<Vec<_>>().join("\n")
}
