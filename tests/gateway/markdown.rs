//! Markdown as the console shows it.

use crate::support::*;

async fn render(client: &Client, text: &str) -> String {
    let reply = client.post("/api/markdown", &json!({"texts": [text]})).await.ok();
    reply["html"][0].as_str().unwrap().trim().to_owned()
}

#[tokio::test]
async fn a_task_list_has_boxes_that_cannot_be_ticked() {
    let html = render(&*Setup::new("").start().await, "- [x] milk\n- [ ] eggs").await;
    let boxes = [r#"<input disabled="" type="checkbox""#, "checked"];
    assert_eq!(boxes.map(|text| html.matches(text).count()), [2, 1], "{html}");
}

#[tokio::test]
async fn a_bare_address_becomes_a_link_unless_it_is_code_or_in_one() {
    let gateway = Setup::new("").start().await;
    for (text, html) in [
        (
            "See https://a.example/b_c?d=1&e=[2].",
            r#"See <a href="https://a.example/b_c?d=1&amp;e=%5B2%5D">https://a.example/b_c?d=1&amp;e=[2]</a>."#,
        ),
        ("(www.a.example)", r#"(<a href="https://www.a.example">www.a.example</a>)"#),
        ("al_b@a.example, ok", r#"<a href="mailto:al_b@a.example">al_b@a.example</a>, ok"#),
        ("<al@a.example>", r#"<a href="mailto:al@a.example">al@a.example</a>"#),
        ("[www.a.example](http://b.example)", r#"<a href="http://b.example">www.a.example</a>"#),
        ("`http://a.example`", "<code>http://a.example</code>"),
        ("main.rs awww.so javascript://a.example/x", "main.rs awww.so javascript://a.example/x"),
    ] {
        assert_eq!(render(&gateway, text).await, format!("<p>{html}</p>"));
    }
    for text in ["```\nhttp://a.example\n```", &format!("www.{}", "a.".repeat(200_000))] {
        assert!(!render(&gateway, text).await.contains("<a"));
    }
}
