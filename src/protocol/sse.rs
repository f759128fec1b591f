//! Server-sent events: a tolerant reader and a strict writer.

use std::fmt::{Display, Write};

/// A comment that keeps proxies from closing a quiet stream.
pub const HEARTBEAT: &str = ": keep-alive\n\n";

/// Begins an event: an `id:` line and one `data:` line, LF only. Its JSON follows, with no line
/// break, and then [`END`].
pub fn begin(out: &mut String, id: impl Display) {
    // Writing to a string cannot fail.
    let _ = write!(out, "id: {id}\ndata: ");
}

pub const END: &str = "\n\n";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("an event is larger than the limit of {0} bytes")]
pub struct FrameTooLarge(usize);

/// One large event must not leave its size behind for the rest of a long stream.
const KEPT_BYTES: usize = 1024;

/// Turns bytes, split anywhere, into the data of each event.
pub struct Reader {
    limit: usize,
    line: Vec<u8>,
    data: Vec<u8>,
    /// The newest `id:`, and what it was when an event last ended.
    id: Vec<u8>,
    last_id: Vec<u8>,
    at_start: bool,
    after_cr: bool,
}

impl Reader {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            line: Vec::new(),
            data: Vec::new(),
            id: Vec::new(),
            last_id: Vec::new(),
            at_start: true,
            after_cr: false,
        }
    }

    /// What to send as `Last-Event-ID`.
    pub fn last_id(&self) -> &str {
        std::str::from_utf8(&self.last_id).unwrap_or_default()
    }

    /// What an event that has not ended takes. A buffer that grows is held twice for a moment.
    pub fn bytes(&self) -> usize {
        2 * (self.line.len() + self.data.len())
    }

    /// Adds to `events` those that `bytes` complete.
    pub fn feed(
        &mut self,
        mut bytes: &[u8],
        events: &mut Vec<String>,
    ) -> Result<(), FrameTooLarge> {
        while let Some(piece) = next_piece(&mut bytes) {
            let completes_crlf = self.after_cr && piece == b"\n";
            self.after_cr = piece.ends_with(b"\r");
            if completes_crlf {
                continue;
            }
            let whole_line = piece.strip_suffix(b"\n").or_else(|| piece.strip_suffix(b"\r"));
            let content = whole_line.unwrap_or(piece);
            if self.data.len() + self.line.len() + content.len() > self.limit {
                return Err(FrameTooLarge(self.limit));
            }
            self.line.extend_from_slice(content);
            if whole_line.is_some() {
                events.extend(self.end_line());
            }
        }
        Ok(())
    }

    fn end_line(&mut self) -> Option<String> {
        let mut line = self.line.as_slice();
        if std::mem::take(&mut self.at_start) {
            line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        }
        let mut event = None;
        if line.is_empty() {
            self.last_id.clone_from(&self.id);
            self.data.pop();
            let data = String::from_utf8(std::mem::take(&mut self.data));
            let data = data
                .unwrap_or_else(|broken| String::from_utf8_lossy(broken.as_bytes()).into_owned());
            event = Some(data).filter(|data| !data.trim().is_empty());
        } else if let Some(value) = line.strip_prefix(b"data:") {
            let start = self.line.len() - value.strip_prefix(b" ").unwrap_or(value).len();
            // An event is nearly always one line, and a large one is not copied.
            if self.data.is_empty() && self.line.len() > KEPT_BYTES {
                self.line.drain(..start);
                std::mem::swap(&mut self.data, &mut self.line);
            } else {
                self.data.reserve(value.len() + 1);
                self.data.extend_from_slice(&self.line[start..]);
            }
            self.data.push(b'\n');
        } else if let Some(value) = line.strip_prefix(b"id:") {
            value.trim_ascii().clone_into(&mut self.id);
        } else if line == b"data" {
            self.data.push(b'\n');
        }
        self.line.clear();
        self.line.shrink_to(KEPT_BYTES);
        event
    }
}

/// Up to and including the next line break, or else all that is left.
fn next_piece<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let end = memchr::memchr2(b'\n', b'\r', bytes).map_or(bytes.len(), |position| position + 1);
    bytes.split_off(..end).filter(|piece| !piece.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn read<'a>(limit: usize, pieces: impl IntoIterator<Item = &'a [u8]>) -> (Vec<String>, bool) {
        let mut reader = Reader::new(limit);
        let mut events = Vec::new();
        let refused = pieces.into_iter().any(|piece| reader.feed(piece, &mut events).is_err());
        (events, refused)
    }

    #[test]
    fn reads_every_line_ending_a_byte_at_a_time() {
        let stream = "\u{feff}data: 日本\r\ndata:😀\r\n\r\n: hi\revent: x\rdata: b\r\rdata:\n\nid: 1\ndata: c\n\ndata: cut";
        assert_eq!(
            read(99, stream.as_bytes().chunks(1)),
            (vec!["日本\n😀".into(), "b".into(), "c".into()], false)
        );
    }

    #[test]
    fn an_endless_line_is_refused() {
        assert_eq!(read(64, std::iter::repeat(&b"data: x"[..])), (vec![], true));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(512))]

        #[test]
        fn the_result_does_not_depend_on_how_bytes_are_split(
            stream in "(data:|data: |data|\r|\n|\r\n|\n\n|:|\u{feff}|é|😀|x{1,9}){0,40}",
            sizes in prop::collection::vec(1_usize..9, 1..9),
            limit in 8_usize..64,
        ) {
            let mut rest = stream.as_bytes();
            let pieces = sizes.iter().cycle().map_while(|&size| {
                (!rest.is_empty()).then(|| rest.split_off(..size.min(rest.len())).unwrap())
            });
            prop_assert_eq!(read(limit, pieces), read(limit, [stream.as_bytes()]));
        }
    }
}
