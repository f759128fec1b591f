//! A remote agent that holds the conversation.

use crate::support::{agent::*, sessions::*, *};

fn wrote(id: &str, path: &str, result: Option<&str>) -> Vec<Value> {
    let mut events = calls_tool(id, "write_file");
    events[1]["delta"] = json!({"file_path": path, "content": "# Plan"}).to_string().into();
    events.extend(result.map(|result| json!({"type": "TOOL_CALL_RESULT", "messageId": unique(), "toolCallId": id, "content": result})));
    events
}

#[tokio::test]
async fn its_questions_park_and_only_its_successful_writes_are_artifacts() {
    let driver = MockAgent::start().await;
    let gateway = driver.behind(Setup::new("brainstorm.driver = 'remote'"), "").start().await;
    let id = &gateway.new_session().await;
    let calls = [
        wrote("a", "adr/1.md", Some("ok")),
        wrote("b", "failed.md", Some("Error: disk full")),
        wrote("c", "refused.md", Some(r#"{"success": false}"#)),
        wrote("d", "unanswered.md", None),
        wrote("e", "../out.md", Some("ok")),
    ];
    driver.script([
        Turn::of(says("m", "Which?")).pause(json!([{"id": "i", "reason": "r"}])),
        Turn::of(calls.concat()),
    ]);
    gateway.say(id, "Begin").await;
    let cut = gateway.say(id, "Blue").await;
    assert!(cut.end() == "upstream_closed" && cut.text().starts_with("../out.md was not kept"));

    let (detail, sent) = (gateway.session(id).await, driver.calls().remove(1).body);
    assert_eq!(
        (each(&detail["artifacts"], "path"), &*gateway.artifact(id, "adr/1.md").await),
        (vec![json!("adr/1.md")], "# Plan")
    );
    assert_eq!(
        [&sent["threadId"], &sent["resume"][0]["payload"]],
        [&detail["session"]["driver_session_id"], &json!("Blue")]
    );
    assert_eq!(each(&sent["messages"], "content"), ["A seed library", "Begin", "Which?", "Blue"]);
}

#[tokio::test]
async fn a_message_answers_it_in_langgraphs_way() {
    let driver = MockAgent::start().await;
    let gateway = driver.behind(Setup::new("brainstorm.driver = 'remote'"), "").start().await;
    let id = &gateway.new_session().await;
    driver.script([Turn::of([on_interrupt("i", "Which?")]).finish()]);
    for text in ["Begin", "Blue", "Go on"] {
        gateway.say(id, text).await;
    }
    assert_eq!((driver.commands(), driver.calls().len()), (vec![json!("Blue")], 3));
}
