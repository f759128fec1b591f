//! Markdown from models and agents: as HTML that is safe to show, and its headings.

use linkify::{LinkFinder, LinkKind, Span};
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd, TextMergeStream, html};

/// What the parser keeps for one byte of text, or for one cell of a table, at worst.
const NODE_BYTES: usize = 64;
/// Short rows are filled out with empty cells, and a text may have this many more than it has bytes.
const SPARE_CELLS: usize = 1000;
/// A longer word is not searched for addresses, since that takes the square of its length.
const LONGEST_ADDRESS: usize = 1000;

/// A text whose tables would be mostly empty cells is read as if it had no tables.
fn parse(text: &str) -> Parser<'_> {
    let mut options = Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    options.set(Options::ENABLE_TABLES, most_cells(text) <= text.len() + SPARE_CELLS);
    Parser::new_ext(text, options)
}

/// A row has no more cells than the widest line since the last blank one.
fn most_cells(text: &str) -> usize {
    let widths = text.lines().flat_map(|line| line.split('\r')).scan(0, |widest, line| {
        let is_blank = line.trim_matches([' ', '\t']).is_empty();
        *widest = if is_blank { 0 } else { line.matches('|').count().max(*widest) };
        Some(*widest)
    });
    widths.fold(0, usize::saturating_add)
}

/// The most memory that reading `text` takes.
pub fn weight(text: &str) -> usize {
    text.len() * NODE_BYTES
}

/// Markup in the text stays text. An image becomes a link, since loading it would tell its host
/// that it was read, and a link that is not to the web or to mail becomes its words.
pub fn to_html(text: &str) -> String {
    let mut are_kept = Vec::new();
    let events = parse(text).map(|event| match event {
        Event::Html(markup) | Event::InlineHtml(markup) => Event::Text(markup),
        other => other,
    });
    let events = link_addresses(events).filter_map(|event| match event {
        // Alignment would be a style attribute, which the console's policy forbids.
        Event::Start(Tag::Table(_)) => Some(Event::Start(Tag::Table(Vec::new()))),
        Event::Start(Tag::HtmlBlock) => Some(Event::Start(Tag::Paragraph)),
        Event::End(TagEnd::HtmlBlock) => Some(Event::End(TagEnd::Paragraph)),
        Event::Start(
            Tag::Link { link_type, dest_url, title, id }
            | Tag::Image { link_type, dest_url, title, id },
        ) => {
            let is_safe = link_type == LinkType::Email
                || ["http://", "https://", "mailto:"]
                    .iter()
                    .any(|scheme| dest_url.starts_with(scheme));
            are_kept.push(is_safe);
            is_safe.then_some(Event::Start(Tag::Link { link_type, dest_url, title, id }))
        }
        Event::End(TagEnd::Link | TagEnd::Image) => {
            are_kept.pop()?.then_some(Event::End(TagEnd::Link))
        }
        other => Some(other),
    });
    let mut rendered = String::new();
    html::push_html(&mut rendered, events);
    rendered
}

/// Makes links of the bare addresses in text that is not code, or in a link already.
fn link_addresses<'a>(events: impl Iterator<Item = Event<'a>>) -> impl Iterator<Item = Event<'a>> {
    let mut depth = 0_usize;
    // The parser cuts text at every character that might have been markup.
    TextMergeStream::new(events).flat_map(move |event| {
        match &event {
            Event::Start(Tag::Link { .. } | Tag::Image { .. } | Tag::CodeBlock(_)) => depth += 1,
            Event::End(TagEnd::Link | TagEnd::Image | TagEnd::CodeBlock) => {
                depth = depth.saturating_sub(1);
            }
            Event::Text(text) if depth == 0 => return with_links(text),
            _ => {}
        }
        vec![event]
    })
}

fn with_links(text: &str) -> Vec<Event<'static>> {
    let (mut events, mut plain, mut finder) = (Vec::new(), String::new(), LinkFinder::new());
    for word in text.split_inclusive(char::is_whitespace) {
        let lacks_scheme = word.contains("www.") && !word.contains("://");
        if word.len() > LONGEST_ADDRESS || !(lacks_scheme || word.contains([':', '@'])) {
            plain.push_str(word);
            continue;
        }
        for span in finder.url_must_have_scheme(!lacks_scheme).spans(word) {
            match link_to(&span) {
                Some(link) => events.extend([
                    Event::Text(std::mem::take(&mut plain).into()),
                    Event::Start(link),
                    Event::Text(span.as_str().to_owned().into()),
                    Event::End(TagEnd::Link),
                ]),
                None => plain.push_str(span.as_str()),
            }
        }
    }
    events.push(Event::Text(plain.into()));
    events
}

fn link_to(span: &Span) -> Option<Tag<'static>> {
    let (link_type, address) = match (span.kind()?, span.as_str()) {
        (LinkKind::Email, address) => (LinkType::Email, address.to_owned()),
        (_, url) if url.starts_with("www.") => (LinkType::Autolink, format!("https://{url}")),
        (_, url) => (LinkType::Autolink, url.to_owned()),
    };
    Some(Tag::Link { link_type, dest_url: address.into(), title: "".into(), id: "".into() })
}

/// The words of each heading, in order.
pub fn headings(text: &str) -> Vec<String> {
    let (mut headings, mut open) = (Vec::new(), None::<String>);
    for event in parse(text) {
        match event {
            Event::Start(Tag::Heading { .. }) => open = Some(String::new()),
            Event::End(TagEnd::Heading(_)) => headings.extend(open.take()),
            Event::Text(words) | Event::Code(words) => {
                open.iter_mut().for_each(|heading| heading.push_str(&words))
            }
            _ => {}
        }
    }
    headings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_in_the_text_can_run_or_load() {
        let text =
            "<script>a</script>\n\n**b** <i onclick=c> [d](javascript:e) ![f](https://g/\"h)";
        assert_eq!(
            to_html(text),
            "<p>&lt;script&gt;a&lt;/script&gt;\n</p>\n<p><strong>b</strong> &lt;i onclick=c&gt; d <a href=\"https://g/%22h\">f</a></p>\n"
        );
    }

    #[test]
    fn a_table_of_mostly_missing_cells_stays_text() {
        let table = |columns: usize| {
            format!(
                "{0}|\r\n{1}|\r\n{2}",
                "|a".repeat(columns),
                "|-".repeat(columns),
                "|b\r\n".repeat(500)
            )
        };
        assert_eq!(to_html(&table(3)).matches("<td>").count(), 1500);
        assert!(!to_html(&table(500)).contains("<table>"));
    }

    #[test]
    fn a_comment_in_code_is_no_heading() {
        assert_eq!(
            headings("```sh\n# no\n```\nThe *`a`* plan\n===\n## Next"),
            ["The a plan", "Next"]
        );
    }
}
